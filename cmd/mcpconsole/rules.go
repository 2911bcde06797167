package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"mcpconsole/approvals"
	"mcpconsole/engine/control"
	"mcpconsole/engine/gate"
	"mcpconsole/engine/operator"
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
	// A running host revokes the rule itself, so that its own configuration decides, and its audit has the event.
	if host, err := g.dial(); err == nil {
		defer host.Close()
		_, err = host.Do(context.Background(), operator.Command{Action: operator.Revoke, ID: id})
		return err
	} else if !errors.Is(err, socket.ErrNoHost) {
		return err
	}
	if rules[at].Deny {
		if _, cfg, err := g.load(); err != nil {
			return err
		} else if !cfg.Approvals.Scripted {
			return control.ErrScriptedRevocation
		}
	}
	return store.Update(func(saved approvals.Rules) (approvals.Rules, error) {
		// Only the kind of rule that was checked above goes, even if the file has changed since.
		return slices.DeleteFunc(saved, func(rule approvals.Grant) bool { return hasID(rule) && rule.Deny == rules[at].Deny }), nil
	})
}
