package effects

import (
	"path/filepath"
	"slices"

	"mcpconsole/engine/protect"
	"mcpconsole/engine/shell/judge"
	"mcpconsole/engine/shell/programs"
)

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
			r.move(use.Path, r.target(stage, uses[i+1]))
		case use.From != "" && i > 0 && uses[i-1].Mode == programs.Remove:
		case use.Mode == programs.Remove && !use.Tree && r.look(use.Path).isDir:
			removed = true
			r.list(directoryRemoval(name, stage.Run.Args), r.name(use.Path)+"/")
		case use.Mode == programs.Remove && name == "find": // The judge does not evaluate find's tests of age, size and content.
			r.remove(phrase{"Deletes up to %s", "file", true}, use.Path)
			r.uncertain = true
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

// directoryRemoval says what becomes of a directory that a program is to remove without its content.
func directoryRemoval(name string, args []string) phrase {
	switch name {
	case "unlink":
		return phrase{"Fails to delete %s, because unlink deletes only files", "directory", false}
	case "rm":
		options := programs.Parse("-d|--dir -f|--force -i -I -v|--verbose --interactive?", args[1:], false)
		if !options.Has("-d") && len(options.Unknown) == 0 {
			return phrase{"Fails to delete %s, because rm has no -r or -d", "directory", false}
		}
	}
	return phrase{"Deletes %s, if empty", "directory", false}
}

// target returns where a copy or a move goes. The judge does not know of a directory that the line makes first.
func (r *lineReport) target(stage judge.Stage, use judge.Use) string {
	args := stage.Run.Args
	if r.planned[use.Path].isDir && use.Path == protect.ResolveIn(stage.Run.Dir, args[len(args)-1]) && !slices.Contains(args, "-T") {
		return filepath.Join(use.Path, filepath.Base(use.From))
	}
	return use.Path
}

func (r *lineReport) copy(stage judge.Stage, use judge.Use) {
	from := protect.ResolveIn(stage.Run.Dir, use.From)
	use.Path = r.target(stage, use)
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
	if r.isFull() {
		return file{exists: true, withheld: crowded}
	}
	if stage.Run.Args[0] == "find" { // The commands of find may run in other directories.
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
		r.plan(use.Path, unknownFile)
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
