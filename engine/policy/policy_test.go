//go:build unix

package policy

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"mcpconsole/approvals"
	"mcpconsole/engine/catalog"
	"mcpconsole/engine/config"
	"mcpconsole/engine/project"
	"mcpconsole/engine/protect"
	"mcpconsole/engine/record"
	"mcpconsole/engine/shell/judge"
)

const server = "[mcp.m]\ncommand = 'x'\n"

// A machine is a home directory with a project in it.
type machine struct {
	t      *testing.T
	source config.Source
}

func newMachine(t *testing.T) *machine {
	home := protect.Resolve(t.TempDir())
	m := &machine{t: t, source: config.Source{
		Home:     config.Home{ConfigFile: filepath.Join(home, "config.toml"), State: filepath.Join(home, "state")},
		UserHome: home, Directory: filepath.Join(home, "project"), Environ: []string{"PATH=" + os.Getenv("PATH")},
	}}
	if err := os.Mkdir(m.source.Directory, 0o700); err != nil {
		t.Fatal(err)
	}
	return m
}

func (m *machine) tryPolicy(text string) (*Policy, error) {
	if err := os.WriteFile(m.source.Home.ConfigFile, []byte(text), 0o600); err != nil {
		return nil, err
	}
	cfg, err := config.Load(m.source)
	if err != nil {
		return nil, err
	}
	return New(cfg, m.source), nil
}

func (m *machine) policy(text string) *Policy {
	m.t.Helper()
	p, err := m.tryPolicy(text)
	if err != nil {
		m.t.Fatal(err)
	}
	return p
}

func tool(name string, readOnly bool) *catalog.Entry {
	return &catalog.Entry{Name: name, Exposed: catalog.ExposedName("m__", name), Digest: "1", ReadOnly: readOnly}
}

func holding(rights ...approvals.Need) Session {
	return Session{Held: func() []approvals.Need { return rights }, Rules: func() (approvals.Rules, error) { return nil, nil }}
}

// summary gives a plan's verdict, and then what allows it or the kinds of need that it lacks.
func summary(plan Plan, err error) string {
	words := []string{string(plan.Verdict)}
	if errors.Is(err, ErrDenied) {
		words = append(words, "by rule")
	}
	if plan.AllowedBy != "" {
		words = append(words, "by "+string(plan.AllowedBy))
	}
	for _, need := range plan.Missing {
		words = append(words, "lacks "+string(need.Kind))
	}
	return strings.Join(words, " ")
}

func TestJudgingATool(t *testing.T) {
	read := tool("read", true)
	wipe := tool("wipe", false)
	mayWipe := approvals.Need{Kind: approvals.Tool, Subject: "m__wipe", Version: "1"}
	admitted := approvals.Need{Kind: approvals.Admission}
	for _, c := range []struct {
		settings string
		session  Session
		action   Action
		want     string
	}{
		{"", holding(), Action{Tool: read}, "read"},
		{"", holding(), Action{}, "read"},
		{"", holding(), Action{Tool: wipe}, "write lacks tool"},
		{"", holding(mayWipe), Action{Tool: wipe}, "write by grant"},
		{"approval = 'never'", holding(), Action{Tool: wipe}, "write by configuration"},
		{"approval = 'always'", holding(), Action{Tool: read}, "read lacks tool"},
		{"tools.m__wipe = 'deny'", holding(mayWipe), Action{Tool: wipe}, "refused by rule"},
		{"tools.wipe = 'allow'", holding(), Action{Tool: wipe}, "write by configuration"},
		{"", holding(), Action{Tool: read, Arguments: []byte(`{"path":"~/.ssh/id_rsa"}`)}, "read lacks each-time"},
		{"", holding(), Action{Tool: read, Alerted: true}, "read"},
		{"[threats]\nmode = 'hold'", holding(), Action{Tool: read, Alerted: true}, "read lacks each-time"},
		{"[approvals]\nadmit = 'ask'", holding(), Action{}, "read lacks admission"},
		{"[approvals]\nadmit = 'ask'", holding(admitted), Action{}, "read"},
		{"[approvals]\nadmit = 'ask'", Session{Operator: true}, Action{}, "read"},
	} {
		c.action.Server = "m"
		if got := summary(newMachine(t).policy(server+c.settings).Judge(c.session, c.action)); got != c.want {
			t.Errorf("with %q, %+v: got %q, want %q", c.settings, c.action, got, c.want)
		}
	}
}

func TestAnActionOfARemovedServerIsRefused(t *testing.T) {
	plan, err := newMachine(t).policy("").Judge(holding(), Action{Server: "m", Tool: tool("read", true)})
	if err == nil || plan.Verdict != record.VerdictRefused {
		t.Errorf("got %+v and %v", plan, err)
	}
}

func TestJudgingALineNeedsNoServer(t *testing.T) {
	for _, c := range []struct{ settings, line, want string }{
		{"", "ls", "read"},
		{"", "mkdir d", "write lacks category"},
		{"approvals.auto_approve = ['write']", "mkdir d", "write by configuration"},
		{"approvals.auto_approve = ['write']", "mkdir ../d", "write lacks write-directory"},
		{"", "sudo ls", "refused"},
	} {
		p := newMachine(t).policy(c.settings)
		line := p.Shell.Line(c.line, judge.Call{Dir: p.Shell.Directory, Scratch: []string{t.TempDir()}, Granted: p.Rights(holding())})
		action := Action{Effect: p.Shell.EffectOf(c.line, p.Shell.Directory, line.Verdict)}
		if got := summary(p.Judge(holding(), action)); got != c.want {
			t.Errorf("with %q, %s: got %q, want %q", c.settings, c.line, got, c.want)
		}
	}
}

func TestWhatADecisionStillAllows(t *testing.T) {
	write := []approvals.Need{{Kind: approvals.Category, Subject: approvals.Write}}
	more := append([]approvals.Need{{Kind: approvals.Program, Subject: "make"}}, write...)
	harmless := Plan{}
	granted := Plan{AllowedBy: approvals.ByGrant}
	asked := Plan{Missing: write}
	for name, c := range map[string]struct {
		before, now Plan
		want        bool
	}{
		"a read that still is one":         {harmless, harmless, true},
		"a read that would now write":      {harmless, granted, false},
		"a grant that was revoked":         {granted, asked, false},
		"the same question":                {asked, asked, true},
		"a need that is granted now":       {asked, granted, true},
		"a need that was not asked for":    {asked, Plan{Missing: more}, false},
		"another directory than was shown": {asked, Plan{Effect: Effect{Dir: "/other"}, Missing: write}, false},
	} {
		if got := c.before.StillAllows(c.now); got != c.want {
			t.Errorf("%s: got %v", name, got)
		}
	}
}

func TestOldSecretsStayMasked(t *testing.T) {
	m := newMachine(t)
	const secret = "correct-horse-battery"
	next := m.policy(server + "env.API_KEY = '" + secret + "'").Next(m.policy(server).Config)
	if strings.Contains(next.Mask("it was "+secret), secret) {
		t.Error("a secret shows once it has left the configuration")
	}
}

func TestWhatWidens(t *testing.T) {
	const cmdlets = "[powershell.m]\nmodules = [{ name = 'M', cmdlets = ['Remove-Item'] }]\n"
	// Going from tight to loose widens. Going back does too only if a case says so.
	for _, c := range []struct {
		tight, loose string
		both         bool
	}{
		{tight: "", loose: server},
		{tight: "", loose: "security.confine = false"},
		{tight: server + "approval = 'always'", loose: server},
		{tight: server, loose: server + "approval = 'never'"},
		{tight: server + "tools.a = 'deny'", loose: server + "tools.a = 'ask'"},
		{tight: server + "tools.a = 'ask'", loose: server},
		{tight: server, loose: server + "tools.a = 'allow'"},
		{tight: server + "tools.m__wipe = 'deny'", loose: server + "tools.wipe = 'allow'"},
		{tight: server + "tools.m__a_b = 'deny'", loose: server + "tools.a_b = 'deny'"}, // The tool may be called a.b.
		{tight: cmdlets + "tools.Remove-Item = 'deny'", loose: cmdlets + "tools.removeItem = 'ask'"},
		{tight: server + "enabled = false", loose: server},
		{tight: server + "enabled = false\nargs = ['a']", loose: server},
		{tight: server + "tools.'*' = 'deny'", loose: server + "tools = { '*' = 'deny', 'read_*' = 'default' }"},
		{tight: server + "tools = { 'get_*' = 'allow', '*_secret' = 'deny' }", loose: server + "tools.'get_*' = 'allow'"},
		// Only a name that fits both patterns, such as get_key, runs more readily.
		{
			tight: server + "tools = { 'get_*' = 'allow', '*_key' = 'deny' }",
			loose: server + "tools = { 'get_**' = 'allow', '*_key' = 'deny' }",
		},
		{tight: cmdlets + "tools.'Remove-*' = 'deny'", loose: cmdlets + "tools = { 'Remove-*' = 'deny', Remove-Item = 'ask' }"},
		{tight: server + "env.A = '${UNSET}'", loose: server},
		{tight: server, loose: server + "args = ['a']", both: true},
		{tight: server, loose: server + "roots = true", both: true},
		{tight: server, loose: cmdlets, both: true},
	} {
		m := newMachine(t)
		tight := m.policy(c.tight)
		loose := m.policy(c.loose)
		if there, back := Widens(tight, loose), Widens(loose, tight); !there || back != c.both {
			t.Errorf("from %q to %q: widens %v, and back %v", c.tight, c.loose, there, back)
		}
	}
}

func TestAChangeThatDoesNotWidenLetsNoToolRunMoreReadily(t *testing.T) {
	m := newMachine(t)
	names := []string{"a", "a.b", "a_b", "m__a", "m__a_b", "*", "a*", "*b", "a*b", "*a*", "*_*", "b*"}
	values := []string{"allow", "ask", "deny", "default"}
	settings := func(t *rapid.T, label string) *Policy {
		text := fmt.Appendf([]byte(server), "approval = %q\n", rapid.SampledFrom([]string{"writes", "always", "never"}).Draw(t, label))
		rules := rapid.MapOfN(rapid.SampledFrom(names), rapid.SampledFrom(values), 0, 3).Draw(t, label)
		for name, rule := range rules {
			text = fmt.Appendf(text, "tools.%q = %q\n", name, rule)
		}
		p, err := m.tryPolicy(string(text))
		if err != nil {
			t.Skip("two rules for one tool")
		}
		return p
	}
	rapid.Check(t, func(t *rapid.T) {
		old := settings(t, "old")
		next := settings(t, "next")
		if Widens(old, next) {
			return
		}
		for _, name := range append(names, "other", "ab", "ba", "b", "bab", "b_a", "a_", "b_b", "xax") {
			for _, readOnly := range []bool{false, true} {
				before, _ := old.For("m").Rule(tool(name, readOnly))
				after, _ := next.For("m").Rule(tool(name, readOnly))
				if permissiveness(after) > permissiveness(before) {
					t.Fatalf("%s went from %s to %s with no prompt", name, before, after)
				}
			}
		}
	})
}

func TestAToolIsAskedForWhereItsPathsAre(t *testing.T) {
	m := newMachine(t)
	home := m.source.UserHome
	p := m.policy(server + fmt.Sprintf("[mcp.files]\ncommand = 'x'\nargs = [%q]\n", m.source.Directory) +
		"[mcp.rooted]\ncommand = 'x'\ncwd = '${MCPCONSOLE_PROJECT:-~}'\nroots = true")
	if err := os.Symlink(home+"/other", m.source.Directory+"/link"); err != nil {
		t.Fatal(err)
	}
	session := holding()
	session.Root = m.source.Directory
	for _, c := range []struct{ server, arguments, want string }{
		{"m", `{"path":"~/project/src/a.go","content":"// a/b\n"}`, "~/project"},
		{"m", `{"source":"~/project/a","destination":"~/other/b"}`, "~/project ~/other"},
		{"m", `{"paths":["~/project/../other/a","~/other/deep/b"]}`, "~/other"},
		{"m", `{"path":"~/project/link/a"}`, "~/other"},
		{"m", `{"f":"~/notes.txt"}`, "~/notes.txt"},
		{"m", `{"title":"a/b","path":"/api/users"}`, approvals.NoPaths},
		{"m", `{"command":"make","dir":"~/project"}`, ""},
		{"files", `{"path":"src/a.go"}`, "~/src ~/project"},
		{"rooted", `{"path":"src/a.go"}`, "~/project"},
		{"rooted", `{"path":"../other/a"}`, "~/other"},
	} {
		plan, err := p.Judge(session, Action{Server: c.server, Tool: tool("edit", false), Arguments: []byte(c.arguments)})
		var dirs []string
		for _, need := range plan.Missing {
			dirs = append(dirs, strings.Replace(need.Dir, home, "~", 1))
		}
		if got := strings.Join(dirs, " "); err != nil || got != c.want {
			t.Errorf("%s: asks for %q, want %q (%v)", c.arguments, got, c.want, err)
		}
	}
}

func TestAToolThatMayWriteInsideGitAsksEveryTime(t *testing.T) {
	m := newMachine(t)
	p := m.policy(server)
	session := holding(approvals.Need{Kind: approvals.Tool, Subject: "m__edit", Version: "1"})
	for path, asks := range map[string]bool{
		".git/HEAD": true, "lib/.git/objects/a": true, "src/../.git/index": true, ".git/info/exclude": false, ".gitignore": false,
	} {
		for _, readOnly := range []bool{false, true} {
			arguments := fmt.Appendf(nil, `{"path":"~/project/%s"}`, path)
			plan, err := p.Judge(session, Action{Server: "m", Tool: tool("edit", readOnly), Arguments: arguments})
			if got := len(plan.Missing) == 1 && plan.Missing[0].AsksEveryTime(); err != nil || got != (asks && !readOnly) {
				t.Errorf("%s, read-only %v: lacks %v (%v)", path, readOnly, plan.Missing, err)
			}
		}
	}
}

func TestRefusalsAndTheOperatorsOwnCalls(t *testing.T) {
	wipe := Action{Server: "m", Tool: tool("wipe", false)}
	key := Action{Server: "m", Tool: tool("wipe", false), Arguments: []byte(`{"path":"~/.ssh/id_rsa"}`)}
	mayWipe := []approvals.Need{{Kind: approvals.Tool, Subject: "m__wipe", Version: "1"}}
	never := approvals.Rules{{Deny: true, Need: approvals.Need{Kind: approvals.Tool, Subject: "m__wipe"}}}
	for name, c := range map[string]struct {
		operator   bool
		rules      approvals.Rules
		unreadable error
		held       []approvals.Need
		action     Action
		want       string
	}{
		"a refusal outranks a grant":   {rules: never, held: mayWipe, action: wipe, want: "refused"},
		"unreadable rules may refuse":  {unreadable: os.ErrInvalid, held: mayWipe, action: wipe, want: "write lacks each-time"},
		"the operator is not asked":    {operator: true, rules: never, action: wipe, want: "write by console"},
		"except about protected paths": {operator: true, action: key, want: "write lacks tool lacks each-time"},
	} {
		session := holding(c.held...)
		session.Operator = c.operator
		session.Rules = func() (approvals.Rules, error) { return c.rules, c.unreadable }
		if got := summary(newMachine(t).policy(server).Judge(session, c.action)); got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func TestWhereASessionStartsAndWhetherItsProjectIsPermitted(t *testing.T) {
	m := newMachine(t)
	console := m.source.Directory
	own := project.Place{Root: m.source.UserHome + "/own", Dir: m.source.UserHome + "/own/src"}
	claimed := own
	claimed.Claimed = true
	keys := project.Place{Root: m.source.UserHome + "/.ssh", Dir: m.source.UserHome + "/.ssh"}
	const whitelist = "security.whitelisted_directories = ['~/project']\n"
	const strict = "security.directory_mode = 'strict'"
	for _, c := range []struct {
		settings  string
		place     project.Place
		start     string
		permitted bool
	}{
		{"", own, own.Dir, true},
		{strict, own, own.Dir, true},
		{"", project.Place{}, console, false},
		{"", claimed, own.Dir, false},
		{strict, claimed, console, false},
		{"", keys, keys.Dir, false},
		{whitelist, own, own.Dir, false},
		{whitelist + strict, own, console, false},
	} {
		shell := m.policy(c.settings).Shell
		if start, permitted := shell.StartFor(c.place), shell.PermitsProject(c.place); start != c.start || permitted != c.permitted {
			t.Errorf("with %q, %+v starts in %s, and is permitted: %v", c.settings, c.place, start, permitted)
		}
	}
}
