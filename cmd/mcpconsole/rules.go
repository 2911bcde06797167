package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"mcpconsole/approvals"
	"mcpconsole/engine/config"
	"mcpconsole/engine/gate"
	"mcpconsole/engine/socket"
)

func rulesCommand(g *globals) *cobra.Command {
	var revoke string
	var out output
	cmd := &cobra.Command{
		Use: "rules", Short: "List the saved rules, or revoke one; needs no running host", Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			home, err := g.home()
			if err != nil {
				return err
			}
			// A running host looks at the file whenever it needs a rule, so it sees a change at once.
			store := gate.SavedRules(home)
			rules, err := store.Load()
			if err != nil {
				return err
			}
			if cmd.Flags().Changed("revoke") {
				return g.revokeRule(store, rules, revoke)
			}
			return printRules(out, rules)
		},
	}
	cmd.Flags().StringVar(&revoke, "revoke", "", "remove the rule with this `ID` (for a refusal, needs approvals.scripted = true)")
	out.addFlag(cmd)
	return cmd
}

func printRules(out output, rules approvals.Rules) error {
	heading := []string{"ID", "PROJECT", "SAVED", "LAST USED", "RULE", "ORIGIN"}
	return printTable(out, rules, heading, func(rule approvals.Grant) []any {
		verb := "allow: "
		if rule.Deny {
			verb = "refuse: "
		}
		return []any{rule.ID, cmp.Or(rule.Project, "all"), rule.Granted, rule.LastUsed, verb + rule.Need.String(), rule.Origin}
	})
}

func (g *globals) revokeRule(store approvals.Store, rules approvals.Rules, id string) error {
	hasID := func(rule approvals.Grant) bool { return rule.ID == id }
	at := slices.IndexFunc(rules, hasID)
	if at < 0 {
		return fmt.Errorf("no rule has the id %.80q; `mcpconsole rules` lists them", id)
	}
	if rules[at].Deny {
		if scripted, err := g.scripted(); err != nil {
			return err
		} else if !scripted {
			return errors.New("a script may not revoke a refusal; revoke it in the console, " +
				"or set approvals.scripted = true if no agent has a shell of its own here")
		}
	}
	return store.Update(func(saved approvals.Rules) (approvals.Rules, error) {
		// Only the kind of rule that was checked above goes, even if the file has changed since.
		return slices.DeleteFunc(saved, func(rule approvals.Grant) bool { return hasID(rule) && rule.Deny == rules[at].Deny }), nil
	})
}

// scripted reads approvals.scripted. While a host runs, only that host's file counts, and not this command's flags or variables.
func (g *globals) scripted() (bool, error) {
	source, err := g.source()
	if err != nil {
		return false, err
	}
	if host, err := g.dial(); err == nil {
		defer host.Close()
		state, err := host.State()
		if err != nil || state.Reload != nil { // The file then holds a change that the operator has not accepted.
			return false, err
		}
		source.File = ""
		source.EnvFile = ""
		source.Home.ConfigFile = state.Host.ConfigFile
		source.Environ = slices.DeleteFunc(os.Environ(), func(pair string) bool { return strings.HasPrefix(pair, config.VariablePrefix) })
	} else if !errors.Is(err, socket.ErrNoHost) {
		return false, err
	}
	cfg, err := config.Load(source)
	return err == nil && cfg.Approvals.Scripted, err
}
