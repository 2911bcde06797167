package main

import (
	"fmt"
	"os"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"mcpconsole/cmd/mcpconsole/internal/rig"
)

func TestTheNextHostClearsUpAfterAKilledOne(t *testing.T) {
	t.Parallel()
	tmp := t.TempDir()
	start := func(h *rig.Home) (host *rig.Process, scratch string, daemon int) {
		h.Env = append(h.Env, "TMPDIR="+tmp)
		h.Write("work/daemon", "#!/bin/sh\nsetsid sh -c 'echo $$ > pid; exec sleep 300' &\necho kept > $TMPDIR/note\nsleep 300\n")
		wantEqual(t, "chmod", os.Chmod(h.Path("work/daemon"), 0o700), nil)
		_ = os.Remove(h.Path("work/pid"))
		host = h.Serve()
		c := h.Connect("--server", "shell")
		scratch = strings.TrimSpace(c.Call("execute_command", object{"command": "echo $TMPDIR"}).Get("result.structuredContent.output").Str)
		c.BeginCall("execute_command", object{"command": "./daemon"})
		h.Approve("once")
		rig.Eventually(t, "the daemon", func() bool { return h.Read(scratch+"/note") != "" && h.Read("work/pid") != "" })
		daemon, _ = strconv.Atoi(strings.TrimSpace(h.Read("work/pid")))
		return host, scratch, daemon
	}
	const settings = scripted + "[security]\nconfine = false\nwhitelisted_directories = ['@ROOT/work']\n"
	h := rig.NewHome(t, settings)
	_, liveScratch, liveDaemon := start(rig.NewHome(t, settings))
	killed, deadScratch, deadDaemon := start(h)
	wantEqual(t, "kill", killed.Signal(syscall.SIGKILL), nil)
	rig.Eventually(t, "the host's end", killed.Ended)
	wantEqual(t, "the killed host's file", h.Read(deadScratch+"/note"), "kept\n")
	wantEqual(t, "the killed host's daemon runs", rig.Alive(deadDaemon), true)

	h.Serve()
	rig.Eventually(t, "the removal", func() bool { return len(h.Glob(tmp+"/*")) == 1 })
	wantEqual(t, "the killed host's daemon runs", rig.Alive(deadDaemon), false)
	wantEqual(t, "the live host's file", h.Read(liveScratch+"/note"), "kept\n")
	wantEqual(t, "the live host's daemon runs", rig.Alive(liveDaemon), true)
}

func TestAConfinedReadDiesWithItsHost(t *testing.T) {
	t.Parallel()
	h, host := serve(t, "")
	readLine(h.Connect(), "sleep 300 &")
	var children []string
	for _, list := range h.Glob(fmt.Sprintf("/proc/%d/task/*/children", host.Pid)) {
		children = append(children, strings.Fields(h.Read(list))...)
	}
	child, err := strconv.Atoi(strings.Join(children, " "))
	wantEqual(t, "the host has one child", err, nil)
	wantEqual(t, "kill", host.Signal(syscall.SIGKILL), nil)
	rig.Eventually(t, "the job's end", func() bool { return !rig.Alive(child) })
}
