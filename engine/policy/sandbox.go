package policy

import (
	"slices"

	"mcpconsole/approvals"
	"mcpconsole/engine/config"
)

// offersProject reports whether the prompt for a line or an agent's edit may offer all sandboxed work in the session's project.
func (p *Policy) offersProject(session Session, action Action, plan Plan) bool {
	root := session.Root
	isLineInProject := action.Server == config.ShellServer && plan.Command != "" && approvals.Within(root, plan.Dir)
	isCovered := func(need approvals.Need) bool { return need.Sandbox != "" }
	wouldServe := slices.ContainsFunc(plan.Missing, isCovered) || isLineInProject && p.Shell.HasSandboxFor(root)
	if session.NoUndo || session.Operator || !wouldServe {
		return false
	}
	lacks := func(kind approvals.Kind) bool {
		return approvals.Uncovered([]approvals.Need{{Kind: kind, Subject: root}}, session.Held()) != nil
	}
	// A project that is only claimed is offered when the operator is asked for its directory too, or has granted that.
	asksForDirectory := slices.ContainsFunc(plan.Missing, func(need approvals.Need) bool {
		return (need.Kind == approvals.ReadDir || need.Kind == approvals.WriteDir) && approvals.Within(root, need.Subject)
	})
	if session.Claimed && !p.Shell.whitelists(root) && lacks(approvals.WriteDir) {
		return asksForDirectory
	}
	return lacks(approvals.Project)
}

// withoutSandbox returns the needs as they are where the right to a project's sandbox covers none of them.
func withoutSandbox(needs []approvals.Need) []approvals.Need {
	needs = slices.Clone(needs)
	for i := range needs {
		needs[i].Sandbox = ""
	}
	return needs
}
