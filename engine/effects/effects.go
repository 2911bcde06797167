// Package effects says what a call would do in the user's terms, for the prompt that asks about it.
//
// Start with [OfLine] for a shell line, and [OfTool] for a hosted tool. Working out an effect never causes one: the package reads
// regular files, and starts a program only through [Line.Inspect]. What it cannot work out, it reports as such.
package effects

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"mcpconsole/approvals"
	"mcpconsole/engine/policy"
	"mcpconsole/engine/protect"
	"mcpconsole/engine/text"
	"mcpconsole/engine/threat"
)

const (
	// maxNames and maxNamesLength bound the names in an effect's words, so that the words fit on a line or two.
	maxNames       = 3
	maxNamesLength = 60
	maxDetails     = 200
	maxEffects     = 50
)

// A Setting says how paths are written, and which files and secrets are never shown. Its paths are resolved.
type Setting struct {
	// Project is the session's, or empty if it has none.
	Project string
	Home    string
	// OwnTmp is where the session's /tmp is kept, and TempDir is its $TMPDIR. Either may be empty.
	OwnTmp, TempDir string
	Protected       *protect.Set
	Scanner         *threat.Scanner
}

// NewSetting returns the setting for a session of a project, under a policy.
func NewSetting(p *policy.Policy, project string) Setting {
	return Setting{Project: project, Home: p.Shell.Home, Protected: p.Protected, Scanner: p.Scanner}
}

// A report gathers the effects of one call.
type report struct {
	Setting
	ctx     context.Context
	entries []*entry
	// planned holds what earlier steps of the call will have made of files, by path.
	planned map[string]file
	// secrets knows those of each file that has been read.
	secrets *threat.DiffMask
	// diffSize is the size of the diffs so far, and counted is the number of files that were counted in trees.
	diffSize, counted int
}

// A phrase introduces a list. Its words hold a %s for the number of things and their noun, as in "Deletes %s".
type phrase struct {
	words, noun string
	destructive bool
}

// An entry is a finished effect, or else a list that later steps may add to.
type entry struct {
	effect approvals.Effect
	phrase phrase
	names  []string
	listed map[string]bool
	// count may exceed the number of names, since a directory counts as its files. If atLeast is true, counting stopped early.
	count   int
	atLeast bool
}

func newReport(ctx context.Context, setting Setting) *report {
	return &report{Setting: setting, ctx: ctx, planned: map[string]file{}, secrets: setting.Scanner.NewDiffMask()}
}

// add adds an effect, unless the report has the same one.
func (r *report) add(effect approvals.Effect) {
	same := func(e *entry) bool { return e.effect.Words == effect.Words && e.effect.Diff == effect.Diff }
	if !slices.ContainsFunc(r.entries, same) {
		r.entries = append(r.entries, &entry{effect: effect})
	}
}

func (r *report) say(format string, args ...any) {
	r.add(approvals.Effect{Words: fmt.Sprintf(format, args...)})
}

// warn adds an effect by which something is lost, or leaves the machine.
func (r *report) warn(format string, args ...any) {
	r.add(approvals.Effect{Words: fmt.Sprintf(format, args...), Destructive: true})
}

// list adds names to the list that a phrase introduces.
func (r *report) list(p phrase, names ...string) {
	for _, name := range names {
		r.listAs(p, name, 1, false)
	}
}

// listAs adds a name that stands for count things.
func (r *report) listAs(p phrase, name string, count int, atLeast bool) {
	at := slices.IndexFunc(r.entries, func(e *entry) bool { return e.phrase == p })
	if at < 0 {
		at = len(r.entries)
		r.entries = append(r.entries, &entry{phrase: p, listed: map[string]bool{}})
	}
	if e := r.entries[at]; !e.listed[name] {
		e.listed[name] = true
		e.names = append(e.names, name)
		e.count += count
		e.atLeast = e.atLeast || atLeast
	}
}

// finish returns the effects, with the destructive ones first.
func (r *report) finish() []approvals.Effect {
	var destructive, others []approvals.Effect
	for _, e := range r.entries {
		if effect := e.finish(); effect.Destructive {
			destructive = append(destructive, effect)
		} else {
			others = append(others, effect)
		}
	}
	effects := append(destructive, others...)
	if len(effects) <= maxEffects {
		return effects
	}
	rest := entry{phrase: phrase{"Has %s", "more effect", effects[maxEffects].Destructive}, count: len(effects) - maxEffects}
	for _, effect := range effects[maxEffects:] {
		rest.names = append(rest.names, effect.Words)
	}
	return append(effects[:maxEffects], rest.finish())
}

func (e *entry) finish() approvals.Effect {
	if e.names == nil {
		return e.effect
	}
	amount := text.Plural(e.count, e.phrase.noun)
	if e.atLeast {
		amount = "at least " + amount
	}
	shown := min(len(e.names), maxNames)
	for shown > 1 && len(strings.Join(e.names[:shown], ", ")) > maxNamesLength {
		shown--
	}
	effect := approvals.Effect{Destructive: e.phrase.destructive}
	effect.Words = strings.Replace(e.phrase.words, "%s", amount, 1) + ": " + strings.Join(e.names[:shown], ", ")
	if shown < len(e.names) {
		effect.Words += fmt.Sprintf(" and %d more", len(e.names)-shown)
		effect.Details = details(e.names)
	}
	return effect
}

func details(lines []string) []string {
	if len(lines) <= maxDetails {
		return lines
	}
	return append(lines[:maxDetails:maxDetails], fmt.Sprintf("and %d more", len(lines)-maxDetails))
}

// name writes a path as the session knows it: from its temporary directories, the project, or else the home directory.
func (s Setting) name(path string) string {
	for _, base := range []struct{ dir, prefix string }{{s.OwnTmp, "/tmp"}, {s.TempDir, "$TMPDIR"}, {s.Project, ""}, {s.Home, "~"}} {
		if relative, err := filepath.Rel(base.dir, path); err == nil && filepath.IsLocal(relative) {
			return filepath.ToSlash(filepath.Join(base.prefix, relative))
		}
	}
	return path
}

// directoryName is [Setting.name] for a directory in a sentence.
func (s Setting) directoryName(path string) string {
	if path == s.Project {
		return "the project"
	}
	return s.name(path)
}
