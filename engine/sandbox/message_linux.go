package sandbox

// This file holds what the host and init say to each other. The host sends one end of a new connection over the control socket for
// each request, so requests never wait for each other.

import (
	"encoding/binary"
	"encoding/json"
	"errors"
	"io"
	"net"
	"os"
	"runtime"
	"strconv"
	"time"

	"golang.org/x/sys/unix"

	"mcpconsole/engine/proc"
)

type operation int

const (
	// opSetUp comes first, and once.
	opSetUp operation = iota
	// opSocket is answered with a socket of the sandbox's network.
	opSocket
	// opReopen is answered with the file at Path, opened through a read-only mount.
	opReopen
	// opStart brings the program's three streams. It is answered with the listener for its connections, and later with its exit.
	opStart
	// opMeasure, opStop and opKill follow opStart on the same connection. Only opMeasure is answered.
	opMeasure
	opStop
	opKill
)

type request struct {
	Op                     operation
	Domain, Type, Protocol int           `json:",omitempty"`
	Path, Dir              verbatim      `json:",omitempty"`
	Args, Env              []verbatim    `json:",omitempty"`
	Limits                 proc.Limits   `json:",omitzero"`
	Grace                  time.Duration `json:",omitempty"`
	// Mediated has opStart answered twice: with the listener before the program starts, and then with whether it did.
	Mediated      bool  `json:",omitempty"`
	KeepLeftovers bool  `json:",omitempty"`
	Awaited       []int `json:",omitempty"`
	// Layout is left encoded, because init decodes it only if it has no view for it yet.
	Layout json.RawMessage `json:",omitempty"`
}

type reply struct {
	Error string     `json:",omitempty"`
	Exit  *proc.Exit `json:",omitempty"`
	Usage *usage     `json:",omitempty"`
	// Leftovers comes with Exit. If there are any, a second Exit follows once they are gone.
	Leftovers Leftovers `json:",omitempty"`
}

type usage struct {
	Memory int64
	Files  []proc.OpenFile
}

// A verbatim string passes through JSON unchanged, even if it is not UTF-8, as paths and arguments need not be.
type verbatim string

func (v verbatim) MarshalText() ([]byte, error) { return strconv.AppendQuote(nil, string(v)), nil }

func (v *verbatim) UnmarshalText(text []byte) error {
	unquoted, err := strconv.Unquote(string(text))
	*v = verbatim(unquoted)
	return err
}

func convert[To, From ~string](list []From) []To {
	converted := make([]To, len(list))
	for i, item := range list {
		converted[i] = To(item)
	}
	return converted
}

// maxFiles is the most descriptors that one message carries.
const maxFiles = 3

// A link carries messages with descriptors. One goroutine may receive while others send.
type link struct{ *net.UnixConn }

// newLink returns a link, and its other end as a file.
func newLink() (link, *os.File, error) {
	pair, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return link{}, nil, err
	}
	other := os.NewFile(uintptr(pair[1]), "link")
	l, err := linkOn(os.NewFile(uintptr(pair[0]), "link"))
	if err != nil {
		other.Close()
	}
	return l, other, err
}

// linkOn takes over a socket.
func linkOn(socket *os.File) (link, error) {
	defer socket.Close()
	conn, err := net.FileConn(socket)
	if err != nil {
		return link{}, err
	}
	return link{conn.(*net.UnixConn)}, nil
}

// send sends a message. Only one that is too long for the socket's buffer must not be sent at the same time as another.
func (l link) send(message any, files ...*os.File) error {
	defer runtime.KeepAlive(files)
	body, err := json.Marshal(message)
	if err != nil {
		return err
	}
	var fds []int
	for _, file := range files {
		fds = append(fds, int(file.Fd()))
	}
	var rights []byte
	if len(fds) > 0 {
		rights = unix.UnixRights(fds...)
	}
	frame := append(binary.NativeEndian.AppendUint32(nil, uint32(len(body))), body...)
	sent, _, err := l.WriteMsgUnix(frame, rights, nil)
	if err == nil && sent < len(frame) {
		_, err = l.Write(frame[sent:])
	}
	return err
}

func (l link) receive(message any) (files []*os.File, err error) {
	var length [4]byte
	control := make([]byte, unix.CmsgSpace(4*maxFiles))
	read, controlRead, _, _, err := l.ReadMsgUnix(length[:], control)
	if err != nil {
		return nil, err
	}
	headers, _ := unix.ParseSocketControlMessage(control[:controlRead])
	for _, header := range headers {
		fds, _ := unix.ParseUnixRights(&header)
		for _, fd := range fds {
			files = append(files, os.NewFile(uintptr(fd), "received"))
		}
	}
	if _, err = io.ReadFull(l, length[read:]); err == nil {
		body := make([]byte, binary.NativeEndian.Uint32(length[:]))
		if _, err = io.ReadFull(l, body); err == nil {
			err = json.Unmarshal(body, message)
		}
	}
	if err != nil {
		closeAll(files...)
		return nil, err
	}
	return files, nil
}

// answer replies with an error or else with files, which it closes.
func (l link) answer(err error, files ...*os.File) {
	defer closeAll(files...)
	if err != nil {
		_ = l.send(reply{Error: err.Error()}) // The host may have gone.
	} else {
		_ = l.send(reply{}, files...)
	}
}

var errEnded = errors.New("the sandbox ended")

// ask sends a request and returns the file that its answer brings, if any.
func (l link) ask(r request, files ...*os.File) (*os.File, error) {
	if l.send(r, files...) != nil {
		return nil, errEnded
	}
	return l.awaitAnswer()
}

func (l link) awaitAnswer() (*os.File, error) {
	var answer reply
	received, err := l.receive(&answer)
	switch {
	case err != nil:
		return nil, errEnded
	case answer.Error != "":
		return nil, errorNamed(answer.Error)
	case len(received) == 0:
		return nil, nil
	}
	return received[0], nil
}

// errorNamed returns the error that init has reported.
func errorNamed(text string) error {
	for _, known := range []error{ErrNotFound, errNothingToStart} {
		if text == known.Error() {
			return known
		}
	}
	return errors.New(text)
}

func closeAll(files ...*os.File) {
	for _, file := range files {
		file.Close()
	}
}
