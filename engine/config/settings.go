package config

import (
	"time"

	"mcpconsole/approvals"
)

// This file lists every setting. To add one, give Config or Server a field and describe it here: loading, the CMD_LINE_MCP_*
// variables, the defaults and the reload's diff all follow from that. Then document it in docs/configuration.md.

// A table is a top-level table with fixed keys.
type table struct {
	name     string
	settings []anySetting[Config]
}

// tables is filled in by init, because reading a setting can refer back to it: an error says where a misplaced key belongs.
var tables []table

func init() {
	tables = []table{
		{"security", securitySettings},
		{"commands", commandSettings},
		{"approvals", approvalSettings},
		{"network", networkSettings},
		{"threats", threatSettings},
		{"http", httpSettings},
		{"audit", auditSettings},
		{"undo", undoSettings},
		{"notify", notifySettings},
		{"export", exportSettings},
	}
}

// DefaultMaxOutput is the default of security.max_output_size.
const DefaultMaxOutput = 100 << 10

var securitySettings = []anySetting[Config]{
	// The default depends on the working directory, so defaults sets it.
	whitelistSetting{setting[Config, []string]{
		key: "whitelisted_directories", field: func(c *Config) *[]string { return &c.Security.WhitelistedDirectories },
		format: directoryList, harmless: itemsRemoved[string],
	}},
	setting[Config, DirectoryMode]{
		key: "directory_mode", field: func(c *Config) *DirectoryMode { return &c.Security.DirectoryMode },
		format: choice(DirectoriesAsk, DirectoriesStrict, DirectoriesAuto), initial: DirectoriesAsk,
		harmless: func(old, next DirectoryMode) bool { return next == DirectoriesStrict || old == DirectoriesAuto },
	},
	setting[Config, bool]{
		key: "unlisted_commands", field: func(c *Config) *bool { return &c.Security.DenyUnlisted },
		format: either("ask", "deny"), harmless: turnedOn,
	},
	setting[Config, bool]{
		key: "allow_command_separators", field: func(c *Config) *bool { return &c.Security.AllowSeparators },
		format: scalar(boolean), initial: true, harmless: turnedOff,
	},
	setting[Config, bool]{
		key: "confine", field: func(c *Config) *bool { return &c.Security.Confine },
		format: scalar(boolean), initial: true, harmless: turnedOn,
	},
	setting[Config, bool]{
		key: "require_session_id", field: func(c *Config) *bool { return &c.Security.RequireSessionID },
		format: scalar(boolean), harmless: turnedOn,
	},
	setting[Config, time.Duration]{
		key: "session_timeout", field: func(c *Config) *time.Duration { return &c.Security.SessionTimeout },
		format: timeSpan(duration), initial: time.Hour, harmless: lowered[time.Duration],
	},
	setting[Config, time.Duration]{
		key: "command_timeout", field: func(c *Config) *time.Duration { return &c.Security.CommandTimeout },
		format: timeSpan(duration), initial: 2 * time.Minute, harmless: anyChange[time.Duration],
	},
	setting[Config, int]{
		key: "max_output_size", field: func(c *Config) *int { return &c.Security.MaxOutput },
		format: scalar(size[int]), initial: DefaultMaxOutput, harmless: anyChange[int],
	},
	setting[Config, bool]{
		key: "command_timeout_from", field: func(c *Config) *bool { return &c.Security.HardTimeout },
		format: either("output", "start"), harmless: anyChange[bool],
	},
	setting[Config, bool]{
		key: "result_text", field: func(c *Config) *bool { return &c.Security.JSONText },
		format: either("lines", "json"), harmless: anyChange[bool],
	},
}

var commandSettings = []anySetting[Config]{
	setting[Config, CommandList]{
		key: "read", field: func(c *Config) *CommandList { return &c.Commands.Read },
		format: commandList,
		harmless: func(old, next CommandList) bool {
			return old.Replaces == next.Replaces && itemsRemoved(old.Programs, next.Programs)
		},
	},
	// No change to write or system is harmless, because a program that is taken off either list may fall back to being a read.
	setting[Config, CommandList]{
		key: "write", field: func(c *Config) *CommandList { return &c.Commands.Write },
		format: commandList,
	},
	setting[Config, CommandList]{
		key: "system", field: func(c *Config) *CommandList { return &c.Commands.System },
		format: commandList,
	},
	setting[Config, []string]{
		key: "blocked", field: func(c *Config) *[]string { return &c.Commands.Blocked },
		format: stringList(adding, blockedProgram), harmless: itemsAdded[string],
	},
	setting[Config, []string]{
		key: "dangerous_patterns", field: func(c *Config) *[]string { return &c.Commands.DangerousPatterns },
		format: stringList(adding, dangerousPattern), harmless: itemsAdded[string],
	},
}

var approvalSettings = []anySetting[Config]{
	setting[Config, bool]{
		key: "admit", field: func(c *Config) *bool { return &c.Approvals.AskToAdmit },
		format: either("auto", "ask"), harmless: turnedOn,
	},
	setting[Config, []string]{
		key: "auto_approve", field: func(c *Config) *[]string { return &c.Approvals.AutoApprove },
		format: stringList(replacing, oneOf[string](approvals.Write, approvals.System)), harmless: itemsRemoved[string],
	},
	setting[Config, time.Duration]{
		key: "hold", field: func(c *Config) *time.Duration { return &c.Approvals.Hold },
		format: timeSpan(durationOrZero), initial: 50 * time.Second, harmless: anyChange[time.Duration],
	},
	setting[Config, time.Duration]{
		key: "expire", field: func(c *Config) *time.Duration { return &c.Approvals.Expire },
		format: timeSpan(duration), initial: 10 * time.Minute, harmless: anyChange[time.Duration],
	},
	setting[Config, bool]{
		key: "scripted", field: func(c *Config) *bool { return &c.Approvals.Scripted },
		format: scalar(boolean), harmless: turnedOff,
	},
	setting[Config, bool]{
		key: "elicit", field: func(c *Config) *bool { return &c.Approvals.Elicit },
		format: scalar(boolean), harmless: turnedOff,
	},
}

var networkSettings = []anySetting[Config]{
	setting[Config, HostRules]{
		key: "allow", field: func(c *Config) *HostRules { return &c.Network.Allow },
		format: hostList, harmless: HostRules.coverAll,
	},
	setting[Config, HostRules]{
		key: "deny", field: func(c *Config) *HostRules { return &c.Network.Deny },
		format: hostList, harmless: func(old, next HostRules) bool { return next.coverAll(old) },
	},
}

var threatSettings = []anySetting[Config]{
	setting[Config, bool]{
		key: "mode", field: func(c *Config) *bool { return &c.Threats.Hold },
		format: either("audit", "hold"), harmless: turnedOn,
	},
	setting[Config, []ThreatPattern]{
		key: "patterns", field: func(c *Config) *[]ThreatPattern { return &c.Threats.Patterns },
		format: threatPatterns, harmless: itemsAdded[ThreatPattern],
	},
	setting[Config, map[string][]string]{
		key: "mute", field: func(c *Config) *map[string][]string { return &c.Threats.Mute },
		format: namedLists, harmless: itemsRemovedFromEach,
	},
}

var httpSettings = []anySetting[Config]{
	setting[Config, string]{
		key: "listen", field: func(c *Config) *string { return &c.HTTP.Listen },
		format: scalar(loopbackAddress), harmless: func(_, next string) bool { return next == "" },
	},
}

var auditSettings = []anySetting[Config]{
	setting[Config, time.Duration]{
		key: "max_age", field: func(c *Config) *time.Duration { return &c.Audit.MaxAge },
		format: timeSpan(retentionAge), initial: 90 * 24 * time.Hour, harmless: raised[time.Duration],
	},
	setting[Config, int64]{
		key: "max_size", field: func(c *Config) *int64 { return &c.Audit.MaxSize },
		format: scalar(retentionSize), initial: 1 << 30, harmless: raised[int64],
	},
}

var undoSettings = []anySetting[Config]{
	setting[Config, bool]{
		key: "enabled", field: func(c *Config) *bool { return &c.Undo.Enabled },
		format: scalar(boolean), initial: true, harmless: turnedOn,
	},
	setting[Config, time.Duration]{
		key: "max_age", field: func(c *Config) *time.Duration { return &c.Undo.MaxAge },
		format: timeSpan(retentionAge), initial: 30 * 24 * time.Hour, harmless: raised[time.Duration],
	},
	setting[Config, int64]{
		key: "max_size", field: func(c *Config) *int64 { return &c.Undo.MaxSize },
		format: scalar(retentionSize), initial: 2 << 30, harmless: raised[int64],
	},
	setting[Config, int64]{
		key: "max_file_size", field: func(c *Config) *int64 { return &c.Undo.MaxFileSize },
		format: scalar(retentionSize), initial: 50 << 20, harmless: raised[int64],
	},
}

var notifySettings = []anySetting[Config]{
	setting[Config, bool]{
		key: "bell", field: func(c *Config) *bool { return &c.Notify.Bell },
		format: scalar(boolean), initial: true, harmless: anyChange[bool],
	},
	setting[Config, bool]{
		key: "terminal", field: func(c *Config) *bool { return &c.Notify.Terminal },
		format: scalar(boolean), initial: true, harmless: anyChange[bool],
	},
	setting[Config, []string]{
		key: "command", field: func(c *Config) *[]string { return &c.Notify.Command },
		format: commandLine, harmless: func(_, next []string) bool { return len(next) == 0 },
	},
}

// A serverSetting is a key of [mcp.NAME] or [powershell.NAME].
type serverSetting struct {
	kinds serverKind // the servers that have it
	// live is true if a change applies to the server as it runs. Any other change restarts the server, which counts as widening.
	live bool
	anySetting[Server]
}

var serverSettings = []serverSetting{
	{kinds: anyServer, anySetting: setting[Server, bool]{
		key: "enabled", field: func(s *Server) *bool { return &s.Disabled },
		format: negated,
	}},
	{kinds: anyServer, live: true, anySetting: setting[Server, []string]{
		key: "projects", field: func(s *Server) *[]string { return &s.Scope.Projects },
		format: projectList,
	}},
	{kinds: anyServer, live: true, anySetting: setting[Server, []string]{
		key: "except_projects", field: func(s *Server) *[]string { return &s.Scope.Except },
		format: projectList,
	}},
	{kinds: programServer, anySetting: setting[Server, string]{
		key: "command", field: func(s *Server) *string { return &s.Command },
		format: expandedText((*loader).program, noSecrets),
	}},
	{kinds: programServer, anySetting: setting[Server, []string]{
		key: "args", field: func(s *Server) *[]string { return &s.Args },
		format: argumentList,
	}},
	{kinds: remoteServer, anySetting: setting[Server, string]{
		key: "url", field: func(s *Server) *string { return &s.URL },
		format: expandedText((*loader).expanded, urlSecrets),
	}},
	{kinds: remoteServer, anySetting: setting[Server, OAuth]{
		key: "oauth", field: func(s *Server) *OAuth { return &s.OAuth },
		format: oauthClient,
	}},
	{kinds: programServer | powerShellServer, anySetting: setting[Server, map[string]string]{
		key: "env", field: func(s *Server) *map[string]string { return &s.Env },
		format: namedValues,
	}},
	{kinds: remoteServer, anySetting: setting[Server, map[string]string]{
		key: "headers", field: func(s *Server) *map[string]string { return &s.Headers },
		format: namedValues,
	}},
	{kinds: powerShellServer, anySetting: setting[Server, string]{
		key: "pwsh", field: func(s *Server) *string { return &s.PowerShell.Program },
		format: expandedText((*loader).program, noSecrets), initial: "pwsh",
	}},
	{kinds: powerShellServer, anySetting: setting[Server, []CmdletSource]{
		key: "modules", field: func(s *Server) *[]CmdletSource { return &s.PowerShell.Modules },
		format: cmdletSources,
	}},
	{kinds: powerShellServer, anySetting: setting[Server, []CmdletSource]{
		key: "scripts", field: func(s *Server) *[]CmdletSource { return &s.PowerShell.Scripts },
		format: cmdletSources,
	}},
	// The default is the directory of the server's file, so newServer sets it.
	{kinds: programServer | powerShellServer, anySetting: setting[Server, string]{
		key: "cwd", field: func(s *Server) *string { return &s.Cwd },
		format: expandedText((*loader).path, noSecrets),
	}},
	{kinds: programServer, anySetting: setting[Server, *Sandbox]{
		key: SandboxKey, field: func(s *Server) **Sandbox { return &s.Sandbox },
		format: sandboxTable,
	}},
	// A path that is added lets an edit start a program, and one that is removed is no longer protected, so either widens.
	{kinds: programServer | powerShellServer, live: true, anySetting: setting[Server, []string]{
		key: "watch", field: func(s *Server) *[]string { return &s.Watch },
		format: watchList,
	}},
	// Whether a change to approval or to tools widens depends on both, so Compare asks asksLessThan about the two together.
	{kinds: anyServer, live: true, anySetting: setting[Server, Approval]{
		key: "approval", field: func(s *Server) *Approval { return &s.Approval },
		format: choice(AskForWrites, AskAlways, AskNever), initial: AskForWrites, harmless: anyChange[Approval],
	}},
	{kinds: anyServer, live: true, anySetting: setting[Server, map[string]ToolRule]{
		key: "tools", field: func(s *Server) *map[string]ToolRule { return &s.Tools },
		format: toolRules, harmless: anyChange[map[string]ToolRule],
	}},
	{kinds: anyServer, live: true, anySetting: setting[Server, time.Duration]{
		key: "timeout", field: func(s *Server) *time.Duration { return &s.Timeout },
		format: timeSpan(duration), initial: 2 * time.Minute, harmless: anyChange[time.Duration],
	}},
	{kinds: anyServer, live: true, anySetting: setting[Server, time.Duration]{
		key: "startup_timeout", field: func(s *Server) *time.Duration { return &s.StartupTimeout },
		format: unlessZero(timeSpan(duration)), harmless: anyChange[time.Duration],
	}},
	{kinds: mcpServer, anySetting: setting[Server, bool]{
		key: "shared", field: func(s *Server) *bool { return &s.Shared },
		format: scalar(boolean),
	}},
	{kinds: mcpServer, anySetting: setting[Server, bool]{
		key: "roots", field: func(s *Server) *bool { return &s.Roots },
		format: scalar(boolean),
	}},
}
