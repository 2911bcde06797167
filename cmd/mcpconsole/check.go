package main

import (
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"mcpconsole/approvals"
	"mcpconsole/engine/config"
	"mcpconsole/engine/gate"
	"mcpconsole/engine/local"
	"mcpconsole/engine/policy"
	"mcpconsole/engine/project"
	"mcpconsole/engine/record"
	"mcpconsole/engine/shell"
	"mcpconsole/engine/shell/judge"
	"mcpconsole/engine/text"
	"mcpconsole/engine/wire"
)

func checkCommand(g *globals) *cobra.Command {
	var out output
	var cwd string
	var projectGranted bool
	cmd := &cobra.Command{
		Use: "check 'LINE'", Short: "Show the verdict on a shell line, with reasons; runs nothing", Args: cobra.ExactArgs(1),
		RunE: func(_ *cobra.Command, args []string) error {
			source, cfg, err := g.load()
			if err != nil {
				return err
			}
			verdict, err := checkLine(policy.New(cfg, source), args[0], cwd, projectGranted)
			if err != nil {
				return err
			}
			if out.json {
				return printJSON(wire.Encode(verdict))
			}
			printVerdict(verdict)
			return nil
		},
	}
	cmd.Flags().BoolVar(&out.json, "json", false, "print the verdict as JSON")
	cmd.Flags().StringVar(&cwd, "cwd", "", "`DIR` in which the line would start")
	cmd.Flags().BoolVar(&projectGranted, "project-granted", false, "show what the line would still need once the project is granted with p")
	return cmd
}

// checkLine judges a line as the gate would for a new session in the working directory, which holds only the saved rules.
// The verdict's needs are those that the operator would be asked for.
func checkLine(p *policy.Policy, line, cwd string, projectGranted bool) (judge.Verdict, error) {
	rules, err := gate.SavedRules(p.Source.Home).Load()
	if err != nil {
		return judge.Verdict{}, err
	}
	place := project.Around(p.Source.Directory, p.Source.UserHome)
	rules = rules.For(place.Root)
	if projectGranted {
		if !p.Undo.Enabled || !p.Shell.HasSandboxFor(place.Root) {
			return judge.Verdict{}, errors.New("the project cannot be granted here: that takes a project, undo and a sandbox that works; " +
				"`mcpconsole doctor` tries the sandbox")
		}
		// The answer p includes the project's directory, if the whitelist leaves that out.
		for _, kind := range []approvals.Kind{approvals.Project, approvals.WriteDir} {
			rules = append(rules, approvals.Grant{Need: approvals.Need{Kind: kind, Subject: place.Root}})
		}
	}
	session := policy.Session{Place: place, Held: rules.Rights, Rules: func() (approvals.Rules, error) { return rules, nil }}
	call := local.Call{Policy: p, Place: place, Rights: func() []approvals.Need { return p.Rights(session) }}
	verdict, effect := shell.New(shell.Options{TempDir: p.Source.Getenv("TMPDIR")}).Check(call, line, cwd)

	arguments := wire.Encode(wire.Fields{"command": line, "cwd": cwd})
	action := policy.Action{Server: config.ShellServer, Arguments: arguments, Effect: effect}
	if action.Alerted, err = gate.WouldAlert(p, place.Root, action); err != nil {
		return verdict, err
	}
	plan, err := p.Judge(session, action)
	verdict.Needs = plan.Missing
	if err != nil {
		verdict.Category = record.VerdictRefused
		verdict.Refusal = err.Error()
	}
	return verdict, nil
}

func printVerdict(verdict judge.Verdict) {
	say := func(label string, words ...any) { fmt.Printf("%-9s %s\n", label, text.Visible(fmt.Sprint(words...))) }
	say("verdict", verdict.Category)
	if len(verdict.Programs) > 0 {
		say("programs", strings.Join(verdict.Programs, ", "))
	}
	for _, use := range verdict.Paths {
		say("path", use.Path, " (", use.Mode, ")")
	}
	for _, reason := range verdict.Reasons {
		say("because", reason)
	}
	for _, need := range verdict.Needs {
		say("asks to", need)
	}
	if verdict.Refusal != "" {
		say("refused", verdict.Refusal)
	} else if len(verdict.Needs) == 0 {
		say("runs", "with no prompt")
	}
}
