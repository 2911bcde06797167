package policy

import (
	"slices"

	"mcpconsole/approvals"
)

// offersProject reports whether the prompt for a shell line may offer all sandboxed work in the session's project.
func (p *Policy) offersProject(session Session, plan Plan) bool {
	root := session.Root
	if session.NoUndo || session.Operator || plan.Command == "" || !p.Shell.HasSandboxFor(root) {
		return false
	}
	isCovered := func(need approvals.Need) bool { return need.Sandbox != "" }
	if !approvals.Within(root, plan.Dir) && !slices.ContainsFunc(plan.Missing, isCovered) {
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
