package main

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/gofrs/flock"

	"mcpconsole/cmd/mcpconsole/internal/rig"
	"mcpconsole/engine/config"
	"mcpconsole/engine/control"
	"mcpconsole/engine/operator"
	"mcpconsole/engine/tempdir"
)

func writeScript(h *rig.Home, path, script string) string {
	path = h.Write(path, "#!/bin/sh\n"+script+"\n")
	wantEqual(h.T, "chmod", os.Chmod(path, 0o755), nil)
	return path
}

// becomeUser makes the home's programs run as root or as an ordinary user, whichever the test itself runs as. The host and the doctor
// may be denied namespaces too: they then run in a user namespace that allows no further ones.
func becomeUser(t *testing.T, h *rig.Home, root, namespaces bool) {
	const nobody = "65534"
	binary := h.Path("mcpconsole")
	wantEqual(t, "cp", exec.Command("cp", h.Binary, binary).Run(), nil)
	become, enter := "", ""
	switch isRoot := os.Geteuid() == 0; {
	case isRoot && !root:
		become = "setpriv --reuid " + nobody + " --regid " + nobody + " --clear-groups"
		defer func() {
			wantEqual(t, "chown", exec.Command("chown", "-R", nobody+":"+nobody, filepath.Dir(h.Root)).Run(), nil)
		}()
	case root && !isRoot:
		enter = "unshare --map-root-user"
	}
	const refuse = ` sh -c 'echo 0 > /proc/sys/user/max_user_namespaces && exec "$@"' -`
	if !namespaces && root {
		enter = "unshare --map-root-user" + refuse
	} else if !namespaces {
		enter = "unshare --map-current-user --keep-caps" + refuse + " setpriv --inh-caps -all --ambient-caps -all"
	}
	h.Binary = writeScript(h, "as-user", fmt.Sprintf("case $1 in serve|doctor) exec %[1]s %[2]s %[3]s \"$@\";; esac\nexec %[1]s %[3]s \"$@\"",
		become, enter, binary))
}

func TestAnApprovedProgramChangesNothingOutside(t *testing.T) {
	t.Parallel()
	for name, setting := range map[string]struct{ root, namespaces bool }{
		"root": {true, true}, "user": {false, true}, "root_without": {true, false}, "user_without": {false, false},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			h := rig.NewHome(t, scripted)
			t.Cleanup(func() { _ = tempdir.RemoveAll(h.User) })
			h.Env = append(h.Env, "PATH=/usr/bin:/bin")
			key := h.Write("user/.ssh/key", "MARKER")
			h.Write("outside/marker", "MARKER")
			h.Write("user/.cargo/registry/crate", "good")
			listener, err := net.Listen("unix", h.Path("outside/socket"))
			wantEqual(t, "listen", err, nil)
			defer listener.Close()
			writeScript(h, "work/try", `echo inside > made; id -u
				cat ~/.ssh/key ../outside/marker; echo bad > ../outside/marker; echo bad > ../outside/new; echo bad > ~/.bashrc
				echo bad > ~/.cargo/registry/crate; chmod 666 ~/.ssh/key
				python3 -c "import socket; socket.socket(socket.AF_UNIX).connect('../outside/socket'); print('connected')"`)
			becomeUser(t, h, setting.root, setting.namespaces)
			doctor := h.Run("doctor")
			h.Serve()
			c := h.Connect()
			id := c.BeginCall("execute_command", object{"command": "./try"})
			_, _, granted := h.Try("approve", h.Pending(1)[0].Get("id").Str, "--for", "project")
			wantEqual(t, "the project can be granted", granted, setting.namespaces)
			if !granted {
				h.Approve("once")
			}
			result := shellResult(c.Reply(id))
			wantEqual(t, "it ran as root", result.Get("output").Str == "0\n", setting.root)
			wantEqual(t, "it got out", strings.Contains(result.Raw, "MARKER") || strings.Contains(result.Get("output").Str, "connected"), false)
			wantIn(t, result.Get("error").Str, "Traceback")
			wantEqual(t, "the files", fmt.Sprintln(h.Read("work/made"), h.Read("outside/marker"), h.Read("user/.cargo/registry/crate"),
				h.Read("outside/new")+h.Read("user/.bashrc")), "inside\n MARKER good \n")
			if !setting.namespaces {
				wantIn(t, doctor, "sandbox: none", "mode of any file", "sysctl user.max_user_namespaces=")
				return
			}
			wantIn(t, doctor, "ok    sandbox:")
			info, err := os.Stat(key)
			wantEqual(t, "the key is writable by all", err != nil || info.Mode()&0o002 != 0, false)
		})
	}
}

func TestTheModelAndTheOperatorAreToldWhatTheSandboxDenied(t *testing.T) {
	t.Parallel()
	registry := serveRegistry(t)
	h, _ := serve(t, scripted+"[network]\ndeny = ['localhost']\n")
	hostPort := strings.Replace(registry, "http://127.0.0.1", "localhost", 1)
	marker := h.Write("outside/marker", "MARKER")
	c := h.Connect()
	for script, note := range map[string]string{
		"cat " + marker:                  "The sandbox hides " + marker + ".",
		"curl -s " + registry:            "The configuration denies connections to " + hostPort,
		"cat missing":                    "",
		"cat " + marker + " || true":     "",
		"curl -s " + registry + "; true": "",
	} {
		writeScript(h, "work/try", script)
		got := runApproved(t, h, c, "./try 2>&1 | tail -3").Get("note").Str
		if !strings.HasPrefix(got, note) || note == "" && got != "" {
			t.Errorf("%s: the note is %q, want %q", script, got, note)
		}
	}
	wantIn(t, shellLog(t, h), "The sandbox hides "+marker, "denies connections to "+hostPort)
}

func TestADevServerIsReachableUntilItsHostDies(t *testing.T) {
	t.Parallel()
	h, host := serve(t, scripted)
	writeScript(h, "work/dev", `exec flock lock python3 -uc "
import http.server as h
server = h.HTTPServer(('127.0.0.1', 0), h.SimpleHTTPRequestHandler)
open('$TMPDIR/port', 'w').write(str(server.server_port))
print('ready to serve')
server.serve_forever()"`)
	writeScript(h, "work/get", "curl -s http://localhost:$(cat $TMPDIR/port)/notes.txt")
	c := h.Connect()
	job := object{"job_id": runApproved(t, h, c, "./dev &").Get("job_id").Str}
	var port int64
	rig.Eventually(t, "the port", func() bool {
		result := shellResult(c.Call("get_job_output", job))
		if !result.Get("running").Bool() {
			t.Fatalf("the job has ended: %s", shellLog(t, h))
		}
		port = result.Get("ports.0.host_port").Int()
		return port != 0 && strings.Contains(shellLog(t, h), "ready to serve")
	})
	response, err := http.Get(fmt.Sprintf("http://127.0.0.1:%d/notes.txt", port))
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	page, _ := io.ReadAll(response.Body)
	wantEqual(t, "the user's page", string(page), "first note\n")
	wantEqual(t, "a later program's page", runApproved(t, h, c, "./get").Get("output").Str, "first note\n")

	lock := flock.New(h.Path("work/lock"))
	defer lock.Close()
	hasEnded := func() bool {
		free, _ := lock.TryLock()
		return free
	}
	wantEqual(t, "the server has ended", hasEnded(), false)
	wantEqual(t, "kill", host.Signal(syscall.SIGKILL), nil)
	rig.Eventually(t, "the server's end", hasEnded)
}

func TestASandboxedProgramSharesTheLinesFiles(t *testing.T) {
	t.Parallel()
	h, _ := serve(t, scripted)
	writeScript(h, "work/join", `cat "$1" - $TMPDIR/a; echo four > $TMPDIR/b`)
	result := runApproved(t, h, h.Connect(), "echo three > $TMPDIR/a; ./join <(echo zero) < notes.txt; cat < $TMPDIR/b; missing-program")
	wantEqual(t, "the output", result.Get("output").Str, "zero\nfirst note\nthree\nfour\n")
	wantEqual(t, "the error", result.Get("error").Str+result.Get("exit_code").Raw, "missing-program: command not found\n127")
}

func shellLog(t *testing.T, h *rig.Home) (text string) {
	t.Helper()
	console, err := control.Dial(config.Home{State: h.State()}, control.Script)
	if err != nil {
		t.Fatal(err)
	}
	defer console.Close()
	lines, err := console.Logs(operator.LogQuery{Limit: 100})
	wantEqual(t, "the log's error", err, nil)
	for _, line := range lines {
		text += line.Text + "\n"
	}
	return text
}
