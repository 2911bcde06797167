package shell

import (
	"context"
	"slices"

	"mcpconsole/approvals"
	"mcpconsole/engine/effects"
	"mcpconsole/engine/local"
	"mcpconsole/engine/sandbox/confine"
	"mcpconsole/engine/shell/judge"
	"mcpconsole/engine/shell/run"
)

// effectsOf says what a line would do. The programs that help to work that out may read the directories that the line asks
// for, and get no other right.
func (s *Server) effectsOf(ctx context.Context, call local.Call, line judge.Line, setting judge.Call) []approvals.Effect {
	rules := call.Policy.Shell
	described := effects.Line{Line: line, Judge: rules.Judge, Writable: rules.Whitelist()}
	if setting.ProjectPermitted {
		described.Writable = append(described.Writable, setting.Project)
	}
	checker := judge.Checker{Judge: rules.Judge, Call: setting}
	checker.Call.Granted = nil
	for _, right := range slices.Concat(line.Needs, setting.Granted) {
		if right.Kind == approvals.ReadDir || right.Kind == approvals.WriteDir {
			checker.Call.Granted = append(checker.Call.Granted, approvals.Need{Kind: approvals.ReadDir, Subject: right.Subject})
		}
		if right.Kind == approvals.WriteDir {
			described.Writable = append(described.Writable, right.Subject)
		}
		described.Network = described.Network || right.Kind == approvals.Category && right.Subject == approvals.Network
	}
	var pool *confine.Pool
	if rules.Confined {
		pool = &s.pool
	}
	described.Inspect = func(ctx context.Context, command judge.Command, input string) (string, error) {
		return run.Inspect(ctx, checker, pool, command, input)
	}
	return effects.OfLine(ctx, effects.NewSetting(call.Policy, call.Place.Root), described)
}
