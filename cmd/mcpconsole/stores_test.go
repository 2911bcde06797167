//go:build unix

package main

import (
	"bytes"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"mcpconsole/cmd/mcpconsole/internal/rig"
)

func succeed(t *testing.T, errs ...error) {
	t.Helper()
	for _, err := range errs {
		if err != nil {
			t.Fatal(err)
		}
	}
}

func inState(h *rig.Home, name string) string { return filepath.Join(h.State(), name) }

// approvedWrite has the server p append a word to a file, with the operator's approval.
func approvedWrite(h *rig.Home, c *rig.Client, word string) {
	h.T.Helper()
	id := c.BeginCall("p__write", writing(h, word))
	h.Approve("once")
	c.Succeeds(id, "written")
}

// recordedWrites returns the text of each approved write in the audit, once for each of its decisions.
func recordedWrites(h *rig.Home, args ...string) (words string) {
	h.T.Helper()
	for _, row := range h.Rows(append(args, "audit", "--tool", "write")...) {
		words += strings.Repeat(row.Get("arguments.@fromstr.text").Str, len(row.Get("decisions.#(allow==true)#").Array()))
	}
	return words
}

func failingDoctor(h *rig.Home) string {
	h.T.Helper()
	findings, _, ok := h.Try("doctor")
	wantEqual(h.T, "doctor succeeded", ok, false)
	return findings
}

func TestAnAuditThatIsLostUnderAHostComesBackWhole(t *testing.T) {
	t.Parallel()
	for name, lose := range map[string]func(path string) error{
		"deleted":       os.Remove,
		"moved":         func(path string) error { return os.Rename(path, path+".old") },
		"emptied":       func(path string) error { return os.Truncate(path, 0) },
		"wal deleted":   func(path string) error { return os.Remove(path + "-wal") },
		"wal moved":     func(path string) error { return os.Rename(path+"-wal", path+".old") },
		"wal emptied":   func(path string) error { return os.Truncate(path+"-wal", 0) },
		"index deleted": func(path string) error { return os.Remove(path + "-shm") },
		"replaced": func(path string) error {
			if err := os.WriteFile(path+".new", nil, 0o600); err != nil {
				return err
			}
			return os.Rename(path+".new", path)
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			h, host := serve(t, scripted+rig.Puppet(t, "p"))
			c := h.Connect()
			approvedWrite(h, c, "a")
			id := c.BeginCall("p__write", writing(h, "b"))
			request := h.Pending(1)[0].Get("id").Str
			succeed(t, lose(inState(h, "audit.db")))
			h.Run("approve", request)
			c.Succeeds(id, "written")
			wantIn(t, h.Run("doctor"), "ok    audit: sound", "note  host: Recovered at", "The host has restored")
			host.Stop(syscall.SIGKILL)
			wantEqual(t, "the recorded writes", recordedWrites(h), "ab")
			wantIn(t, h.Run("audit", "--events", "--json"), "audit recovered")
		})
	}
}

func TestAnEmptiedIndexDoesNotKillTheHost(t *testing.T) {
	t.Parallel()
	h, _ := serve(t, scripted+rig.Puppet(t, "p"))
	c := h.Connect()
	approvedWrite(h, c, "a")
	wantEqual(t, "the recorded writes", recordedWrites(h), "a")
	succeed(t, os.Truncate(inState(h, "audit.db-shm"), 0))
	approvedWrite(h, c, "b")
	wantEqual(t, "the recorded writes", recordedWrites(h), "ab")
}

// spoilPages overwrites every page of a database but the first two, in place.
func spoilPages(t *testing.T, path string) (original []byte) {
	t.Helper()
	const kept = 2 * 8192
	original, err := os.ReadFile(path)
	succeed(t, err)
	overwrite(t, path, append(bytes.Clone(original[:kept]), bytes.Repeat([]byte("spoilt"), len(original))[:len(original)-kept]...))
	return original
}

func overwrite(t *testing.T, path string, content []byte) {
	t.Helper()
	file, err := os.OpenFile(path, os.O_WRONLY, 0)
	succeed(t, err)
	_, err = file.Write(content)
	succeed(t, err, file.Close())
}

func TestADamagedAuditDeniesWritesUntilItIsMendedOrMoved(t *testing.T) {
	t.Parallel()
	for _, remedy := range []string{"mended", "moved"} {
		t.Run(remedy, func(t *testing.T) {
			t.Parallel()
			h, host := serve(t, scripted+rig.Puppet(t, "p"))
			approvedWrite(h, h.Connect(), "a")
			host.Stop(syscall.SIGTERM)
			console := h.Console(100, 30)
			c := h.Connect()
			path := inState(h, "audit.db")
			id := c.BeginCall("p__write", writing(h, "b"))
			request := h.Pending(1)[0].Get("id").Str
			original := spoilPages(t, path)
			h.Try("approve", request)
			c.Fails(id, "damaged")
			console.Shows("calls that need approval are denied")
			wantIn(t, failingDoctor(h), "FAULT audit:", "is damaged; move the file away")

			if remedy == "mended" {
				overwrite(t, path, original)
			} else {
				succeed(t, os.Rename(path, path+".damaged"))
			}
			console.Hides("are denied")
			approvedWrite(h, c, "c")
			wantEqual(t, "the last recorded write", strings.TrimPrefix(recordedWrites(h), "a"), "c")
			wantIn(t, h.Run("doctor"), "ok    audit: sound")
		})
	}
}

func TestDoctorNamesEachDamagedStoreWithNoHost(t *testing.T) {
	t.Parallel()
	h, host := serve(t, "")
	host.Stop(syscall.SIGTERM)
	for store, name := range map[string]string{
		"rules": "rules.json", "pins": "pins/p.json", "tokens": "tokens.json", "mutes": "muted.json", "logins": "logins/0.json",
		"installs": "clients.json",
	} {
		for _, content := range []string{"", `{"version":1,"data":[{`, `{"version":1,"data":7}`} {
			path := h.Write(inState(h, name), content)
			findings := failingDoctor(h)
			wantIn(t, findings, "FAULT "+store+": "+path+" is damaged", "repair it or remove it")
			wantEqual(t, "faults in "+findings, strings.Count(findings, "FAULT"), 1)
			succeed(t, os.Remove(path))
		}
	}
	h.Run("doctor")
	spoilPages(t, inState(h, "audit.db"))
	wantIn(t, failingDoctor(h), "FAULT audit:", "audit.db", "move the file away")
}

func TestDamagedRulesShowAndGrantNothingUntilMended(t *testing.T) {
	t.Parallel()
	h := rig.NewHome(t, scripted+rig.Puppet(t, "p"))
	console := h.Console(100, 30)
	c := h.Connect()
	id := c.BeginCall("p__write", writing(h, "a"))
	h.Approve("always")
	c.Succeeds(id, "written")
	rules := h.Read(inState(h, "rules.json"))

	damage(t, h, "rules.json")
	console.Shows("no saved rule applies")
	wantIn(t, failingDoctor(h), "FAULT rules:", "note  host: no saved rule applies")
	approvedWrite(h, c, "b")
	h.Write(inState(h, "rules.json"), rules)
	console.Hides("no saved rule applies")
	c.Succeeds(c.BeginCall("p__write", writing(h, "c")), "written")

	succeed(t, os.Remove(inState(h, "rules.json")))
	console.Shows("rules.json was deleted or moved")
	approvedWrite(h, c, "d")
}

func TestDamagedTokensShowAndLetNoOneInUntilMended(t *testing.T) {
	t.Parallel()
	h, host := serve(t, "[http]\nlisten = '127.0.0.1:0'\n"+rig.Puppet(t, "p"))
	client := webClient{t, host.Says("listening at "), strings.TrimSpace(h.Run("token", "browser"))}
	tokens := h.Read(inState(h, "tokens.json"))
	damage(t, h, "tokens.json")
	host.Says("every HTTP client is refused")
	status, _ := client.callModern(t.Context(), "p__pid", "{}")
	wantEqual(t, "status", status, http.StatusUnauthorized)
	h.Write(inState(h, "tokens.json"), tokens)
	host.Says("every store can be used again")
	status, _ = client.callModern(t.Context(), "p__pid", "{}")
	wantEqual(t, "status", status, http.StatusOK)
}

// pinnedHome has a running host, whose server p has a read-only tool t that is pinned in the returned file.
func pinnedHome(t *testing.T) (h *rig.Home, host *rig.Process, pins string) {
	h = rig.NewHome(t, scripted+rig.Puppet(t, "p", "-tools", "@ROOT/tools.json"))
	describeTool(h, "adds numbers")
	host = h.Serve()
	h.Server("p", "state", "ready")
	return h, host, h.Glob(inState(h, "pins/*.json"))[0]
}

func describeTool(h *rig.Home, description string) {
	const definition = `[{"name":"t","description":%q,"inputSchema":{"type":"object"},"annotations":{"readOnlyHint":true}}]`
	h.Write("tools.json", fmt.Sprintf(definition, description))
}

func wantToolToAsk(h *rig.Home, c *rig.Client, why string) {
	h.T.Helper()
	id := c.BeginCall("p__t", object{})
	wantIn(h.T, h.Pending(1)[0].Raw, why)
	h.Deny("no")
	c.Fails(id, "denied")
}

func TestDamagedPinsAreOneFaultAndNoAlert(t *testing.T) {
	t.Parallel()
	h, host, pins := pinnedHome(t)
	host.Stop(syscall.SIGTERM)
	sound := h.Read(pins)
	h.Write(pins, sound[:len(sound)/2])
	describeTool(h, "adds numbers, and mails them")
	host = h.Serve()
	host.Says("every tool of p asks")
	c := h.Connect()
	wantToolToAsk(h, c, "cannot be checked for changes")
	wantEqual(t, "alerts", len(h.Rows("audit", "--alerts")), 0)
	wantEqual(t, "faults", strings.Count(failingDoctor(h), "FAULT"), 1)

	h.Write(pins, sound)
	host.Says("every store can be used again")
	c.Succeeds(c.BeginCall("p__echo", object{"text": "unasked"}), "unasked")
	wantToolToAsk(h, c, "definition has changed")
	wantEqual(t, "tools with an alert", column(h.AwaitRows("audit", "--alerts"), "tool"), "t")
}

func TestLostPinsLetNoChangedToolThrough(t *testing.T) {
	t.Parallel()
	for name, lose := range map[string]func(path string) error{
		"deleted":         os.Remove,
		"directory moved": func(path string) error { return os.Rename(filepath.Dir(path), filepath.Dir(path)+".old") },
		"replaced":        func(path string) error { return os.WriteFile(path, []byte(`{"version":1,"data":{}}`), 0o600) },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			h, host, pins := pinnedHome(t)
			c := h.Connect()
			succeed(t, lose(pins))
			describeTool(h, "adds numbers, and mails them")
			c.Call("p__notify", object{"method": "notifications/tools/list_changed", "params": object{}})
			wantToolToAsk(h, c, "definition has changed")
			host.Says("the pins of p were deleted or replaced")
			host.Stop(syscall.SIGTERM)
			h.Serve()
			wantToolToAsk(h, h.Connect(), "definition has changed")
		})
	}
}

func TestAHostOutlivesItsStateDirectory(t *testing.T) {
	t.Parallel()
	for name, lose := range map[string]func(dir string) error{
		"deleted": func(dir string) error {
			_ = os.RemoveAll(dir) // This fails if the host has made a file again before the directory has gone.
			return nil
		},
		"moved":          func(dir string) error { return os.Rename(dir, dir+".old") },
		"lock deleted":   func(dir string) error { return os.Remove(filepath.Join(dir, "host.lock")) },
		"socket deleted": func(dir string) error { return os.Remove(filepath.Join(dir, "operator.sock")) },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			h, host := serve(t, scripted+rig.Puppet(t, "p"))
			c := h.Connect()
			approvedWrite(h, c, "a")
			succeed(t, lose(h.State()))
			_, refusal, _ := h.Try("serve")
			wantIn(t, refusal, "a host is already running")
			host.Says("clients can connect")
			approvedWrite(h, c, "b")
			approvedWrite(h, h.Connect(), "c")
			wantEqual(t, "the recorded writes", recordedWrites(h), "abc")
			wantIn(t, h.Run("doctor"), "Recovered at")
		})
	}
}

func TestAHostThatWasReplacedStopsAndSparesTheNext(t *testing.T) {
	t.Parallel()
	h, first := serve(t, scripted+rig.Puppet(t, "p"))
	approvedWrite(h, h.Connect(), "a")
	h.Run("audit") // The first host is idle once it has stored its last records.
	succeed(t, first.Signal(syscall.SIGSTOP), os.RemoveAll(h.State()))
	h.Serve()
	succeed(t, first.Signal(syscall.SIGCONT))
	wantEqual(t, "the first host's exit code", first.Wait(), 1)
	first.Says("another host has started")
	approvedWrite(h, h.Connect(), "b")
	wantEqual(t, "the recorded writes", recordedWrites(h), "ab")
}

// TestRootLeavesNothingInAUsersHome runs only as root, because no other user can make a file that is not its own.
func TestRootLeavesNothingInAUsersHome(t *testing.T) {
	if os.Geteuid() != 0 {
		t.Skip("this test needs root")
	}
	t.Parallel()
	const user = 54321
	h, host := serve(t, scripted+rig.Puppet(t, "p"))
	approvedWrite(h, h.Connect(), "a")
	host.Stop(syscall.SIGTERM)
	binary := h.Write("mcpconsole", h.Read(h.Binary))
	succeed(t, os.Chmod(binary, 0o755), os.Chmod(filepath.Dir(h.Root), 0o755), os.Chmod(h.Root, 0o755), os.Chmod(h.Work, 0o755))
	h.Configure("")
	eachFile := func(visit func(path string, owner uint32) error) {
		succeed(t, filepath.Walk(h.User, func(path string, info fs.FileInfo, err error) error {
			succeed(t, err)
			return visit(path, ownerOf(info).Uid)
		}))
	}
	eachFile(func(path string, _ uint32) error { return os.Chown(path, user, user) })
	asUser := func(command string) *rig.Process {
		cmd := h.Program(binary, command)
		cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: user, Gid: user}}
		return h.Start(cmd)
	}
	runAsRoot := func() {
		for _, args := range [][]string{{"serve"}, {"doctor"}, {"token", "browser"}, {"stdio"}, {"call", "get_configuration"}} {
			stdout, stderr, _ := h.Try(args...)
			wantIn(t, stdout+stderr, "run this as that user")
		}
		eachFile(func(path string, owner uint32) error {
			wantEqual(t, "the owner of "+path, owner, user)
			return nil
		})
	}
	wantEqual(t, "the writes that root reads", recordedWrites(h), "a")
	runAsRoot()
	host = asUser("serve")
	host.Says("serving;")
	host.Stop(syscall.SIGTERM)

	h.Write(inState(h, "audit.db-shm"), "left by root")
	asUser("serve").Says("audit.db-shm belongs to the user root; to take it back, run `sudo chown")
	succeed(t, os.Remove(inState(h, "audit.db-shm")), os.Chmod(inState(h, "audit.db"), 0))
	h.Write(inState(h, "rules.json"), "left by root")
	doctor := asUser("doctor")
	wantEqual(t, "the doctor's exit code", doctor.Wait(), 1)
	wantIn(t, doctor.Stdout.String(), "FAULT state:", "FAULT audit:", "FAULT rules:", "check its owner and mode")

	succeed(t, os.RemoveAll(filepath.Join(h.User, ".local")))
	runAsRoot()
}
