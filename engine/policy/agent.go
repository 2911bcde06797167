package policy

// This file is the policy for an agent's own tools.

import (
	"slices"
	"strings"

	"mcpconsole/approvals"
	"mcpconsole/engine/catalog"
	"mcpconsole/engine/project"
	"mcpconsole/engine/protect"
	"mcpconsole/engine/record"
	"mcpconsole/engine/shell/judge"
	"mcpconsole/engine/threat"
	"mcpconsole/engine/undo"
)

// ShellFor returns the policy for the lines that start with an agent's variables.
func (p *Policy) ShellFor(runner judge.Runner, environ []string) *Shell {
	if runner == judge.ConsoleShell {
		environ = p.agentEnvironment(environ)
	}
	s := *p.Shell
	s.Judge = p.Shell.ForAgent(runner, environ)
	return &s
}

// agentEnvironment has all of an agent's variables, except those that the console's shell sets itself or has no use for.
func (p *Policy) agentEnvironment(environ []string) []string {
	source := p.Source
	source.Environ = environ
	env := shellEnvironment(source)
	taken := strings.Fields("TMPDIR PWD OLDPWD SHLVL SHELLOPTS BASHOPTS BASH_ENV CDPATH IFS _")
	for _, pair := range env {
		name, _, _ := strings.Cut(pair, "=")
		taken = append(taken, name)
	}
	for _, pair := range environ {
		if name, _, _ := strings.Cut(pair, "="); !slices.Contains(taken, name) && !strings.HasPrefix(name, "BASH_FUNC_") {
			env = append(env, pair)
		}
	}
	return env
}

// WithoutSecretVariables masks the values of the variables whose names say that they are secrets.
func WithoutSecretVariables(environ []string) []string {
	environ = slices.Clone(environ)
	for i, pair := range environ {
		if judge.HoldsSecret(pair) {
			name, _, _ := strings.Cut(pair, "=")
			environ[i] = name + "=" + threat.Masked
		}
	}
	return environ
}

// EffectOfUnknownTool takes an agent's tool to be one that may change the paths in its arguments, and anything in the project.
func (p *Policy) EffectOfUnknownTool(place project.Place, name string, arguments []byte, dir string) Effect {
	call := protect.Call{Tool: name, Arguments: arguments, Bases: []string{dir}, Writes: true}
	tool := &catalog.Entry{Exposed: name}
	paths, commands := p.Protected.PathsIn(call)
	effect := Effect{Verdict: record.VerdictUnlisted, Dir: protect.Resolve(dir), Complete: true, ChangesFiles: true}
	effect.Needs = append(p.toolNeeds(tool, "mcpconsole does not know this tool", paths, commands, place), p.repositoryNeeds(tool, paths)...)
	for _, path := range paths {
		effect.Changes = append(effect.Changes, undo.Path{Path: path})
	}
	var named []approvals.Need
	named, effect.ReadsSecrets = p.protectedNeeds(call)
	effect.Needs = append(effect.Needs, named...)
	return effect
}
