package login

import (
	"errors"
	"fmt"
	"net"
	"os"
	"strconv"
	"strings"
	"syscall"
)

// processOf returns the process to which a thread belongs.
func processOf(thread int) (p process, found bool) {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", thread))
	_, rest, _ := strings.Cut(string(status), "\nTgid:")
	if _, unreadable := fmt.Sscan(rest, &p.id); err != nil || unreadable != nil {
		return p, false
	}
	stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", p.id))
	// These fields are counted from the one after the program's name, which may hold any character.
	const parentField, startField = 1, 19
	fields := strings.Fields(string(stat[strings.LastIndexByte(string(stat), ')')+1:]))
	if err != nil || len(fields) <= startField {
		return p, false
	}
	p.started = fields[startField]
	p.parent, err = strconv.Atoi(fields[parentField])
	return p, err == nil
}

func (p process) executable() (os.FileInfo, error) { return os.Stat(fmt.Sprintf("/proc/%d/exe", p.id)) }

func changeTime(info os.FileInfo) int64 { return info.Sys().(*syscall.Stat_t).Ctim.Nano() }

// connectedPair returns the two ends of a stream, each of which can be closed for writing alone.
func connectedPair() (one, other net.Conn, err error) {
	pair, err := syscall.Socketpair(syscall.AF_UNIX, syscall.SOCK_STREAM|syscall.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, nil, err
	}
	var ends [2]net.Conn
	for i, fd := range pair {
		file := os.NewFile(uintptr(fd), "login")
		end, failure := net.FileConn(file)
		file.Close()
		ends[i] = end
		err = errors.Join(err, failure)
	}
	return ends[0], ends[1], err
}
