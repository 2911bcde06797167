package main

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"mcpconsole/approvals"
	"mcpconsole/engine/control"
	"mcpconsole/engine/gate"
	"mcpconsole/engine/operator"
	"mcpconsole/engine/record"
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

// printRules lists the rules under their projects.
func printRules(out output, rules approvals.Rules) error {
	if out.json {
		return printTable(out, rules, nil, nil)
	}
	if len(rules) == 0 {
		_, err := fmt.Println("No rules are saved. Answer a prompt with A (always) or N (never) to save one.")
		return err
	}
	home := userHome()
	byProject := func(a, b approvals.Grant) int { return record.CompareProjects(a.Project, b.Project) }
	rules = slices.SortedStableFunc(slices.Values(rules), byProject)
	var rows [][]string
	for at, rule := range rules {
		if at == 0 || rule.Project != rules[at-1].Project {
			rows = append(rows, []string{""}, []string{cell(record.ProjectTitle(rule.Project, home))})
		}
		words := record.RuleWords(rule, home)
		rows = append(rows, cellTexts([]any{"  " + rule.ID, words, recentTime(rule.LastUsed), recentTime(rule.Granted), oneLine(rule.Origin)}))
	}
	t := &table{titles: []string{"  ID", "RULE", "LAST USED", "SAVED", "SAVED FOR"}, main: 1, kept: 3, wraps: true}
	return t.print(rows)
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
