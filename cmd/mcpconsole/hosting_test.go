//go:build unix

package main

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"mcpconsole/cmd/mcpconsole/internal/rig"
)

func TestOneFailingServerLeavesTheOthers(t *testing.T) {
	t.Parallel()
	h, _ := serve(t, rig.Puppet(t, "good")+rig.Puppet(t, "crashy", "-crash", "-journal", "@ROOT/starts")+
		rig.Table("absent", "no-such-program")+rig.Puppet(t, "unset")+`env = { KEY = "${NOT_SET_ANYWHERE}" }`)
	c := h.Connect()
	c.Succeeds(c.BeginCall("good__echo", object{"text": "hello"}), "hello")
	wantIn(t, h.Server("crashy", "state", "failed").Raw, "exit code 3", "crash loop", "the database is locked")
	wantEqual(t, "starts", strings.Count(h.Read("starts"), "\n"), 6)
	wantIn(t, h.Server("absent", "state", "failed").Get("reason").Str, "no-such-program", os.Getenv("PATH"))
	wantIn(t, h.Server("unset", "state", "failed").Raw, "NOT_SET_ANYWHERE")
	wantIn(t, c.Fails(c.BeginCall("crashy__echo", object{}), "exit code 3").Text(), "the database is locked")

	findings, _, ok := h.Try("doctor")
	wantEqual(t, "doctor succeeded", ok, false)
	wantIn(t, findings, "ok    good", "FAULT crashy", "the database is locked", "FAULT absent", "NOT_SET_ANYWHERE")
}

func TestServersGetAMinimalEnvironment(t *testing.T) {
	t.Parallel()
	h := rig.NewHome(t, rig.Puppet(t, "p")+`env = { GIVEN = "${COLOUR}-ish" }`)
	h.Env = append(h.Env, "COLOUR=green")
	h.Serve()
	c := h.Connect()
	wantEqual(t, "GIVEN", c.Call("p__env", object{"name": "GIVEN"}).Text(), "green-ish")
	wantEqual(t, "COLOUR", c.Call("p__env", object{"name": "COLOUR"}).Text(), "")
}

func TestNoiseOnStdoutIsSetAside(t *testing.T) {
	t.Parallel()
	h, host := serve(t, rig.Puppet(t, "p", "-noise"))
	c := h.Connect()
	c.Succeeds(c.BeginCall("p__echo", object{"text": "through"}), "through")
	h.Server("p", "problems", "not MCP to stdout")
	host.Stop(syscall.SIGTERM)
	logs, _ := filepath.Glob(filepath.Join(h.State(), "logs", "p*"))
	wantIn(t, h.Read(logs[0]), "Puppet v1 is starting up!", `"msg":"replying"`)
}

func TestMegabytesOfStderrAndOfResult(t *testing.T) {
	t.Parallel()
	h, _ := serve(t, rig.Puppet(t, "p"))
	c := h.Connect()
	c.Succeeds(c.BeginCall("p__stderr", object{"text": "no newline here. ", "times": 300_000}), "logged")
	wantEqual(t, "size", len(c.Call("p__big", object{"size": 5 << 20}).Text()), 5<<20)
}

func TestAServerThatShunsDiscoverIsRemembered(t *testing.T) {
	t.Parallel()
	for _, manner := range []string{"exit", "ignore"} {
		h := rig.NewHome(t, rig.Puppet(t, "p", "-discover", manner, "-journal", "@ROOT/journal"))
		for range 2 {
			host := h.Serve()
			c := h.Connect()
			c.Succeeds(c.BeginCall("p__echo", object{"text": "up"}), "up")
			host.Stop(syscall.SIGTERM)
		}
		wantEqual(t, manner+": probes", strings.Count(h.Read("journal"), "server/discover"), 1)
	}
}

func TestACrashInMidCallIsReportedAndNotRepeated(t *testing.T) {
	t.Parallel()
	h, _ := serve(t, rig.Puppet(t, "p", "-journal", "@ROOT/journal", "-family", "@ROOT/family"))
	c := h.Connect()
	bystander := c.BeginCall("p__hang", object{})
	before := c.Call("p__pid", object{}).Text()
	wantIn(t, c.Fails(c.BeginCall("p__crash", object{}), "exit code 7").Text(), "index out of range")
	c.Fails(bystander, "exit code 7")
	if after := c.Succeeds(c.BeginCall("p__pid", object{}), "").Text(); after == before {
		t.Error("the server was not restarted")
	}
	wantEqual(t, "crash calls", strings.Count(h.Read("journal"), `"name":"crash"`), 1)
	wantEqual(t, "restarts", h.Server("p", "state", "ready").Get("restarts").Int(), 1)
}

func TestHangs(t *testing.T) {
	t.Parallel()
	h, _ := serve(t, rig.Puppet(t, "slow", "-delay", "1s")+rig.Puppet(t, "late", "-delay", "6s")+
		rig.Puppet(t, "never", "-delay", "1h")+"timeout = \"1s\"\n"+rig.Puppet(t, "stuck", "-journal", "@ROOT/journal")+`timeout = "3s"`)
	c := h.Connect()
	if first := c.Tools(); !slices.Contains(first, "slow__echo") || slices.Contains(first, "late__echo") {
		t.Errorf("the first list is %v", first)
	}
	c.Fails(c.BeginCall("stuck__hang", object{}), "time limit of 3s")
	rig.Eventually(t, "the cancellation", func() bool { return strings.Contains(h.Read("journal"), "notifications/cancelled") })
	for !slices.Contains(c.Tools(), "late__echo") {
		c.Expect("notifications/tools/list_changed")
	}
	c.Expect("notifications/tools/list_changed")
	h.Server("never", "reason", "no handshake within 10s")
	h.Server("stuck", "problems", "raise `timeout`")
}

// family returns the pids of a puppet that runs with -family, and of its child, after it has started this many times.
func family(h *rig.Home, generations int) (pids []int) {
	rig.Eventually(h.T, "the grandchild", func() bool { return strings.Count(h.Read("family"), "\n") >= generations })
	for word := range strings.FieldsSeq(strings.Split(h.Read("family"), "\n")[generations-1]) {
		pid, _ := strconv.Atoi(word)
		pids = append(pids, pid)
	}
	return pids
}

func wantGone(t *testing.T, pids []int) {
	t.Helper()
	rig.Eventually(t, fmt.Sprint(pids, " to be gone"), func() bool { return !slices.ContainsFunc(pids, rig.Alive) })
}

func TestNothingIsLeftBehind(t *testing.T) {
	t.Parallel()
	for _, signal := range []syscall.Signal{syscall.SIGTERM, syscall.SIGINT, syscall.SIGHUP, syscall.SIGKILL} {
		h, host := serve(t, rig.Puppet(t, "p", "-family", "@ROOT/family"))
		c := h.Connect()
		c.Fails(c.BeginCall("p__crash", object{}), "exit code 7")
		wantGone(t, family(h, 1))
		c.Succeeds(c.BeginCall("p__pid", object{}), "")
		host.Stop(signal)
		wantGone(t, family(h, 2))
	}
}

func TestOddToolLists(t *testing.T) {
	t.Parallel()
	long := strings.Repeat("very_", 15)
	h := rig.NewHome(t, rig.Puppet(t, "p", "-tools", "@ROOT/tools.json")+`tools = { wirte = "deny" }`+rig.Puppet(t, "endless", "-endless"))
	definitions := []string{
		`{"name":"broken","inputSchema":{"type":"object","required":"yes"}}`,
		`{"name":"typed","inputSchema":{"type":"object"},"annotations":{"readOnlyHint":true},"outputSchema":{"type":"object","required":["n"]}}`,
	}
	odd := []string{"a.b", "a_b", "a b", long + "1", long + "2"}
	for _, name := range odd {
		const definition = `{"name":%q,"description":%[1]q,"inputSchema":{"type":"object"},"annotations":{"readOnlyHint":true}}`
		definitions = append(definitions, fmt.Sprintf(definition, name))
	}
	h.Write("tools.json", "["+strings.Join(definitions, ",")+"]")
	h.Serve()
	h.Server("endless", "problems", "pages never end")

	c := h.Connect()
	reached := 0
	for _, tool := range c.Request("tools/list", object{}).Get("result.tools").Array() {
		name, own := tool.Get("name").Str, tool.Get("description").Str
		if !regexp.MustCompile(`^[A-Za-z0-9_-]{1,46}$`).MatchString(name) || name == "p__broken" {
			t.Errorf("%q is listed", name)
		}
		if slices.Contains(odd, own) {
			wantEqual(t, name, c.Call(name, object{}).Text(), "called "+own)
			reached++
		}
	}
	wantEqual(t, "odd names reached", reached, len(odd))
	c.Succeeds(c.BeginCall("endless__echo", object{"text": "works"}), "works")
	c.Succeeds(c.BeginCall("p__typed", object{}), "called typed")
	wantIn(t, h.Server("p", "problems", "breaks its outputSchema").Raw, "required must be an array", "wirte", "matches no tool")
}

func TestNoiseWithNoNewlineDoesNotLoseTheReply(t *testing.T) {
	t.Parallel()
	h, _ := serve(t, rig.Puppet(t, "p"))
	c := h.Connect()
	const line = `working...{"jsonrpc":"2.0","id":@ID,"result":{"content":[{"type":"text","text":"done"}]}}`
	c.Succeeds(c.BeginCall("p__raw", object{"lines": []string{line}}), "done")
	h.Server("p", "problems", "not MCP to stdout")
}

func TestAnEmptiedConfigurationStopsNothing(t *testing.T) {
	t.Parallel()
	h, host := serve(t, rig.Puppet(t, "p"))
	h.Configure("")
	host.Says("is missing or empty")
	h.Server("p", "state", "ready")
}

func TestAFailedListIsTriedAgain(t *testing.T) {
	t.Parallel()
	h, _ := serve(t, rig.Puppet(t, "p", "-unready", "1"))
	c := h.Connect()
	rig.Eventually(t, "its tools", func() bool { return slices.Contains(c.Tools(), "p__echo") })
}

func TestServeSurvivesAHangupUnderNohup(t *testing.T) {
	t.Parallel()
	h := rig.NewHome(t, "")
	host := h.Start(h.Program("nohup", h.Binary, "serve"))
	host.Says("serving;")
	if err := host.Signal(syscall.SIGHUP); err != nil {
		t.Fatal(err)
	}
	settle()
	h.Server("shell", "state", "ready")
}

func TestStrayRepliesAreDropped(t *testing.T) {
	t.Parallel()
	h, _ := serve(t, rig.Puppet(t, "p"))
	c := h.Connect()
	reply := func(id, text string) string {
		return `{"jsonrpc":"2.0","id":` + id + `,"result":{"content":[{"type":"text","text":"` + text + `"}]}}`
	}
	c.Succeeds(c.BeginCall("p__raw", object{"lines": []string{reply("9999", "stray"), reply("@ID", "first"), reply("@ID", "again")}}), "first")
	wantIn(t, h.Server("p", "problems", "again").Raw, "unknown id 9999")
	c.Fails(c.BeginCall("p__raw", object{"lines": []string{`{"jsonrpc":"2.0","id":@ID,"result":{"content":[}}`}}), "not valid JSON")
	c.Succeeds(c.BeginCall("p__raw", object{"lines": []string{"[" + reply("@ID", "batched") + "]"}}), "batched")
	if all := fmt.Sprint(c.Frames()); strings.Contains(all, "stray") || strings.Contains(all, "again") {
		t.Errorf("the client got %s", all)
	}
}

func TestASecondHostAndAStaleSocket(t *testing.T) {
	t.Parallel()
	h, first := serve(t, "")
	_, complaint, ok := h.Try("serve")
	wantEqual(t, "a second host started", ok, false)
	wantIn(t, complaint, "already running")
	first.Stop(syscall.SIGKILL)
	_, complaint, ok = h.Try("servers")
	wantEqual(t, "servers succeeded", ok, false)
	wantIn(t, complaint, "no host is running")
	h.Serve()
	h.Server("shell", "state", "ready")
	if info, err := os.Stat(h.State()); err != nil || info.Mode().Perm() != 0o700 {
		t.Errorf("the state directory: %v, %v", info, err)
	}
}

func TestABrokenConfigurationStopsStartUp(t *testing.T) {
	t.Parallel()
	h := rig.NewHome(t, "[security]\n\ndirectory_mod = \"ask\"\n")
	for _, args := range [][]string{{"serve"}, {}, {"stdio"}, {"doctor"}} {
		stdout, stderr, ok := h.Try(args...)
		wantEqual(t, fmt.Sprint(args, " succeeded"), ok, false)
		wantIn(t, stdout+stderr, "config.toml, line 3", "directory_mode")
	}
}
