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
	// launcherName is the name under which this program only isolates signals and then becomes another program.
	launcherName = "mcpconsole-isolate"
)

// IsolateSignals keeps a program from signalling the host. Landlock would let it signal the confined thread that starts it, so
// it must first enter a Landlock domain of its own. Cmd is changed to do that through an exec of this program.
func IsolateSignals(cmd *exec.Cmd) {
	if signalScopeWorks() {
		cmd.Path, cmd.Args = ownFile, append([]string{launcherName, cmd.Path}, cmd.Args...)
	}
}

// init acts as the launcher. Being here, it works in any program that imports the package, on the main thread, before other work.
func init() {
	if len(os.Args) > 2 && os.Args[0] == launcherName {
		fmt.Fprintf(os.Stderr, "%s: %v\n", os.Args[2], execIsolated(os.Args[1], os.Args[2:]))
		os.Exit(126)
	}
}

func execIsolated(path string, args []string) error {
	// Any domain forbids moving files between directories unless it has a rule for that.
	attributes := landlock.RulesetAttr{HandledAccessFS: landlock.AccessFSRefer, Scoped: landlock.ScopeSignal}
	ruleset, err := landlock.LandlockCreateRuleset(&attributes, 0)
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

// allowOwnFile lets a confined thread start this program. It opens the running file, since an upgrade may have replaced the one
// at its path.
func allowOwnFile(ruleset int) error {
	fd, err := unix.Open(ownFile, unix.O_PATH|unix.O_CLOEXEC, 0)
	if err != nil {
		return err
	}
	defer unix.Close(fd)
	return landlock.LandlockAddPathBeneathRule(ruleset, &landlock.PathBeneathAttr{AllowedAccess: readAccess & fileAccess, ParentFd: fd}, 0)
}
