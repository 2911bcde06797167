package sandbox

import (
	"errors"
	"os"
	"strings"

	"mcpconsole/engine/sandbox/confine"
)

// probe does all that starting a program takes, short of running one. Some systems allow namespaces, and then refuse their use.
func probe() (works bool, description string) {
	if on, why := confine.Status(); !on {
		return false, why
	}
	init, err := startInit(Options{Getenv: func(string) string { return "" }})
	if err == nil {
		defer init.close()
		_, err = init.start(Command{}, findMachine(Options{}, nil).layoutFor(Access{}))
	}
	if err != nil && !errors.Is(err, errNothingToStart) {
		return false, "this system refuses namespaces (" + strings.ReplaceAll(err.Error(), "\n", "; ") + ")"
	}
	return true, "user, mount, process, IPC and network namespaces"
}

// Remedy says in a few lines what to change where [Status] is false, as far as the system's settings show the cause.
func Remedy() []string {
	if on, _ := confine.Status(); !on {
		return nil // The description says what the kernel lacks.
	}
	is := func(setting, value string) bool {
		text, _ := os.ReadFile("/proc/sys/" + strings.ReplaceAll(setting, ".", "/"))
		return strings.TrimSpace(string(text)) == value
	}
	const persist = "To keep the setting, put it in a file in /etc/sysctl.d."
	for _, namespace := range []string{"user", "mnt", "pid", "ipc", "net"} {
		if setting := "user.max_" + namespace + "_namespaces"; is(setting, "0") {
			return []string{"Allow namespaces with: sudo sysctl " + setting + "=16384", persist}
		}
	}
	switch {
	case is("kernel.unprivileged_userns_clone", "0"):
		return []string{"Allow namespaces with: sudo sysctl kernel.unprivileged_userns_clone=1", persist}
	case is("kernel.apparmor_restrict_unprivileged_userns", "1"):
		program, _ := os.Executable()
		return []string{
			"AppArmor allows namespaces only to programs that have a profile. Put these lines in /etc/apparmor.d/mcpconsole:",
			"  abi <abi/4.0>,",
			`  profile mcpconsole "` + program + `" flags=(unconfined) { userns, }`,
			"Then run: sudo apparmor_parser -r /etc/apparmor.d/mcpconsole",
		}
	}
	return []string{"In a container, the runtime must allow user namespaces and leave /proc unmasked."}
}
