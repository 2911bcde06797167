package effects

import (
	"context"
	"slices"
	"strings"
	"time"

	"mcpconsole/engine/platform"
	"mcpconsole/engine/protect"
	"mcpconsole/engine/shell/judge"
	"mcpconsole/engine/shell/programs"
)

const sedOptions = `-n|--quiet|--silent -E|-r|--regexp-extended -z|--null-data --posix -e|--expression= -f|--file=
	-s|--separate -u|--unbuffered --sandbox --follow-symlinks `

// sedTimeout leaves time for the rest of a line whose script never ends.
const sedTimeout = time.Second

// sed reports the edits of sed -i, and whether it could. The system's own sed works them out, on text that it gets through a pipe.
func (r *lineReport) sed(stage judge.Stage) bool {
	edition := programs.Edition{System: r.line.Judge.System, Dialect: programs.GNU}
	args := []string{"sed", "--sandbox"}
	inPlace := "-i|--in-place?"
	if edition.System.Is(platform.MacOS) {
		if _, err := r.line.Inspect(r.ctx, judge.Command{Args: []string{"sed", "--sandbox", "p"}, Dir: stage.Run.Dir}, ""); err != nil {
			edition.Dialect = programs.BSD
			args = args[:1]
			inPlace = "-i="
		}
	}
	options := programs.Parse(sedOptions+inPlace, stage.Run.Args[1:], edition.Dialect == programs.BSD)
	scripts, files := options.Values("-e"), options.Operands
	switch {
	case !isKnown(stage.Run) || len(options.Unknown) > 0 || !options.Has("-i") || len(files) == 0 || stage.Category != programs.Writing:
		return false
	case options.Has("-f"):
		script := r.source(stage, options.Value("-f"))
		if !script.hasText() || len(options.Values("-e", "-f")) > 1 {
			return false
		}
		scripts = []string{script.text}
	case scripts == nil:
		scripts, files = files[:1], files[1:]
	}
	for _, flag := range []string{"-n", "-E", "-z", "--posix"} {
		if options.Has(flag) {
			args = append(args, flag)
		}
	}
	for _, script := range scripts {
		args = append(args, "-e", script)
	}
	// This finds the commands r, w and e. GNU's sed also refuses them itself, because of --sandbox.
	if effect, _ := edition.Describe("sed", args[1:], noFiles{}, true); len(effect.Accesses)+len(effect.Doubts)+len(effect.Lines) > 0 {
		return false
	}
	ctx, cancel := context.WithTimeout(r.ctx, sedTimeout)
	defer cancel()
	r.editEach(stage, files, options.Value("-i"), func(text string) (string, bool) {
		edited, err := r.line.Inspect(ctx, judge.Command{Args: slices.Clone(args), Dir: stage.Run.Dir}, text)
		return edited, err == nil
	})
	return true
}

// editEach reports what an editor does to each of its files. If suffix is set, the editor keeps a copy under that suffix.
func (r *lineReport) editEach(stage judge.Stage, files []string, suffix string, edit func(string) (string, bool)) {
	for _, word := range files {
		path := protect.ResolveIn(stage.Run.Dir, word)
		if !r.look(path).exists {
			r.nothing("Finds no file "+r.name(path)+" to edit", "the edit of "+r.name(path))
			continue
		}
		before := r.source(stage, word)
		after := before
		if before.hasText() {
			after = unknownFile
			if text, ok := edit(before.text); ok {
				after = textFile(text)
			}
		}
		r.write(edits, path, after)
		switch backup := protect.ResolveIn(stage.Run.Dir, word+suffix); {
		case suffix == "":
		case strings.ContainsAny(suffix, "*/"):
			r.couldNotTell("where the backup goes")
		case r.look(backup).exists:
			r.write(overwrites, backup, before)
		default:
			r.list(phrase{"Keeps %s", "backup", false}, r.name(backup))
			r.plan(backup, before)
		}
	}
}

// noFiles implements [programs.Files] for a command that names none.
type noFiles struct{}

func (noFiles) Exists(string) bool           { return false }
func (noFiles) IsDir(string) bool            { return false }
func (noFiles) Script(string) (string, bool) { return "", false }
