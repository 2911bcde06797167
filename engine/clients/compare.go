package clients

// This file compares what a client lets a model do with what the console would, in every project.

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"mcpconsole/engine/config"
	"mcpconsole/engine/config/document"
	"mcpconsole/engine/project"
)

func isOffered(server config.Server, place project.Place) bool {
	return server.Scope.Covers(place.Root, place.Dir)
}

// placesOf returns the places in which a client reads an entry.
func (h *hosting) placesOf(t *translation) []project.Place {
	return slices.DeleteFunc(slices.Clone(h.everyPlace()), func(place project.Place) bool { return !t.appliesIn(place) })
}

// isOff reports whether the client starts an entry nowhere.
func (h *hosting) isOff(t *translation) bool {
	return !slices.ContainsFunc(h.placesOf(t), func(place project.Place) bool { return !t.restrictionIn(place).isOff })
}

// obstacle returns a restriction of an entry that the console cannot take over, in any project.
func (h *hosting) obstacle(t *translation) error {
	for _, place := range h.placesOf(t) {
		if err := t.restrictionIn(place).obstacle; err != nil {
			return err
		}
	}
	return nil
}

// shortfall says why the hosted copies of an entry cannot take its place, if they cannot. The client does not see the hidden ones.
func (h *hosting) shortfall(t *translation, hidden map[string]error) error {
	for _, place := range h.placesOf(t) {
		wanted := t.restrictionIn(place)
		if wanted.isOff {
			continue
		}
		err := fmt.Errorf("the console does not offer it%s", inPlace(place))
		for _, hosted := range t.copies {
			if err != nil && isOffered(hosted, place) {
				err = h.shortfallOf(hosted, t, wanted)
				if err == nil {
					err = hidden[hosted.Name]
				}
			}
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (h *hosting) shortfallOf(hosted config.Server, t *translation, wanted restriction) error {
	if hosted.Disabled {
		return fmt.Errorf("%s has enabled = false", hosted.Name)
	}
	if err := wanted.escapedBy(hosted); err != nil {
		return err
	}
	if lost := rulesOf(hosted).deniesMore(wanted.rules); len(lost) > 0 {
		return fmt.Errorf("the console denies %s of %s, which this client allows", describeTools(lost), hosted.Name)
	}
	if fault := h.fault(hosted); fault != "" {
		return fmt.Errorf("the console cannot start it yet: %s", fault)
	}
	if t.limits.isChosen && hosted.Timeout < t.limits.call && t.table != shellTables {
		return fmt.Errorf("the client gives a call more time; set timeout = %q for %s", seconds(t.limits.call), hosted.Name)
	}
	return nil
}

// escapedBy says how a hosted server would let a client get round a restriction, if it would.
func (r restriction) escapedBy(hosted config.Server) error {
	switch {
	case r.obstacle != nil:
		return r.obstacle
	case r.isOff:
		return errors.New("the client has it turned off")
	}
	rules := rulesOf(hosted)
	lax := rules.laxer(r.rules)
	if len(lax) == 0 {
		return nil
	}
	advice := ""
	if table, ok := rules.and(r.rules).asTable(); ok && hosted.Name != config.ShellServer {
		advice = fmt.Sprintf("; to match, give it tools = %s", document.TOMLValue(table.fields()))
	}
	return fmt.Errorf("the client restricts %s more than the console's %s does%s", describeTools(lax), hosted.Name, advice)
}

func describeTools(tools []string) string {
	if tools[0] == config.Wildcard {
		return "some tools"
	}
	return "the tool " + tools[0]
}

// hiddenFrom returns the hosted servers that would give a client more than it allows itself, each with the reason.
// moved names those that an earlier install has compared with entries that are now gone.
func (h *hosting) hiddenFrom(s *setup, console subject, moved []string) map[string]error {
	own := map[string][]*translation{}
	alike := map[string][]*translation{}
	for _, t := range s.entries {
		if h.isConsole(t.entry) {
			continue
		}
		h.match(t)
		for _, hosted := range t.copies {
			own[hosted.Name] = append(own[hosted.Name], t)
		}
		if t.table == shellTables && len(t.copies) == 0 {
			own[config.ShellServer] = append(own[config.ShellServer], t)
		}
		for _, key := range []string{config.SafeName(t.Name), launchKey(t.subject()), launchKey(subjectOf(t.wanted))} {
			alike[key] = append(alike[key], t)
		}
	}
	hidden := map[string]error{}
	for _, hosted := range append([]config.Server{{Name: config.ShellServer}}, h.config.Servers...) {
		for _, place := range h.everyPlace() {
			if hidden[hosted.Name] != nil || !isOffered(hosted, place) || slices.Contains(moved, hosted.Name) {
				continue
			}
			isJudged, err := escapesEntries(hosted, own[hosted.Name], place)
			if !isJudged && hosted.Name != config.ShellServer {
				err = h.escapesByLikeness(hosted, alike, s.viewIn(place), console, place)
			}
			if err != nil {
				hidden[hosted.Name] = err
			}
		}
	}
	return hidden
}

// escapesEntries compares a hosted server with a client's own entries for it. One entry that allows as much is enough.
func escapesEntries(hosted config.Server, entries []*translation, place project.Place) (isJudged bool, err error) {
	for _, t := range entries {
		if !t.appliesIn(place) {
			continue
		}
		isJudged = true
		if err = t.restrictionIn(place).escapedBy(hosted); err == nil {
			break
		}
	}
	return isJudged, err
}

// escapesByLikeness compares a server that came from elsewhere with what the client does to any of the same name or program.
func (h *hosting) escapesByLikeness(hosted config.Server, alike map[string][]*translation, v *view, console subject, at project.Place) error {
	names := []string{hosted.Name}
	// Import adds to a name that is taken.
	if cut := strings.LastIndexByte(hosted.Name, '-'); cut > 0 && h.servers.byName[hosted.Name[:cut]].Name != "" {
		names = append(names, hosted.Name[:cut])
	}
	var found []restriction
	for _, key := range append(names, launchKey(subjectOf(hosted))) {
		for _, t := range alike[key] {
			if key != "" && t.appliesIn(at) {
				found = append(found, t.restrictionIn(at))
			}
		}
	}
	isConsoleOff := v.restriction(console).isOff
	for _, name := range names {
		stranger := subjectOf(hosted)
		stranger.name = name
		r := v.restriction(stranger)
		r.isOff = r.isOff && !isConsoleOff
		found = append(found, r)
	}
	// The rules for every server go on applying to the console as a whole.
	general := v.restriction(subject{name: anyServer})
	for _, r := range found {
		if len(rulesOf(hosted).and(general.rules).laxer(r.rules)) == 0 {
			r.rules = nil
		}
		if err := r.escapedBy(hosted); err != nil {
			return err
		}
	}
	return nil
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
