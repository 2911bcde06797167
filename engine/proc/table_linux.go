package proc

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// These are fields of /proc/PID/stat, counted from the one after the name.
const (
	statState    = 0
	statParent   = 1
	statSession  = 3
	statTerminal = 4
	statThreads  = 17
	statStarted  = 19
)

type stat []string

func readStat(pid int) (stat, bool) {
	line, err := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/stat")
	// The name may itself hold spaces and brackets.
	fields := strings.Fields(string(line[bytes.LastIndexByte(line, ')')+1:]))
	return fields, err == nil && len(fields) > statStarted
}

func (s stat) number(field int) int {
	n, _ := strconv.Atoi(s[field])
	return n
}

// ParentAndTerminal returns the parent of a process, and whether the process has a controlling terminal.
// The parent is 0 if the process cannot be examined.
func ParentAndTerminal(pid int) (parent int, onTerminal bool) {
	s, ok := readStat(pid)
	if !ok {
		return 0, false
	}
	return s.number(statParent), s.number(statTerminal) != 0
}

func inspect(pid int) (process, bool) {
	s, ok := readStat(pid)
	if !ok {
		return process{}, false
	}
	p := process{
		pid:     pid,
		parent:  s.number(statParent),
		session: s.number(statSession),
		started: uint64(s.number(statStarted)),
		// The first thread shows as a zombie while the others still run.
		dead: strings.ContainsAny(s[statState], "ZX") && s.number(statThreads) <= 1,
	}
	// This process carries each mark during a fork, and a child of plain os/exec may inherit it
	// then. Such a child is in this session, which no descendant of a [Child] can be.
	if own, _ := unix.Getsid(0); p.session != own {
		p.mark = markOf(pid)
	}
	return p, true
}

func processes() []process {
	var table []process
	for _, pid := range numbersIn("/proc") {
		if p, ok := inspect(pid); ok {
			table = append(table, p)
		}
	}
	return table
}

// statusField returns the first number on a line of /proc/PID/status, or 0.
func statusField(status []byte, name string) (value int64) {
	_, rest, _ := bytes.Cut(status, []byte("\n"+name+":"))
	_, _ = fmt.Fscan(bytes.NewReader(rest), &value)
	return value
}

// userOf returns the real user of a process, or -1.
func userOf(pid int) int {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	if err != nil {
		return -1
	}
	return int(statusField(status, "Uid"))
}

// Memory returns the private memory of pid and its descendants in bytes, or 0 when that is unknown.
// Private memory is the resident pages that no file backs, so it leaves out the code that processes share.
func Memory(pid int) int64 { return sumOfFields(treeOf(pid), "RssAnon") }

// sumOfFields adds up sizes in the status of processes, and returns bytes.
func sumOfFields(pids []int, names ...string) (total int64) {
	for _, pid := range pids {
		status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
		for _, name := range names {
			total += statusField(status, name) << 10
		}
	}
	return total
}

// treeOf lists a process and its descendants.
func treeOf(pid int) []int {
	pids := []int{pid}
	for _, thread := range numbersIn(fmt.Sprintf("/proc/%d/task", pid)) {
		children, _ := childrenOfThread(pid, thread)
		for _, child := range children {
			pids = append(pids, treeOf(child)...)
		}
	}
	return pids
}

func childrenOfThread(pid, thread int) ([]int, error) {
	// This is read after every program. A file that package os opens would first be offered to the runtime's poller.
	path := fmt.Sprintf("/proc/%d/task/%d/children", pid, thread)
	fd, err := unix.Open(path, unix.O_RDONLY|unix.O_CLOEXEC, 0)
	if err != nil {
		return nil, err
	}
	file := os.NewFile(uintptr(fd), path)
	defer file.Close()
	list, err := io.ReadAll(file)
	return numbers(strings.Fields(string(list))), err
}

func numbersIn(directory string) []int {
	dir, err := os.Open(directory)
	if err != nil {
		return nil
	}
	defer dir.Close()
	names, _ := dir.Readdirnames(0)
	return numbers(names)
}

func numbers(words []string) []int {
	var found []int
	for _, word := range words {
		if n, err := strconv.Atoi(word); err == nil {
			found = append(found, n)
		}
	}
	return found
}
