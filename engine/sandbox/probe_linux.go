package sandbox

import (
	"os"
	"os/exec"
	"syscall"

	"golang.org/x/sys/unix"

	"mcpconsole/engine/sandbox/confine"
)

const probeName = "mcpconsole-sandbox-probe"

func init() {
	if len(os.Args) == 1 && os.Args[0] == probeName {
		if unix.Mount("proc", "/proc", "proc", 0, "") != nil {
			os.Exit(1)
		}
		os.Exit(0)
	}
}

func probe() (works bool, description string) {
	if on, why := confine.Status(); !on {
		return false, why
	}
	cmd := exec.Cmd{Path: "/proc/self/exe", Args: []string{probeName}, SysProcAttr: &syscall.SysProcAttr{
		Cloneflags:  unix.CLONE_NEWUSER | unix.CLONE_NEWNS | unix.CLONE_NEWPID | unix.CLONE_NEWIPC | unix.CLONE_NEWNET,
		UidMappings: []syscall.SysProcIDMap{{ContainerID: os.Geteuid(), HostID: os.Geteuid(), Size: 1}},
		GidMappings: []syscall.SysProcIDMap{{ContainerID: os.Getegid(), HostID: os.Getegid(), Size: 1}},
		AmbientCaps: []uintptr{unix.CAP_SYS_ADMIN},
	}}
	if err := cmd.Run(); err != nil {
		return false, "this system refuses namespaces: " + err.Error()
	}
	return true, "user, mount, process, IPC and network namespaces"
}
