package proc

import (
	"os/exec"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

// Adopt does nothing on macOS, where every orphan goes to launchd.
func Adopt() {}

// A killPipe does nothing on macOS.
type killPipe struct{}

func (killPipe) arm(int) {}
func (killPipe) close()  {}

func startWithKillPipe(cmd *exec.Cmd) (mark, killPipe, error) { return 0, killPipe{}, cmd.Start() }

// HostID is 0 on macOS, where processes carry no mark of their host.
func HostID() uint32 { return 0 }

// StopAbandoned does nothing on macOS.
func StopAbandoned(uint32) {}

func (mark) ours() bool        { return false }
func mayHaveOrphans(mark) bool { return false }
func reapOrphans()             {}

// ParentAndTerminal returns the parent of a process, and whether the process has a controlling terminal.
// The parent is 0 if the process cannot be examined.
func ParentAndTerminal(pid int) (parent int, onTerminal bool) {
	const noDevice = -1
	info, err := unix.SysctlKinfoProc("kern.proc.pid", pid)
	if err != nil {
		return 0, false
	}
	return int(info.Eproc.Ppid), info.Eproc.Tdev != noDevice
}

func inspect(pid int) (process, bool) {
	info, err := unix.SysctlKinfoProc("kern.proc.pid", pid)
	if err != nil || pid <= 0 {
		return process{}, false
	}
	return processOf(info), true
}

func processes() []process {
	infos, _ := unix.SysctlKinfoProcSlice("kern.proc.all")
	table := make([]process, len(infos))
	for i := range infos {
		table[i] = processOf(&infos[i])
	}
	return table
}

func processOf(info *unix.KinfoProc) process {
	const zombie = 5
	pid := int(info.Proc.P_pid)
	session, _ := unix.Getsid(pid)
	return process{
		pid:     pid,
		parent:  int(info.Eproc.Ppid),
		session: session,
		started: uint64(info.Proc.P_starttime.Nano()),
		dead:    info.Proc.P_stat == zombie,
	}
}

// Memory returns the private memory of pid and its descendants in bytes, or 0 when that is unknown.
// On macOS that is the physical footprint, which Activity Monitor shows as Memory.
func Memory(pid int) int64 {
	if pid <= 0 {
		return 0
	}
	var total int64
	for _, p := range withDescendants(processes(), func(p process) bool { return p.pid == pid }) {
		total += footprint(p.pid)
	}
	return total
}

// footprint makes the system call behind proc_pid_rusage, because the library function needs cgo.
func footprint(pid int) int64 {
	const callPIDRusage, rusageInfoV0 = 9, 0
	var usage struct { // struct rusage_info_v0
		_             [16]byte
		_             [7]uint64
		physFootprint int64
		_             [2]uint64
	}
	_, _, _ = syscall.Syscall6(syscall.SYS_PROC_INFO, callPIDRusage, uintptr(pid), rusageInfoV0, 0, uintptr(unsafe.Pointer(&usage)), 0)
	return usage.physFootprint
}
