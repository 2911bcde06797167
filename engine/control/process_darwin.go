package control

import "golang.org/x/sys/unix"

// inspect returns a process's parent, or 0, and whether it has a controlling terminal.
func inspect(pid int) (parent int, onTerminal bool) {
	const noDevice = -1
	info, err := unix.SysctlKinfoProc("kern.proc.pid", pid)
	if err != nil {
		return 0, false
	}
	return int(info.Eproc.Ppid), info.Eproc.Tdev != noDevice
}
