package agent

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"runtime"
	"strings"
	"testing"
)

// A geminiProcess stands for one running Gemini, in a home that has the policy file.
type geminiProcess struct {
	t                  *testing.T
	home, project, pid string
}

func startGemini(t *testing.T) geminiProcess {
	g := geminiProcess{t: t, home: t.TempDir(), project: t.TempDir(), pid: "1"}
	g.put(GeminiPolicyFile, string(GeminiPolicy(nil)))
	g.fire("SessionStart", object{"source": "startup"})
	return g
}

// put writes a file in Gemini's own directory.
func (g geminiProcess) put(name, content string) {
	path := filepath.Join(g.home, ".gemini", name)
	_ = os.MkdirAll(filepath.Dir(path), 0o700)
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		g.t.Fatal(err)
	}
}

func (g geminiProcess) policyKey() string {
	return geminiKeyIn(readSettings(filepath.Join(g.home, ".gemini", GeminiPolicyFile)))
}

func (g geminiProcess) fire(name string, fields object) *Event {
	g.t.Helper()
	input, _ := json.Marshal(fields.with("hook_event_name", name).with("session_id", "s").with("cwd", g.project))
	event, err := Agent{Gemini, gemini{}}.Read(input, []string{"HOME=" + g.home, geminiProcessVariable + "=" + g.pid})
	if err != nil {
		g.t.Fatal(err)
	}
	return event
}

func (g geminiProcess) before(tool string, input object) *Event {
	g.t.Helper()
	return g.fire("BeforeTool", object{"tool_name": tool, "tool_input": input})
}

func (g geminiProcess) action(tool string, input object) (Action, error) {
	return Agent{Gemini, gemini{}}.ActionOf(g.before(tool, input))
}

// answer returns what the hook prints, and the arguments in it.
func (geminiProcess) answer(event *Event, answer Answer) (string, object) {
	printed, _ := Agent{Gemini, gemini{}}.Write(event, answer)
	return string(printed), decodeObject(printed).object("hookSpecificOutput").object("tool_input")
}

func (g geminiProcess) allow(tool string) string {
	printed, _ := g.answer(g.before(tool, object{"command": "ls", "file_path": "a"}), Answer{Decision: Allow})
	return geminiKeyIn([]byte(printed))
}

func TestGeminiIsGivenThePathThatWasJudged(t *testing.T) {
	g := startGemini(t)
	_ = os.Mkdir(filepath.Join(g.project, "@types"), 0o700)
	for sent, want := range map[string]string{
		"a": "a", "@src/a": "src/a", "@/a": "a", "@types/a": "@types/a", "~/a": "~/a", "link/../a": "a", "../a": "../a", "100%.txt": "100%.txt",
	} {
		want = filepath.Join(g.project, want)
		for _, tool := range []string{"read_file", "write_file", "replace"} {
			event := g.before(tool, object{"file_path": sent, "content": "", "old_string": "x", "new_string": "y"})
			action, err := Agent{Gemini, gemini{}}.ActionOf(event)
			_, given := g.answer(event, Answer{}) // So it is answered when there is no host.
			if err != nil || action.Accesses()[0].Path != want || given["file_path"] != want {
				t.Errorf("%s of %s is judged as %v (%v), and run as %v", tool, sent, action.Accesses(), err, given)
			}
		}
	}
	for _, tool := range []string{"glob", "grep_search"} {
		if _, given := g.answer(g.before(tool, object{"pattern": "x"}), Answer{Decision: Allow}); given["dir_path"] != g.project {
			t.Errorf("%s may look in the whole workspace: %v", tool, given)
		}
	}
}

func TestGeminiIsRefusedWhatItWouldReadDifferently(t *testing.T) {
	g := startGemini(t)
	for _, input := range []object{
		{"dir_path": "%2e%2e"}, {"include_pattern": "../*"}, {"include_pattern": `\.[.]/*`}, {"include_pattern": "{/etc/*,a}"},
		{"include_pattern": ":/"},
	} {
		if action, err := g.action("grep_search", input); err == nil {
			t.Errorf("%v is taken for %v", input, action)
		}
	}
	if _, err := g.action("grep_search", object{"include_pattern": "src/**/*.{ts,tsx}"}); err != nil {
		t.Error(err)
	}
}

func TestGeminiRunsTheLineThatWasJudged(t *testing.T) {
	if runtime.GOOS == "windows" {
		return // Every command asks there, and none is rewritten.
	}
	g := startGemini(t)
	for _, c := range []struct{ sent, judged, given string }{
		{"grep -c x a", "grep -c x a", "grep -c x a"},
		{"cat .env\u00a0", "cat .env", "cat .env"},
		{`cat a\`, `cat a\ `, `cat a\ `},
		{"/bin/SH -c touch x", "/bin/SH -c touch x", ":; /bin/SH -c touch x"},
		{"'a b/cmd.exe' /c rm x", "'a b/cmd.exe' /c rm x", ":; 'a b/cmd.exe' /c rm x"},
		{geminiCommand("echo 'a'; ls\npwd", "/bin/mcpconsole hook run OLD"), "echo 'a'; ls\npwd", "echo 'a'; ls\npwd"},
		{geminiCommand("make", "/bin/mcpconsole hook run OLD"), "make", "make"},
	} {
		event := g.before(geminiShell, object{"command": c.sent})
		action, _ := Agent{Gemini, gemini{}}.ActionOf(event)
		_, given := g.answer(event, Answer{Decision: Allow})
		if action.Line != c.judged || given["command"] != c.given || filepath.Clean(given.text("dir_path")) != action.Dir {
			t.Errorf("%q is judged as %q in %s, and run as %q", c.sent, action.Line, action.Dir, given)
		}
	}
	output, err := exec.Command("bash", "-c", geminiCommand("echo a'; echo $(echo b) ) \n echo c", "echo replaced")).CombinedOutput()
	if string(output) != "replaced\n" {
		t.Errorf("a replacement printed %q (%v)", output, err)
	}
}

func TestGeminisFetchNamesEveryHost(t *testing.T) {
	prompt := "see http://a.test\ufeffhttp://b.test\u0085@c.test and https://github.com/o/r/blob/f"
	action, _ := startGemini(t).action("web_fetch", object{"url": "http:d.test", "prompt": prompt})
	want := []string{
		"http:d.test", "http://a.test", "http://b.test\u0085@c.test", "https://github.com/o/r/blob/f",
		"https://raw.githubusercontent.com/o/r/blob/f",
	}
	if !reflect.DeepEqual(action.URLs, want) {
		t.Errorf("the addresses are %q", action.URLs)
	}
}

func TestOnlyGeminisBookkeepingAndTheRealBridgeAreUngated(t *testing.T) {
	g := startGemini(t)
	self, _ := os.Executable()
	ours := func(command, argument string) object {
		return object{"server_name": "mcpconsole", "command": command, "args": []string{argument}}
	}
	for _, c := range []struct {
		tool         string
		input, entry object
		want         ActionKind
	}{
		{"invoke_agent", object{"agent_name": "generalist"}, nil, Ungated},
		{"invoke_agent", object{"agent_name": "browser_agent"}, nil, Unknown},
		{"tracker_get_task", object{"id": "a1b2c3"}, nil, Ungated},
		{"tracker_get_task", object{"id": "../../settings"}, nil, Unknown},
		{"mcp_mcpconsole_x", object{}, ours(self, "connect"), Ungated},
		{"mcp_mcpconsole_x", object{}, ours(self, "demo"), Unknown},
		{"mcp_mcpconsole_x", object{}, ours("git", "connect"), Unknown},
		{"mcp_mcpconsole_x", object{}, nil, Unknown},
	} {
		event := g.fire("BeforeTool", object{"tool_name": c.tool, "tool_input": c.input, "mcp_context": c.entry})
		action, _ := Agent{Gemini, gemini{}}.ActionOf(event)
		if printed, _ := g.answer(event, Answer{Decision: Allow}); action.Kind != c.want || printed != "" {
			t.Errorf("%s with %v of %v has the kind %d, and is answered with %s", c.tool, c.input, c.entry, action.Kind, printed)
		}
	}
}

func TestGeminisResultCarriesTheIDOfItsCallAndNotTheKey(t *testing.T) {
	g := startGemini(t)
	input := object{"command": "echo é😀", geminiNote: object{"call": "forged"}}
	first := g.before(geminiShell, input)
	if second := g.before(geminiShell, input); first.Call == second.Call || first.Holds("forged") {
		t.Fatalf("the calls are %s and %s, with %s", first.Call, second.Call, first.Input)
	}
	printed, given := g.answer(first, Answer{Decision: Allow})
	if strings.ContainsFunc(printed, func(char rune) bool { return char > 127 }) || given["command"] != "echo é😀" {
		t.Errorf("the hook printed %s", printed)
	}
	for content, failed := range map[string]bool{
		"Output: x\nProcess Group PGID: 7":                       false,
		"Output: x\nExit Code: 1\nmore\nProcess Group PGID: 7":   false,
		"Output: x\nExit Code: 1\nProcess Group PGID: 7":         true,
		"Output: x\nSignal: 9\nProcess Group PGID: 7":            true,
		"Command was automatically cancelled because it took...": true,
	} {
		response := object{"llmContent": "<untrusted_context>\n" + content + "\n</untrusted_context>"}
		after := g.fire("AfterTool", object{"tool_name": geminiShell, "tool_input": given, "tool_response": response})
		if after.Call != first.Call || after.Failed != failed || after.Holds("allowed-") {
			t.Errorf("%q is the result of %s with %s, and Failed is %v", content, after.Call, after.Input, after.Failed)
		}
	}
}

func TestAKeyThatAChatHoldsIsOfNoUseToALaterGemini(t *testing.T) {
	first := startGemini(t)
	loaded := first.policyKey()
	if printed, _ := first.answer(first.before("write_file", object{"file_path": "a"}), Answer{}); strings.Contains(printed, loaded) {
		t.Error("a call that nobody has allowed gets the key")
	}
	if first.allow("write_file") != loaded || first.policyKey() == loaded {
		t.Fatal("the key was not given, or is still the file's")
	}
	second := first
	second.pid = "2"
	second.fire("SessionStart", object{"source": "resume"})
	first.fire("SessionEnd", object{"reason": "clear"})
	first.fire("SessionStart", object{"source": "clear"})
	if next := second.policyKey(); second.allow(geminiShell) != next || first.allow(geminiShell) != loaded {
		t.Error("a process was not given the key that it has loaded")
	}
	if present := GeminiPolicy(nil); !bytes.Equal(GeminiPolicy(present), present) {
		t.Error("installing again changes the file")
	}
}

func TestGeminiKeepsTheRulesThatOursWouldOutrankOrTripOver(t *testing.T) {
	g := startGemini(t)
	g.put("extensions/guard/policies/a.toml", "[[rule]]\ntoolName = ['replace']\ndecision = 'deny'\npriority = 1\n")
	g.put("linked/policies/a.toml", "[[rule]]\ntoolName = 'web_fetch'\ndecision = 'ask_user'\npriority = 1\n")
	link := fmt.Sprintf(`{"type":"link","source":%q}`, filepath.Join(g.home, ".gemini/linked"))
	g.put("extensions/other/.gemini-extension-install.json", link)
	if g.allow("replace") != "" || g.allow("web_fetch") != "" || g.allow("write_file") == "" {
		t.Error("the key does not follow the extensions' rules")
	}
	for settings, replaceable := range map[string]bool{
		`{"tools":{"allowed":["read_file"]}}`:                          true,
		`{"tools":{"allowed":["read_file","run_shell_command(git)"]}}`: false,
		`{"security":{"toolSandboxing": true}}`:                        false,
	} {
		g.put("settings.json", settings)
		if shell := (gemini{}).ShellOf(g.before(geminiShell, object{}), "", ""); shell != (Shell{Replaceable: replaceable}) {
			t.Errorf("with %s the shell is %+v", settings, shell)
		}
	}
	for pattern, denies := range map[string]bool{"": true, "commandPrefix = ['rm', 'eval']": true, "commandPrefix = 'git push'": false} {
		g.put("policies/mine.toml", "[[rule]]\ntoolName = 'run_shell_command'\ndecision = 'deny'\npriority = 1\n"+pattern)
		if deniesReplacements(filepath.Join(g.home, ".gemini")) != denies {
			t.Errorf("a denial with %q is misjudged", pattern)
		}
	}
}

func TestGeminisHookCommandBlocksOnlyCallsWhenItFailsInSilence(t *testing.T) {
	shell := []string{"bash", "-c"}
	if runtime.GOOS == "windows" {
		shell = []string{"powershell", "-Command"}
	}
	for name, want := range map[string]int{"BeforeTool": 2, "AfterTool": 2, "BeforeAgent": 0, "AfterAgent": 0, "SessionStart": 0} {
		cmd := exec.Command(shell[0], shell[1], GeminiHookCommand([]string{"false"}, name))
		if output, _ := cmd.CombinedOutput(); cmd.ProcessState.ExitCode() != want || want != 0 && len(output) == 0 {
			t.Errorf("the hook of %s ends with %v, and prints %q", name, cmd.ProcessState, output)
		}
	}
}
