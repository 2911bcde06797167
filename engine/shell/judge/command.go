package judge

import (
	"path/filepath"
	"slices"
	"strings"

	"mcpconsole/approvals"
	"mcpconsole/engine/protect"
	"mcpconsole/engine/shell/programs"
)

// A Command is one program with its expanded arguments.
type Command struct {
	Args []string
	// Dir is the working directory, resolved.
	Dir string
	Env []string

	// piped is true if another command feeds it; nested if find, and not the shell, starts it.
	piped, nested bool
	program       installation
}

const deepestCommand = 32

// command judges one program, and whatever that starts in turn.
func (q *inquiry) command(c Command) {
	if q.depth++; q.depth > deepestCommand {
		q.refuse("The line wraps commands more than %d deep. Run the inner command directly.", deepestCommand)
	}
	defer func() { q.depth-- }()
	if q.refused() || !q.admit(c) {
		return
	}
	name, program := q.identify(c)
	q.actor, c.program = name, program
	if !q.final && len(q.verdict.Programs) < mostStages && !slices.Contains(q.verdict.Programs, name) {
		q.verdict.Programs = append(q.verdict.Programs, name)
	}
	if !c.nested {
		q.clearance.Path, q.clearance.Env, q.outer = program.file, c.Env, c.Env
	}
	if q.final && q.Confined {
		q.clearance.Read = append(q.clearance.Read, q.parts(name, program)...)
	}
	effect, known := programs.Describe(name, c.Args[1:], files{q, c.Dir}, q.final)
	list, configured := q.configured(name, c.Args[1:])
	switch {
	case !known && configured:
		q.rank(list, list == programs.System, "the configuration lists it so")
		q.guess(c, list)
		return
	case !known:
		q.unlisted(c, spelled(append([]string{name}, programs.Subcommand(c.Args)...)), "is on none of the command lists")
		return
	case !configured && q.lists()[effect.List].Replaces:
		q.unlisted(c, name, "is on none of the command lists")
	case configured && list != effect.List && !slices.Contains(listedByHabit, name):
		q.rank(list, effect.Network, "the configuration lists it so")
	case effect.List == programs.System:
		q.rank(programs.System, effect.Network, "it looks at the system")
	}
	q.effect(c, effect)
}

// Files written for cmd-line-mcp rank these by what they could do. Here they rank by what they do.
var listedByHabit = []string{"echo", "printf", "awk", "sed", "xargs"}

// admit refuses what may never run, under any name.
func (q *inquiry) admit(c Command) bool {
	name := c.Args[0]
	switch {
	case programs.IsUnknown(name):
		q.refuse("The name of a program is computed (%s), so the line cannot be judged. Spell the name out.", name)
	case q.isBlocked(name):
		q.refuse("%s is blocked, whatever is granted. Give the commands themselves: pipes, loops, variables and redirections work here without another shell.", name)
	case c.piped && programs.RunsItsInput(c.Args):
		q.refuse("Refused as dangerous: the line pipes a program into %s. Save it to a file that the operator can read, and run that.", name)
	case programs.IsLauncher(name):
		for i, word := range c.Args[1:] {
			q.refusalsOf(Command{Args: c.Args[i+1:], Dir: c.Dir, Env: c.Env, piped: c.piped}, word)
		}
	}
	return !q.refused()
}

func (j *Judge) isBlocked(name string) bool {
	return slices.Contains(j.blocked, filepath.Base(name)) || slices.Contains(j.blocked, programs.Family(name))
}

// refusalsOf passes on a refusal of a command that some program may start, or else of word read as a line.
func (q *inquiry) refusalsOf(c Command, line string) {
	if !q.spend(len(c.Args) + 10) {
		q.refuse("The line is too large to judge. Split it.")
		return
	}
	inner := q.inquire(q.call, false)
	lenient := *q.Judge
	lenient.Security.DenyUnlisted, lenient.off = false, ""
	inner.Judge, inner.depth, inner.effort, inner.visited = &lenient, q.depth+1, q.effort, q.visited
	if strings.ContainsAny(line, " ;|&") || len(c.Args) == 0 {
		if file, err := parse(line); err == nil {
			inner.line(file, c.Dir)
		}
	} else if line != "." && !programs.IsUnknown(line) {
		inner.command(c)
	}
	if q.effort, q.visited = inner.effort, inner.visited; inner.refused() {
		q.refuse("%s", inner.verdict.Refusal)
	}
}

func (q *inquiry) rank(category programs.Category, network bool, because string) {
	q.raise(category)
	if category > programs.Reading {
		q.need(approvals.Category, category.String(), q.actor+" is a "+category.String()+" command: "+because)
	}
	if network {
		q.raise(programs.System)
		q.need(approvals.Category, approvals.Network, q.actor+" uses the network")
		q.clearance.Network = true
	}
}

func (q *inquiry) effect(c Command, effect programs.Effect) {
	name := q.actor
	for _, line := range effect.Lines {
		q.refusalsOf(Command{Dir: c.Dir}, line)
	}
	if effect.Subject != "" {
		q.unlistedUse(c, effect.Subject, "is not a subcommand that is known to only read or write files")
		if effect.Network {
			q.rank(programs.Reading, true, "")
		}
	}
	for _, how := range effect.Doubts {
		q.doubt(how)
	}
	for _, access := range effect.Accesses {
		q.access(c.Dir, access)
	}
	q.relinks = q.relinks || effect.MakesLinks
	if effect.Indirect && !q.kernel {
		q.need(approvals.EachTime, "let "+name+" read files that its input names", "without confinement, the files that "+name+" opens cannot be checked")
	}
	switch {
	case effect.Wrapper != nil:
		q.wrapper(c, effect)
		return
	case effect.Search != nil:
		q.search(c, effect.Search)
	case effect.Archive != nil:
		q.unpack(c.Dir, effect.Archive)
	case effect.Git != nil:
		q.git(c, effect)
	}
	q.environment(c, name, effect)
}

// unlistedUse treats one use of a listed program as unlisted, unless the configuration lists that very use.
func (q *inquiry) unlistedUse(c Command, subject, because string) {
	for i, list := range q.lists() {
		if slices.Contains(list.Programs, subject) {
			q.rank(programs.Category(i), false, "the configuration lists it so")
			return
		}
	}
	q.unlisted(c, subject, because)
}

func (q *inquiry) wrapper(c Command, effect programs.Effect) {
	w := effect.Wrapper
	inner := Command{Args: w.Command, Dir: c.Dir, Env: w.Environ(c.Env), piped: c.piped && w.Batch == nil, nested: c.nested}
	for _, pair := range w.Set {
		name, _, _ := strings.Cut(pair, "=")
		q.setting(name)
	}
	if w.Dir != "" {
		inner.Dir = protect.ResolveIn(c.Dir, w.Dir)
	}
	played := !c.nested && len(effect.Doubts) == 0
	if played {
		if q.clearance.Wrapper = w; q.final {
			return // the inner command gets a check of its own
		}
	}
	if w.Batch != nil {
		if inner.Args = w.With(programs.Unknown); c.nested {
			q.doubt("where its input cannot be checked")
		}
	}
	if inner.nested = !played; len(inner.Args) > 0 {
		q.command(inner)
	}
}

func (q *inquiry) setting(variable string) {
	if programs.LoadsCode(variable) {
		q.refuse("Refused as dangerous: %s makes programs load other code. Run the command without it.", variable)
	}
}

// environment decides which of the line's own variables a listed program gets.
// One that is not known to matter to it is withheld, which is safe and needs no prompt.
func (q *inquiry) environment(c Command, program string, effect programs.Effect) {
	q.actor = program
	passed := make([]string, 0, len(c.Env))
	for _, pair := range c.Env {
		name, value, _ := strings.Cut(pair, "=")
		original, inherited := q.variables[name]
		if name == "TMPDIR" {
			original, inherited = q.call.Scratch[0], true
		}
		switch {
		case inherited && value == original, programs.IsHarmless(name, value):
		case programs.Steers(program, name), c.nested && !slices.Contains(q.outer, pair):
			q.doubt("with " + name + " set, which changes what it does")
		case !effect.ShowsEnv && inherited:
			pair = name + "=" + original
		case !effect.ShowsEnv:
			continue
		}
		passed = append(passed, pair)
	}
	if !c.nested && q.stage.Category != programs.Unlisted {
		q.clearance.Env = passed
	}
}
