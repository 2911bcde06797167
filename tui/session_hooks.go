package tui

// This file says whether the own tools of a session's agent pass the gate.

import (
	"mcpconsole/engine/operator"
	"mcpconsole/engine/record"
)

// isHooksOnly reports whether a session has only an agent's own tools. Its calls over MCP, if any, are then another session.
func isHooksOnly(s *operator.Session) bool { return s.Transport == record.ViaHook && s.Revision == "" }

// sessionName names a session's client in width cells, and tells the two sessions of one agent apart.
func sessionName(s *operator.Session, width int) string {
	name := clientName(s.Client)
	for _, mark := range []string{" (own tools)", " (own)"} {
		if isHooksOnly(s) && cells(name+mark) <= width {
			return name + faint.render(mark)
		}
	}
	return name
}

func hookState(state operator.HookState) string {
	switch {
	case state == operator.HooksOn:
		return green.render(label(state))
	case state.IsFault():
		return yellow.render(label(state))
	}
	return faint.render(label(state))
}

// hookWarning is the row under a session whose hooks have a fault. A wide pane has room for the reason.
func hookWarning(s *operator.Session, home string, width int) string {
	const reasonWidth = 60
	warning := yellow.render("! hooks " + label(s.Hooks))
	if width < reasonWidth || len(s.HookFindings) == 0 {
		return warning
	}
	return warning + "  " + fitMessage(s.HookFindings[0].Words, home, faint, width-cells(warning)-2, 1)[0]
}

// hookLines give the state of a session's hooks, and then each reason with its remedy.
func hookLines(s *operator.Session, home string, width int) (lines []string) {
	if s.Hooks == "" {
		return nil
	}
	meaning := map[operator.HookState]string{
		operator.HooksOn:    "the agent's own tools pass through the console",
		operator.HooksSetUp: "none has fired yet. An agent that started before they were installed needs a restart",
	}[s.Hooks]
	lines = wrap(dotted(hookState(s.Hooks), meaning), width)
	for _, finding := range s.HookFindings {
		lines = append(lines, fitMessage(finding.Words, home, plain, width, unbounded)...)
	}
	return lines
}
