package confine

import (
	"fmt"
	"os"
	"os/exec"
	"syscall"

	landlock "github.com/landlock-lsm/go-landlock/landlock/syscall"
	"golang.org/x/sys/unix"
)

const (
	ownFile = "/proc/self/exe"
	// goBetween is the name under which this program only starts another.
	goBetween = "mcpconsole-apart"
)

// IsolateSignals keeps a program from signalling the host. Landlock lets it signal the confined thread
// that starts it, so it must enter a domain of its own, which takes an exec of this program.
func IsolateSignals(cmd *exec.Cmd) {
	if scopesWork() {
		cmd.Path, cmd.Args = ownFile, append([]string{goBetween, cmd.Path}, cmd.Args...)
	}
}

// This is in init so that it holds in any program that has the package, on the main thread, before other work.
func init() {
	if len(os.Args) > 2 && os.Args[0] == goBetween {
		fmt.Fprintf(os.Stderr, "%s: %v\n", os.Args[2], execApart(os.Args[1], os.Args[2:]))
		os.Exit(126)
	}
}

func execApart(path string, args []string) error {
	// Any domain forbids moving files between directories unless it has a rule for that.
	ruleset, err := landlock.LandlockCreateRuleset(&landlock.RulesetAttr{HandledAccessFS: landlock.AccessFSRefer, Scoped: landlock.ScopeSignal}, 0)
	if err != nil {
		return err
	}
	if err := addRule(ruleset, "/", landlock.AccessFSRefer); err != nil {
		return err
	}
	if err := landlock.LandlockRestrictSelf(ruleset, 0); err != nil {
		return err
	}
	return syscall.Exec(path, args, os.Environ())
}

// allowOwnFile goes by the running file, not its path, which an upgrade may have given to another.
func allowOwnFile(ruleset int) error {
	fd, err := unix.Open(ownFile, unix.O_PATH|unix.O_CLOEXEC, 0)
	if err != nil {
		return err
	}
	defer unix.Close(fd)
	return landlock.LandlockAddPathBeneathRule(ruleset, &landlock.PathBeneathAttr{AllowedAccess: reading & forFiles, ParentFd: fd}, 0)
}
