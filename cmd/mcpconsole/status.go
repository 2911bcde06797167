package main

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"mcpconsole/approvals"
	"mcpconsole/engine/control"
	"mcpconsole/engine/homedir"
	"mcpconsole/engine/operator"
	"mcpconsole/engine/record"
)

func (g *globals) dial() (*control.Client, error) {
	home, err := g.home()
	if err != nil {
		return nil, err
	}
	return control.Dial(home, control.Script)
}

// stateCommand prints part of a running host's state.
func stateCommand(g *globals, use, short string, show func(output, operator.State) error) *cobra.Command {
	var out output
	cmd := &cobra.Command{
		Use: use, Short: short, Args: cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			host, err := g.dial()
			if err != nil {
				return err
			}
			defer host.Close()
			state, err := host.State()
			if err != nil {
				return err
			}
			return show(out, state)
		},
	}
	out.addFlag(cmd)
	return cmd
}

func serversCommand(g *globals) *cobra.Command {
	return stateCommand(g, "servers", "List the running host's servers", func(out output, state operator.State) error {
		heading := []string{"NAME", "STATE", "KIND", "TOOLS", "CALLS", "ERRORS", "RESTARTS", "NOTE"}
		return printTable(out, state.Servers, heading, func(s operator.Server) []any {
			note := cmp.Or(s.Reason, strings.Join(s.Problems, " "))
			if len(s.LastStderr) > 0 && s.Crash == "" {
				note += "; last on stderr: " + s.LastStderr[len(s.LastStderr)-1]
			}
			if len(s.Changed) > 0 {
				note = strings.TrimSpace(changedNote(s) + " " + note)
			}
			return []any{s.Name, s.State, s.Kind, s.Tools, s.Calls, s.Errors, s.Restarts, note}
		})
	})
}

func sessionsCommand(g *globals) *cobra.Command {
	return stateCommand(g, "sessions", "List the connected clients", func(out output, state operator.State) error {
		titles := []string{"ID", "CLIENT", "PROJECT", "CALLS", "PAUSED", "HOOKS", "STARTED", "VIA", "REVISION", "GRANTS"}
		home := state.Host.UserHome
		defer printHookFaults(state.Sessions)
		return printRows(out, &table{titles: titles, main: 2, kept: 4}, state.Sessions, func(s operator.Session) []any {
			var grants []string
			for _, grant := range s.Grants {
				grants = append(grants, record.RightWords(grant.Need, s.Project, home))
			}
			project := homedir.Abbreviate(s.Project, home)
			if s.Claimed {
				project += " (claimed)"
			}
			return []any{
				s.ID, s.Client, project, s.Calls, s.Paused, s.Hooks, recentTime(s.Started), s.Transport, s.Revision, strings.Join(grants, "; "),
			}
		})
	})
}

// printHookFaults says on standard error why an agent's hooks cannot be relied on, and what to do.
func printHookFaults(sessions []operator.Session) {
	for _, s := range sessions {
		for _, finding := range s.HookFindings {
			if finding.State.IsFault() {
				printLines(os.Stderr, fmt.Sprintf("%s's hooks: %s", s.ID, finding))
			}
		}
	}
}

func pendingCommand(g *globals) *cobra.Command {
	return stateCommand(g, "pending", "List the requests that wait for a decision", func(out output, state operator.State) error {
		if reload := state.Reload; reload != nil {
			state.Pending = append(state.Pending, approvals.Request{
				ID: reload.ID, Tool: "reload", Command: strings.Join(reload.Diff, "\n"),
				Needs: []approvals.Need{{Kind: approvals.EachTime, Subject: "apply the saved configuration"}},
			})
		}
		titles := []string{"ID", "CALL", "EXPIRES IN", "PROJECT", "CLIENT", "NEEDS", "SERVER", "TOOL", "ARGUMENTS"}
		home := state.Host.UserHome
		return printRows(out, &table{titles: titles, main: 1, kept: 3}, state.Pending, func(r approvals.Request) []any {
			var needs []string
			for _, need := range r.Needs {
				needs = append(needs, record.RightWords(need, r.Project, home))
			}
			left := ""
			if !r.Expires.IsZero() {
				left = time.Until(r.Expires).Round(time.Second).String()
			}
			call := record.Call{Tool: r.Tool, Project: r.Project, Summary: r.Command, Arguments: string(r.Arguments)}
			return []any{
				r.ID, oneLine(call.Title(home)), left, homedir.Abbreviate(r.Project, home), r.Client, strings.Join(needs, "; "),
				record.ServerBeside(r.Client, r.Server), r.Tool, string(r.Arguments),
			}
		})
	})
}

func (g *globals) decide(id string, decision approvals.Decision) error {
	host, err := g.dial()
	if err != nil {
		return err
	}
	defer host.Close()
	_, err = host.Do(context.Background(), operator.Command{Action: operator.Decide, ID: id, Decision: decision})
	return err
}

func approveCommand(g *globals) *cobra.Command {
	var scope string
	cmd := &cobra.Command{
		Use: "approve ID", Short: "Allow a request from a script (needs approvals.scripted = true)", Args: cobra.ExactArgs(1),
		RunE: func(_ *cobra.Command, args []string) error {
			return g.decide(args[0], approvals.Decision{Allow: true, Scope: approvals.Scope(scope)})
		},
	}
	cmd.Flags().StringVar(&scope, "for", string(approvals.Once), "`SCOPE`: once, session, always, project or project-always")
	return cmd
}

func denyCommand(g *globals) *cobra.Command {
	var reason string
	var never bool
	cmd := &cobra.Command{
		Use: "deny ID", Short: "Deny a request from a script", Args: cobra.ExactArgs(1),
		RunE: func(_ *cobra.Command, args []string) error {
			decision := approvals.Decision{Reason: reason}
			if never {
				decision.Scope = approvals.Always
			}
			return g.decide(args[0], decision)
		},
	}
	cmd.Flags().StringVar(&reason, "reason", "", "`TEXT` that the model is told")
	cmd.Flags().BoolVar(&never, "never", false, "also save a rule that refuses it in this project from now on")
	return cmd
}
