package clients

// The console offers every client the servers of all the others. This file finds those that one client must not be given.

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"

	"mcpconsole/engine/config"
	"mcpconsole/engine/project"
)

// A comparison holds what one client allows itself, indexed for comparing with the hosted servers.
type comparison struct {
	*hosting
	setup   *setup
	console subject
	// own holds the client's entries by the names of their hosted copies. alike holds them by name, by launchKey and by programKey.
	own, alike map[string][]*translation
	// moved holds, in the same three ways, the hosted servers that have taken the place of entries of the client.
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
		for _, key := range []string{cmp.Or(h.servers.baseName(hosted), hosted.Name), launchKey(subjectOf(hosted)), programKey(hosted)} {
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
	for _, key := range []string{config.SafeName(t.Name), launchKey(t.subject()), launchKey(subjectOf(t.wanted)), programKey(t.wanted)} {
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
	if err := c.escapesAsCopy(hosted, place, enforced); err != nil {
		return err
	}
	for _, r := range c.restrictionsOnLike(hosted, place) {
		if len(enforced.laxer(r.rules)) == 0 {
			r.rules = nil
		}
		if r.isOff && r.obstacle == nil {
			return fmt.Errorf("the client has turned off a server of that name, address or command%s", inPlace(place))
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

// escapesAsCopy says whether a server gets round the rules of one that the client has for the same program, with any arguments.
// A client that denies write_file of its own file server must not get the tool from another client's, which may reach the same files.
func (c comparison) escapesAsCopy(hosted config.Server, place project.Place, enforced toolRules) error {
	const words = "it runs the same program as %s, without this client's rules for that"
	key := programKey(hosted)
	for _, t := range c.alike[key] {
		if r := t.restrictionIn(place); t.appliesIn(place) && (r.obstacle != nil || len(enforced.laxer(r.rules)) > 0) {
			return cmp.Or(r.obstacle, fmt.Errorf(words, t.Name))
		}
	}
	for _, moved := range c.moved[key] {
		if isOffered(moved, place) && len(enforced.laxer(rulesOf(moved))) > 0 {
			return fmt.Errorf(words, moved.Name)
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

// launchers are the words of a command line that come before the program that it runs.
var launchers = strings.Fields("npx npm pnpx pnpm yarn bunx bun deno node uvx uv pipx python python3 docker podman cmd c run exec dlx tool")

// programKey is equal for servers that seem to run the same program or package, in any version, or that have the same address.
// A wrong guess only keeps another client's server from a client.
func programKey(server config.Server) string {
	// A proxy such as mcp-remote is known by its address.
	for _, word := range append([]string{server.URL}, server.Args...) {
		if strings.HasPrefix(word, "http://") || strings.HasPrefix(word, "https://") {
			return "program at " + word
		}
	}
	for at, word := range append([]string{server.Command}, server.Args...) {
		name := strings.TrimSuffix(programName(word), ".cmd")
		if word == "" || word[0] == '-' || slices.Contains(launchers, name) {
			continue
		}
		if at > 0 {
			name = strings.Replace(word, "@modelcontextprotocol/", "mcp-", 1)
		}
		return "program " + packageVersion().ReplaceAllString(name, "")
	}
	return ""
}

var packageVersion = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\b(@|==)[^/]*$`) })
