package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"mcpconsole/engine/control"
	"mcpconsole/engine/operator"
	"mcpconsole/engine/record"
	"mcpconsole/engine/text"
	"mcpconsole/engine/wire"
)

// changesView is what the changes command was asked to show.
type changesView struct {
	output
	filter   record.Filter
	filtered bool
	limit    int
	diff     bool
}

const changeFieldsHelp = `--json prints one object for each path, with these fields:
  call, time, session, project   the call's id as a string, and when and where it ran
  path                           relative if it lies in the project
  type                           file, directory or link
  change                         created, modified or removed
  git                            for one of git's own files, what it holds, such as "HEAD" or "branch main"
  unsure                         if present, why somebody else may have made the change
  not_held                       if present, why the change cannot be undone
  diff, notes                    with --diff: unified hunks, and what they cannot show, such as a new mode`

func changesCommand(g *globals) *cobra.Command {
	var view changesView
	var only filterFlags
	cmd := &cobra.Command{
		Use: "changes [FILTER...]", Short: "Show which files each call changed; needs no running host",
		Long: "Show which files each call created, modified or removed, oldest call first. FILTER chooses calls as it does for\n" +
			"`audit`, and its words are looked for in a call's id, its command and its paths.\n\n" + changeFieldsHelp,
		Example: "  mcpconsole changes --since 1d --project .\n" +
			"  mcpconsole changes package.json --diff\n" +
			"  mcpconsole changes server:files --json",
		RunE: func(cmd *cobra.Command, words []string) (err error) {
			if view.filter, err = only.filter(words, time.Now()); err != nil {
				return err
			}
			if f := view.filter; f.Method != "" || f.Verdict != "" || f.Outcome != "" || f.Slower != 0 {
				return errors.New("changes can be chosen only by time, session, project, server, tool and words; " +
					"`mcpconsole audit` finds calls by the other terms")
			}
			if view.limit < 0 {
				return errors.New("--limit cannot be negative; 0 shows everything")
			}
			view.filtered = len(words) > 0 || only != filterFlags{}
			// Without --limit, a script gets every change and a person gets a few screens.
			if !cmd.Flags().Changed("limit") && view.json {
				view.limit = 0
			}
			return g.withChangeLog(control.Script, view.show)
		},
	}
	view.addFlag(cmd)
	only.addTo(cmd)
	cmd.Flags().BoolVar(&view.diff, "diff", false, "show how each file changed, with secrets masked")
	cmd.Flags().IntVarP(&view.limit, "limit", "n", 200,
		"show the last `N` calls; 0 is all of them with all their paths, which is the default with --json")
	return cmd
}

// show prints the changes of the calls that match. Being stopped by a signal or a closed pipe is not an error.
func (v changesView) show(ctx context.Context, log operator.ChangeLog) error {
	sets, err := log.ChangeSets(operator.ChangeQuery{Filter: v.filter, Limit: v.limit})
	if err != nil {
		return err
	}
	printSet := v.printText
	if v.json {
		printSet = v.printJSON
	}
	for _, set := range sets {
		changes, err := log.Changes(set.Call, 0, 0)
		if err == nil {
			err = printSet(ctx, log, set, changes)
		}
		if ctx.Err() != nil || errors.Is(err, syscall.EPIPE) {
			return nil
		} else if err != nil {
			return err
		}
	}
	if v.json {
		return nil
	}
	return v.printLastLine(log, sets)
}

// printLastLine says that there were no calls to show, or that earlier ones were left out.
func (v changesView) printLastLine(log operator.ChangeLog, shown []record.ChangeSet) (err error) {
	switch {
	case len(shown) == 0 && v.filtered:
		_, err = fmt.Println("No changes match the filter.")
	case len(shown) == 0:
		_, err = fmt.Println("No changes are recorded.")
	case len(shown) == v.limit:
		var earlier []record.ChangeSet
		earlier, err = log.ChangeSets(operator.ChangeQuery{Filter: v.filter, Before: shown[0].Call, Limit: 1})
		if len(earlier) > 0 {
			fmt.Fprintf(os.Stderr, "Only the last %s shown; --limit 0 shows all.\n", callsAre(v.limit))
		}
	}
	return err
}

func callsAre(count int) string {
	if count == 1 {
		return "call is"
	}
	return fmt.Sprint(count, " calls are")
}

// diffOf returns a change's diff, or an empty one if none was asked for.
func (v changesView) diffOf(ctx context.Context, log operator.ChangeLog, change record.Change) (operator.Diff, error) {
	if !v.diff || ctx.Err() != nil {
		return operator.Diff{}, ctx.Err()
	}
	diff, err := log.Diff(change.ID)
	if err != nil {
		return diff, fmt.Errorf("cannot show how %s changed: %w", cell(change.Path), err)
	}
	return diff, nil
}

// A changedPath is one line of the JSON output.
type changedPath struct {
	Call    record.ID         `json:"call,string"`
	Time    time.Time         `json:"time"`
	Session string            `json:"session"`
	Project string            `json:"project"`
	Path    string            `json:"path"`
	Kind    record.ChangeKind `json:"change"`
	Type    record.FileType   `json:"type"`
	Git     string            `json:"git,omitempty"`
	Unsure  string            `json:"unsure,omitempty"`
	NotHeld string            `json:"not_held,omitempty"`
	operator.Diff
}

func (v changesView) printJSON(ctx context.Context, log operator.ChangeLog, set record.ChangeSet, changes []record.Change) error {
	for _, c := range changes {
		diff, err := v.diffOf(ctx, log, c)
		if err != nil {
			return err
		}
		row := changedPath{set.Call, set.Time, set.Session, set.Project, c.Path, c.Kind, c.Type, c.Git, c.Unsure, c.NotHeld, diff}
		if err := printJSON(wire.Encode(row)); err != nil {
			return err
		}
	}
	return nil
}

// printText prints a call, with its paths under it and git's own files as one line.
func (v changesView) printText(ctx context.Context, log operator.ChangeLog, set record.ChangeSet, changes []record.Change) error {
	var gitParts, gitRemarks []string
	for _, change := range changes {
		if change.Git != "" {
			gitParts = append(gitParts, change.Git)
			gitRemarks = append(gitRemarks, remarksOn(change)...)
		}
	}
	changes = slices.DeleteFunc(changes, func(change record.Change) bool { return change.Git != "" })
	shown := changes
	if v.limit > 0 {
		shown = changes[:min(len(changes), maxPathsShown)]
	}
	lines := []string{describeCall(set)}
	for _, change := range shown {
		diff, err := v.diffOf(ctx, log, change)
		if err != nil {
			return err
		}
		lines = append(lines, describePath(string(change.Kind), change.Path, change.Type, remarksOn(change)...))
		for _, line := range slices.AppendSeq(diff.Notes, strings.Lines(diff.Hunks)) {
			lines = append(lines, "    "+text.Visible(strings.ReplaceAll(strings.TrimSuffix(line, "\n"), "\t", "    ")))
		}
		// One call's diffs can be long, so they are not collected.
		if _, err := fmt.Println(strings.Join(lines, "\n")); err != nil {
			return err
		}
		lines = nil
	}
	if more := len(changes) - len(shown); more > 0 {
		lines = append(lines, fmt.Sprintf("  and %d more; `mcpconsole changes %d --limit 0` shows all", more, set.Call))
	}
	if len(gitParts) > 0 {
		lines = append(lines, describeGit(string(record.Modified), gitParts, gitRemarks...))
	}
	_, err := fmt.Println(strings.Join(append(lines, ""), "\n"))
	return err
}

// remarksOn says whether somebody else may have made a change, and whether it cannot be undone.
func remarksOn(change record.Change) (remarks []string) {
	if change.Unsure != "" {
		remarks = append(remarks, "unsure: "+change.Unsure)
	}
	if change.NotHeld != "" {
		remarks = append(remarks, "cannot be undone: "+change.NotHeld)
	}
	return remarks
}
