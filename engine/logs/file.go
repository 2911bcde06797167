package logs

import (
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"mcpconsole/engine/record"
	"mcpconsole/engine/text"
)

const (
	maxFileSize   = 4 << 20
	maxOlderFiles = 2
	bufferSize    = 64 << 10
	flushDelay    = 100 * time.Millisecond
)

// A file is one server's log on disk. It is open only while it is written, so an
// idle server holds no descriptor, and several hosts can append to it and rotate it.
type file struct {
	path   string
	report func(error)

	mu      sync.Mutex
	buffer  []byte // nil unless a flush is due
	failing bool   // the last write failed, and that has been reported
}

func newFile(dir, server string, report func(error)) *file {
	return &file{path: filepath.Join(dir, url.QueryEscape(server)+".log"), report: report}
}

func (f *file) add(stream record.Stream, now time.Time, lines []string) {
	prefix := now.AppendFormat(make([]byte, 0, 64), "2006-01-02T15:04:05.000Z07:00 ")
	prefix = append(append(prefix, stream...), ' ')
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.buffer == nil {
		time.AfterFunc(flushDelay, f.flush)
	}
	for _, line := range lines {
		f.buffer = append(appendVisible(append(f.buffer, prefix...), line), '\n')
		if len(f.buffer) >= bufferSize {
			f.write()
		}
	}
}

// appendVisible appends a line with its control characters other than tabs spelled out, because people read the file in a terminal.
func appendVisible(out []byte, line string) []byte {
	plain := true
	for i := 0; i < len(line) && plain; i++ {
		plain = ' ' <= line[i] && line[i] <= '~'
	}
	if plain {
		return append(out, line...)
	}
	for part := range strings.SplitSeq(line, "\t") {
		out = append(append(out, text.Visible(part)...), '\t')
	}
	return out[:len(out)-1]
}

func (f *file) flush() {
	f.mu.Lock()
	defer f.mu.Unlock()
	if len(f.buffer) > 0 {
		f.write()
	}
	f.buffer = nil
}

// write appends the buffer to the file. It empties the buffer even if that fails, because a full disk must not stall a server.
func (f *file) write() {
	err := f.appendBuffer()
	if errors.Is(err, fs.ErrNotExist) {
		if err = os.MkdirAll(filepath.Dir(f.path), 0o700); err == nil {
			err = f.appendBuffer()
		}
	}
	if err != nil && !f.failing {
		f.report(err)
	}
	f.buffer = f.buffer[:0]
	f.failing = err != nil
}

func (f *file) appendBuffer() error {
	if info, err := os.Stat(f.path); err == nil && info.Size()+int64(len(f.buffer)) > maxFileSize {
		if err := f.rotate(); err != nil {
			return err
		}
	}
	out, err := os.OpenFile(f.path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	_, err = out.Write(f.buffer)
	return errors.Join(err, out.Close())
}

// rotate renames NAME.log to NAME.log.1, NAME.log.1 to NAME.log.2, and so on, and removes the oldest file.
func (f *file) rotate() error {
	// Removing first spares the flush that some file systems make when a rename replaces a file.
	os.Remove(f.rotatedPath(maxOlderFiles))
	for n := maxOlderFiles; n > 0; n-- {
		if err := os.Rename(f.rotatedPath(n-1), f.rotatedPath(n)); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}

// rotatedPath returns the path of the file after n rotations.
func (f *file) rotatedPath(n int) string {
	if n == 0 {
		return f.path
	}
	return fmt.Sprintf("%s.%d", f.path, n)
}
