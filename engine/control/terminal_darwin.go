package control

import "golang.org/x/sys/unix"

// hasTerminal reports whether a process has a controlling terminal.
func hasTerminal(pid int) bool {
	const noDevice = -1
	info, err := unix.SysctlKinfoProc("kern.proc.pid", pid)
	return err == nil && info.Eproc.Tdev != noDevice
}
