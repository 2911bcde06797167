package wire

import (
	"bytes"
	"io"
	"os"
	"testing"

	"golang.org/x/sys/unix"
)

func TestOnlyALongLineWidensAPipe(t *testing.T) {
	for name, relay := range map[string]func(r, w *os.File, line []byte) ([]byte, error){
		"reader": func(r, w *os.File, line []byte) ([]byte, error) {
			go func() { _, _ = w.Write(line) }()
			return NewReader(r).Next()
		},
		"outbox": func(r, w *os.File, line []byte) ([]byte, error) {
			if err := NewOutbox(w).Send(line); err != nil {
				return nil, err
			}
			return io.ReadAll(io.LimitReader(r, int64(len(line))))
		},
	} {
		t.Run(name, func(t *testing.T) {
			var ends [2]int
			if err := unix.Pipe2(ends[:], unix.O_NONBLOCK|unix.O_CLOEXEC); err != nil {
				t.Fatal(err)
			}
			r, w := os.NewFile(uintptr(ends[0]), "r"), os.NewFile(uintptr(ends[1]), "w")
			defer r.Close()
			defer w.Close()
			usual, _ := unix.FcntlInt(uintptr(ends[0]), unix.F_GETPIPE_SZ, 0)
			for _, step := range []struct{ length, want int }{{100, usual}, {1 << 20, max(usual, widePipe)}} {
				line := append(bytes.Repeat([]byte("x"), step.length), '\n')
				if got, err := relay(r, w, line); err != nil || !bytes.Equal(got, line) {
					t.Fatalf("got %d of %d bytes: %v", len(got), len(line), err)
				}
				if size, _ := unix.FcntlInt(uintptr(ends[0]), unix.F_GETPIPE_SZ, 0); size != step.want {
					t.Errorf("after a line of %d bytes the pipe holds %d, want %d", len(line), size, step.want)
				}
			}
		})
	}
}
