package judge

// This file judges what an agent does with its own tools: a line that its own shell runs, and its reads and edits of files.

import (
	"sync"

	"mcpconsole/engine/protect"
	"mcpconsole/engine/shell/programs"
)

// A Runner says who runs a line.
type Runner int

// The runners. Only the console's shell has a [Checker], so for the others the verdict is all that stands in a line's way.
const (
	ConsoleShell Runner = iota
	// AgentShell is an agent's own shell, which nothing confines.
	AgentShell
	// AgentSandbox is that shell in a sandbox of the agent's own, which lets it change only the project and keeps it offline.
	AgentSandbox
)

// ForAgent returns the judge for the lines that start with an agent's variables.
func (j *Judge) ForAgent(runner Runner, environ []string) *Judge {
	agent := *j
	agent.runner = runner
	agent.pathCache = &sync.Map{}
	agent.setEnviron(environ)
	switch runner {
	case ConsoleShell:
	case AgentShell:
		agent.Confined = false
	case AgentSandbox:
		agent.Confined = true
		agent.Sandbox = func() bool { return true }
	}
	agent.setBlocked()
	return &agent
}

// Files judges a tool that uses these paths and runs nothing. Filters are patterns by which it picks files from the trees that it reads.
func (j *Judge) Files(tool string, accesses []programs.Access, filters []string, call Call) Verdict {
	a := j.newAnalysis(call, false)
	a.kernelEnforces = false
	a.actor = tool
	a.subject.program = tool
	for _, access := range accesses {
		path := a.checkAccess(call.Dir, access)
		// Some tools take ".." out of a path before they follow its links.
		if cleaned := Absolute(call.Dir, access.Path); protect.Resolve(cleaned) != protect.ResolveIn(call.Dir, access.Path) {
			access.Path = cleaned
			a.checkAccess(call.Dir, access)
		}
		for _, filter := range filters {
			a.needSecretsMatching(path, filter)
		}
	}
	return a.finish()
}
