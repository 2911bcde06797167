package shell

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"unicode/utf8"

	"github.com/aymanbagabas/go-udiff"

	"mcpconsole/approvals"
	"mcpconsole/engine/shell/judge"
	"mcpconsole/engine/shell/programs"
	"mcpconsole/engine/text"
)

// Bounds on a preview.
const (
	mostPathsShown = 20 // of each stage
	mostCounted    = 100_000
	largestDiffed  = 256 << 10
)

// preview describes a line's effect for the operator. It looks at files, and runs nothing.
func (s *Server) preview(ctx context.Context, verdict judge.Verdict, dir string) string {
	var out strings.Builder
	fmt.Fprintf(&out, "In %s\n", text.Visible(dir))
	for i, stage := range verdict.Stages {
		fmt.Fprintf(&out, "%d. [%s] %s\n", i+1, stage.Category, text.Visible(stage.Command))
		var removed, overwritten tally
		var tree string // the last one removed, whose files are counted already
		for n, use := range stage.Paths {
			what := measure(ctx, use)
			verb := use.Mode.String()
			switch {
			case use.Mode == programs.Remove:
				if !approvals.Within(tree, use.Path) {
					removed.add(what)
				}
				if use.Tree {
					tree = use.Path
				}
			case use.Mode != programs.Write && use.Mode != programs.Create:
			case use.Appends:
				verb = "appends to"
			case what.files > 0:
				verb = "overwrites"
				overwritten.add(what)
			case isDirectory(use.Path):
				verb = "writes in"
			default:
				verb = "creates"
			}
			if n < mostPathsShown {
				fmt.Fprintf(&out, "   %s %s%s\n%s", verb, text.Visible(use.Path), what.aside(), s.difference(use))
			}
		}
		if hidden := len(stage.Paths) - mostPathsShown; hidden > 0 {
			fmt.Fprintf(&out, "   and %d more paths\n", hidden)
		}
		if removed.parts > 1 {
			fmt.Fprintf(&out, "   removes in all%s\n", removed.aside())
		}
		if overwritten.parts > 1 {
			fmt.Fprintf(&out, "   overwrites in all%s\n", overwritten.aside())
		}
	}
	return out.String()
}

type tally struct {
	parts, files int
	bytes        int64
	more         bool
}

func (t *tally) add(other tally) {
	if other.files > 0 {
		*t = tally{t.parts + 1, t.files + other.files, t.bytes + other.bytes, t.more || other.more}
	}
}

func (t tally) aside() string {
	switch {
	case t.files == 0:
		return ""
	case t.more:
		return fmt.Sprintf(" (over %d files, %s)", t.files, size(t.bytes))
	case t.files == 1:
		return fmt.Sprintf(" (1 file, %s)", size(t.bytes))
	}
	return fmt.Sprintf(" (%d files, %s)", t.files, size(t.bytes))
}

func size(bytes int64) string {
	amount, unit := float64(bytes), ""
	for _, larger := range []string{"KiB", "MiB", "GiB", "TiB"} {
		if amount >= 1024 {
			amount, unit = amount/1024, larger
		}
	}
	if unit == "" {
		return fmt.Sprintf("%d B", bytes)
	}
	return fmt.Sprintf("%.1f %s", amount, unit)
}

// measure counts the files that a change touches.
func measure(ctx context.Context, use judge.Use) (t tally) {
	if !use.Mode.Changes() {
		return t
	}
	_ = filepath.WalkDir(use.Path, func(_ string, entry fs.DirEntry, err error) error { // What cannot be seen is not counted.
		switch {
		case err != nil:
		case t.files >= mostCounted || ctx.Err() != nil:
			t.more = true
			return fs.SkipAll
		case entry.IsDir() && (!use.Tree || use.Mode == programs.Create):
			return fs.SkipDir
		case !entry.IsDir():
			if info, err := entry.Info(); err == nil {
				t.files, t.bytes = t.files+1, t.bytes+info.Size()
			}
		}
		return nil
	})
	return t
}

// difference shows how a file would change, where the line spells out its new content.
func (s *Server) difference(use judge.Use) string {
	if _, closed := s.options.Protected.Find(use.Path); use.Content == nil || closed {
		return ""
	}
	var before []byte
	if info, err := os.Lstat(use.Path); err == nil {
		if !info.Mode().IsRegular() || info.Size() > largestDiffed {
			return ""
		}
		if before, err = os.ReadFile(use.Path); err != nil || !utf8.Valid(before) {
			return ""
		}
	}
	after := *use.Content
	if use.Appends {
		after = string(before) + after
	}
	_, hunks, differs := strings.Cut(udiff.Unified("old", "new", string(before), after), "+++ new\n")
	if !differs {
		return "   (the content stays the same)\n"
	}
	return hunks
}
