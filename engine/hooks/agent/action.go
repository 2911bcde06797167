package agent

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"mcpconsole/engine/effects"
	"mcpconsole/engine/homedir"
	"mcpconsole/engine/shell/programs"
)

// ourServer is the name under which `install` adds the console to a client.
const ourServer = "mcpconsole"

// An ActionKind is a sort of thing that a tool does.
type ActionKind int

// The kinds of action.
const (
	// Unknown is that of a tool of which nothing is known.
	Unknown ActionKind = iota
	// Ungated is that of a tool which only keeps the agent's own books, and of the console's tools, which pass the gate anyway.
	Ungated
	// Command is a line for bash or zsh, and OtherCommand one for a shell whose language is not known.
	Command
	OtherCommand
	Files
	Fetch
	// WebSearch sends a query to the model's provider.
	WebSearch
)

// An Action is what one call would do.
type Action struct {
	Kind ActionKind
	// Line is a command, which starts in Dir. Background is true if the agent goes on without waiting for it.
	Line, Dir  string
	Background bool
	// Reads are what a tool of the kind Files looks at, and Filters are the patterns by which it picks files there.
	Reads   []programs.Access
	Filters []string
	Edits   []effects.Edit
	// PathKey, if set, is the argument that holds the one path of Reads or Edits.
	PathKey string
	URLs    []string
}

// ActionOf says what the tool of an event would do. An error means that its arguments cannot be understood.
func (a Agent) ActionOf(event *Event) (Action, error) {
	switch {
	case event.Server == ourServer:
		return Action{Kind: Ungated}, nil
	case event.Server != "" || event.Remote:
		return Action{}, nil
	}
	action, err := a.actionOf(event, decodeObject(event.Input))
	action.Dir = cmp.Or(action.Dir, event.Dir)
	if err == nil && slices.ContainsFunc(action.Accesses(), hasControlCharacter) {
		err = errors.New("one of its paths holds a control character")
	}
	if err != nil {
		return Action{}, fmt.Errorf("mcpconsole cannot tell what this call of %s would do, because %w", event.Tool, err)
	}
	return action, nil
}

// DoesTheSame reports whether two events are about calls that would do the same.
func (a Agent) DoesTheSame(one, other *Event) bool {
	first, _ := a.ActionOf(one)
	if first.Edits != nil && other.Kind == Permission { // Codex's question leaves out the directory of a patch that it found in a command.
		moved := *other
		moved.Dir = first.Dir
		other = &moved
	}
	second, _ := a.ActionOf(other)
	sameEdit := func(x, y effects.Edit) bool {
		return x.Path == y.Path && x.MoveTo == y.MoveTo && x.Removes == y.Removes && x.Whole == y.Whole && x.Old == y.Old && x.New == y.New
	}
	switch {
	case first.Line != "" && second.Line != "":
		return first.Line == second.Line && first.Dir == second.Dir
	case first.Edits != nil:
		return slices.EqualFunc(first.Edits, second.Edits, sameEdit)
	}
	return one.Tool == other.Tool && bytes.Equal(one.Input, other.Input)
}

func hasControlCharacter(access programs.Access) bool {
	return strings.ContainsFunc(access.Path, func(char rune) bool { return char < ' ' })
}

// Accesses lists every use of a path by an action of the kind Files.
func (a Action) Accesses() []programs.Access {
	accesses := slices.Clone(a.Reads)
	for _, edit := range a.Edits {
		if edit.MoveTo != "" {
			accesses = append(accesses, programs.Access{Path: edit.MoveTo, Mode: programs.Write, From: edit.Path})
		}
		if edit.Removes || edit.MoveTo != "" {
			accesses = append(accesses, programs.Access{Path: edit.Path, Mode: programs.Remove, To: edit.MoveTo})
			continue
		}
		accesses = append(accesses, programs.Access{Path: edit.Path, Mode: programs.Write})
		if !edit.Whole { // The result shows the lines around the edit.
			accesses = append(accesses, programs.Access{Path: edit.Path, Mode: programs.Read})
		}
	}
	return accesses
}

func isAmong(names, name string) bool { return slices.Contains(strings.Fields(names), name) }

// path makes a tool's path absolute, and keeps its "..", whose meaning depends on links.
func (e *Event) path(path string) string {
	path = homedir.Expand(path, cmp.Or(e.Getenv("HOME"), e.Getenv("USERPROFILE")))
	switch {
	case filepath.IsAbs(path):
		return path
	case path == "":
		return e.Dir
	}
	return e.Dir + string(filepath.Separator) + path
}

func command(input object, backgroundKey string) (Action, error) {
	action := Action{Kind: Command, Line: input.text("command"), Background: input.flag(backgroundKey)}
	if runtime.GOOS == "windows" { // It is PowerShell there, or a bash that spells paths in its own way.
		action.Kind = OtherCommand
	}
	return action, input.require("command")
}

// look is the action of a tool that uses the one path under key.
func look(event *Event, input object, key string, access programs.Access) Action {
	access.Path = event.path(input.text(key))
	return Action{Kind: Files, Reads: []programs.Access{access}, PathKey: key}
}

func readFile(event *Event, input object, key string) (Action, error) {
	return look(event, input, key, programs.Access{Mode: programs.Read}), input.require(key)
}

// search is the action of a tool that looks for text in a file or a tree. Filters may be several patterns, with commas or spaces between.
func search(event *Event, input object, key, filters string) Action {
	action := look(event, input, key, programs.Access{Mode: programs.Read, Tree: true})
	action.Filters = strings.FieldsFunc(filters, func(char rune) bool { return char == ' ' || char == ',' && !strings.Contains(filters, "{") })
	action.Filters = slices.DeleteFunc(action.Filters, func(filter string) bool { return strings.HasPrefix(filter, "!") })
	return action
}

// matching returns the use of the tree in which a pattern finds files, starting from dir.
func matching(event *Event, dir, pattern string, mode programs.Mode) programs.Access {
	fixed, rest := pattern, ""
	if wildcard := strings.IndexAny(pattern, "*?[{("); wildcard >= 0 {
		fixed, _ = filepath.Split(pattern[:wildcard])
		rest = pattern[len(fixed):]
	}
	from := *event
	from.Dir = event.path(dir)
	access := programs.Access{Path: from.path(fixed), Mode: mode, Tree: true}
	if strings.Contains(rest, "..") || strings.Contains(rest, "{/") || strings.Contains(rest, ",/") {
		access.Path = string(filepath.Separator) // It could lead anywhere.
	}
	return access
}

func glob(event *Event, input object, key string) (Action, error) {
	access := matching(event, input.text(key), input.text("pattern"), programs.List)
	return Action{Kind: Files, Reads: []programs.Access{access}}, input.require("pattern")
}

func edits(key string, list ...effects.Edit) Action {
	return Action{Kind: Files, Edits: list, PathKey: key}
}

func writeFile(event *Event, input object) (Action, error) {
	edit := effects.Edit{Path: event.path(input.text("file_path")), Whole: true, New: input.text("content")}
	return edits("file_path", edit), input.require("file_path", "content")
}

// replacement is an edit that puts new_string in the place of old_string. With no old_string, it fills a new file.
func replacement(path string, input object, everywhere bool) effects.Edit {
	edit := effects.Edit{Path: path, Old: input.text("old_string"), New: input.text("new_string")}
	edit.Whole = edit.Old == ""
	edit.Apply = func(text string) (string, bool) {
		const maxGrowth = 16 << 20
		old, replaced := edit.Old, edit.New
		if strings.Contains(text, "\r\n") && !strings.Contains(old+replaced, "\r") { // Agents keep a file's line endings.
			old = strings.ReplaceAll(old, "\n", "\r\n")
			replaced = strings.ReplaceAll(replaced, "\n", "\r\n")
		}
		count := strings.Count(text, old)
		if count == 0 || count > 1 && !everywhere || count*len(replaced) > maxGrowth {
			return "", false
		}
		return strings.ReplaceAll(text, old, replaced), true
	}
	return edit
}
