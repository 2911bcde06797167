// Package tokens keeps the bearer tokens of HTTP clients. Only their hashes are
// stored. Start with [Open].
package tokens

import (
	"crypto/rand"
	"crypto/sha256"
	"crypto/subtle"
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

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
	// Project is that of the token's sessions, or empty if they have none.
	Project string `json:"project"`
	// Servers are the only ones that the token's sessions see. With none, they see all.
	Servers []string `json:"servers,omitempty"`

	key string
}

// Key identifies the token, and differs from the key of an earlier token with the same name. It is not secret.
func (t Token) Key() string { return t.key }

// An entry is a token as the file holds it.
type entry struct {
	ID      string    `json:"id"`
	Name    string    `json:"name"`
	Created time.Time `json:"created"`
	Project string    `json:"project,omitempty"`
	Servers []string  `json:"servers,omitempty"`
	// A secret is long and random, so a slow or salted hash would add nothing.
	SHA256 []byte `json:"sha256"`
}

func (e entry) token() Token {
	return Token{Name: e.Name, Created: e.Created, Project: e.Project, Servers: e.Servers, key: e.ID}
}

// A list is all that the file holds.
type list []entry

// FormatVersion is that of tokens.json. Version 2 has projects and servers. A reader of version 1 would give such a token's sessions the
// console's directory and every server, and drop both limits when it saved the file. A token of version 1 reads as it is.
func (list) FormatVersion() int { return 2 }

// A Store is safe for concurrent use, by any number of processes.
type Store struct{ file store.File[list] }

// cacheLifetime is how long a process uses the tokens that it has read before it checks the file again,
// which spares most requests a system call.
const cacheLifetime = 2 * time.Millisecond

// Open returns the Store of a home. The file is read when it is first needed.
func Open(home config.Home) *Store {
	return &Store{file: store.File[list]{Path: home.Path("tokens.json"), Trust: cacheLifetime}}
}

// Checker returns a function that says why the tokens at path cannot be read.
func Checker(path string) func() error { return store.Checker[list](path) }

// Create makes a token and returns its secret, which is not stored and cannot be shown again. Project and servers may be empty.
func (s *Store) Create(name, project string, servers ...string) (secret string, err error) {
	const maxNameLength = 64
	if name == "" || utf8.RuneCountInString(name) > maxNameLength || strings.TrimSpace(name) != name || text.Visible(name) != name {
		return "", fmt.Errorf("%.80q cannot name a token; use 1 to %d visible characters, such as the client's name", name, maxNameLength)
	}
	secret = Prefix + rand.Text() + rand.Text()
	hash := sha256.Sum256([]byte(secret))
	err = s.update(func(entries list) (list, error) {
		if slices.ContainsFunc(entries, named(name)) {
			return nil, fmt.Errorf("a token named %q exists; to replace it, first run `mcpconsole token --revoke %q`", name, name)
		}
		created := time.Now().UTC().Truncate(time.Second)
		return append(entries, entry{ID: rand.Text(), Name: name, Created: created, Project: project, Servers: servers, SHA256: hash[:]}), nil
	})
	if err != nil {
		return "", err
	}
	return secret, nil
}

// Revoke removes a token. No process accepts its secret once Revoke has returned.
func (s *Store) Revoke(name string) error {
	return s.update(func(entries list) (list, error) {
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

// update changes the tokens under the store's lock, so that a creation in one process cannot undo a revocation in another.
// Every process sees the change once update has returned.
func (s *Store) update(change func(list) (list, error)) error {
	if err := s.file.Update(change); err != nil {
		return err
	}
	time.Sleep(cacheLifetime)
	return nil
}
