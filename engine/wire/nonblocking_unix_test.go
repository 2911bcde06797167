//go:build unix

package wire

import (
	"bytes"
	"io"
	"os"
	"sync/atomic"
	"testing"

	"golang.org/x/sys/unix"
)

type lineCounter struct{ written atomic.Int32 }

func (*lineCounter) Writing()         {}
func (c *lineCounter) Written([]byte) { c.written.Add(1) }

func socketPair() (r, w *os.File, err error) {
	pair, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM, 0)
	if err != nil {
		return nil, nil, err
	}
	err = unix.SetNonblock(pair[1], true)
	return os.NewFile(uintptr(pair[0]), "r"), os.NewFile(uintptr(pair[1]), "w"), err
}

func TestSendWritesAtOnceUntilThePeerFallsBehind(t *testing.T) {
	for name, open := range map[string]func() (r, w *os.File, err error){"pipe": os.Pipe, "socket": socketPair} {
		t.Run(name, func(t *testing.T) {
			r, w, err := open()
			if err != nil {
				t.Fatal(err)
			}
			defer r.Close()
			var counter lineCounter
			outbox := NewOutbox(w)
			outbox.Observer = &counter
			lines := [][]byte{[]byte("short\n"), bytes.Repeat([]byte("long"), 1<<20), []byte("last\n")}
			for _, line := range lines {
				if err := outbox.Send(line); err != nil {
					t.Fatal(err)
				}
				if written := counter.written.Load(); written != 1 {
					t.Fatalf("%d lines are written while nobody reads, want only the first", written)
				}
			}
			go func() {
				outbox.Flush()
				w.Close()
			}()
			if got, _ := io.ReadAll(r); !bytes.Equal(got, bytes.Join(lines, nil)) {
				t.Errorf("got %d bytes, which are not those sent", len(got))
			}
		})
	}
}
