package effects

import (
	"context"
	"path/filepath"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"mcpconsole/approvals"
	"mcpconsole/engine/protect"
	"mcpconsole/engine/shell/judge"
	"mcpconsole/engine/shell/programs"
)

// A Line is a judged shell line that has not run.
type Line struct {
	judge.Line
	// Judge is the one that judged it.
	Judge *judge.Judge
	// Writable lists the directories in which its programs may change files, and Network is true if they may use the network.
	Writable []string
	Network  bool
	// Inspect runs a command that only reads, and returns what it prints. It refuses any other.
	Inspect func(ctx context.Context, command judge.Command, input string) (string, error)
}

// A lineReport follows a line stage by stage, so that each stage sees what the earlier ones will have done.
type lineReport struct {
	*report
	line Line
	// repositories holds the git repositories that the line uses, by the top of their work tree.
	repositories map[string]*repository
	// uncertain is true if files may not be as the report expects, because a command's effect is unknown or it may not run.
	uncertain bool
}

var deletes = phrase{"Deletes %s", "file", true}

// OfLine says what a shell line would do. It returns what it has soon after ctx ends.
func OfLine(ctx context.Context, setting Setting, line Line) []approvals.Effect {
	r := &lineReport{report: newReport(ctx, setting), line: line, repositories: map[string]*repository{}}
	r.uncertain = len(line.Stages) > 1 && maySkip(line.File)
	conditional := r.uncertain
	for _, stage := range line.Stages {
		if ctx.Err() != nil {
			r.warn("Could not work out the rest of the line in time")
			break
		}
		r.stage(stage)
	}
	if conditional && len(r.entries) > 0 {
		r.say("This assumes that every command in the line runs")
	}
	return r.finish()
}

// maySkip reports whether a command of a line may run although an earlier one did not.
func maySkip(file *syntax.File) bool {
	for node := range syntax.Preorder(file) {
		switch node := node.(type) {
		case *syntax.IfClause, *syntax.CaseClause, *syntax.WhileClause, *syntax.FuncDecl:
			return true
		case *syntax.BinaryCmd:
			if node.Op == syntax.OrStmt || node.Op == syntax.AndStmt && node.Pos().Offset() < file.Stmts[len(file.Stmts)-1].Pos().Offset() {
				return true
			}
		}
	}
	return false
}

func (r *lineReport) stage(stage judge.Stage) {
	var name string
	if len(stage.Run.Args) > 0 {
		name = stage.Run.Args[0]
	}
	var uses []judge.Use
	for _, use := range stage.Paths {
		switch {
		case !use.Mode.Changes():
		case isPartlyKnown(use.Path):
			r.couldNotTell("which files " + label(stage) + " changes")
		case use.Redirected || name == "":
			r.output(use)
		default:
			uses = append(uses, use)
		}
	}
	switch {
	case name == "git" && stage.Category > programs.Reading && r.git(stage):
	case name == "sed" && len(uses) > 0 && r.sed(stage):
	case name == "perl" && r.perl(stage):
	case name == "patch" && r.patch(stage):
	case stage.Category == programs.Unlisted:
		r.changes(stage, name, uses)
		r.unlisted(stage)
	case stage.Category > programs.Reading:
		r.changes(stage, name, uses)
		r.gaps(stage, uses)
	}
}

// gaps reports what the paths of a stage leave out.
func (r *lineReport) gaps(stage judge.Stage, uses []judge.Use) {
	args := stage.Run.Args
	redirects := slices.ContainsFunc(stage.Paths, func(use judge.Use) bool { return use.Mode.Changes() })
	hasUnknown := slices.ContainsFunc(args, programs.IsUnknown)
	switch {
	case len(args) > 0 && isNetworkProgram(args[0]):
		r.warn("%s uses the network", args[0])
	case stage.Category != programs.Writing:
	case hasUnknown && len(uses) > 0, !redirects:
		r.couldNotTell("which files " + label(stage) + " changes")
	}
}

func isNetworkProgram(name string) bool { return name == "curl" || name == "wget" }

func isPartlyKnown(path string) bool { return strings.Contains(path, "…") }

// label names a stage by its program and subcommand.
func label(stage judge.Stage) string {
	args := stage.Run.Args
	switch {
	case len(args) == 0:
		return "a redirection"
	case stage.Category != programs.Unlisted && args[0] != "git":
		return args[0]
	}
	return strings.Join(append([]string{filepath.Base(args[0])}, programs.Subcommand(args)...), " ")
}

// couldNotTell admits to a gap. Since anything may be lost in it, the effect counts as destructive.
func (r *lineReport) couldNotTell(what string) {
	r.warn("Could not work out %s", what)
	r.uncertain = true
}

// nothing says that a command finds nothing to do, unless that cannot be relied on.
func (r *lineReport) nothing(words, otherwise string) {
	if r.uncertain {
		r.couldNotTell(otherwise + ", which depends on the rest of the line")
	} else {
		r.say("%s", words)
	}
}

// output reports a file that gets what a command prints.
func (r *lineReport) output(use judge.Use) {
	content := unknownFile
	if use.Content != nil {
		content = textFile(*use.Content)
	}
	if use.Appends {
		r.write(appends, use.Path, content)
	} else {
		r.write(overwrites, use.Path, content)
	}
}

// changes reports the paths that the judge found a program to change.
func (r *lineReport) changes(stage judge.Stage, name string, uses []judge.Use) {
	removed := false
	for i, use := range uses {
		isMoved := i+1 < len(uses) && uses[i+1].From != "" && use.Mode == programs.Remove
		switch {
		case r.ctx.Err() != nil:
			r.couldNotTell("the rest of what " + name + " does in time")
			return
		case isMoved:
			r.move(use.Path, uses[i+1].Path)
		case use.From != "" && i > 0 && uses[i-1].Mode == programs.Remove:
		case use.Mode == programs.Remove && name == "find":
			r.found(use.Path)
		case use.Mode == programs.Remove:
			removed = removed || r.look(use.Path).exists
			r.remove(deletes, use.Path)
		case use.From != "":
			r.copy(stage, use)
		default:
			r.change(name, use)
		}
	}
	if !removed && len(uses) > 0 && (name == "rm" || name == "rmdir") {
		r.nothing("Finds nothing to delete at "+r.name(uses[0].Path), "what "+name+" deletes")
	}
}

// found reports a path that find may delete. The judge does not evaluate find's tests of age, size and content.
func (r *lineReport) found(path string) {
	r.remove(phrase{"Deletes up to %s", "file", true}, path)
	r.uncertain = true
}

func (r *lineReport) copy(stage judge.Stage, use judge.Use) {
	from := protect.ResolveIn(stage.Run.Dir, use.From)
	switch source := r.look(from); {
	case source.isDir && r.look(use.Path).exists:
		r.warn("Copies %s/ into %s/, replacing files of the same name", r.name(from), r.name(use.Path))
		r.uncertain = true
	case source.isDir:
		r.say("Copies %s/ to %s/", r.name(from), r.name(use.Path))
		r.plan(use.Path, directory)
		r.uncertain = true
	case !r.look(use.Path).exists:
		r.list(phrase{"Copies %s", "file", false}, r.name(from)+" to "+r.name(use.Path))
		r.plan(use.Path, r.source(stage, use.From))
	default:
		r.write(overwrites, use.Path, r.source(stage, use.From))
	}
}

// source returns a file that a stage names and takes text from.
func (r *lineReport) source(stage judge.Stage, word string) file {
	if r.isSecret(judge.Absolute(stage.Run.Dir, word)) {
		return file{exists: true, withheld: secret}
	}
	if r.isFull() || stage.Run.Args[0] == "find" { // The commands of find may run in other directories.
		return unknownFile
	}
	if f := r.read(protect.ResolveIn(stage.Run.Dir, word)); f.exists {
		return f
	}
	return unknownFile
}

// change reports a path that is neither removed nor the target of a copy.
func (r *lineReport) change(name string, use judge.Use) {
	switch now := r.look(use.Path); {
	case name == "mkdir":
		r.makeDirectory(use.Path)
	case name == "tee":
		r.output(use)
	case name == "touch" && !now.exists:
		r.list(phrase{"Creates %s", "empty file", false}, r.name(use.Path))
		r.plan(use.Path, textFile(""))
	case name == "touch":
		r.list(phrase{"Updates the times of %s", "file", false}, r.name(use.Path))
	case use.Mode == programs.Alter && use.Tree:
		r.listTree(phrase{"Changes the mode or owner of %s", "file", false}, use.Path)
	case use.Mode == programs.Alter:
		r.list(phrase{"Changes the mode or owner of %s", "path", false}, r.name(use.Path))
	case name == "ln" && now.exists:
		r.list(phrase{"Links or replaces %s", "path", true}, r.name(use.Path))
		r.uncertain = true
	case name == "ln":
		r.list(phrase{"Creates %s", "link", false}, r.name(use.Path))
		r.plan(use.Path, unknownFile)
	case now.isDir:
		r.warn("Writes in %s, and may replace files there", r.directoryName(use.Path))
		r.uncertain = true
	case name == "sed" || name == "find":
		r.write(edits, use.Path, unknownFile)
	default:
		r.write(overwrites, use.Path, unknownFile)
	}
}

// isKnown reports whether every word of a command, and its directory, can be told before the line runs.
func isKnown(command judge.Command) bool {
	return !slices.ContainsFunc(command.Args, programs.IsUnknown) && !isPartlyKnown(command.Dir)
}
