package hooks

// This file works out what an agent's call needs, with the judge that the console's own shell has.

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/url"
	"path/filepath"
	"slices"
	"strings"

	"mcpconsole/approvals"
	"mcpconsole/engine/effects"
	"mcpconsole/engine/hooks/agent"
	"mcpconsole/engine/local"
	"mcpconsole/engine/policy"
	"mcpconsole/engine/protect"
	"mcpconsole/engine/record"
	"mcpconsole/engine/shell"
	"mcpconsole/engine/shell/judge"
	"mcpconsole/engine/undo"
)

// A use is an agent's wish to call one of its tools.
type use struct {
	agent agent.Agent
	event *agent.Event
	// keepsCommand is true if a command cannot be replaced, whatever the agent offers.
	keepsCommand bool
}

// A preparation is a use as it would go ahead.
type preparation struct {
	local.Work
	// line is set if the call is a command, and runner says who would run it.
	line   *shell.AgentLine
	runner judge.Runner
	// keepsDirectory is true if the agent's next command starts where this one ends.
	keepsDirectory bool
	// changes replace arguments of the call.
	changes map[string]string
}

func (p *preparation) isRunByHost() bool { return p.line != nil && p.runner == judge.ConsoleShell }

func (p *preparation) actionOf(u use) policy.Action {
	return policy.Action{Server: u.agent.Name, Arguments: u.event.Input, Effect: p.Effect}
}

// prepare returns an error, in words for the model, if no grant could let the call through.
func (u use) prepare(sh *shell.Server, call local.Call) (prepared preparation, err error) {
	defer func() { prepared.Complete = true }() // No server's rules apply to it.
	action, err := u.agent.ActionOf(u.event)
	if err != nil {
		return prepared, err
	}
	name := u.agent.Name + "'s " + call.Policy.Label(u.event.Tool)
	switch action.Kind {
	case agent.Command:
		prepared, err = u.prepareCommand(sh, call, action)
	case agent.Files:
		prepared, err = u.prepareFiles(sh, call, action)
	case agent.Fetch:
		prepared.Effect, err = fetchEffect(u.event.Tool, action)
	case agent.WebSearch:
		need := approvals.Need{Kind: approvals.Tool, Subject: name, Why: "the search leaves this machine"}
		prepared.Effect = policy.Effect{Verdict: record.VerdictSystem, Needs: []approvals.Need{need}}
	case agent.OtherCommand:
		prepared.Effect = call.Policy.EffectOfUnknownTool(call.Place, name, u.event.Input, action.Dir)
		prepared.Command = action.Line
		prepared.Needs = append(prepared.Needs, approvals.Need{
			Kind: approvals.EachTime, Subject: "run a command that cannot be checked", Why: "mcpconsole does not know this shell's language",
		})
	case agent.Unknown, agent.Ungated:
		prepared.Effect = call.Policy.EffectOfUnknownTool(call.Place, name, u.event.Input, action.Dir)
	}
	if err == nil {
		prepared.Needs = append(slices.Clip(prepared.Needs), u.settingsNeeds(prepared.Effect)...)
	}
	return prepared, err
}

// settingsNeeds asks every time before a change to the agent's settings, wherever its variables have put them.
func (u use) settingsNeeds(effect policy.Effect) []approvals.Need {
	if len(effect.Changes) == 0 || slices.ContainsFunc(effect.Needs, func(need approvals.Need) bool { return need.Protected }) {
		return nil
	}
	for _, settings := range u.agent.SettingsOf(u.event) {
		settings = protect.Resolve(settings)
		for _, change := range effect.Changes {
			if approvals.Within(settings, change.Path) || change.Extent == undo.AllBelow && approvals.Within(change.Path, settings) {
				const why = "that could turn the agent's hooks off"
				return []approvals.Need{{Kind: approvals.EachTime, Subject: "change " + settings, Protected: true, Why: why}}
			}
		}
	}
	return nil
}

// prepareCommand leaves a command to the agent's shell if the console's could add nothing to its verdict.
func (u use) prepareCommand(sh *shell.Server, call local.Call, action agent.Action) (preparation, error) {
	if denied := u.agent.DeniedCommand(u.event, action.Line); denied != "" {
		const words = "This call did not run: a rule in the user's settings for %s denies `%s`. Do not try another way to run it."
		return preparation{}, fmt.Errorf(words, u.agent.Name, denied)
	}
	offered := u.shell(action.Line, call)
	command := shell.AgentCommand{
		Line: action.Line, Dir: action.Dir, Background: action.Background, Environ: u.event.Environ, OwnDirs: u.agent.OwnDirectories(u.event),
	}
	prepared := preparation{runner: judge.AgentShell, keepsDirectory: offered.KeepsDirectory}
	if offered.Sandboxed {
		prepared.runner = judge.AgentSandbox
	}
	prepared.line = sh.JudgeAgentLine(call, command, prepared.runner)

	verdict := prepared.line.Verdict
	isPlainRead := verdict.Category == record.VerdictRead && len(verdict.Needs) == 0
	gainsNothing := isPlainRead || !call.Policy.Shell.Confined && verdict.Refusal == "" && verdict.Unforeseen == ""
	if offered.Replaceable && !gainsNothing {
		prepared.runner = judge.ConsoleShell
		prepared.line = sh.JudgeAgentLine(call, command, prepared.runner)
	}
	prepared.Work = prepared.line.Work
	if prepared.runner == judge.AgentShell && !offered.Replaceable && call.Policy.Shell.Confined {
		prepared.Effects = outsideSandbox(prepared.Effects)
	}
	return prepared, refusalIn(prepared.line.Verdict)
}

// outsideSandbox adds to a line's effects why it asks, on a machine where the lines around it are sandboxed and may not.
func outsideSandbox(effectsOf func(context.Context) []approvals.Effect) func(context.Context) []approvals.Effect {
	return func(ctx context.Context) []approvals.Effect {
		all := effectsOf(ctx)
		at := slices.IndexFunc(all, func(e approvals.Effect) bool { return !e.Destructive })
		if at < 0 {
			at = len(all)
		}
		return slices.Insert(all, at, approvals.Effect{Words: "May run outside every sandbox, so no project grant covers it"})
	}
}

// shell says how the agent would run a line. The answer to its own question can neither replace the line, nor keep it in a sandbox.
func (u use) shell(line string, call local.Call) (offered agent.Shell) {
	if u.event.Kind != agent.Permission {
		offered = u.agent.ShellOf(u.event, line, call.Place.Root)
	}
	offered.Replaceable = offered.Replaceable && !u.keepsCommand
	return offered
}

func refusalIn(verdict judge.Verdict) error {
	if verdict.Refusal == "" {
		return nil
	}
	return errors.New(verdict.Refusal)
}

func (u use) prepareFiles(sh *shell.Server, call local.Call, action agent.Action) (prepared preparation, err error) {
	files := shell.AgentFiles{
		Tool: u.event.Tool, Accesses: action.Accesses(), Filters: action.Filters, OwnDirs: u.agent.OwnDirectories(u.event),
	}
	offered := u.shell("", call)
	files.Sandboxed = offered.Sandboxed
	files.MayMove = offered.Replaceable && action.PathKey != ""
	verdict, moved := sh.JudgeAgentFiles(call, files)
	prepared.Effect = call.Policy.Shell.EffectOf("", action.Dir, verdict)
	if moved != "" {
		prepared.changes = map[string]string{action.PathKey: moved}
		for i := range action.Edits {
			action.Edits[i].Path = moved
		}
	}
	if action.Edits != nil {
		prepared.Effects = func(ctx context.Context) []approvals.Effect {
			return effects.OfEdits(ctx, effects.NewSetting(call.Policy, call.Place.Root), action.Edits)
		}
	}
	return prepared, refusalIn(verdict)
}

// fetchEffect needs each host, as a connection from the sandbox does.
func fetchEffect(tool string, action agent.Action) (policy.Effect, error) {
	const advice = "Give an address that starts with http:// or https://."
	effect := policy.Effect{Verdict: record.VerdictSystem, Dir: filepath.Clean(action.Dir)}
	for _, address := range action.URLs {
		// Browsers and Node take a backslash for a slash, and Go does not.
		parsed, err := url.Parse(strings.ReplaceAll(strings.TrimSpace(address), `\`, "/"))
		if err != nil || parsed.Hostname() == "" || !slices.Contains([]string{"http", "https"}, parsed.Scheme) {
			return effect, fmt.Errorf("mcpconsole cannot tell which host %.200q names. %s", address, advice)
		}
		port := parsed.Port()
		if port == "" {
			port = map[string]string{"http": "80", "https": "443"}[parsed.Scheme]
		}
		hostPort := net.JoinHostPort(parsed.Hostname(), port)
		need := approvals.Need{Kind: approvals.Host, Subject: hostPort, Program: tool, Why: tool + " connects to " + hostPort}
		effect.Needs = approvals.WithNeed(effect.Needs, need)
	}
	if effect.Needs == nil {
		return effect, errors.New("mcpconsole found no address in this call. " + advice)
	}
	return effect, nil
}
