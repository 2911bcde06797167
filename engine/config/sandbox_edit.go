package config

// This file changes a server's `sandbox` in the text of a TOML file, and keeps the rest of that text as it is.

import (
	"fmt"

	"mcpconsole/engine/config/document"
)

// A SandboxList is one of the lists of a `sandbox` table.
type SandboxList string

// The lists, by their keys.
const (
	SandboxRead    SandboxList = "read"
	SandboxWrite   SandboxList = "write"
	SandboxNetwork SandboxList = "network"
)

func sandboxKeys(root *document.Node, server string) ([]string, error) {
	switch {
	case root.Format != document.TOML:
		return nil, fmt.Errorf("%s is JSON, which has no key for a sandbox; describe the server in a TOML configuration", root.File)
	case root.Get("mcp", server) == nil:
		return nil, fmt.Errorf("%s is not an [mcp.NAME] table of %s; set sandbox in the file that describes it", server, root.File)
	}
	return []string{"mcp", server, SandboxKey}, nil
}

// TurnSandboxOn returns the file with `sandbox = true` for a server.
func TurnSandboxOn(root *document.Node, server string) (*document.Node, error) {
	keys, err := sandboxKeys(root, server)
	if err != nil {
		return nil, err
	}
	return root.Set(keys, true)
}

// TurnSandboxOff returns the file without a server's sandbox. A table stays as a comment, so that its lists are not lost.
func TurnSandboxOff(root *document.Node, server string) (*document.Node, error) {
	keys, err := sandboxKeys(root, server)
	if err != nil {
		return nil, err
	}
	if table := root.Get(keys...); table != nil && table.Kind == document.Table {
		return root.CommentOut(table)
	}
	return root.Set(keys, false)
}

// AddToSandbox returns the file with one more item in a list of a server's sandbox.
func AddToSandbox(root *document.Node, server string, list SandboxList, item string) (*document.Node, error) {
	keys, err := sandboxKeys(root, server)
	if err != nil {
		return nil, err
	}
	if table := root.Get(keys...); table == nil || table.Kind != document.Table {
		return root.Set(keys, []document.Field{{Key: string(list), Value: []string{Literal(item)}}})
	}
	return root.Include(append(keys, string(list)), Literal(item))
}
