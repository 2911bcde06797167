//go:build unix

package main

import (
	"os"
	"os/exec"
	"runtime/debug"
	"syscall"

	"github.com/charmbracelet/x/ansi"
)

// The script notes the terminal's modes, says that it has, and waits for the first line of a crash report.
const restoreScript = `trap '' HUP INT QUIT TTOU; modes=$(stty -g) && echo >&3 && read -r first <&3 || exit
stty "$modes"; printf '%s%s\n' "$1" "$first" >&2; exec cat <&3 >/dev/null`

const resetScreen = ansi.ResetModeAltScreenSaveCursor + ansi.ResetModeBracketedPaste + ansi.ResetModeMouseButtonEvent +
	ansi.ResetModeMouseExtSgr + ansi.ResetModifyOtherKeys + "\x1b[<u" + ansi.ResetStyle + ansi.ShowCursor

// guardTerminal restores the terminal after a crash in any goroutine, which no deferred call can
// do. It is a best effort: where it cannot be set up, the console runs without.
func guardTerminal() {
	pair, err := syscall.Socketpair(syscall.AF_UNIX, syscall.SOCK_STREAM, 0)
	if err != nil {
		return
	}
	syscall.CloseOnExec(pair[0])
	syscall.CloseOnExec(pair[1])
	// A tiny buffer stalls the report until the terminal is restored, so the user's shell never sees it raw.
	_ = syscall.SetsockoptInt(pair[0], syscall.SOL_SOCKET, syscall.SO_SNDBUF, 1)
	ours, theirs := os.NewFile(uintptr(pair[0]), "crash"), os.NewFile(uintptr(pair[1]), "crash")
	defer ours.Close()
	guard := exec.Command("/bin/sh", "-c", restoreScript, "mcpconsole-guard", resetScreen)
	guard.Stdin, guard.Stderr, guard.ExtraFiles = os.Stdin, os.Stderr, []*os.File{theirs}
	err = guard.Start()
	if theirs.Close(); err != nil {
		return
	}
	if _, err := ours.Read(make([]byte, 1)); err == nil {
		_ = debug.SetCrashOutput(ours, debug.CrashOptions{})
	}
}
