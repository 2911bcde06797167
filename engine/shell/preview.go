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
	"mcpconsole/engine/protect"
	"mcpconsole/engine/shell/judge"
	"mcpconsole/engine/shell/programs"
	"mcpconsole/engine/text"
)

// These bound the size of a preview and the time that it takes.
const (
	maxPathsShown   = 20 // of each stage
	maxFilesCounted = 100_000
	maxDiffedSize   = 256 << 10
)

// preview describes a line's effect for the operator. It looks at files, and runs nothing.
func preview(ctx context.Context, protected *protect.Set, verdict judge.Verdict, dir string) string {
	var out strings.Builder
	fmt.Fprintf(&out, "In %s\n", text.Visible(dir))
	for i, stage := range verdict.Stages {
		fmt.Fprintf(&out, "%d. [%s] %s\n", i+1, stage.Category, text.Visible(stage.Command))
		var removed, overwritten fileCount
		var tree string // the tree that was removed last, whose files are already counted
		for n, use := range stage.Paths {
			count := countFiles(ctx, use)
			verb := use.Mode.String()
			switch {
			case use.Mode == programs.Remove:
				if !approvals.Within(tree, use.Path) {
					removed.add(count)
				}
				if use.Tree {
					tree = use.Path
				}
			case use.Mode != programs.Write && use.Mode != programs.Create:
			case use.Appends:
				verb = "appends to"
			case count.files > 0:
				verb = "overwrites"
				overwritten.add(count)
			case isDirectory(use.Path):
				verb = "writes in"
			default:
				verb = "creates"
			}
			if n < maxPathsShown {
				fmt.Fprintf(&out, "   %s %s%s\n%s", verb, text.Visible(use.Path), count.describe(), contentDiff(protected, use))
			}
		}
		if hidden := len(stage.Paths) - maxPathsShown; hidden > 0 {
			fmt.Fprintf(&out, "   and %d more paths\n", hidden)
		}
		if removed.paths > 1 {
			fmt.Fprintf(&out, "   removes in all%s\n", removed.describe())
		}
		if overwritten.paths > 1 {
			fmt.Fprintf(&out, "   overwrites in all%s\n", overwritten.describe())
		}
	}
	return out.String()
}

// A fileCount sums the files under some paths. More is true if counting stopped early.
type fileCount struct {
	paths, files int
	bytes        int64
	more         bool
}

func (t *fileCount) add(other fileCount) {
	if other.files > 0 {
		*t = fileCount{t.paths + 1, t.files + other.files, t.bytes + other.bytes, t.more || other.more}
	}
}

// describe returns the count in brackets, to follow a path, or "" if there are no files.
func (t fileCount) describe() string {
	switch {
	case t.files == 0:
		return ""
	case t.more:
		return fmt.Sprintf(" (over %d files, %s)", t.files, formatSize(t.bytes))
	case t.files == 1:
		return fmt.Sprintf(" (1 file, %s)", formatSize(t.bytes))
	}
	return fmt.Sprintf(" (%d files, %s)", t.files, formatSize(t.bytes))
}

func formatSize(bytes int64) string {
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

// countFiles counts the files that a change touches.
func countFiles(ctx context.Context, use judge.Use) (t fileCount) {
	if !use.Mode.Changes() {
		return t
	}
	_ = filepath.WalkDir(use.Path, func(_ string, entry fs.DirEntry, err error) error { // Unreadable files are not counted.
		switch {
		case err != nil:
		case t.files >= maxFilesCounted || ctx.Err() != nil:
			t.more = true
			return fs.SkipAll
		case entry.IsDir() && (!use.Tree || use.Mode == programs.Create):
			return fs.SkipDir
		case !entry.IsDir():
			if info, err := entry.Info(); err == nil {
				t.files++
				t.bytes += info.Size()
			}
		}
		return nil
	})
	return t
}

// contentDiff shows how a file would change, if the line gives its new content literally.
func contentDiff(protected *protect.Set, use judge.Use) string {
	if _, closed := protected.FindContent(use.Path); use.Content == nil || closed || protected.IsSecretFile(use.Path, use.Path) {
		return ""
	}
	var before []byte
	if info, err := os.Lstat(use.Path); err == nil {
		if !info.Mode().IsRegular() || info.Size() > maxDiffedSize {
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
