//go:build unix

package main

import (
	"os"
	"os/exec"
	"runtime/debug"
	"syscall"

	"github.com/charmbracelet/x/ansi"
)

// restoreScript saves the terminal's modes, signals on descriptor 3 that it has, and waits there for a
// crash report. When the first line of one arrives, it restores the modes and the screen.
const restoreScript = `trap '' HUP INT QUIT TTOU; modes=$(stty -g) && echo >&3 && read -r first <&3 || exit
stty "$modes"; printf '%s%s\n' "$1" "$first" >&2; exec cat <&3 >/dev/null`

const resetScreen = ansi.ResetModeAltScreenSaveCursor + ansi.ResetModeBracketedPaste + ansi.ResetModeMouseButtonEvent +
	ansi.ResetModeMouseExtSgr + ansi.ResetModifyOtherKeys + "\x1b[<u" + ansi.ResetStyle + ansi.ShowCursor

// guardTerminal starts a process that restores the terminal after a crash in any goroutine, which no
// deferred call can do. If that process cannot be started, the console runs without it.
func guardTerminal() {
	pair, err := syscall.Socketpair(syscall.AF_UNIX, syscall.SOCK_STREAM, 0)
	if err != nil {
		return
	}
	syscall.CloseOnExec(pair[0])
	syscall.CloseOnExec(pair[1])
	// A tiny buffer stalls the crash report until the terminal is restored, so the user's shell never starts in raw mode.
	_ = syscall.SetsockoptInt(pair[0], syscall.SOL_SOCKET, syscall.SO_SNDBUF, 1)
	ours, theirs := os.NewFile(uintptr(pair[0]), "crash"), os.NewFile(uintptr(pair[1]), "crash")
	defer ours.Close()
	guard := exec.Command("/bin/sh", "-c", restoreScript, "mcpconsole-guard", resetScreen)
	guard.Stdin, guard.Stderr = os.Stdin, os.Stderr
	guard.ExtraFiles = []*os.File{theirs}
	err = guard.Start()
	theirs.Close()
	if err != nil {
		return
	}
	if _, err := ours.Read(make([]byte, 1)); err == nil {
		_ = debug.SetCrashOutput(ours, debug.CrashOptions{})
	}
}
