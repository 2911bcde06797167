package engine

// This file carries out the operator's changes to a server's sandbox.

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"slices"

	"mcpconsole/approvals"
	"mcpconsole/engine/config"
	"mcpconsole/engine/config/document"
	"mcpconsole/engine/operator"
	"mcpconsole/engine/sandbox"
	"mcpconsole/engine/text"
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
		return e.editConfig(func(root *document.Node) (*document.Node, error) { return config.TurnSandboxOff(root, name) })
	case command.Action == operator.SandboxOn:
		return e.turnSandboxOn(row)
	case row.Sandbox == nil || !slices.ContainsFunc(row.Sandbox.Denied, offers):
		return errors.New("the server's sandbox no longer lists that denial")
	}
	item := command.Right.Item
	if home := e.Policy().Source.UserHome; approvals.Within(home, item) && filepath.Dir(home) != home {
		item = "~" + item[len(home):]
	}
	err = e.editConfig(func(root *document.Node) (*document.Node, error) {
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
	return e.editConfig(func(root *document.Node) (*document.Node, error) {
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

// editConfig saves an edit that the operator has made from the console, and puts it in force without asking. The file must hold the
// running configuration, so that no other change slips in with the edit.
func (e *Engine) editConfig(edit func(root *document.Node) (*document.Node, error)) error {
	e.reloading.Lock()
	defer e.reloading.Unlock()
	if err := e.ctx.Err(); err != nil {
		return errors.New("the host is shutting down")
	}
	running := e.Policy()
	original, err := os.ReadFile(running.Path)
	if err != nil {
		return err
	}
	root, err := document.Parse(running.Path, original)
	if err != nil {
		return err
	}
	if saved, err := config.LoadDraft(running.Source, root); err != nil || !reflect.DeepEqual(saved, running.Config) {
		return fmt.Errorf("%s has changes that are not in force; accept or undo them first", running.Path)
	}
	if root, err = edit(root); err != nil {
		return err
	}
	next, err := config.LoadDraft(running.Source, root)
	if err != nil {
		return err
	}
	data, err := root.Encoded(original)
	if err == nil {
		err = text.WriteFile(running.Path, data)
	}
	if err != nil {
		return fmt.Errorf("cannot save %s: %w", running.Path, err)
	}
	e.putInForce(running.Next(next))
	return nil
}
