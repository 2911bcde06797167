package bridge

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"slices"

	"mcpconsole/engine/catalog"
	"mcpconsole/engine/config"
	"mcpconsole/engine/store"
	"mcpconsole/engine/wire"
)

// KnownTools are a server's tools as a host last listed them. A bridge lists these while there is no host.
type KnownTools struct {
	Server string `json:"server"`
	// Own and Exposed are arrays of definitions, under the server's own names and under those that clients see.
	Own     json.RawMessage `json:"own"`
	Exposed json.RawMessage `json:"exposed"`
}

func knownFile(home config.Home, server string) string {
	return home.Path("tools", catalog.FileName(server, ""))
}

// Save stores the tools, unless the same ones are stored already.
func (k KnownTools) Save(home config.Home) error {
	file := store.File[KnownTools]{Path: knownFile(home, k.Server)}
	old, _ := file.Load() // If the file cannot be read, saving replaces it or reports why.
	if bytes.Equal(catalog.Canonical(old.Own), catalog.Canonical(k.Own)) && len(old.Exposed) == len(k.Exposed) {
		return nil
	}
	return file.Save(k)
}

// KeepOnly forgets the tools of every other server.
func KeepOnly(home config.Home, servers []string) {
	for _, path := range knownFiles(home) {
		if !slices.ContainsFunc(servers, func(server string) bool { return knownFile(home, server) == path }) {
			_ = os.Remove(path) // At worst, a tool stays listed and a call to it fails.
		}
	}
}

func knownFiles(home config.Home) (paths []string) {
	entries, _ := os.ReadDir(home.Path("tools")) // The directory is missing until a host has run.
	for _, entry := range entries {
		if filepath.Ext(entry.Name()) == ".json" {
			paths = append(paths, home.Path("tools", entry.Name()))
		}
	}
	return paths
}

// knownTools returns the stored tools of one server or, if server is empty, of all. It skips a file
// that cannot be read, since a partial list is better than none.
func knownTools(home config.Home, server string) (tools [][]byte) {
	for _, path := range knownFiles(home) {
		known, _ := (&store.File[KnownTools]{Path: path}).Load()
		switch server {
		case "":
			tools = append(tools, wire.Elements(known.Exposed)...)
		case known.Server:
			tools = wire.Elements(known.Own)
		}
	}
	return tools
}
