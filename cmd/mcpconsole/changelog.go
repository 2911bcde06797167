package main

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"mcpconsole/engine"
	"mcpconsole/engine/catalog"
	"mcpconsole/engine/config"
	"mcpconsole/engine/control"
	"mcpconsole/engine/operator"
	"mcpconsole/engine/record"
	"mcpconsole/engine/socket"
)

// withChangeLog calls use with the running host's change log. If no host runs, it uses that of an engine in this
// process, which starts no server. Either one holds the caller to what its role may do.
func (g *globals) withChangeLog(role control.Role, use func(context.Context, operator.ChangeLog) error) error {
	home, err := g.home()
	if err != nil {
		return err
	}
	ctx, stop := untilSignal()
	defer stop()
	if host, err := control.Dial(home, role); err == nil {
		defer host.Close()
		return use(ctx, host)
	} else if !errors.Is(err, socket.ErrNoHost) {
		return err
	}

	source, cfg, err := g.load()
	if err != nil {
		return err
	}
	e, err := startEngine(engine.Options{Source: source, Config: cfg, Guest: true, Only: catalog.Select(config.ShellServer)})
	if err != nil {
		return withOwnerHint(err, home)
	}
	hub := control.NewHub(e, control.Options{Scripted: func() bool { return cfg.Approvals.Scripted }})
	return errors.Join(use(ctx, hub.As(role)), stopEngine(e))
}

// maxPathsShown is how many paths are listed for a person, in one call or one plan, before the rest are only counted.
const maxPathsShown = 20

// describeCall puts a change set on one line: its id, when, who, where and what.
func describeCall(set record.ChangeSet) string {
	var marks []string
	if set.Running {
		marks = append(marks, "still running")
	}
	if set.Undone {
		marks = append(marks, "undone")
	}
	line := fmt.Sprintf("%d  %s  %s  %s  %s", set.Call, cell(set.Time), cell(set.Client), cell(set.Project), cell(set.Summary))
	return withRemarks(line, marks...)
}

// describePath puts a path on one line, after a word for what happens to it. A directory ends in a separator.
func describePath(word, path string, kind record.FileType, remarks ...string) string {
	if kind == record.Directory {
		path += string(filepath.Separator)
	}
	return withRemarks(fmt.Sprintf("  %-10s  %s", word, cell(path)), remarks...)
}

// describeGit puts the parts of git's state on one line, in place of the files that hold them.
func describeGit(word string, parts []string, remarks ...string) string {
	const maxParts = 6
	parts = distinct(parts)
	if more := len(parts) - maxParts; more > 0 {
		parts = append(parts[:maxParts], fmt.Sprint("and ", more, " more"))
	}
	return withRemarks(fmt.Sprintf("  %-10s  git's state: %s", word, cell(strings.Join(parts, ", "))), remarks...)
}

func withRemarks(line string, remarks ...string) string {
	if remarks = distinct(remarks); len(remarks) > 0 {
		return line + "  (" + cell(strings.Join(remarks, "; ")) + ")"
	}
	return line
}

// distinct returns the words that are not empty, sorted and each once.
func distinct(words []string) []string {
	words = slices.Compact(slices.Sorted(slices.Values(words)))
	return slices.DeleteFunc(words, func(word string) bool { return word == "" })
}
