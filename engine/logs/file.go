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
	fileSize   = 4 << 20
	olderFiles = 2
	bufferSize = 64 << 10
	flushDelay = 100 * time.Millisecond
)

// A file is one server's log on disk. It is open only while it is written, so an
// idle server holds no descriptor, and several hosts can append to it and rotate it.
type file struct {
	path   string
	report func(error)

	mu      sync.Mutex
	buffer  []byte // nil unless a flush is due
	failing bool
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

// appendVisible makes a line safe for a terminal, where the file will be read.
func appendVisible(out []byte, line string) []byte {
	plain := true
	for i := 0; i < len(line) && plain; i++ {
		plain = line[i]-' ' <= '~'-' '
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

// write empties the buffer even if it fails: a full disk must not stall a server.
func (f *file) write() {
	err := f.append()
	if errors.Is(err, fs.ErrNotExist) {
		if err = os.MkdirAll(filepath.Dir(f.path), 0o700); err == nil {
			err = f.append()
		}
	}
	if err != nil && !f.failing {
		f.report(err)
	}
	f.buffer, f.failing = f.buffer[:0], err != nil
}

func (f *file) append() error {
	if info, err := os.Stat(f.path); err == nil && info.Size()+int64(len(f.buffer)) > fileSize {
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

func (f *file) rotate() error {
	newer := func(n int) string {
		if n == 1 {
			return f.path
		}
		return fmt.Sprintf("%s.%d", f.path, n-1)
	}
	// Removing first spares the flush that some file systems make when a rename replaces a file.
	os.Remove(newer(olderFiles + 1))
	for n := olderFiles; n > 0; n-- {
		if err := os.Rename(newer(n), newer(n+1)); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}
