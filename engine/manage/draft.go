// Package manage changes the servers of a configuration file, and keeps the rest of the file as it is: its comments,
// its encoding and its permissions. Start with [Apply]. It puts nothing in force, which is the engine's job.
package manage

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/gofrs/flock"

	"mcpconsole/engine/clients"
	"mcpconsole/engine/config"
	"mcpconsole/engine/config/document"
	"mcpconsole/engine/operator"
	"mcpconsole/engine/policy"
	"mcpconsole/engine/text"
)

// A Draft is the configuration file with one edit.
type Draft struct {
	operator.EditResult
	// Before and After are what the file loads to. Before is nil if the edit repairs a file that did not load.
	Before, After *config.Config

	source config.Source
	// stored is the file as it was read, saved is its tree, and root is that with the edit.
	stored      []byte
	saved, root *document.Node
	// secrets are masked in the diff, besides those that are known by their name or shape.
	secrets []string
	// losesText asks for a backup, and private makes the file readable by its owner alone.
	losesText, private bool
	addsTables         bool
}

// Apply makes an edit to the configuration file of source. It saves the file, unless the edit is a preview.
func Apply(source config.Source, edit operator.Edit) (*Draft, error) {
	return change(source, edit.Preview, func(d *Draft) error { return d.edit(edit) })
}

// ApplyFunc saves what edit makes of the configuration file's tree.
func ApplyFunc(source config.Source, edit func(root *document.Node) (*document.Node, error)) (*Draft, error) {
	return change(source, false, func(d *Draft) (err error) {
		d.root, err = edit(d.root)
		return err
	})
}

func change(source config.Source, preview bool, edit func(*Draft) error) (*Draft, error) {
	if !preview {
		unlock, err := lock(source.Home)
		if err != nil {
			return nil, err
		}
		defer func() { _ = unlock() }() // The edit is already saved, and the lock ends with the process.
	}
	d, err := open(source)
	if err != nil {
		return nil, err
	}
	if err := edit(d); err != nil {
		return nil, err
	}
	if err := d.describe(); err != nil {
		return nil, err
	}
	if preview || !d.Changed {
		return d, nil
	}
	if err := d.save(); err != nil {
		return nil, fmt.Errorf("cannot save %s: %w", d.File, err)
	}
	return d, nil
}

// lock keeps two processes that edit at once from losing one of the edits.
func lock(home config.Home) (unlock func() error, err error) {
	if err := os.MkdirAll(home.State, 0o700); err != nil {
		return nil, err
	}
	file := flock.New(home.Path(".config.lock"))
	if err := file.Lock(); err != nil {
		return nil, fmt.Errorf("cannot lock the configuration: %w", err)
	}
	return file.Unlock, nil
}

// open reads a missing file as an empty one.
func open(source config.Source) (d *Draft, err error) {
	d = &Draft{source: source}
	if d.File, err = source.MainFile(); err != nil {
		return nil, err
	}
	if _, err := os.Lstat(d.File); !errors.Is(err, fs.ErrNotExist) {
		if d.stored, err = document.ReadBytes(d.File); err != nil {
			return nil, err
		}
	}
	if d.saved, err = document.Parse(d.File, d.stored); err != nil {
		return nil, err
	}
	d.root = d.saved
	d.Before, _ = config.LoadDraft(source, d.saved) // If the edit does not repair the fault, describe reports it.
	return d, nil
}

// describe checks that the edited file loads, and says how it differs.
func (d *Draft) describe() (err error) {
	if d.After, err = config.LoadDraft(d.source, d.root); err != nil {
		return err
	}
	if d.Changed = !bytes.Equal(d.root.Data, d.saved.Data); !d.Changed {
		return nil
	}
	d.Widens = d.Before == nil || policy.Widens(policy.New(d.Before, d.source), policy.New(d.After, d.source))
	before, after := d.saved, d.root
	// Tables that are added at the end are shown without the lines before them.
	if added, ok := bytes.CutPrefix(after.Data, before.Data); ok && d.addsTables {
		before, _ = document.Parse(d.File, nil) // An empty file is valid.
		if after, err = document.Parse(d.File, bytes.TrimLeft(added, "\r\n")); err != nil {
			return err
		}
	}
	d.Diff, d.private = clients.DescribeChange(before, after, d.secrets)
	if d.private {
		d.remark("%s holds a secret from now on, so it becomes readable by you alone.", d.File)
	}
	return nil
}

func (d *Draft) remark(format string, args ...any) {
	d.Remarks = append(d.Remarks, fmt.Sprintf(format, args...))
}

func (d *Draft) save() error {
	data, err := d.root.Encoded(d.stored)
	if err != nil {
		return err
	}
	if len(data) == 0 {
		data = []byte("\n") // A host takes an empty file for one that an editor has not finished saving.
	}
	if d.losesText {
		name := fmt.Sprintf("%.6x-%s", sha256.Sum256(d.stored), filepath.Base(d.File))
		d.Backup = d.source.Home.Path("backups", name)
		if err := text.WriteFile(d.Backup, d.stored); err != nil {
			return err
		}
	}
	if d.private {
		if err := os.Chmod(d.File, 0o600); err != nil {
			return err
		}
	}
	return text.WriteFile(d.File, data)
}

// table finds a server's table in the draft.
func (d *Draft) table(server string) (*document.Node, error) {
	if err := d.needTOML(); err != nil {
		return nil, err
	}
	if table := cmp.Or(d.root.Get("mcp", server), d.root.Get("powershell", server)); table != nil {
		return table, nil
	}
	if server == config.ShellServer {
		return nil, errors.New("the shell is built in, and has no table of its own; its settings are under [security] and [commands]")
	}
	var names []string
	for _, table := range serverTables(d.root) {
		names = append(names, table.Name)
	}
	if names == nil {
		return nil, fmt.Errorf("%s has no servers; `mcpconsole add` adds one", d.File)
	}
	return nil, fmt.Errorf("%s has no server called %.80q; it has %q", d.File, server, names)
}

func (d *Draft) needTOML() error {
	if d.root.Format != document.TOML {
		return fmt.Errorf("%s is JSON, and only a TOML configuration can be changed this way; `mcpconsole import` converts it", d.File)
	}
	return nil
}
