package clients

// The console offers every client the servers of all the others. This file finds those that one client must not be given.

import (
	"cmp"
	"fmt"
	"slices"

	"mcpconsole/engine/config"
	"mcpconsole/engine/project"
)

// A comparison holds what one client allows itself, indexed for comparing with the hosted servers.
type comparison struct {
	*hosting
	setup   *setup
	console subject
	// own holds the client's entries by the names of their hosted copies. alike holds them by name and by launchKey.
	own, alike map[string][]*translation
	// moved holds, in the same two ways, the hosted servers that have taken the place of entries of the client.
	moved map[string][]config.Server
}

// hiddenFrom returns the hosted servers that would give a client more than it allows itself, each with the reason.
// moved names those that an earlier install has compared with entries that are now gone.
func (h *hosting) hiddenFrom(s *setup, entries []*translation, console subject, moved map[string]bool) map[string]error {
	c := comparison{h, s, console, map[string][]*translation{}, map[string][]*translation{}, map[string][]config.Server{}}
	for _, t := range entries {
		if !h.isConsole(t.entry) {
			c.addEntry(t)
		}
	}
	for _, hosted := range h.config.Servers {
		for _, key := range []string{cmp.Or(h.servers.baseName(hosted), hosted.Name), launchKey(subjectOf(hosted))} {
			if moved[hosted.Name] && key != "" {
				c.moved[key] = append(c.moved[key], hosted)
			}
		}
	}
	hidden := map[string]error{}
	for _, hosted := range append([]config.Server{{Name: config.ShellServer}}, h.config.Servers...) {
		for _, place := range h.everyPlace() {
			if moved[hosted.Name] || !isOffered(hosted, place) {
				continue
			}
			if err := c.escapes(hosted, place); err != nil {
				hidden[hosted.Name] = err
				break
			}
		}
	}
	return hidden
}

func (c comparison) addEntry(t *translation) {
	c.match(t)
	for _, hosted := range t.copies {
		c.own[hosted.Name] = append(c.own[hosted.Name], t)
	}
	if t.table == shellTables && len(t.copies) == 0 {
		c.own[config.ShellServer] = append(c.own[config.ShellServer], t)
	}
	for _, key := range []string{config.SafeName(t.Name), launchKey(t.subject()), launchKey(subjectOf(t.wanted))} {
		if key != "" {
			c.alike[key] = append(c.alike[key], t)
		}
	}
}

// escapes says how a hosted server would let the client get round one of its restrictions at a place, if it would.
func (c comparison) escapes(hosted config.Server, place project.Place) (err error) {
	// Of the client's own entries for the server, one that allows as much is enough.
	for _, t := range c.own[hosted.Name] {
		if !t.appliesIn(place) {
			continue
		}
		if err = t.restrictionIn(place).escapedBy(hosted); err == nil {
			return nil
		}
	}
	if err != nil || hosted.Name == config.ShellServer {
		return err
	}
	// The rules for every server go on applying to the console as a whole.
	enforced := rulesOf(hosted).and(c.setup.viewIn(place).restriction(subject{name: anyServer}).rules)
	for _, r := range c.restrictionsOnLike(hosted, place) {
		if len(enforced.laxer(r.rules)) == 0 {
			r.rules = nil
		}
		if err := r.escapedBy(hosted); err != nil {
			return err
		}
	}
	return nil
}

// restrictionsOnLike returns what the client does to servers of the same name or program as one that came from elsewhere.
func (c comparison) restrictionsOnLike(hosted config.Server, place project.Place) (found []restriction) {
	names := []string{hosted.Name}
	// Import adds to a name that is taken.
	if base := c.servers.baseName(hosted); base != "" {
		names = append(names, base)
	}
	for _, key := range append(names, launchKey(subjectOf(hosted))) {
		for _, t := range c.alike[key] {
			if t.appliesIn(place) {
				found = append(found, t.restrictionIn(place))
			}
		}
		isAnyOffered := slices.ContainsFunc(c.moved[key], func(moved config.Server) bool { return isOffered(moved, place) })
		for _, moved := range c.moved[key] {
			if isOffered(moved, place) {
				found = append(found, restriction{rules: rulesOf(moved)})
			} else if !isAnyOffered && len(moved.Scope.Projects) == 0 {
				found = append(found, restriction{isOff: true})
			}
		}
	}
	v := c.setup.viewIn(place)
	isConsoleOff := v.restriction(c.console).isOff
	for _, name := range names {
		stranger := subjectOf(hosted)
		stranger.name = name
		r := v.restriction(stranger)
		r.isOff = r.isOff && !isConsoleOff
		found = append(found, r)
	}
	return found
}

func subjectOf(server config.Server) subject {
	return subject{name: server.Name, commandLine: append([]string{server.Command}, server.Args...), url: server.URL}
}

// launchKey is equal for servers with the same address or command line. It is empty for one that has neither.
func launchKey(s subject) string {
	if s.url == "" && s.commandLine[0] == "" {
		return ""
	}
	return fmt.Sprintf("%q %q", s.url, s.commandLine)
}
