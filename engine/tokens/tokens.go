// Package tokens keeps the bearer tokens of HTTP clients. Only their hashes are
// stored. Start with [Open].
package tokens

import (
	"crypto/rand"
	"crypto/sha256"
	"crypto/subtle"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/gofrs/flock"

	"mcpconsole/engine/config"
	"mcpconsole/engine/store"
	"mcpconsole/engine/text"
)

// Prefix begins every secret, so that one can be recognised and masked.
const Prefix = "mcpc_"

// A Token lets one HTTP client in.
type Token struct {
	Name    string    `json:"name"`
	Created time.Time `json:"created"`

	key string
}

// Key tells this token from every other, also from an earlier one of the same name. It is no secret.
func (t Token) Key() string { return t.key }

type entry struct {
	ID      string    `json:"id"`
	Name    string    `json:"name"`
	Created time.Time `json:"created"`
	// A secret is long and random, so a slow or salted hash would add nothing.
	SHA256 []byte `json:"sha256"`
}

func (e entry) token() Token { return Token{Name: e.Name, Created: e.Created, key: e.ID} }

// A Store is safe for concurrent use, by any number of processes.
type Store struct{ file store.File[[]entry] }

// trust spares most requests a look at the file. A change outwaits it, and so holds from when it returns.
const trust = 2 * time.Millisecond

// Open reads nothing yet.
func Open(home config.Home) *Store {
	return &Store{file: store.File[[]entry]{Path: home.Path("tokens.json"), Trust: trust}}
}

// Create makes a token and returns its secret, which cannot be had again.
func (s *Store) Create(name string) (secret string, err error) {
	const longest = 64
	if name == "" || utf8.RuneCountInString(name) > longest || strings.TrimSpace(name) != name || text.Visible(name) != name {
		return "", fmt.Errorf("%.80q cannot name a token; use 1 to %d visible characters, such as the client's name", name, longest)
	}
	secret = Prefix + rand.Text() + rand.Text()
	hash := sha256.Sum256([]byte(secret))
	err = s.update(func(entries []entry) ([]entry, error) {
		if slices.ContainsFunc(entries, named(name)) {
			return nil, fmt.Errorf("a token named %q exists; to replace it, first run `mcpconsole token --revoke %q`", name, name)
		}
		return append(entries, entry{ID: rand.Text(), Name: name, Created: time.Now().UTC().Truncate(time.Second), SHA256: hash[:]}), nil
	})
	if err != nil {
		return "", err
	}
	return secret, nil
}

// Revoke ends a token at once.
func (s *Store) Revoke(name string) error {
	return s.update(func(entries []entry) ([]entry, error) {
		if !slices.ContainsFunc(entries, named(name)) {
			return nil, fmt.Errorf("no token is named %.80q; `mcpconsole token --list` shows them", name)
		}
		return slices.DeleteFunc(entries, named(name)), nil
	})
}

func named(name string) func(entry) bool { return func(e entry) bool { return e.Name == name } }

// List returns the tokens, oldest first.
func (s *Store) List() ([]Token, error) {
	entries, err := s.file.Load()
	var tokens []Token
	for _, e := range entries {
		tokens = append(tokens, e.token())
	}
	return tokens, err
}

// Check finds the token that has this secret. A file that cannot be read lets no one in.
func (s *Store) Check(secret string) (Token, bool) {
	entries, err := s.file.Load()
	if err != nil {
		return Token{}, false
	}
	hash := sha256.Sum256([]byte(secret))
	for _, e := range entries {
		if subtle.ConstantTimeCompare(e.SHA256, hash[:]) == 1 {
			return e.token(), true
		}
	}
	return Token{}, false
}

// update holds a lock from reading to writing, or a creation could undo a revocation.
func (s *Store) update(change func([]entry) ([]entry, error)) error {
	if err := os.MkdirAll(filepath.Dir(s.file.Path), 0o700); err != nil {
		return err
	}
	lock := flock.New(s.file.Path + ".lock")
	if err := lock.Lock(); err != nil {
		return fmt.Errorf("cannot lock %s: %w", lock.Path(), err)
	}
	defer time.Sleep(trust)
	defer lock.Close()
	time.Sleep(trust) // so that what is read next is the file as it is now
	entries, err := s.file.Load()
	if err != nil {
		return err
	}
	if entries, err = change(slices.Clone(entries)); err != nil {
		return err
	}
	if err := s.file.Save(entries); err != nil {
		return err
	}
	// Readers notice a change by its time, and the file system's own clock is too coarse for two quick ones.
	return os.Chtimes(s.file.Path, time.Time{}, time.Now())
}
