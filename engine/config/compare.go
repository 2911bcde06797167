package config

import (
	"maps"
	"reflect"
	"slices"

	"mcpconsole/engine/text"
)

// A Change is what applying a saved configuration would do.
type Change struct {
	// Diff shows the settings that differ, with secrets masked. It is empty when none does.
	Diff []string
	// Widens is true when the change starts a program or may widen a permission.
	Widens bool
	// Restart names the servers that are new, or that are started differently.
	Restart []string
	Removed []string
}

// Compare says what would change if saved replaced running.
func Compare(running, saved *Config) Change {
	change := Change{Widens: widens(running, saved)}
	masks := &secretLabels{everywhere: slices.Concat(running.maskedEverywhere(), saved.maskedEverywhere())}
	show := func(before, after section) {
		if lines := text.Diff(before.String(), after.String()); len(lines) > 0 {
			if header := after.header; before.header == header && lines[0] != "  "+header {
				change.Diff = append(change.Diff, "  "+header)
			}
			change.Diff = append(change.Diff, lines...)
		}
	}
	for _, old := range running.Servers {
		if _, kept := saved.Server(old.Name); !kept {
			change.Removed = append(change.Removed, old.Name)
			show(old.describe(masks), section{})
		}
	}
	for _, server := range saved.Servers {
		old, existed := running.Server(server.Name)
		if !existed || !reflect.DeepEqual(old.launch(), server.launch()) {
			change.Restart = append(change.Restart, server.Name)
			change.Widens = change.Widens || server.Fault == ""
		}
		if existed {
			change.Widens = change.Widens || server.asksLessThan(old)
			show(old.describe(masks), server.describe(masks))
		} else {
			show(section{}, server.describe(masks))
		}
	}
	before, after := running.describe(masks), saved.describe(masks)
	for i := range before {
		show(before[i], after[i])
	}
	return change
}

// Server finds a server by name.
func (c *Config) Server(name string) (Server, bool) {
	if i := slices.IndexFunc(c.Servers, func(s Server) bool { return s.Name == name }); i >= 0 {
		return c.Servers[i], true
	}
	return Server{}, false
}

// launch leaves out the settings that apply to a running server.
func (s Server) launch() Server {
	s.Approval, s.Timeout, s.Tools = "", 0, nil
	return s
}

func (s Server) asksLessThan(old Server) bool {
	for _, rules := range []map[string]ToolRule{s.Tools, old.Tools} {
		for tool := range rules {
			if s.freedom(s.Tools[tool]) > old.freedom(old.Tools[tool]) {
				return true
			}
		}
	}
	return s.freedom("") > old.freedom("")
}

// freedom ranks how readily a tool with this rule, or with none, runs.
func (s Server) freedom(rule ToolRule) int {
	switch {
	case rule == Deny:
		return 0
	case rule == Ask, rule == "" && s.Approval == AskAlways:
		return 1
	case rule == "" && s.Approval == AskForWrites:
		return 2
	}
	return 3
}

// widens undoes in a copy of saved every change that is known to be harmless,
// and takes any difference that is left, even in a setting added later, to widen.
func widens(running, saved *Config) bool {
	old, next := running.policy(), saved.policy()
	was, is := &old.Security, &next.Security
	excuse(&is.WhitelistedDirectories, was.WhitelistedDirectories, subset(is.WhitelistedDirectories, was.WhitelistedDirectories))
	excuse(&is.DirectoryMode, was.DirectoryMode, is.DirectoryMode == DirectoriesStrict || was.DirectoryMode == DirectoriesAuto)
	excuse(&is.DenyUnlisted, was.DenyUnlisted, is.DenyUnlisted)
	excuse(&is.AllowSeparators, was.AllowSeparators, !is.AllowSeparators)
	excuse(&is.Confine, was.Confine, is.Confine)
	excuse(&is.RequireSessionID, was.RequireSessionID, is.RequireSessionID)
	excuse(&is.SessionTimeout, was.SessionTimeout, is.SessionTimeout < was.SessionTimeout)

	// A program taken off the write or system list may fall back to being a read.
	excuse(&next.Commands.Read.Programs, old.Commands.Read.Programs, subset(next.Commands.Read.Programs, old.Commands.Read.Programs))
	excuse(&next.Commands.Blocked, old.Commands.Blocked, subset(old.Commands.Blocked, next.Commands.Blocked))
	excuse(&next.Commands.DangerousPatterns, old.Commands.DangerousPatterns, subset(old.Commands.DangerousPatterns, next.Commands.DangerousPatterns))

	excuse(&next.Approvals.AskToAdmit, old.Approvals.AskToAdmit, next.Approvals.AskToAdmit)
	excuse(&next.Approvals.AutoApprove, old.Approvals.AutoApprove, subset(next.Approvals.AutoApprove, old.Approvals.AutoApprove))
	excuse(&next.Approvals.Scripted, old.Approvals.Scripted, !next.Approvals.Scripted)
	excuse(&next.Approvals.Elicit, old.Approvals.Elicit, !next.Approvals.Elicit)

	excuse(&next.Threats.Hold, old.Threats.Hold, next.Threats.Hold)
	excuse(&next.Threats.Patterns, old.Threats.Patterns, subset(old.Threats.Patterns, next.Threats.Patterns))
	excuse(&next.Threats.Mute, old.Threats.Mute, !slices.ContainsFunc(slices.Collect(maps.Keys(next.Threats.Mute)), func(server string) bool {
		return !subset(next.Threats.Mute[server], old.Threats.Mute[server])
	}))

	excuse(&next.HTTP, old.HTTP, next.HTTP.Listen == "")
	excuse(&next.Audit, old.Audit, next.Audit.MaxAge >= old.Audit.MaxAge && next.Audit.MaxSize >= old.Audit.MaxSize)
	excuse(&next.Notify.Command, old.Notify.Command, len(next.Notify.Command) == 0)
	return !reflect.DeepEqual(old, next)
}

// policy leaves out the servers, and what grants nothing.
func (c Config) policy() Config {
	c.Path, c.Files, c.Identity, c.Servers = "", nil, Identity{}, nil
	c.Secrets, c.substituted, c.Notices = nil, nil, nil
	c.Security.CommandTimeout, c.Security.MaxOutput = 0, 0
	c.Approvals.Hold, c.Approvals.Expire = 0, 0
	c.Notify.Bell, c.Notify.Terminal = false, false
	return c
}

func excuse[T any](setting *T, old T, harmless bool) {
	if harmless {
		*setting = old
	}
}

func subset[T comparable](part, whole []T) bool {
	return !slices.ContainsFunc(part, func(item T) bool { return !slices.Contains(whole, item) })
}
