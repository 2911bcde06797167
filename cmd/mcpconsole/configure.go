package main

// This file decides who makes a change that was asked for on the command line: the running host, or this process.

import (
	"bufio"
	"errors"
	"fmt"
	"os"
	"strings"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/x/term"
	"github.com/spf13/cobra"

	"mcpconsole/engine/config"
	"mcpconsole/engine/control"
	"mcpconsole/engine/manage"
	"mcpconsole/engine/operator"
	"mcpconsole/engine/socket"
)

// A configurer changes the servers of the configuration file.
//
// An agent can run these commands too, and some agents give their commands a terminal. So a running host takes a change
// as the operator's only if someone answers a question about it on that terminal, which is what opening a console takes.
// Any other change is only saved, and the host asks about it as about any saved file.
type configurer struct {
	source config.Source
	// host is nil unless one runs this configuration.
	host *control.Client
	// terminal is nil unless a person can be asked.
	terminal *bufio.Reader
	// scripted is true if the configuration lets scripts approve.
	scripted bool
}

var errDeclined = errors.New("nothing was changed")

// configureCommand has cmd call run, and gives it the flag --yes.
func configureCommand(g *globals, cmd *cobra.Command, run func(c *configurer, args []string) error) *cobra.Command {
	yes := cmd.Flags().BoolP("yes", "y", false, "ask nothing here; the console then asks, if the change starts a program or allows more")
	cmd.RunE = func(_ *cobra.Command, args []string) (err error) {
		c := &configurer{}
		if _, err := os.Stat(g.envFile); err != nil && strings.Contains(g.envFile, "=") {
			return errors.New("-e and --env name a file of variables for mcpconsole itself; give a server a variable with --var NAME=VALUE")
		}
		if c.source, err = g.source(); err != nil {
			return err
		}
		if !*yes && term.IsTerminal(os.Stderr.Fd()) {
			// Standard input may hold a snippet, so the answer comes from the terminal itself.
			if keyboard, _, err := tea.OpenTTY(); err == nil {
				defer keyboard.Close()
				c.terminal = bufio.NewReader(keyboard)
			}
		}
		if err := c.dial(); err != nil {
			return err
		}
		if c.host != nil {
			defer c.host.Close()
		}
		return run(c, args)
	}
	return cmd
}

// dial connects to the running host, whose file is the one to change unless --config names another.
func (c *configurer) dial() error {
	role := control.Script
	if c.terminal != nil {
		role = control.Console
	}
	host, err := control.Dial(c.source.Home, role)
	if errors.Is(err, socket.ErrNoHost) {
		return nil
	} else if err != nil {
		return err
	}
	state, err := host.State()
	named, _ := c.source.MainFile() // Opening the file reports the error.
	if err != nil || c.source.File != "" && named != state.Host.ConfigFile {
		host.Close()
		return err
	}
	if named != state.Host.ConfigFile {
		c.source.File = state.Host.ConfigFile
	}
	c.host = host
	cfg, err := config.Load(c.source)
	c.scripted = err == nil && cfg.Approvals.Scripted
	return nil
}

// apply makes an edit, and says what became of it. done, such as "Added server", begins that sentence.
func (c *configurer) apply(edit operator.Edit, done string) (result operator.EditResult, err error) {
	if c.host != nil && c.terminal != nil {
		result, err = c.applyAsOperator(edit)
	} else if result, err = c.save(edit); err == nil {
		showEdit(result)
	}
	if err != nil {
		return result, err
	}
	if !result.Changed {
		printLines(os.Stderr, "Nothing to change: "+result.File+" already says so.")
		return result, nil
	}
	words := fmt.Sprintf("%s %s.", done, strings.Join(result.Servers, ", "))
	switch {
	case c.host == nil:
		words += " No host is running; `mcpconsole` starts one."
	case result.Waits:
		words += " The change is saved, and waits until you accept it in the console."
	}
	if result.Backup != "" {
		words += "\nThe file as it was is in " + result.Backup
	}
	printLines(os.Stderr, words)
	return result, nil
}

func (c *configurer) applyAsOperator(edit operator.Edit) (operator.EditResult, error) {
	edit.Preview = true
	plan, err := c.host.Edit(edit)
	if err != nil || !plan.Changed {
		return plan, err
	}
	showEdit(plan)
	if plan.Widens && !confirm(c.terminal, "Save this, and have the running host apply it now?") {
		return plan, errDeclined
	}
	edit.Preview = false
	return c.host.Edit(edit)
}

// save makes an edit without asking.
func (c *configurer) save(edit operator.Edit) (operator.EditResult, error) {
	if c.scripted {
		return c.host.Edit(edit)
	}
	draft, err := manage.Apply(c.source, edit)
	if err != nil {
		return operator.EditResult{}, err
	}
	if c.host != nil {
		// This only words the message. A change that waits holds up any other, unless this one takes it back.
		state, _ := c.host.State()
		draft.Waits = draft.Widens || state.Reload != nil && edit.Kind != operator.RemoveServer
	}
	return draft.EditResult, nil
}

func showEdit(result operator.EditResult) {
	if result.Changed {
		showChange(result.File, result.Diff)
		showRemarks(result.Remarks)
	}
}
