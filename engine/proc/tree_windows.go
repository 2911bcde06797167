package proc

import (
	"fmt"
	"os"
	"os/exec"
	"slices"
	"sync"
	"syscall"
	"time"
	"unsafe"

	"golang.org/x/sys/windows"
)

// A tree is a job object, which Windows empties when its last handle closes.
type tree struct {
	mu  sync.Mutex
	job windows.Handle // 0 once closed
}

// Adopt does nothing on Windows, where no process can leave its job.
func Adopt() {}

func stopOrphans(time.Duration) {}

// HostID is 0 on Windows, where no process outlives its host.
func HostID() uint32 { return 0 }

// StopAbandoned has nothing to do on Windows.
func StopAbandoned(uint32) {}

func exitOf(state *os.ProcessState) Exit { return Exit{Code: state.ExitCode()} }

func startTree(cmd *exec.Cmd, limits Limits) (*tree, error) {
	job, err := windows.CreateJobObject(nil, nil)
	if err != nil {
		return nil, fmt.Errorf("cannot make a job for %s: %w", cmd.Path, err)
	}
	t := &tree{job: job}
	if cmd.SysProcAttr == nil {
		cmd.SysProcAttr = &syscall.SysProcAttr{}
	}
	if err := setCommandLine(cmd); err != nil {
		t.close()
		return nil, err
	}
	// The child starts suspended, so that it starts nothing before it is in the job.
	cmd.SysProcAttr.CreationFlags |= windows.CREATE_SUSPENDED | windows.CREATE_NEW_PROCESS_GROUP | windows.CREATE_NO_WINDOW
	if err := cmd.Start(); err != nil {
		t.close()
		return nil, err
	}
	if err := t.assignAndResume(cmd.Process.Pid, limits.Memory); err != nil {
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
		t.close()
		return nil, fmt.Errorf("cannot put %s in a job: %w", cmd.Path, err)
	}
	return t, nil
}

func (t *tree) assignAndResume(pid int, maxMemory int64) error {
	var limits windows.JOBOBJECT_EXTENDED_LIMIT_INFORMATION
	limits.BasicLimitInformation.LimitFlags = windows.JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE
	if maxMemory > 0 {
		limits.BasicLimitInformation.LimitFlags |= windows.JOB_OBJECT_LIMIT_JOB_MEMORY
		limits.JobMemoryLimit = uintptr(maxMemory)
	}
	if ok, _, err := kernel32("SetInformationJobObject").Call(uintptr(t.job), windows.JobObjectExtendedLimitInformation,
		uintptr(unsafe.Pointer(&limits)), unsafe.Sizeof(limits)); ok == 0 {
		return err
	}
	process, err := windows.OpenProcess(windows.PROCESS_SET_QUOTA|windows.PROCESS_TERMINATE|windows.PROCESS_SUSPEND_RESUME, false, uint32(pid))
	if err != nil {
		return err
	}
	defer windows.CloseHandle(process)
	if err := windows.AssignProcessToJobObject(t.job, process); err != nil {
		return err
	}
	if status, _, _ := windows.NewLazySystemDLL("ntdll.dll").NewProc("NtResumeProcess").Call(uintptr(process)); status != 0 {
		return windows.NTStatus(status)
	}
	return nil
}

func kernel32(name string) *windows.LazyProc {
	return windows.NewLazySystemDLL("kernel32.dll").NewProc(name)
}

func (t *tree) close() {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.job != 0 {
		_ = windows.CloseHandle(t.job)
		t.job = 0
	}
}

func (t *tree) members() []uintptr {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.job == 0 {
		return nil
	}
	list := new(struct {
		assigned, listed uint32
		pids             [8192]uintptr
	})
	_, _, _ = kernel32("QueryInformationJobObject").Call(uintptr(t.job), windows.JobObjectBasicProcessIdList,
		uintptr(unsafe.Pointer(list)), unsafe.Sizeof(*list), 0)
	return list.pids[:list.listed]
}

func (t *tree) terminate() {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.job != 0 {
		_ = windows.TerminateJobObject(t.job, 1)
	}
}

func (c *Child) hasMembers() bool { return len(c.tree.members()) > 0 }

// Kill kills the child's job without waiting. [Child.Stop] must still be called.
func (c *Child) Kill() { c.tree.terminate() }

// stop cannot ask the child to end, as Windows has no SIGTERM. It waits for grace, in case the child ends because its input was closed.
func (c *Child) stop(grace time.Duration) {
	c.await(grace)
	c.tree.terminate()
	poll(killTimeout, func() bool { return !c.hasMembers() })
}

// StartedByUs reports whether pid is a [Child] or descends from one. A pid that cannot be examined
// counts as a descendant, since it may have handed a socket to a descendant.
func StartedByUs(pid int) bool {
	process, err := windows.OpenProcess(windows.PROCESS_QUERY_LIMITED_INFORMATION, false, uint32(pid))
	if err != nil {
		return true
	}
	defer windows.CloseHandle(process)
	return slices.ContainsFunc(registered(), func(c *Child) bool { return slices.Contains(c.tree.members(), uintptr(pid)) })
}

// ParentAndTerminal learns nothing on Windows, and so reports no parent and a terminal. A parent's id outlives the
// parent and is reused there, and most processes have a hidden console.
func ParentAndTerminal(int) (parent int, onTerminal bool) { return 0, true }

// Memory returns the private memory of pid and its descendants in bytes, or 0 when that is unknown.
// On Windows that is the commit charge, also called private bytes.
func Memory(pid int) int64 {
	pids := []uintptr{uintptr(pid)}
	for _, c := range registered() {
		if c.pid == pid {
			pids = c.tree.members()
		}
	}
	var total int64
	for _, pid := range pids {
		total += privateBytes(pid)
	}
	return total
}

func privateBytes(pid uintptr) int64 {
	process, err := windows.OpenProcess(windows.PROCESS_QUERY_LIMITED_INFORMATION, false, uint32(pid))
	if err != nil {
		return 0
	}
	defer windows.CloseHandle(process)
	var counters struct { // PROCESS_MEMORY_COUNTERS
		_, _             uint32
		_                [6]uintptr
		pagefileUsage, _ uintptr
	}
	_, _, _ = kernel32("K32GetProcessMemoryInfo").Call(uintptr(process), uintptr(unsafe.Pointer(&counters)), unsafe.Sizeof(counters))
	return int64(counters.pagefileUsage)
}

// finishStart does nothing, since the child's job object is complete from the start.
func (*tree) finishStart(int, Limits) {}
