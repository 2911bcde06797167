package network

import (
	"encoding/binary"
	"os"
	"sync"
	"syscall"

	"golang.org/x/sys/unix"
)

// A netlink is a socket on which the kernel takes requests about the network namespace in which the socket was made.
type netlink struct {
	mu     sync.Mutex
	file   *os.File
	buffer []byte
}

func openNetlink(namespace Namespace, protocol int) (*netlink, error) {
	file, err := namespace.Socket(unix.AF_NETLINK, unix.SOCK_RAW, protocol)
	if err != nil {
		return nil, err
	}
	return &netlink{file: file}, nil
}

// ownNamespace is the network namespace of this process.
type ownNamespace struct{}

func (ownNamespace) Socket(domain, typ, protocol int) (*os.File, error) {
	fd, err := unix.Socket(domain, typ|unix.SOCK_CLOEXEC, protocol)
	if err != nil {
		return nil, os.NewSyscallError("socket", err)
	}
	return os.NewFile(uintptr(fd), "socket"), nil
}

// request sends a message that is made of the parts, which are of fixed size, and passes each message of the answer to read.
func (l *netlink) request(kind, flags uint16, read func([]byte), parts ...any) error {
	var body []byte
	for _, part := range parts {
		body, _ = binary.Append(body, binary.NativeEndian, part)
	}
	header := unix.NlMsghdr{Len: uint32(unix.SizeofNlMsghdr + len(body)), Type: kind, Flags: unix.NLM_F_REQUEST | flags}
	message, _ := binary.Append(nil, binary.NativeEndian, header)

	l.mu.Lock()
	defer l.mu.Unlock()
	if _, err := l.file.Write(append(message, body...)); err != nil {
		return err
	}
	if l.buffer == nil {
		l.buffer = make([]byte, 32<<10) // the most that the kernel sends at once
	}
	for {
		size, err := l.file.Read(l.buffer)
		if err != nil {
			return err
		}
		answers, err := syscall.ParseNetlinkMessage(l.buffer[:size])
		if err != nil {
			return err
		}
		for _, answer := range answers {
			if answer.Header.Type != unix.NLMSG_DONE && answer.Header.Type != unix.NLMSG_ERROR {
				read(answer.Data)
			} else if code := int32(binary.NativeEndian.Uint32(answer.Data)); code < 0 {
				return unix.Errno(-code)
			} else {
				return nil
			}
		}
	}
}
