package proc

import (
	"os/exec"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

// Adopt does nothing on macOS, where every orphan goes to launchd.
func Adopt() {}

func startTied(cmd *exec.Cmd) (m mark, cutLine func(), err error) { return 0, func() {}, cmd.Start() }

func (mark) ours() bool        { return false }
func mayHaveOrphans(mark) bool { return false }
func reapOrphans()             {}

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

// Memory is the resident bytes of pid and its descendants, or 0 when unknown.
func Memory(pid int) int64 {
	if pid <= 0 {
		return 0
	}
	var total int64
	for _, p := range withDescendants(processes(), func(p process) bool { return p.pid == pid }) {
		total += resident(p.pid)
	}
	return total
}

// resident does what proc_pidinfo(PROC_PIDTASKINFO) does, which needs cgo.
func resident(pid int) int64 {
	const callPIDInfo, flavourTask = 2, 4
	var task struct {
		_, resident int64
		_           [80]byte
	}
	_, _, _ = syscall.Syscall6(syscall.SYS_PROC_INFO, callPIDInfo, uintptr(pid), flavourTask, 0, uintptr(unsafe.Pointer(&task)), unsafe.Sizeof(task))
	return task.resident
}
