package run

import (
	"fmt"
	"io"
	"os"
	"strings"
)

// maxSubstitution bounds the bytes that one $(…), printf -v, read or mapfile takes in.
const maxSubstitution = 16 << 20

// streams are the standard input, output and error of one command.
type streams struct {
	in       *os.File // nil is the null device
	out, err io.Writer
}

// printError writes a line to the command's standard error.
func (s streams) printError(format string, args ...any) {
	fmt.Fprintf(s.err, format+"\n", args...)
}

// A borrowed stream is one that the shell already has, opened again by a redirection. Closing it leaves the original open.
type borrowed struct {
	io.Reader
	io.Writer
	onClose func()
}

func (b borrowed) Close() error {
	if b.onClose != nil {
		b.onClose()
	}
	return nil
}

// unborrowed returns the original of a stream, so that a program can be given the file itself.
func unborrowed(w io.Writer) io.Writer {
	if stream, ok := w.(borrowed); ok {
		return stream.Writer
	}
	return w
}

// A limitedBuffer collects output in the host's memory, and stops the line if there is more than [maxSubstitution].
type limitedBuffer struct {
	run    *Run
	buffer *strings.Builder
	// reserve, if set, is told the size of each write first.
	reserve func(bytes int) error
}

func (r *Run) newBuffer() *limitedBuffer { return &limitedBuffer{run: r, buffer: &strings.Builder{}} }

func isBuffer(w io.Writer) bool {
	_, ok := unborrowed(w).(*limitedBuffer)
	return ok
}

func (b *limitedBuffer) Write(data []byte) (int, error) {
	b.run.buffering.Lock()
	defer b.run.buffering.Unlock()
	if b.buffer.Len()+len(data) > maxSubstitution {
		err := fmt.Errorf("a $(…) printed more than %d MiB; use a pipe or a file", maxSubstitution>>20)
		b.run.stop(err)
		return 0, err
	}
	if b.reserve != nil {
		if err := b.reserve(len(data)); err != nil {
			return 0, err
		}
	}
	return b.buffer.Write(data)
}

func (b *limitedBuffer) String() string {
	b.run.buffering.Lock()
	defer b.run.buffering.Unlock()
	return b.buffer.String()
}
