package shell

import (
	"cmp"
	"slices"

	"mcpconsole/approvals"
	"mcpconsole/engine/config"
	"mcpconsole/engine/shell/programs"
)

func whitelist(r request) []string {
	dirs := append([]string{}, r.Policy.Security.WhitelistedDirectories...)
	if r.Policy.Shell.PermitsProject(r.Place) && !slices.Contains(dirs, r.Place.Root) {
		dirs = append(dirs, r.Place.Root)
	}
	return dirs
}

func (s *Server) directories(r request) object {
	approved, writable := []string{}, []string{}
	for _, grant := range r.Rights() {
		if grant.Kind == approvals.WriteDir {
			writable = append(writable, grant.Subject)
		}
		if (grant.Kind == approvals.ReadDir || grant.Kind == approvals.WriteDir) && !slices.Contains(approved, grant.Subject) {
			approved = append(approved, grant.Subject)
		}
	}
	return object{"whitelisted_directories": whitelist(r), "session_approved_directories": approved,
		"session_writable_directories": writable, "working_directory": s.Directory(r.Policy, r.Place)}
}

func (s *Server) commands(r request) object {
	rules := r.Policy.Shell
	return object{"read_commands": rules.Listed(programs.Reading), "write_commands": rules.Listed(programs.Writing),
		"system_commands": rules.Listed(programs.System), "blocked_commands": rules.Blocked()}
}

func separators(r request) object {
	rules := r.Policy.Shell
	return object{"pipe": rules.Allows("|"), "semicolon": rules.Allows(";"), "ampersand": rules.Allows("&")}
}

func (s *Server) help(r request) object {
	example := func(command, description string) object {
		return object{"command": command, "description": description}
	}
	unlisted := "Any other program waits for the operator, who can allow it, with its subcommand, in a directory. It can write only there."
	network := "The network is granted separately."
	if r.Policy.Shell.HasSandboxFor(r.Place.Root) {
		unlisted += " The operator can also grant all work in the project's sandbox, including bash, sh -c, eval and source."
		network = "The network is granted by host and port. A connection to a new host waits while the operator is asked."
	}
	if r.Policy.Security.DenyUnlisted {
		unlisted = "Any other program is refused."
	}
	return object{
		"capabilities": object{"supported_commands": s.commands(r), "command_chaining": separators(r),
			"syntax": "bash: pipes, &&, ||, ;, &, redirections, here-documents, globs, braces, variables, $(…), <(…), " +
				"loops and functions. There is no input and no terminal."},
		"examples": []object{
			example("grep -rn TODO src | head -20", "Search, and keep the output short."),
			example("sed -n '40,80p' main.go", "Read part of a file."),
			example("find . -name '*.go' | xargs wc -l", "Run a command on many files."),
			example("git log --oneline -5", "Look at a repository."),
			example("cat > notes.txt <<'EOF'\nhello\nEOF", "Write a file. The operator sees the difference."),
			example("go test ./... &", "Start a long job. get_job_output follows it."),
		},
		"recommended_approach": object{
			"reading": "Use execute_read_command, which runs at once in permitted directories.",
			"writing": "Use execute_command. It asks the operator by itself, once for all that the line needs.",
			"paths":   "Spell paths and options out. The operator cannot be asked about a path that is known only once the line runs.",
			"waiting": "If a call is answered with \"still waiting\", repeat it unchanged.",
		},
		"permissions": object{
			"read_commands":     "Run without approval. A line ranks by what it does: sed -n reads, and sed -i writes.",
			"write_commands":    "Wait for the operator, unless writes are granted in that directory. Deleting is granted separately.",
			"system_commands":   "Wait for the operator. " + network,
			"unlisted_commands": unlisted,
			"directories": "list_directories names those that are permitted. Credential stores ask every time. " +
				"To let an unlisted program write in another, call approve_directory with write, and with program set to its command.",
		},
	}
}

func (s *Server) configuration(r request) object {
	rules := r.Policy.Shell
	identity := r.Policy.Identity
	security := r.Policy.Security
	count := func(list programs.Category) int { return len(rules.Listed(list)) }
	return object{
		"server": object{"name": cmp.Or(identity.Name, config.ShellServer), "version": identity.Version,
			"description": identity.Description},
		"security": object{"session_timeout": int(security.SessionTimeout.Seconds()),
			"command_timeout": security.CommandTimeout.Seconds(),
			"max_output_size": security.MaxOutput, "require_session_id": security.RequireSessionID, "allow_user_confirmation": true,
			"allow_command_separators": security.AllowSeparators,
			"whitelisted_directories":  whitelist(r), "directory_mode": security.DirectoryMode,
			"auto_approve_directories_in_desktop_mode": security.DirectoryMode == config.DirectoriesAuto,
			"confined": rules.Confined, "confinement": rules.Confinement},
		"output": object{"max_size": security.MaxOutput, "format": "text"},
		"commands": object{"read_count": count(programs.Reading), "write_count": count(programs.Writing),
			"system_count": count(programs.System), "blocked_count": len(rules.Blocked())},
		"separator_support":      separators(r),
		"directory_whitelisting": object{"enabled": true, "whitelisted_directories": whitelist(r), "mode": security.DirectoryMode},
	}
}
