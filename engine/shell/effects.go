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
func (s *Server) effectsOf(ctx context.Context, call local.Call, j *judge.Judge, line judge.Line, setting judge.Call) []approvals.Effect {
	rules := call.Policy.Shell
	described := effects.Line{Line: line, Judge: j, Clearance: clearanceIn(j, line, setting)}
	checker := judge.Checker{Judge: rules.Judge, Call: setting}
	checker.Call.Granted = nil
	for _, right := range slices.Concat(line.Needs, setting.Granted) {
		if right.Kind == approvals.ReadDir || right.Kind == approvals.WriteDir {
			checker.Call.Granted = append(checker.Call.Granted, approvals.Need{Kind: approvals.ReadDir, Subject: right.Subject})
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
	shown := effects.NewSetting(call.Policy, call.Place.Root)
	shown.TempDir = setting.Scratch[0]
	shown.OwnTmp = setting.OwnTmp
	return effects.OfLine(ctx, shown, described)
}

// clearanceIn returns a function that asks the check which runs before each program what it would give one of an approved line.
func clearanceIn(j *judge.Judge, line judge.Line, setting judge.Call) func(judge.Command) judge.Clearance {
	setting.Granted = slices.Concat(setting.Granted, line.Needs)
	checker := judge.Checker{Judge: j, Call: setting, ReadsSecrets: line.ReadsSecrets, Predicted: line.Needs}
	return func(command judge.Command) judge.Clearance {
		clearance, err := checker.Command(command)
		if err == nil {
			return clearance
		}
		// The command has words that are not known yet, so it may change files wherever the line has a right to.
		for _, right := range setting.Granted {
			if right.Kind == approvals.WriteDir {
				clearance.Write = append(clearance.Write, right.Subject)
			}
		}
		clearance.Write = append(clearance.Write, j.Whitelist()...)
		if setting.ProjectPermitted {
			clearance.Write = append(clearance.Write, setting.Project)
		}
		return clearance
	}
}
