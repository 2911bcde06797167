package clients

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"mcpconsole/engine/config"
	"mcpconsole/engine/config/document"
	"mcpconsole/engine/text"
	"mcpconsole/engine/threat"
)

// A Plan is a change that has not been made. Its text has secrets masked, and is not yet safe to draw.
type Plan struct {
	// Edits is empty when there is nothing to do.
	Edits []Edit
	// Remarks say what is left out or needs attention, and why.
	Remarks []string
	// Next says what to do once the plan is applied.
	Next string

	remarked map[string]bool
	// obsolete, if set, is a directory of the console's own files that goes once the edits are made.
	obsolete string
}

func newPlan(next string) *Plan { return &Plan{Next: next, remarked: map[string]bool{}} }

// An Edit is the change to one file.
type Edit struct {
	Path string
	// Diff has lines that begin with "+ ", "- " or "  ".
	Diff []string
	// Backup is where the file is copied first, if it exists.
	Backup string

	before, after []byte // nil for no file
	// private makes the file readable by its owner alone.
	private bool
	// updateJournal updates the journal for this edit.
	updateJournal func(*journal)
	home          config.Home
}

func (p *Plan) remark(format string, args ...any) {
	remark := fmt.Sprintf(format, args...)
	if !p.remarked[remark] {
		p.remarked[remark] = true
		p.Remarks = append(p.Remarks, remark)
	}
}

// A file is a document with the bytes that it was read from.
type file struct {
	*document.Node
	stored []byte // nil if there is no file
}

func readFile(path string) (file, error) {
	stored, err := readStored(path)
	if err != nil {
		return file{}, err
	}
	return parseFile(path, stored)
}

func readStored(path string) ([]byte, error) {
	stored, err := document.ReadBytes(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return stored, err
}

// parseFile treats an empty or missing file as one with no settings, as clients do.
func parseFile(path string, stored []byte) (file, error) {
	data := stored
	if content, _ := text.Decode(stored); len(bytes.TrimSpace(content)) == 0 && document.IsNamedJSON(path) {
		data = []byte("{}\n")
	}
	root, err := document.Parse(path, data)
	return file{root, stored}, err
}

// withContent returns the file as it would be with this content.
func (f file) withContent(root *document.Node) (file, error) {
	stored, err := root.Encoded(f.stored)
	return file{root, append([]byte{}, stored...)}, err
}

// edit describes the change from before to after. Its diff hides the given secrets, besides those that it recognises.
func (m Machine) edit(before, after file, secrets []string, updateJournal func(backup string, j *journal)) Edit {
	edit := Edit{Path: before.File, before: before.stored, after: after.stored, home: m.Home}
	if before.stored != nil {
		edit.Backup = m.Home.Path("backups", digest(before.stored)[:12]+"-"+strings.TrimPrefix(filepath.Base(before.File), "."))
	}
	edit.updateJournal = func(j *journal) { updateJournal(edit.Backup, j) }
	edit.Diff = maskedDiff(before, after, secrets)
	return edit
}

func maskedDiff(before, after file, secrets []string) (diff []string) {
	scanner := threat.New(config.Threats{}, nil, nil)
	for _, line := range text.Diff(before.masked(secrets), after.masked(secrets)) {
		diff = append(diff, scanner.Mask(maskComment(line)))
	}
	return diff
}

// DescribeChange compares two versions of a file as an [Edit] does, and reports whether the file must become private.
func DescribeChange(before, after *document.Node, secrets []string) (diff []string, private bool) {
	diff = maskedDiff(file{before, before.Data}, file{after, after.Data}, secrets)
	return diff, mustBecomePrivate(runtime.GOOS, before.File, diff)
}

// mustBecomePrivate reports whether a change adds a secret to a file that other users can read.
func mustBecomePrivate(system, path string, diff []string) bool {
	info, err := os.Stat(path)
	addsSecret := func(line string) bool { return line[0] == '+' && strings.Contains(line, threat.Masked) }
	return system != "windows" && err == nil && info.Mode().Perm()&0o077 != 0 && slices.ContainsFunc(diff, addsSecret)
}

// masked returns the file's text with each secret hidden where it stands and nowhere else,
// so that a file cannot hide a command by also giving it as the value of API_KEY.
func (f file) masked(secrets []string) string {
	if f.stored == nil {
		return ""
	}
	return strings.ReplaceAll(f.Rewrite(func(n *document.Node, previous string) string {
		if n.Name == "" {
			return mask(n.Text, append(config.SecretsInArgument(previous, n.Text), secrets...))
		}
		return mask(n.Text, append(config.SecretsAt(n.Name, n.Text), secrets...))
	}), "\r\n", "\n")
}

// maskComment masks a line of a diff that is a comment, because an entry that was commented out can still hold a secret.
func maskComment(line string) string {
	if content := strings.TrimSpace(line[2:]); !strings.HasPrefix(content, "#") && !strings.HasPrefix(content, "/") {
		return line
	}
	return mask(line, config.SecretsIn("", strings.ReplaceAll(line, " = ", "=")))
}

func mask(s string, secrets []string) string {
	return config.Mask(s, secrets, func(string) string { return threat.Masked })
}

// Apply makes the edits. It makes none if a file has changed since the plan was made.
func (p *Plan) Apply() error {
	for _, edit := range p.Edits {
		now, err := readStored(edit.Path)
		if err != nil {
			return err
		}
		if !bytes.Equal(now, edit.before) {
			return fmt.Errorf("%s changed in the meantime, so nothing was written; close the program that uses it, and run this again", edit.Path)
		}
	}
	for _, edit := range p.Edits {
		if err := edit.apply(); err != nil {
			return fmt.Errorf("cannot change %s: %w", edit.Path, err)
		}
	}
	return os.RemoveAll(p.obsolete)
}

// apply writes the backup and the journal first, so that a crash loses nothing that Uninstall needs.
func (e Edit) apply() error {
	if e.Backup != "" {
		if err := text.WriteFile(e.Backup, e.before); err != nil {
			return err
		}
	}
	if e.private {
		if err := os.Chmod(e.Path, 0o600); err != nil {
			return err
		}
	}
	old, err := readJournal(e.home)
	if err != nil {
		return err
	}
	next := old.clone()
	e.updateJournal(&next)
	if err := next.save(e.home); err != nil {
		return err
	}
	if e.after == nil {
		err = os.Remove(e.Path)
	} else {
		err = text.WriteFile(e.Path, e.after)
	}
	if err != nil {
		return errors.Join(err, old.save(e.home))
	}
	return nil
}
