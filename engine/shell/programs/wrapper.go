package programs

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"time"
)

// A Wrapper is a program that does nothing but run another command. The shell emulates it, so that the inner command gets the
// same checks as any other.
type Wrapper struct {
	// Command is empty for an env that only prints.
	Command []string
	Dir     string
	// Clear, Unset and Set change the environment, in that order.
	Clear      bool
	Unset, Set []string
	Timeout    time.Duration
	Batch      *Batch
}

// A Batch says how xargs turns its input into commands.
type Batch struct {
	File string
	// Delimiter ends each item. If it is empty, blanks do, and quotes are honoured.
	Delimiter string
	// Replace, if set, stands for the item in a command that runs once for each line.
	Replace                   string
	MaxItems, MaxLines, Procs int
	SkipEmpty, Trace          bool
}

func wrappers() []program {
	return []program{
		{names: "env", optionsFirst: true, showsEnv: true, refine: describeEnv,
			options: "-i|--ignore-environment:clear -u|--unset=:unset -C|--chdir=:into -S|--split-string=:run"},
		{names: "timeout", optionsFirst: true, scriptFirst: true, refine: describeTimeout,
			options: "-v -k|--kill-after= -s|--signal= --foreground --preserve-status --verbose"},
		{names: "nice", optionsFirst: true, refine: describeWrapper, options: "-# -n|--adjustment="},
		{names: "nohup", optionsFirst: true, refine: describeWrapper},
		{names: "time", optionsFirst: true, refine: describeWrapper, options: "-p"},
		{names: "stdbuf", optionsFirst: true, refine: describeWrapper, options: "-i|--input= -o|--output= -e|--error="},
		{names: "xargs", optionsFirst: true, refine: describeXargs, options: `-0|--null:null -d|--delimiter=:delimiter -a|--arg-file=:read
			-I=:replace -i|--replace?:replace -n|--max-args=:items -L|--max-lines=:lines -P|--max-procs=:procs -s|--max-chars=
			-r|--no-run-if-empty:skip -t|--verbose:trace -x|--exit`},
	}
}

func describeWrapper(c *call) {
	if len(c.operands) > 0 {
		c.Wrapper = &Wrapper{Command: c.operands}
	}
}

func describeEnv(c *call) {
	w := &Wrapper{Command: c.operands, Dir: c.value(tagInto), Clear: c.has(tagClear), Unset: c.values(tagUnset)}
	if len(w.Command) > 0 && w.Command[0] == "-" {
		w.Clear = true
		w.Command = w.Command[1:]
	}
	for len(w.Command) > 0 && strings.Contains(w.Command[0], "=") {
		w.Set = append(w.Set, w.Command[0])
		w.Command = w.Command[1:]
	}
	c.use(List, w.Dir)
	c.Wrapper = w
}

func describeTimeout(c *call) {
	describeWrapper(c)
	if c.Wrapper == nil {
		return
	}
	number, unit := c.first[0], time.Second
	for suffix, length := range map[string]time.Duration{"s": time.Second, "m": time.Minute, "h": time.Hour, "d": 24 * time.Hour} {
		if rest, ok := strings.CutSuffix(c.first[0], suffix); ok {
			number, unit = rest, length
		}
	}
	count, err := strconv.ParseFloat(number, 64)
	if (err != nil || count < 0) && !IsUnknown(number) {
		c.doubt("with a duration that is not understood")
	}
	c.Wrapper.Timeout = time.Duration(min(count, 1e5) * float64(unit))
}

func describeXargs(c *call) {
	number := func(tag optionTag) int {
		n, _ := strconv.Atoi(c.value(tag))
		return n
	}
	batch := &Batch{File: c.value(tagRead), Delimiter: c.value(tagDelimiter), SkipEmpty: c.has(tagSkip), Trace: c.has(tagTrace),
		MaxItems: number(tagItems), MaxLines: number(tagLines), Procs: number(tagProcs)}
	if escaped, ok := map[string]string{`\n`: "\n", `\t`: "\t", `\0`: "\x00"}[batch.Delimiter]; ok {
		batch.Delimiter = escaped
	}
	if c.has(tagNull) {
		batch.Delimiter = "\x00"
	}
	if len(batch.Delimiter) > 1 {
		c.doubt("with a delimiter that is not understood")
	}
	if c.has(tagReplace) {
		batch.Replace = cmp.Or(c.value(tagReplace), "{}")
	}
	c.Wrapper = &Wrapper{Command: c.operands, Batch: batch}
	if len(c.operands) == 0 {
		c.Wrapper.Command = []string{"echo"}
	}
}

// With returns the command that xargs runs for some items.
func (w *Wrapper) With(items ...string) []string {
	if w.Batch.Replace == "" {
		return slices.Concat(w.Command, items)
	}
	command := make([]string, len(w.Command))
	for i, word := range w.Command {
		command[i] = strings.ReplaceAll(word, w.Batch.Replace, items[0])
	}
	return command
}

// Environ returns the environment that the inner command gets.
func (w *Wrapper) Environ(outer []string) []string {
	kept := slices.DeleteFunc(slices.Clone(outer), func(pair string) bool {
		name, _, _ := strings.Cut(pair, "=")
		return w.Clear || slices.Contains(w.Unset, name) ||
			slices.ContainsFunc(w.Set, func(set string) bool { return strings.HasPrefix(set, name+"=") })
	})
	return append(kept, w.Set...)
}
