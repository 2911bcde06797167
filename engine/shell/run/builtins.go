package run

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"
	"time"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/interp"
	"mvdan.cc/sh/v3/syntax"
)

const statusBadUsage = interp.ExitStatus(2)

// printf runs the system's printf, since the interpreter's lacks some formats, and adds -v, which only a builtin can do.
func (r *Run) printf(ctx context.Context, hc interp.HandlerContext, args []string, s streams, start func([]string, streams) error) error {
	if len(args) > 3 && args[1] == "-v" && syntax.ValidName(args[2]) {
		text := r.newBuffer()
		s.out = text
		return cmp.Or(start(append([]string{"printf"}, args[3:]...), s), r.assign(ctx, hc, args[2], quoted(text.String())))
	}
	err := start(args, s)
	switch {
	case errors.Is(err, statusNotFound):
		return hc.Builtin(ctx, args)
	case errors.Is(err, statusBrokenPipe):
		return hc.Builtin(ctx, []string{"exit", fmt.Sprint(int(statusBrokenPipe))})
	}
	return err
}

// readInto implements read and mapfile. The interpreter's own lack -d or -n, and take input without limit.
func (r *Run) readInto(ctx context.Context, hc interp.HandlerContext, args []string, s streams) error {
	switches, withValue := "t", "dn"
	if args[0] == "read" {
		switches, withValue = "ars", "dnp"
	}
	flags, names, err := builtinFlags(args[1:], switches, withValue)
	if err != nil {
		s.printError("%s: %v", args[0], err)
		return statusBadUsage
	}
	has := func(flag byte) bool {
		_, ok := flags[flag]
		return ok
	}
	input := recordReader{file: s.in, end: '\n', escapes: args[0] == "read" && !has('r'), remaining: maxSubstitution}
	if has('d') {
		input.end = (flags['d'] + "\x00")[0]
	}
	count, _ := strconv.Atoi(flags['n'])
	// Setting a deadline fails only on a file that never blocks.
	defer context.AfterFunc(ctx, func() { _ = s.in.SetReadDeadline(time.Now()) })()

	if args[0] != "read" {
		var lines []string
		for err == nil && (count == 0 || len(lines) < count) {
			var line string
			if line, err = input.next(ctx, 0); err == nil && !has('t') {
				line += string(input.end)
			}
			if err == nil || line != "" {
				lines = append(lines, line)
			}
		}
		if errors.Is(err, errInputTooLong) {
			return err
		}
		return r.assign(ctx, hc, append(names, "MAPFILE")[0], "("+quoted(lines...)+")")
	}
	line, err := input.next(ctx, count)
	config := &expand.Config{Env: hc.Env}
	switch {
	case errors.Is(err, errInputTooLong):
		return err
	case has('a'):
		err = cmp.Or(r.assign(ctx, hc, append(names, "REPLY")[0], "("+quoted(expand.ReadFields(config, line, -1, has('r'))...)+")"), err)
	default:
		if len(names) == 0 { // REPLY is neither split nor trimmed
			names = []string{"REPLY"}
			config.Env = expand.ListEnviron("IFS=")
		}
		values := append(expand.ReadFields(config, line, len(names), has('r')), make([]string, len(names))...)
		for i, name := range names {
			err = cmp.Or(r.assign(ctx, hc, name, quoted(values[i])), err)
		}
	}
	if err != nil {
		return interp.ExitStatus(1)
	}
	return nil
}

// builtinFlags reads the options of a builtin whose operands are the names of variables.
func builtinFlags(words []string, switches, withValue string) (flags map[byte]string, names []string, err error) {
	flags = map[byte]string{}
	for len(words) > 0 && strings.HasPrefix(words[0], "-") {
		letters := words[0][1:]
		words = words[1:]
		for letters != "" && letters != "-" {
			flag := letters[0]
			letters = letters[1:]
			switch {
			case strings.IndexByte(switches, flag) >= 0:
				flags[flag] = ""
			case strings.IndexByte(withValue, flag) < 0:
				return nil, nil, fmt.Errorf("this shell supports only the options -%s", switches+withValue)
			case letters == "" && len(words) > 0:
				flags[flag], words = words[0], words[1:]
			default:
				flags[flag], letters = letters, ""
			}
		}
	}
	for _, name := range words {
		if !syntax.ValidName(name) {
			return nil, nil, fmt.Errorf("%q is not the name of a variable", name)
		}
	}
	return flags, words, nil
}

var errInputTooLong = fmt.Errorf("it read more than %d MiB into a variable; use a pipe or a file", maxSubstitution>>20)

// A recordReader reads one byte at a time, so that the next command gets all the rest of the input.
type recordReader struct {
	file      *os.File
	end       byte
	escapes   bool
	remaining int
}

// next returns the text up to the end of a record, or up to maxBytes if that is not zero.
func (r *recordReader) next(ctx context.Context, maxBytes int) (string, error) {
	const costOfRecord = 64 // bytes, in the interpreter
	var text []byte
	var char [1]byte
	r.remaining -= costOfRecord
	for escaped := false; maxBytes == 0 || len(text) < maxBytes; {
		r.remaining--
		if r.remaining < 0 {
			return "", errInputTooLong
		}
		select {
		case <-ctx.Done():
			return "", io.EOF
		default:
		}
		if _, err := r.file.Read(char[:]); err != nil {
			return string(text), err
		}
		switch {
		case escaped && char[0] == '\n':
			text = text[:len(text)-1]
		case !escaped && char[0] == r.end:
			return string(text), nil
		default:
			text = append(text, char[0])
		}
		escaped = r.escapes && !escaped && char[0] == '\\'
	}
	return string(text), nil
}

// assign sets a variable through eval, since a handler has no direct way. The name must be valid, and the value quoted.
func (r *Run) assign(ctx context.Context, hc interp.HandlerContext, name, value string) error {
	return cmp.Or(hc.Builtin(ctx, []string{"eval", name + "=" + value}), r.reserve(0, hc.Env))
}

func quoted(values ...string) string {
	words := make([]string, len(values))
	for i, value := range values {
		// Quoting fails only on a NUL byte, which bash drops too. The empty quotes keep ~ and [i]= plain.
		word, _ := syntax.Quote(strings.ReplaceAll(value, "\x00", ""), syntax.LangBash)
		words[i] = "''" + word
	}
	return strings.Join(words, " ")
}
