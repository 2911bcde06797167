package manage

// This file lets the operator rewrite a server's table in an editor.

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"runtime"

	"mvdan.cc/sh/v3/shell"

	"mcpconsole/engine/config"
	"mcpconsole/engine/operator"
	"mcpconsole/engine/text"
)

// EditorCommand returns the operator's editor with its arguments.
func EditorCommand() ([]string, error) {
	usual := "vi"
	if runtime.GOOS == "windows" {
		usual = "notepad"
	}
	line := cmp.Or(os.Getenv("VISUAL"), os.Getenv("EDITOR"), usual)
	if _, err := exec.LookPath(line); err == nil {
		return []string{line}, nil
	}
	words, err := shell.Fields(line, nil)
	if err != nil || len(words) == 0 {
		return nil, fmt.Errorf("cannot read the editor's command %q; check $VISUAL and $EDITOR", line)
	}
	return words, nil
}

// A TableDraft is a private file with a copy of one server's table, secrets included.
type TableDraft struct {
	Path, Server string
	original     string
}

// OpenTable copies a server's table from a configuration file to a new file in directory.
func OpenTable(configFile, server, directory string) (*TableDraft, error) {
	d, err := open(config.Source{File: configFile})
	if err != nil {
		return nil, err
	}
	table, err := d.table(server)
	if err != nil {
		return nil, err
	}
	original, err := table.Section()
	if err != nil {
		return nil, err
	}
	if err := os.MkdirAll(directory, 0o700); err != nil {
		return nil, err
	}
	file, err := os.CreateTemp(directory, config.SafeName(server)+"-*.toml")
	if err != nil {
		return nil, err
	}
	_, err = file.WriteString(original)
	return &TableDraft{file.Name(), server, original}, errors.Join(err, file.Close())
}

// Edit returns the edit that puts the draft, as it is now, in the place of the table.
func (t *TableDraft) Edit() (operator.Edit, error) {
	edited, err := text.ReadFile(t.Path)
	return operator.Edit{Kind: operator.ReplaceServer, Server: t.Server, Table: string(edited), Original: t.original}, err
}

// Remove deletes the draft, once it has been saved.
func (t *TableDraft) Remove() error { return os.Remove(t.Path) }

// Abandon keeps a draft that was not saved, unless nothing was typed in it. It returns cause, with where the draft is.
func (t *TableDraft) Abandon(cause error) error {
	if edit, err := t.Edit(); err == nil && edit.Table == edit.Original {
		return errors.Join(cause, t.Remove())
	}
	return fmt.Errorf("%w; what you typed is kept in %s", cause, t.Path)
}
