package clients

import (
	"crypto/sha256"
	"encoding/hex"
	"maps"

	"mcpconsole/engine/config"
	"mcpconsole/engine/store"
)

// A journal remembers what was imported and installed.
type journal struct {
	// Imports has the name that each entry was given, by its digest, so that
	// the entry is still recognised after the user has edited the copy.
	Imports map[string]string `json:"imports"`
	// Installs has the changes to each file, oldest first.
	Installs map[string][]installation `json:"installs"`
}

type installation struct {
	// Backup names the copy of the file from before the change. It is empty if there was no file.
	Backup string `json:"backup,omitempty"`
	// Digest is the hash of the file as Install left it.
	Digest string `json:"digest"`
	// Removed has the keys that lead to each entry that was taken out.
	Removed [][]string `json:"removed,omitempty"`
	// Added is what was put in. If it and Owner are empty, the record is of release 0.1.0, which added only the console's entry.
	Added []addition `json:"added,omitempty"`
	// Owner is the client's file of servers. Uninstalling that file undoes this change, whichever file it was made to.
	Owner string `json:"owner,omitempty"`
	// Hosted names the console's servers that took the place of the removed entries.
	Hosted []string `json:"hosted,omitempty"`
	// Hidden names those that were left out of the console's entry, to tell them from any that the user has left out.
	Hidden []string `json:"hidden,omitempty"`
}

// An addition is a key that was put in a file or, if Item is set, an item of the list at that key.
type addition struct {
	Keys []string `json:"keys"`
	// Item is written as TOML writes a value.
	Item string `json:"item,omitempty"`
}

func journalFile(home config.Home) *store.File[journal] {
	return &store.File[journal]{Path: home.Path("clients.json")}
}

func readJournal(home config.Home) (journal, error) { return journalFile(home).Load() }

func (j journal) save(home config.Home) error { return journalFile(home).Save(j) }

func (j journal) clone() journal {
	copied := journal{map[string]string{}, map[string][]installation{}}
	maps.Copy(copied.Imports, j.Imports)
	maps.Copy(copied.Installs, j.Installs)
	return copied
}

func (j journal) setInstalls(path string, steps []installation) {
	j.Installs[path] = steps
	if len(steps) == 0 {
		delete(j.Installs, path)
	}
}

func digest(data []byte) string {
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:])
}
