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

// KnownTools are a server's tools as a host last listed them.
type KnownTools struct {
	Server string `json:"server"`
	// Own and Exposed are arrays of definitions, under the two kinds of name.
	Own     json.RawMessage `json:"own"`
	Exposed json.RawMessage `json:"exposed"`
}

func knownFile(home config.Home, server string) string {
	return home.Path("tools", catalog.FileName(server, ""))
}

// Save keeps the tools for a bridge that finds no host.
func (k KnownTools) Save(home config.Home) error {
	file := store.File[KnownTools]{Path: knownFile(home, k.Server)}
	if old, _ := file.Load(); bytes.Equal(catalog.Canonical(old.Own), catalog.Canonical(k.Own)) && len(old.Exposed) == len(k.Exposed) { // Save reports it
		return nil
	}
	return file.Save(k)
}

// KeepOnly forgets the tools of every other server.
func KeepOnly(home config.Home, servers []string) {
	for _, path := range knownFiles(home) {
		if !slices.ContainsFunc(servers, func(server string) bool { return knownFile(home, server) == path }) {
			_ = os.Remove(path) // at worst a tool is listed that answers "unknown"
		}
	}
}

func knownFiles(home config.Home) (paths []string) {
	entries, _ := os.ReadDir(home.Path("tools")) // none if no host has run
	for _, entry := range entries {
		if filepath.Ext(entry.Name()) == ".json" {
			paths = append(paths, home.Path("tools", entry.Name()))
		}
	}
	return paths
}

// knownTools lists what can be read, since a partial list is better than none.
func knownTools(home config.Home, only string) (tools [][]byte) {
	for _, path := range knownFiles(home) {
		known, _ := (&store.File[KnownTools]{Path: path}).Load()
		switch only {
		case "":
			tools = append(tools, wire.Elements(known.Exposed)...)
		case known.Server:
			tools = wire.Elements(known.Own)
		}
	}
	return tools
}
