//go:build unix

package clients

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"path"
	"slices"
	"strings"
	"testing"

	"mcpconsole/engine/config/document"
)

// This test makes up clients' files at random, together with a model of what each client does with them. The models are written
// from the clients' documentation, and share no code with the readers.

var (
	madeUpServers  = []string{"one", "two", "one-b"}
	madeUpTools    = []string{"read", "read_file", "write_file", "delete_file", "other"}
	madeUpPatterns = []string{"*", "read*", "*_file", "delete_*", "*e_*"}
	// madeUpProjects have settings. The clients are also started in a project that has none, and in a directory below the first.
	madeUpProjects = []string{"project", "second"}
	madeUpStarts   = []string{"project", "project/below", "second", "third"}
)

type object = map[string]any

// A model is one client. level says how it treats a tool of its entry called name when it is started in a project.
type model struct {
	client string
	// has lists the entries: the name, and the project for one that belongs to a project.
	has   [][2]string
	level func(project, name, tool string) level
}

type inventor struct {
	*rand.Rand
	*scratch
	files map[string]string
}

func (r *inventor) pick(from []string) string { return from[r.IntN(len(from))] }

func (r *inventor) some(from []string, oneIn int) (chosen []string) {
	chosen = []string{}
	for _, item := range from {
		if r.IntN(oneIn) == 0 {
			chosen = append(chosen, item)
		}
	}
	return chosen
}

func (r *inventor) toolOrPattern() string { return r.pick(slices.Concat(madeUpTools, madeUpPatterns)) }

func (r *inventor) save(name string, value any) {
	content, err := json.MarshalIndent(value, "", "  ")
	r.must(err)
	r.files[name] = string(content) + "\n"
}

func fits(pattern, name string) bool {
	ok, _ := path.Match(pattern, name)
	return ok
}

func runs(name string) object { return object{"command": "a", "args": []string{name}} }

func (r *inventor) claude() model {
	m := model{client: "claude-code"}
	global := object{}
	for _, name := range r.some(madeUpServers, 2) {
		global[name] = runs(name)
		m.has = append(m.has, [2]string{name, ""})
	}
	rules := map[string]map[string][]string{}
	settings := func(project, file string) {
		rules[project] = map[string][]string{"deny": {}, "ask": {}, "allow": {}}
		for range r.IntN(3) {
			list := r.pick([]string{"deny", "ask", "allow"})
			rule := "mcp__" + r.pick(madeUpServers) + r.pick([]string{"", "__" + r.toolOrPattern(), "__" + r.toolOrPattern()})
			rules[project][list] = append(rules[project][list], rule)
		}
		r.save(file, object{"permissions": rules[project]})
	}
	settings("", ".claude/settings.json")
	projects := object{}
	off := map[string][]string{}
	for _, project := range madeUpProjects {
		settings(project, project+"/.claude/"+r.pick([]string{"settings.json", "settings.local.json"}))
		off[project] = r.some(madeUpServers, 6)
		local := object{}
		for _, name := range r.some(madeUpServers, 5) {
			if global[name] == nil {
				local[name] = runs(name)
				m.has = append(m.has, [2]string{name, project})
			}
		}
		projects[r.path(project)] = object{"mcpServers": local, "disabledMcpServers": off[project]}
	}
	r.save(".claude.json", object{"mcpServers": global, "projects": projects})
	m.level = func(project, name, tool string) level {
		isIn := func(list string) bool {
			return slices.ContainsFunc(slices.Concat(rules[""][list], rules[project][list]), func(rule string) bool {
				return rule == "mcp__"+name || fits(rule, "mcp__"+name+"__"+tool)
			})
		}
		switch {
		case slices.Contains(off[project], name) || isIn("deny"):
			return denied
		case isIn("ask"):
			return asks
		}
		return unrestricted
	}
	return m
}

func (r *inventor) codex() model {
	m := model{client: "codex"}
	levels := map[[2]string]level{}
	var file strings.Builder
	for _, name := range r.some(madeUpServers, 2) {
		m.has = append(m.has, [2]string{name, ""})
		isOn := r.IntN(6) > 0
		usual := r.pick([]string{"auto", "prompt", "approve"})
		only := madeUpTools
		hidden := r.some(madeUpTools, 6)
		fmt.Fprintf(&file, "[mcp_servers.%s]\ncommand = 'a'\nargs = [%[1]q]\nenabled = %t\n", name, isOn)
		fmt.Fprintf(&file, "default_tools_approval_mode = %q\ndisabled_tools = %s\n", usual, document.TOMLValue(hidden))
		if r.IntN(4) == 0 {
			only = r.some(madeUpTools, 2)
			fmt.Fprintf(&file, "enabled_tools = %s\n", document.TOMLValue(only))
		}
		for _, tool := range madeUpTools {
			mode := usual
			if r.IntN(5) == 0 {
				mode = r.pick([]string{"prompt", "approve"})
				fmt.Fprintf(&file, "[mcp_servers.%s.tools.%s]\napproval_mode = %q\n", name, tool, mode)
			}
			if !isOn || !slices.Contains(only, tool) || slices.Contains(hidden, tool) {
				levels[[2]string{name, tool}] = denied
			} else if mode == "prompt" {
				levels[[2]string{name, tool}] = asks
			}
		}
	}
	r.files[".codex/config.toml"] = file.String()
	m.level = func(_, name, tool string) level { return levels[[2]string{name, tool}] }
	return m
}

func (r *inventor) gemini() model {
	m := model{client: "gemini"}
	entries := object{}
	hidden := map[string][]string{}
	isTrusted := map[string]bool{}
	for _, name := range r.some(madeUpServers, 2) {
		m.has = append(m.has, [2]string{name, ""})
		hidden[name] = r.some(madeUpTools, 8)
		isTrusted[name] = r.IntN(3) == 0
		entries[name] = object{"command": "a", "args": []string{name}, "excludeTools": hidden[name], "trust": isTrusted[name]}
	}
	r.save(".gemini/settings.json", object{"mcpServers": entries})
	off := r.some(madeUpServers, 8)
	enablement := object{}
	for _, name := range off {
		enablement[name] = object{"enabled": false}
	}
	r.save(".gemini/mcp-server-enablement.json", enablement)
	excluded := map[string][]string{"second": r.some(madeUpServers, 8)}
	r.save("second/.gemini/settings.json", object{"mcp": object{"excluded": excluded["second"]}})
	type rule struct {
		server, tool string
		level        level
		priority     int
	}
	var rules []rule
	var file strings.Builder
	for i := range r.IntN(4) {
		made := rule{r.pick(madeUpServers), r.pick(append([]string{"*"}, madeUpTools...)), level(r.IntN(3)), 350 - 100*i}
		rules = append(rules, made)
		names := r.pick([]string{"mcpName = %q\ntoolName = %q", "toolName = 'mcp_%s_%s'"})
		fmt.Fprintf(&file, "[[rule]]\n"+names+"\n", made.server, made.tool)
		fmt.Fprintf(&file, "decision = %q\npriority = %d\n", []string{"allow", "ask_user", "deny"}[made.level], made.priority)
	}
	r.files[".gemini/policies/mine.toml"] = file.String()
	m.level = func(project, name, tool string) level {
		if slices.Contains(slices.Concat(off, excluded[project]), name) || slices.Contains(hidden[name], tool) {
			return denied
		}
		for _, rule := range rules {
			if rule.server == name && fits(rule.tool, tool) && (rule.priority > 200 || !isTrusted[name]) {
				return rule.level
			}
		}
		return unrestricted
	}
	return m
}

func (r *inventor) opencode() model {
	m := model{client: "opencode"}
	entries := object{}
	isOff := map[[2]string]bool{}
	for _, name := range r.some(madeUpServers, 2) {
		m.has = append(m.has, [2]string{name, ""})
		entries[name] = object{"type": "local", "command": []string{"a", name}}
	}
	type rule struct {
		key   string
		level level
	}
	rules := map[string][]rule{}
	var used []string
	file := func(project, name string, servers object) {
		var members []string
		for range r.IntN(4) {
			made := rule{r.pick(madeUpServers) + "_" + r.toolOrPattern(), level(r.IntN(3))}
			if !slices.Contains(used, made.key) {
				used = append(used, made.key)
				rules[project] = append(rules[project], made)
				members = append(members, fmt.Sprintf("%q: %q", made.key, []string{"allow", "ask", "deny"}[made.level]))
			}
		}
		r.save(name, object{"mcp": servers, "permission": json.RawMessage("{" + strings.Join(members, ",") + "}")})
	}
	file("", ".config/opencode/opencode.json", entries)
	toggles := object{}
	for _, name := range r.some(madeUpServers, 6) {
		toggles[name] = object{"enabled": false}
		isOff[[2]string{"project", name}] = true
	}
	file("project", "project/opencode.json", toggles)
	m.level = func(project, name, tool string) (found level) {
		if isOff[[2]string{project, name}] {
			return denied
		}
		for _, rule := range slices.Concat(rules[""], rules[project]) {
			if fits(rule.key, name+"_"+tool) {
				found = rule.level
			}
		}
		return found
	}
	return m
}

// check compares what a client could do with each of its servers with what it can do now. It counts the entries that have moved.
func (m model) check(s *scratch) (moved int) {
	now := s.outcome(m.client)
	for _, has := range m.has {
		name, only := has[0], has[1]
		stays := now.entry(name, "").Node != nil
		if only != "" {
			stays = now.entry(name, s.path(only)).Node != nil
		}
		if !stays {
			moved++
		}
		for _, start := range madeUpStarts {
			project, _, _ := strings.Cut(start, "/")
			for _, tool := range madeUpTools {
				before := m.level(project, name, tool)
				after := now.throughConsole(start, "a "+name, tool)
				if stays {
					after = min(after, before)
				}
				if (only == "" || only == project) && (after < before || after == denied && before != denied) {
					s.t.Errorf("%s in %s: %s of %s went from level %d to %d", m.client, start, tool, name, before, after)
				}
			}
		}
	}
	return moved
}

func TestSettingUpLosesNothing(t *testing.T) {
	const runs = 40
	var entries, moved int
	for seed := range uint64(runs) {
		s := newScratch(t)
		r := &inventor{Rand: rand.New(rand.NewPCG(seed, 0)), scratch: s, files: map[string]string{}}
		for _, start := range madeUpStarts {
			s.write(strings.TrimSuffix(start, "/below")+"/.git/HEAD", "")
			s.must(os.MkdirAll(s.path(start), 0o700))
		}
		s.write(".gemini/trustedFolders.json", `{"@ROOT/second": "TRUST_FOLDER"}`)
		// The clients come into use one by one, and the user imports and installs at any time.
		makers := []func() model{r.claude, r.codex, r.gemini, r.opencode}
		r.Shuffle(len(makers), func(i, j int) { makers[i], makers[j] = makers[j], makers[i] })
		var models []model
		original := map[string]string{}
		var log []string
		for i, makeUp := range makers[:1+r.IntN(len(makers))] {
			clear(r.files)
			models = append(models, makeUp())
			s.writeAll(r.files)
			for name := range r.files {
				original[name] = s.read(name)
			}
			if r.IntN(2) == 0 {
				log = append(log, s.setUp(models[i].client))
			}
			for _, m := range models {
				m.check(s)
			}
		}
		for _, m := range models {
			log = append(log, s.setUp(m.client))
		}
		for _, m := range models {
			entries += len(m.has)
			moved += m.check(s)
			s.wantNothing(Import(s.Machine, ""))
			s.apply(Install(s.Machine, m.client, ""))
			m.check(s)
		}
		r.checkUninstall(models, original)
		if t.Failed() {
			files := strings.Join(strings.Fields(fmt.Sprint(original)), " ")
			t.Fatalf("with seed %d, from %s, after:\n%s", seed, files, strings.Join(log, "\n"))
		}
	}
	t.Logf("%d of %d entries moved", moved, entries)
	if moved < entries/3 {
		t.Errorf("only %d of %d entries moved, which is safe and of little use", moved, entries)
	}
}

// checkUninstall changes some of the files as a client might, uninstalls, and expects the original files with that change.
func (r *inventor) checkUninstall(models []model, original map[string]string) {
	change := func(name, content string) string {
		if strings.HasSuffix(name, ".toml") {
			return "later = 1\n" + content
		}
		return `{"later": {},` + content[1:]
	}
	changed := r.some([]string{".claude.json", ".claude/settings.json", ".codex/config.toml", ".gemini/settings.json"}, 2)
	for _, name := range changed {
		if _, exists := original[name]; exists {
			r.write(name, change(name, r.read(name)))
		}
	}
	for _, m := range models {
		r.apply(Uninstall(r.Machine, m.client, ""))
	}
	for name, content := range original {
		if !slices.Contains(changed, name) {
			wantEqual(r.t, name, r.read(name), content)
			continue
		}
		wantEqual(r.t, name, r.values(name, r.read(name)), r.values(name, change(name, content)))
	}
}

func (s *scratch) values(name, content string) map[string]string {
	root, err := document.Parse(name, []byte(content))
	s.must(err)
	return flatten(root, "", map[string]string{})
}

func TestRulesKeepTheirMeaningInATable(t *testing.T) {
	names := []string{"", "a", "b", "aa", "ab", "ba", "bb", "aab", "aba", "abb", "bab", "abab", "baab", "c", "acb", "cac"}
	patterns := []string{"*", "a*", "*a", "ab*", "*b", "a*b", "*a*", "*ab*", "a", "ab", "bab"}
	random := rand.New(rand.NewPCG(1, 2))
	makeUp := func() (rules toolRules) {
		for range random.IntN(4) {
			rules = append(rules, toolRule{patterns[random.IntN(len(patterns))], level(random.IntN(3))})
		}
		return rules
	}
	const runs = 1000
	refused := 0
	for range runs {
		a := makeUp()
		b := makeUp()
		table, ok := a.and(b).asTable()
		if !ok {
			refused++
			continue
		}
		asLoaded := map[string]level{}
		for _, rule := range table {
			asLoaded[rule.name] = rule.level
		}
		for _, name := range names {
			if got := byPrecedence(asLoaded).level(name); got != max(a.level(name), b.level(name)) {
				t.Fatalf("%v and %v became %v, which gives %q level %d", a, b, table, name, got)
			}
			if a.level(name) < b.level(name) && len(a.laxer(b)) == 0 {
				t.Fatalf("%v is laxer than %v for %q", a, b, name)
			}
		}
	}
	if refused > runs/8 {
		t.Errorf("%d of %d sets of rules were refused", refused, runs)
	}
}
