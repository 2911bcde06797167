package engine

// This file says for each session of an agent whether its own tools pass the gate.

import (
	"runtime"
	"slices"
	"sync"
	"time"

	"mcpconsole/engine/clients"
	"mcpconsole/engine/hooks/agent"
	"mcpconsole/engine/operator"
	"mcpconsole/engine/project"
)

// hookCheckInterval is how often the settings of an agent are read while it has a session.
const hookCheckInterval = 3 * time.Second

// A placedAgent is an agent and where it started, which together decide what settings it has.
type placedAgent struct {
	name  string
	place project.Place
}

func agentOf(row operator.Session) placedAgent {
	return placedAgent{clients.AgentCalled(row.Client), project.Place{Root: row.Project, Dir: row.Directory}}
}

// hookFindings holds what agents' settings said when they were last read, so that drawing the console reads no files.
type hookFindings struct {
	mu     sync.Mutex
	latest map[placedAgent][]operator.HookFinding
}

// describeHooks completes the rows of agents. A row that has HooksOn is of a session that has fired a hook.
func (e *Engine) describeHooks(rows []operator.Session) {
	// Only Claude Code's hooks share a session with its connection over MCP. Another agent's hooks have one of their own, in the same place.
	fired := map[placedAgent]bool{}
	for _, row := range rows {
		if key := agentOf(row); row.Hooks == operator.HooksOn && key.name != agent.ClaudeCode {
			fired[key] = true
		}
	}
	for i := range rows {
		row := &rows[i]
		key := agentOf(*row)
		if key.name == "" {
			continue
		}
		row.HookFindings = slices.Clone(e.hookFindingsOf(key))
		if row.Hooks == operator.HooksOn || fired[key] {
			row.Hooks = operator.HooksOn
			// The agent has its hooks or its trust from where the host does not look, such as a flag.
			row.HookFindings = slices.DeleteFunc(row.HookFindings, func(f operator.HookFinding) bool {
				return f.State == operator.HooksNotInstalled || f.State == operator.HooksUntrusted
			})
		} else {
			row.Hooks = operator.HooksSetUp
		}
		if len(row.HookFindings) > 0 && row.HookFindings[0].State != operator.HooksSetUp {
			row.Hooks = row.HookFindings[0].State
		}
	}
}

// hookFindingsOf reads an agent's settings the first time that it is asked about them. After that, they are read in the background.
func (e *Engine) hookFindingsOf(key placedAgent) []operator.HookFinding {
	e.hookFindings.mu.Lock()
	defer e.hookFindings.mu.Unlock()
	findings, known := e.hookFindings.latest[key]
	if !known {
		findings = e.checkHooks(key)
		e.hookFindings.latest[key] = findings
		go e.recheckHooks(key, findings)
	}
	return findings
}

func (e *Engine) checkHooks(key placedAgent) []operator.HookFinding {
	machine := clients.Machine{Source: e.options.Source, System: runtime.GOOS, Connect: e.options.Connect}
	return clients.CheckHooks(machine, key.name, key.place).Findings
}

// recheckHooks keeps an agent's findings current until its last session there has ended.
func (e *Engine) recheckHooks(key placedAgent, findings []operator.HookFinding) {
	for isLive := true; isLive; {
		select {
		case <-e.ctx.Done():
			return
		case <-time.After(hookCheckInterval):
		}
		before := findings
		findings = e.checkHooks(key)
		isLive = slices.ContainsFunc(e.sessionRows(), func(row operator.Session) bool { return agentOf(row) == key })
		e.hookFindings.mu.Lock()
		e.hookFindings.latest[key] = findings
		if !isLive {
			delete(e.hookFindings.latest, key)
		}
		e.hookFindings.mu.Unlock()
		if !slices.Equal(before, findings) {
			e.changes.Soon()
		}
	}
}
