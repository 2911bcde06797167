package run

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strconv"
	"time"
	"unicode/utf8"

	"mvdan.cc/sh/v3/interp"

	"mcpconsole/engine/shell/bash"
)

// readInto implements read and mapfile. The interpreter's own take input without limit, and change bytes that are not UTF-8.
func (r *Run) readInto(ctx context.Context, hc interp.HandlerContext, args []string) error {
	flags, names, err := bash.ParseRead(args)
	if err != nil {
		return err
	}
	has := func(flag byte) bool {
		_, ok := flags[flag]
		return ok
	}
	file := streamsOf(hc).in
	input := recordReader{file: file, end: "\n", escapes: args[0] == "read" && !has('r'), remaining: maxSubstitution}
	if has('d') {
		input.end = (flags['d'] + "\x00")[:1]
	}
	count, err := strconv.Atoi(cmp.Or(flags['N'], flags['n'], "-1"))
	if err != nil {
		return bash.Difference{Construct: args[0] + " with a count that is not a number"}
	}
	// Setting a deadline fails only on a file that never blocks.
	defer context.AfterFunc(ctx, func() { _ = file.SetReadDeadline(time.Now()) })()

	if args[0] != "read" {
		skipped, _ := strconv.Atoi(flags['s'])
		var lines []string
		for err == nil && (count <= 0 || len(lines) < skipped+count) {
			var line string
			if line, err = input.next(ctx, -1); err == nil && !has('t') {
				line += input.end
			}
			if err == nil || line != "" {
				lines = append(lines, line)
			}
		}
		if errors.Is(err, errInputTooLong) {
			return err
		}
		return r.assign(ctx, hc, append(names, "MAPFILE")[0], "("+quoted(lines[min(max(skipped, 0), len(lines)):]...)+")")
	}
	ifs := bash.IFS(hc.Env)
	if has('N') {
		input.end = ""
	}
	if has('N') || len(names) == 0 { // REPLY is neither split nor trimmed.
		ifs = ""
	}
	line, err := input.next(ctx, count)
	switch {
	case errors.Is(err, errInputTooLong):
		return err
	case has('a'):
		err = cmp.Or(r.assign(ctx, hc, names[0], "("+quoted(bash.ReadFields(line, ifs, -1, has('r'))...)+")"), err)
	default:
		if len(names) == 0 {
			names = []string{"REPLY"}
		}
		for i, value := range bash.ReadFields(line, ifs, len(names), has('r')) {
			err = cmp.Or(r.assign(ctx, hc, names[i], quoted(value)), err)
		}
	}
	return succeedIf(err == nil)
}

var errInputTooLong = fmt.Errorf("it read more than %d MiB into a variable; use a pipe or a file", maxSubstitution>>20)

// A recordReader reads one byte at a time, so that the next command gets all the rest of the input.
type recordReader struct {
	file *os.File
	// end is the byte that ends a record, or empty if none does.
	end       string
	escapes   bool
	remaining int
}

// next returns the text up to the end of a record, or up to count characters if that is not negative.
func (r *recordReader) next(ctx context.Context, count int) (string, error) {
	const costOfRecord = 64 // bytes, in the interpreter
	var text []byte
	var char [1]byte
	r.remaining -= costOfRecord
	for escaped, start := false, 0; count != 0; {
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
			start = len(text)
		case !escaped && string(char[:]) == r.end:
			return string(text), nil
		default:
			text = append(text, char[0])
		}
		escaped = r.escapes && !escaped && char[0] == '\\'
		if utf8.FullRune(text[start:]) {
			start = len(text)
			if !escaped {
				count--
			}
		}
	}
	return string(text), nil
}
