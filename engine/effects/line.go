package effects

import (
	"cmp"
	"context"
	"path/filepath"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"mcpconsole/approvals"
	"mcpconsole/engine/shell/judge"
	"mcpconsole/engine/shell/programs"
)

// A Line is a judged shell line that has not run.
type Line struct {
	judge.Line
	// Judge is the one that judged it.
	Judge *judge.Judge
	// Clearance returns what one of its programs would be given, once the line is approved.
	Clearance func(judge.Command) judge.Clearance
	// Network is true if its programs may use the network.
	Network bool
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
	for _, need := range line.Needs {
		if need.Kind == approvals.Login {
			r.say("Uses your %s login", need.Subject)
		}
	}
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
	if stage.ChangesUnknown && name != "find" { // The judge also walks the trees of find, and lists what it meets there.
		r.couldNotTell("what " + label(stage) + " changes")
	}
	var uses []judge.Use
	for _, use := range stage.Paths {
		switch {
		case !use.Mode.Changes():
		case isPartlyKnown(use.Path):
			r.couldNotTell("what " + label(stage) + " changes")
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
	case name == "kill" || name == "pkill" || name == "killall":
		r.warn("Sends a signal to processes, which may end them")
	case stage.Loads:
		r.uncertain = true
		r.say("Loads more commands into the line, and each is checked as it runs")
	case stage.ChangesRemote:
		r.warn("%s changes something on %s", label(stage), cmp.Or(r.hostsOf(name), "another machine"))
	case stage.Category == programs.Unlisted:
		r.changes(stage, name, uses)
		r.unlisted(stage)
	case stage.Category > programs.Reading:
		r.changes(stage, name, uses)
		r.gaps(stage, name)
	}
}

// gaps reports what the paths of a stage leave out.
func (r *lineReport) gaps(stage judge.Stage, name string) {
	changes := slices.ContainsFunc(stage.Paths, func(use judge.Use) bool { return use.Mode.Changes() })
	switch {
	case (name == "curl" || name == "wget") && r.hostsOf(name) != "":
		r.warn("%s connects to %s", name, r.hostsOf(name))
	case name == "curl" || name == "wget":
		r.warn("%s uses the network", name)
	case stage.Category == programs.Writing && (!changes || name == "find" && !isKnown(stage.Run)):
		r.couldNotTell("what " + label(stage) + " changes")
	}
}

func isPartlyKnown(path string) bool { return strings.Contains(path, "…") }

// label names a stage by its program and subcommand.
func label(stage judge.Stage) string {
	args := stage.Run.Args
	switch {
	case len(args) == 0:
		return "the line"
	case stage.Category != programs.Unlisted && args[0] != "git":
		return args[0]
	}
	words := append([]string{filepath.Base(args[0])}, programs.Subcommand(args)...)
	for at, word := range words {
		if word == "" || strings.ContainsAny(word, " \t\n'\"\\$&;|<>()*?") {
			words[at] = "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
		}
	}
	return strings.ReplaceAll(strings.Join(words, " "), programs.Unknown, "…")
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

// isKnown reports whether every word of a command, and its directory, can be told before the line runs.
func isKnown(command judge.Command) bool {
	return !slices.ContainsFunc(command.Args, programs.IsUnknown) && !isPartlyKnown(command.Dir)
}
