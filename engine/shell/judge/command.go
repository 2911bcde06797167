package judge

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"

	"mcpconsole/approvals"
	"mcpconsole/engine/platform"
	"mcpconsole/engine/protect"
	"mcpconsole/engine/shell/programs"
)

// A Command is one program with its expanded arguments.
type Command struct {
	Args []string
	// Dir is the working directory, resolved.
	Dir string
	Env []string

	// piped is true if another command feeds it. nested is true if another program, such as find, starts it.
	piped, nested bool
	program       executable
	// found is the directory that find searches, if find starts the command.
	found string
	// input is its standard input, if the line gives that literally.
	input *string
}

// maxCommandDepth bounds how many wrappers, such as env and timeout, may be nested.
const maxCommandDepth = 32

// checkCommand judges one program, and whatever that program starts in turn.
func (a *analysis) checkCommand(c Command) {
	a.depth++
	if a.depth > maxCommandDepth {
		a.refuse("The line wraps commands more than %d deep. Run the inner command directly.", maxCommandDepth)
	}
	outer := a.subject
	defer func() {
		a.depth--
		a.subject = outer
	}()
	if a.refused() || !a.checkNotBlocked(c) {
		return
	}
	name, program := a.identify(c)
	name = a.listedName(name)
	a.actor = name
	a.subject = subject{program: name, dir: c.Dir, found: c.found, sendsPackets: programs.SendsPackets(name)}
	c.program = program
	if !a.atRunTime && len(a.verdict.Programs) < maxStages && !slices.Contains(a.verdict.Programs, name) {
		a.verdict.Programs = append(a.verdict.Programs, name)
	}
	if !c.nested && !a.atRunTime {
		a.stage.Run = Command{Args: slices.Concat([]string{name}, c.Args[1:]), Dir: c.Dir, Env: c.Env}
	}
	if !c.nested {
		a.clearance.Path = program.file
		a.clearance.Program = name
		a.clearance.Env = c.Env
		a.outerEnv = c.Env
	}
	if a.atRunTime && a.Confined {
		a.clearance.Read = append(a.clearance.Read, a.ownFiles(name, program)...)
	}
	effects := a.describe(c, name)
	a.foreseeProgram(c, name, effects)
	if a.isVersionQuery(c, name, effects) {
		a.clearVersionQuery(c, name)
		return
	}
	if len(effects) == 0 {
		a.checkUndescribed(c, name)
	}
	for _, effect := range effects {
		a.actor = name
		a.subject.git = effect.Git
		if effect.Git != nil {
			a.subject.program = cmp.Or(effect.Subject, "git "+effect.Git.Subcommand)
			if !programs.IsUnknown(effect.Git.Dir) {
				a.subject.dir = protect.ResolveIn(c.Dir, effect.Git.Dir)
			}
		}
		a.subject.changesRemote = effect.Remote.Changes
		a.checkList(c, name, effect)
		a.checkEffect(c, effect)
		if effect.Wrapper == nil && effect.Search == nil {
			a.checkRemote(c, name, effect.Remote)
		}
	}
	if len(effects) == 1 && !c.nested {
		a.clearance.Arguments = a.withTemporary(effects[0].Arguments)
	}
}

// withTemporary returns words with the path of TMPDIR in place of [programs.Temporary].
func (a *analysis) withTemporary(words []string) (filled []string) {
	for _, word := range words {
		filled = append(filled, strings.Replace(word, programs.Temporary, filepath.ToSlash(a.call.Scratch[0]), 1))
	}
	return filled
}

// checkUndescribed judges a program that the tables do not describe.
func (a *analysis) checkUndescribed(c Command, name string) {
	a.checkOtherCase(c, name)
	a.verdict.StartsDaemon = a.verdict.StartsDaemon || programs.StartsDaemon(name)
	// Outside the sandbox, an ID that a sandboxed program has reported would name an unrelated process.
	if programs.Family(name) == "kill" && a.useSandbox() {
		a.verdict.NeedsConfinement = true
	}
	a.subject.program = GrantName(slices.Concat([]string{name}, c.Args[1:]))
	remote := a.remoteOf(c, name)
	a.subject.program = withVariant(a.subject.program, remote)
	a.subject.changesRemote = remote.Changes
	defer a.checkRemote(c, name, remote)
	for _, file := range []string{name, c.program.resolved} { // A link gives a shell another name.
		if shell, ok := programs.ShellOf(slices.Concat([]string{file}, c.Args[1:])); ok {
			a.checkOtherShell(c, shell)
			return
		}
	}
	a.checkConfiguredOrUnlisted(c, name)
	if programs.IsLauncher(a.System, name) && slices.ContainsFunc(c.Args[1:], programs.IsShell) {
		a.markUnpredictable("so that it starts a shell")
	}
}

// checkConfiguredOrUnlisted judges such a program by the list on which the configuration puts it, or else as unlisted.
func (a *analysis) checkConfiguredOrUnlisted(c Command, name string) {
	if list, configured := a.configuredList(name, c.Args[1:]); configured {
		a.needConfiguredCategory(list)
		if list != programs.Reading {
			a.useSandbox()
		}
		if list == programs.System {
			a.needNetwork("may use the network")
		}
		a.guessNeeds(c, list)
		return
	}
	a.checkUnlisted(c, notAllowedYet)
	// PowerShell is the shell of Windows, so one grant for it would cover every command.
	if a.System.Is(platform.Windows) && programs.RunsPowerShellText(c.Args) {
		a.markUnpredictable("with commands that cannot be checked")
	}
}

// checkList adds what a described program needs because of the list that holds it.
func (a *analysis) checkList(c Command, name string, effect programs.Effect) {
	list, configured := a.configuredList(name, c.Args[1:])
	switch {
	case !configured && a.lists()[effect.List].Replaces:
		a.checkUnlisted(c, notAllowedYet)
	case configured && list != effect.List && !slices.Contains(rankedByEffect, name):
		a.needConfiguredCategory(list)
	case effect.List == programs.System:
		a.raiseCategory(programs.System)
		a.add(a.categoryNeed(approvals.System, name+" "+systemAction(effect)))
		// The ids that such a program shows are then those that kill takes, which runs in the sandbox too.
		if programs.ShowsProcesses(name) && a.holdsSandbox(c.Dir) {
			a.useSandbox()
		}
	}
	if effect.Network && effect.Subject == "" {
		a.needNetwork(systemAction(effect))
		a.downloads = true
	}
}

// systemAction says what a system command does, in words that follow its name.
func systemAction(effect programs.Effect) string {
	switch {
	case len(effect.Hosts) > 0:
		return "connects to " + strings.Join(effect.Hosts, ", ")
	case effect.Network:
		return "uses the network"
	}
	return "shows this machine's processes, users or hardware"
}

// rankedByEffect names programs that configurations written for cmd-line-mcp list by the worst that they could do. The judge
// ignores their place on those lists, and ranks each use by what it does.
var rankedByEffect = []string{"echo", "printf", "awk", "sed", "xargs"}

// checkNotBlocked refuses a command that may never run, and reports whether the line can still go on.
func (a *analysis) checkNotBlocked(c Command) bool {
	name := c.Args[0]
	switch {
	case programs.IsUnknown(name) && a.holdsSandbox(c.Dir) && !a.Security.DenyUnlisted:
		a.expectAnyProgram(c)
		return false
	case programs.IsUnknown(name):
		a.refuse("The name of a program is computed (%s), so the line cannot be checked. Spell the name out.", name)
	case a.isBlocked(name):
		advice := "Do the job another way, or ask the operator."
		if programs.IsShell(name) || programs.IsLoader(name) || name == "exec" {
			advice = "Give the commands themselves: pipes, loops, variables and redirections work here without another shell."
		}
		a.refuse("%s is blocked. %s", name, advice)
	case c.piped && programs.RunsItsInput(c.Args) && (a.downloads || !a.holdsSandbox(c.Dir)):
		a.refuse("Refused as dangerous: the line pipes a program into %s. Save it to a file that the operator can read, and run that.", name)
	case programs.IsLauncher(a.System, name):
		for i, word := range c.Args[1:] {
			a.checkNestedRefusals(Command{Args: c.Args[i+1:], Dir: c.Dir, Env: c.Env, piped: c.piped}, word)
		}
	}
	return !a.refused()
}

// isBlocked reports whether a program may not run. A sandbox, or the right to the project's, lifts a few built-in blocks.
func (a *analysis) isBlocked(name string) bool {
	if !a.isAmong(a.blocked, name) {
		return false
	}
	a.verdict.NeedsConfinement = true
	isLifted := programs.IsMultiplexer(name) && a.hasSandbox() || programs.IsHarmlessInSandbox(name) && a.holdsSandbox(a.call.Dir)
	return !isLifted || a.isAmong(a.Commands.Blocked, name)
}

// isAmong reports whether a list names a program, by its own name or by that of its family.
func (j *Judge) isAmong(list []string, name string) bool {
	if j.System.Is(platform.Windows) { // Windows ignores dots and spaces at the end of a name.
		name = cmp.Or(strings.TrimRight(name[strings.LastIndexByte(name, '\\')+1:], ". "), name)
	}
	return slices.Contains(list, filepath.Base(name)) || slices.Contains(list, programs.Family(name))
}

// checkNestedRefusals judges what some program may start, and keeps only a refusal, not the needs. It judges line as a shell
// line if that looks like one or c has no arguments, and otherwise judges c.
func (a *analysis) checkNestedRefusals(c Command, line string) {
	if !a.spendWork(len(c.Args) + 10) {
		a.refuse("The line is too large to check. Split it.")
		return
	}
	inner := a.newInnerAnalysis()
	if strings.ContainsAny(line, " ;|&") || len(c.Args) == 0 {
		if file, err := parse(line); err == nil {
			inner.simulate(file, c.Dir)
		}
	} else if line != "." && !programs.IsUnknown(line) {
		inner.checkCommand(c)
	}
	a.endInnerAnalysis(inner)
}

// newInnerAnalysis starts the analysis of what another program will run, where the checker cannot see it.
func (a *analysis) newInnerAnalysis() *analysis {
	inner := a.newAnalysis(a.call, false)
	lenient := *a.Judge
	lenient.Security.DenyUnlisted = false
	lenient.refusedSeparators = ""
	inner.Judge = &lenient
	inner.depth = a.depth + 1
	inner.work, inner.visited = a.work, a.visited
	inner.inOtherShell = true
	inner.downloads = a.downloads
	return inner
}

// endInnerAnalysis takes over the work that an inner analysis has spent, and its refusal.
func (a *analysis) endInnerAnalysis(inner *analysis) {
	a.work, a.visited = inner.work, inner.visited
	a.takeOverChanges(inner)
	a.verdict.StartsDaemon = a.verdict.StartsDaemon || inner.verdict.StartsDaemon
	a.verdict.NeedsConfinement = a.verdict.NeedsConfinement || inner.verdict.NeedsConfinement
	if inner.refused() {
		a.refuse("%s", inner.verdict.Refusal)
	}
}

// needConfiguredCategory adds the need for the list on which the configuration puts the program.
func (a *analysis) needConfiguredCategory(list programs.Category) {
	a.raiseCategory(list)
	switch list {
	case programs.Writing:
		a.needAt(a.configuredNeed(list), a.subject.dir, programs.Create)
	case programs.System:
		a.add(a.configuredNeed(list))
	}
}

func (a *analysis) configuredNeed(list programs.Category) approvals.Need {
	return a.categoryNeed(list.String(), "the configuration lists "+a.subject.program+" as a "+list.String()+" command")
}

// checkEffect checks all that the tables say a listed program does.
func (a *analysis) checkEffect(c Command, effect programs.Effect) {
	name := a.actor
	for _, line := range effect.Lines {
		a.checkNestedRefusals(Command{Dir: c.Dir}, line)
	}
	if effect.Subject != "" {
		a.subject.program = withVariant(effect.Subject, effect.Remote)
		a.checkUnlistedUse(c, effect.Git, notAllowedYet)
		if effect.Network {
			a.needNetwork("connects to a remote repository")
		}
	}
	for _, how := range effect.Doubts {
		a.markUnpredictable(how)
	}
	isHarmless := a.setsHarmlessKey(effect.Git)
	for _, access := range effect.Accesses {
		// The file must not count as named either, or the line's other programs could change it as they like.
		if !isHarmless || !strings.HasSuffix(access.Path, programs.GitConfigFile) || !access.Mode.Changes() {
			a.checkAccess(c.Dir, access)
		}
	}
	a.checkSecretFilters(c, effect)
	a.checkUnnamedContent(c, effect)
	a.changesLinks = a.changesLinks || effect.MakesLinks
	if effect.Indirect && !a.kernelEnforces {
		a.addNeed(approvals.EachTime, "let "+name+" read files that its input names",
			"there is no sandbox here, so the files that "+name+" opens cannot be checked")
	}
	switch {
	case effect.Wrapper != nil:
		a.checkWrapper(c, effect)
		return
	case effect.Search != nil:
		a.checkFind(c, effect.Search)
	case effect.Archive != nil:
		a.checkArchive(c.Dir, effect.Archive)
	case effect.Git != nil:
		a.checkGit(c, effect)
	}
	a.filterEnvironment(c, name, effect)
}

// checkUnlistedUse treats one use of a listed program as unlisted, unless the configuration lists that very use.
func (a *analysis) checkUnlistedUse(c Command, git *programs.Git, reason string) {
	if list, ok := a.listOfUse(); ok {
		a.needConfiguredCategory(list)
		if list != programs.Reading {
			a.useSandbox()
		}
		return
	}
	if git != nil { // The words after the subcommand are relative to the directory of -C.
		c.Dir = a.subject.dir
		c.Args = slices.Concat(c.Args[:1], c.Args[min(git.Position, len(c.Args)):])
	}
	a.checkUnlisted(c, reason)
}

// listOfUse returns the list on which the configuration puts the current program with its subcommand.
func (a *analysis) listOfUse() (list programs.Category, ok bool) {
	for i, list := range a.lists() {
		if slices.Contains(list.Programs, a.subject.program) {
			return programs.Category(i), true
		}
	}
	return 0, false
}

// checkWrapper judges the command inside env, timeout, xargs or a similar wrapper.
func (a *analysis) checkWrapper(c Command, effect programs.Effect) {
	w := effect.Wrapper
	inner := Command{Args: w.Command, Dir: c.Dir, Env: w.Environ(c.Env), piped: c.piped && w.Batch == nil, nested: c.nested, found: c.found}
	inner.input = c.input
	for _, pair := range w.Set {
		name, _, _ := strings.Cut(pair, "=")
		a.checkVariable(name)
	}
	if w.Dir != "" {
		inner.Dir = protect.ResolveIn(c.Dir, w.Dir)
	}
	emulated := !c.nested && len(effect.Doubts) == 0
	if emulated {
		a.clearance.Wrapper = w
		if a.atRunTime {
			return // The checker sees the inner command when the shell starts it.
		}
	}
	if w.Batch != nil {
		inner.Args = w.With(programs.Unknown)
		if c.nested {
			a.markUnpredictable("where its input cannot be checked")
		}
	}
	inner.nested = !emulated
	if len(inner.Args) > 0 {
		a.checkCommand(inner)
	}
}

// checkVariable refuses to set a variable that makes programs load other code.
func (a *analysis) checkVariable(variable string) {
	if programs.LoadsCode(variable) {
		a.refuse("Refused as dangerous: %s makes programs load other code. Run the command without it.", variable)
	}
}

// filterEnvironment decides which of the line's own variables a listed program gets. A variable that is not known to matter to
// the program is withheld, which is safe and needs no prompt.
func (a *analysis) filterEnvironment(c Command, program string, effect programs.Effect) {
	a.actor = program
	passed := make([]string, 0, len(c.Env))
	for _, pair := range c.Env {
		name, value, _ := strings.Cut(pair, "=")
		original, inherited := a.variables[name]
		if name == "TMPDIR" {
			original, inherited = a.call.Scratch[0], true
		}
		switch {
		case inherited && value == original, programs.IsHarmless(name, value):
		case programs.Steers(program, name), c.nested && !slices.Contains(a.outerEnv, pair):
			a.markUnpredictable("with " + name + " set, which changes what it does")
		case a.runner != ConsoleShell: // Nothing withholds it there.
			a.cannotForesee("sets " + name + " for " + program)
		case !effect.ShowsEnv && inherited:
			pair = name + "=" + original
		case !effect.ShowsEnv:
			continue
		}
		passed = append(passed, pair)
	}
	if !c.nested && a.stage.Category != programs.Unlisted {
		a.clearance.Env = passed
	}
}
