package run

import (
	"bufio"
	"context"
	"errors"
	"io"
	"os"
	"slices"
	"strings"
	"sync"

	"mvdan.cc/sh/v3/interp"

	"mcpconsole/engine/shell/judge"
	"mcpconsole/engine/shell/programs"
)

const (
	maxBatchBytes = 128 << 10 // bytes of arguments, as in GNU xargs
	maxParallel   = 16

	statusSomeFailed = interp.ExitStatus(123)
	statusAborted    = interp.ExitStatus(124)
	statusKilled     = interp.ExitStatus(125)
)

// emulateXargs does what xargs would do. Each command that it forms is checked like any other.
func (r *Run) emulateXargs(ctx context.Context, command judge.Command, w *programs.Wrapper, s streams) error {
	var input io.Reader = s.in
	if file := w.Batch.File; file != "" && file != "-" {
		opened, err := r.openChecked(command.Dir, programs.Access{Path: file, Mode: programs.Read}, os.O_RDONLY)
		if err != nil {
			s.printError("xargs: %v", err)
			return interp.ExitStatus(1)
		}
		defer opened.Close()
		input = opened
	}
	s.in = nil
	b := &batcher{run: r, wrapper: w, command: command, streams: s, slots: make(chan struct{}, min(max(w.Batch.Procs, 1), maxParallel))}
	items := itemReader{Reader: bufio.NewReader(input), batch: w.Batch}
	var pending []string
	size, lines := 0, 0
	ran := false
	for b.shouldContinue(ctx) {
		item, endsLine, err := items.next()
		if err != nil {
			if !errors.Is(err, io.EOF) {
				s.printError("xargs: %v", err)
				b.recordStatus(interp.ExitStatus(1))
			} else if len(pending) > 0 || !ran && !w.Batch.SkipEmpty && w.Batch.Replace == "" {
				b.start(ctx, pending)
			}
			break
		}
		pending = append(pending, item)
		size += len(item) + 1
		if endsLine {
			lines++
		}
		if w.Batch.Replace != "" || len(pending) == w.Batch.MaxItems || endsLine && lines == w.Batch.MaxLines || size >= maxBatchBytes {
			b.start(ctx, pending)
			pending, size, lines = nil, 0, 0
			ran = true
		}
	}
	b.running.Wait()
	if err := ctx.Err(); err != nil {
		return err
	}
	return b.status
}

// batcher runs the commands of one xargs, and works out its exit status.
type batcher struct {
	run     *Run
	wrapper *programs.Wrapper
	command judge.Command
	streams streams
	slots   chan struct{}
	running sync.WaitGroup

	mu     sync.Mutex
	status error
}

func (b *batcher) start(ctx context.Context, items []string) {
	items, ok := b.withoutSecrets(items)
	if !ok {
		return
	}
	b.slots <- struct{}{}
	if !b.shouldContinue(ctx) {
		return
	}
	command := b.command
	command.Args = b.wrapper.With(items...)
	if b.wrapper.Batch.Trace {
		b.streams.printError("%s", strings.Join(command.Args, " "))
	}
	b.running.Go(func() {
		b.recordStatus(b.run.recovering(func() error {
			err := b.run.launch(ctx, command, b.streams)
			switch status, exited := errors.AsType[interp.ExitStatus](err); {
			case !exited, status == statusDenied, status == statusNotFound:
				return err
			case status == 255:
				return statusAborted
			case status > 128:
				return statusKilled
			}
			return statusSomeFailed
		}))
		<-b.slots
	})
}

// withoutSecrets drops the items that name secret files which a read may not show, so that one .env does not stop a search of
// a whole project. It reports whether there is still a command to run.
func (b *batcher) withoutSecrets(items []string) (kept []string, ok bool) {
	command := b.command
	command.Args = b.wrapper.With(items...)
	fromInput := items
	if b.wrapper.Batch.Replace != "" {
		fromInput = slices.DeleteFunc(slices.Clone(command.Args), func(word string) bool { return slices.Contains(b.wrapper.Command, word) })
	}
	secrets := b.run.Checker.UngrantedSecrets(command, fromInput)
	if len(secrets) == 0 {
		return items, true
	}
	b.run.noteLeftOut(secrets)
	kept = slices.DeleteFunc(items, func(item string) bool { return slices.Contains(secrets, item) })
	return kept, len(kept) > 0 && b.wrapper.Batch.Replace == ""
}

func (r *Run) noteLeftOut(files []string) {
	const maxNamed = 10
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, file := range files {
		switch {
		case slices.Contains(r.result.LeftOut, file):
		case len(r.result.LeftOut) < maxNamed:
			r.result.LeftOut = append(r.result.LeftOut, file)
		default:
			r.result.MoreLeftOut = true
		}
	}
}

func (b *batcher) recordStatus(err error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if err != nil && (b.status == nil || errors.Is(b.status, statusSomeFailed)) {
		b.status = err
	}
}

func (b *batcher) shouldContinue(ctx context.Context) bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	return (b.status == nil || errors.Is(b.status, statusSomeFailed)) && context.Cause(ctx) == nil
}

// itemReader splits the input of xargs into items.
type itemReader struct {
	*bufio.Reader
	batch *programs.Batch
}

var (
	errUnmatchedQuote = errors.New("unmatched quote; quotes are special unless you use -0 or -d")
	errLongItem       = errors.New("argument line too long")
)

func (r itemReader) next() (item string, endsLine bool, err error) {
	var text []byte
	var quote byte
	begun := false
	for range maxBatchBytes {
		char, err := r.ReadByte()
		switch {
		case quote != 0 && (err != nil || char == '\n'):
			return "", false, errUnmatchedQuote
		case err != nil && begun:
			return string(text), true, nil
		case err != nil:
			return "", false, io.EOF
		case r.batch.Delimiter != "" && char == r.batch.Delimiter[0]:
			return string(text), true, nil
		case r.batch.Delimiter != "", quote != 0 && char != quote:
			text = append(text, char)
		case char == '\'' || char == '"':
			quote ^= char
		case char == '\\':
			if escaped, err := r.ReadByte(); err == nil {
				text = append(text, escaped)
			}
		case char != '\n' && char != ' ' && char != '\t', char != '\n' && begun && r.batch.Replace != "":
			text = append(text, char)
		case begun:
			return string(text), char == '\n', nil
		default:
			continue
		}
		begun = true
	}
	return "", false, errLongItem
}
