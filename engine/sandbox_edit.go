package engine

// This file carries out the operator's changes to a server's sandbox.

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"

	"mcpconsole/approvals"
	"mcpconsole/engine/config"
	"mcpconsole/engine/config/document"
	"mcpconsole/engine/manage"
	"mcpconsole/engine/operator"
	"mcpconsole/engine/sandbox"
)

func (e *Engine) changeSandbox(command operator.Command) error {
	server, err := e.servers.Find(command.Server)
	if err != nil {
		return err
	}
	name := command.Server
	row := server.Row()
	offers := func(d operator.Denial) bool { return slices.Contains(d.Remedies, command.Right) }
	switch {
	case command.Action == operator.SandboxOff:
		return e.editSandbox(func(root *document.Node) (*document.Node, error) { return config.TurnSandboxOff(root, name) })
	case command.Action == operator.SandboxOn:
		return e.turnSandboxOn(row)
	case row.Sandbox == nil || !slices.ContainsFunc(row.Sandbox.Denied, offers):
		return errors.New("the server's sandbox no longer lists that denial")
	}
	item := command.Right.Item
	if home := e.Policy().Source.UserHome; approvals.Within(home, item) && filepath.Dir(home) != home {
		item = "~" + item[len(home):]
	}
	err = e.editSandbox(func(root *document.Node) (*document.Node, error) {
		return config.AddToSandbox(root, name, command.Right.List, item)
	})
	// A new host needs no restart, but it may be what the server lacked to start.
	if err == nil && command.Right.List == config.SandboxNetwork && row.State == operator.Failed {
		server.Restart()
	}
	return err
}

func (e *Engine) turnSandboxOn(server operator.Server) error {
	if server.Sandbox != nil {
		return nil
	}
	return e.editSandbox(func(root *document.Node) (*document.Node, error) {
		if server.Kind != operator.StdioServer && root.Format == document.TOML {
			return nil, errors.New("only a server with a command in an [mcp.NAME] table can run in a sandbox")
		}
		edited, err := config.TurnSandboxOn(root, server.Name)
		if works, why := sandbox.Status(); err == nil && !works {
			return nil, fmt.Errorf("this system cannot make a sandbox: %s", why)
		}
		return edited, err
	})
}

// editSandbox reports a change that is saved but has to wait as an error, because the server is not yet as the operator asked.
func (e *Engine) editSandbox(edit func(root *document.Node) (*document.Node, error)) error {
	draft, err := e.editConfig(func(source config.Source) (*manage.Draft, error) { return manage.ApplyFunc(source, edit) })
	if err == nil && draft.Waits {
		return fmt.Errorf("%s is saved, but it has other changes that are not in force; accept or undo them", draft.File)
	}
	return err
}
