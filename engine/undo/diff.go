package undo

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"strings"
	"unicode/utf8"

	"mcpconsole/engine/operator"
	"mcpconsole/engine/text"
)

const (
	maxComparedSize = 8 << 20
	maxDiffSize     = 1 << 20
)

// Diff implements [operator.ChangeLog].
func (s *Store) Diff(id int64) (diff operator.Diff, err error) {
	changes, err := s.changesWhere("id = ?", id)
	if err != nil {
		return diff, err
	}
	if len(changes) == 0 {
		return diff, errors.New("that change is no longer on record")
	}
	// Each version is masked whole, because a hunk may have only part of a secret, which could then not be recognised.
	mask := s.options.Settings().Mask
	return s.diffOf(changes[0], func(before, after string) string { return text.Hunks(mask(before), mask(after)) }, true)
}

// Hunks compares two versions of a file, and hides their secrets.
type Hunks func(before, after string) string

func (s *Store) diffOf(c change, hunks Hunks, hideSecretFiles bool) (diff operator.Diff, err error) {
	diff.Notes = c.notes(s.options.Settings().Mask)
	switch {
	case c.before.kind != regular && c.after.kind != regular && c.before.omitted == held && c.after.omitted == held:
	case c.before.sameContent(c.after):
	case c.before.omitted != held || c.after.omitted != held:
		diff.Notes = append(diff.Notes, "Its content is not held, because "+max(c.before.omitted, c.after.omitted).sentence())
	case hideSecretFiles && s.options.Settings().Protected.IsSecretFile(c.path, c.path):
		diff.Notes = append(diff.Notes, "It is a file of secrets, so its content is not shown")
	case hideSecretFiles && s.isCopyOfSecrets(c):
		diff.Notes = append(diff.Notes, "It has the content of a file of secrets, so that is not shown")
	case max(c.before.size, c.after.size) > maxComparedSize:
		diff.Notes = append(diff.Notes, "It is too large to compare: "+c.sizes())
	default:
		err = s.compare(&diff, c, hunks)
	}
	return diff, err
}

func (s *Store) isCopyOfSecrets(c change) (secret bool) {
	err := s.reader.use(func(db *database) error {
		return db.row("SELECT 1 FROM secrets WHERE hash IN (?, ?) LIMIT 1", []any{c.before.firstChunk(), c.after.firstChunk()}, &secret)
	})
	return secret || err != nil
}

// notes say what has changed apart from a file's content.
func (c change) notes(mask func(string) string) (notes []string) {
	both := c.before.kind != nothing && c.after.kind != nothing
	if both && c.before.kind != c.after.kind {
		notes = append(notes, fmt.Sprintf("It was a %s, and became a %s", c.before.kind.fileType(), c.after.kind.fileType()))
	}
	if c.before.kind == link {
		notes = append(notes, "It was a link to "+mask(shown("", c.before.content)))
	}
	if c.after.kind == link {
		notes = append(notes, "It became a link to "+mask(shown("", c.after.content)))
	}
	if c.before.kind == c.after.kind && c.before.mode != c.after.mode {
		notes = append(notes, fmt.Sprintf("Its mode changed from %v to %v", fs.FileMode(c.before.mode), fs.FileMode(c.after.mode)))
	}
	if both && (c.before.user != c.after.user || c.before.group != c.after.group) {
		notes = append(notes, fmt.Sprintf("Its owner changed from %d:%d to %d:%d", c.before.user, c.before.group, c.after.user, c.after.group))
	}
	return notes
}

func (c change) sizes() string {
	if c.before.kind == regular && c.after.kind == regular {
		return fmt.Sprintf("%s before, and %s after", text.Plural(c.before.size, "byte"), text.Plural(c.after.size, "byte"))
	}
	return text.Plural(max(c.before.size, c.after.size), "byte")
}

func (s *Store) compare(diff *operator.Diff, c change, hunks Hunks) error {
	var versions [2]string
	for at, e := range []entry{c.before, c.after} {
		var content bytes.Buffer
		if e.kind == regular {
			if err := s.copyContent(&content, e); err != nil {
				return err
			}
		}
		decoded, err := text.Decode(content.Bytes())
		if err != nil || !utf8.Valid(decoded) || bytes.IndexByte(decoded, 0) >= 0 {
			diff.Notes = append(diff.Notes, "It is not text: "+c.sizes())
			return nil //nolint:nilerr // A file that is not text has no diff.
		}
		versions[at] = string(decoded)
	}
	diff.Hunks = hunks(versions[0], versions[1])
	switch {
	case len(diff.Hunks) > maxDiffSize:
		diff.Hunks = diff.Hunks[:strings.LastIndexByte(diff.Hunks[:maxDiffSize], '\n')+1]
		diff.Notes = append(diff.Notes, "The diff is too long to show whole")
	case diff.Hunks != "":
	case versions[0] == "" && versions[1] == "":
		diff.Notes = append(diff.Notes, "It is empty")
	case text.Hunks(versions[0], versions[1]) != "":
		diff.Notes = append(diff.Notes, "Only a secret in it changed")
	default:
		diff.Notes = append(diff.Notes, "Only its line endings or its encoding changed")
	}
	return nil
}
