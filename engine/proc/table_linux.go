package proc

import (
	"bytes"
	"fmt"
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

// Memory returns the private memory of pid and its descendants in bytes, or 0 when that is unknown.
// Private memory is the resident pages that no file backs, so it leaves out the code that processes share.
func Memory(pid int) int64 {
	statm, err := os.ReadFile(fmt.Sprintf("/proc/%d/statm", pid))
	if err != nil {
		return 0
	}
	var size, resident, shared int64
	if _, err := fmt.Sscan(string(statm), &size, &resident, &shared); err != nil {
		return 0
	}
	total := (resident - shared) * int64(os.Getpagesize())
	for _, thread := range numbersIn(fmt.Sprintf("/proc/%d/task", pid)) {
		children, _ := childrenOfThread(pid, thread)
		for _, child := range children {
			total += Memory(child)
		}
	}
	return total
}

func childrenOfThread(pid, thread int) ([]int, error) {
	list, err := os.ReadFile(fmt.Sprintf("/proc/%d/task/%d/children", pid, thread))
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
