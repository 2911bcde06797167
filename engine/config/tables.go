package config

import (
	"cmp"
	"net"
	"net/netip"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"
	"unicode"

	"mcpconsole/approvals"
	"mcpconsole/engine/config/document"
	"mcpconsole/engine/text"
)

// tables are the top-level tables with fixed keys.
func (l *loader) tables() map[string]keys {
	security, commands, gate := &l.Security, &l.Commands, &l.Approvals
	return map[string]keys{
		"security": {
			"whitelisted_directories":  replacing(&security.WhitelistedDirectories, l.directory),
			"directory_mode":           into(&security.DirectoryMode, oneOf(DirectoriesAsk, DirectoriesStrict, DirectoriesAuto)),
			"unlisted_commands":        into(&security.DenyUnlisted, either("ask", "deny")),
			"allow_command_separators": into(&security.AllowSeparators, boolean),
			"confine":                  into(&security.Confine, boolean),
			"require_session_id":       into(&security.RequireSessionID, boolean),
			"session_timeout":          into(&security.SessionTimeout, duration),
			"command_timeout":          into(&security.CommandTimeout, duration),
			"max_output_size":          into(&security.MaxOutput, size[int]),
			// These two are cmd-line-mcp's.
			"auto_approve_directories_in_desktop_mode": security.setDesktopMode,
			"allow_user_confirmation":                  into(new(bool), boolean),
		},
		"commands": {
			"read":               commands.Read.set,
			"write":              commands.Write.set,
			"system":             commands.System.set,
			"blocked":            adding(&commands.Blocked, blockedProgram),
			"dangerous_patterns": adding(&commands.DangerousPatterns, dangerousPattern),
		},
		"approvals": {
			"admit":        into(&gate.AskToAdmit, either("auto", "ask")),
			"auto_approve": replacing(&gate.AutoApprove, oneOf(approvals.Write, approvals.System)),
			"hold":         into(&gate.Hold, durationOrZero),
			"expire":       into(&gate.Expire, duration),
			"scripted":     into(&gate.Scripted, boolean),
			"elicit":       into(&gate.Elicit, boolean),
		},
		"threats": {
			"mode":     into(&l.Threats.Hold, either("audit", "hold")),
			"patterns": adding(&l.Threats.Patterns, threatPattern),
			"mute":     mapping(&l.Threats.Mute, words),
		},
		"http": {"listen": into(&l.HTTP.Listen, loopbackAddress)},
		"audit": {
			"max_age":  into(&l.Audit.MaxAge, auditAge),
			"max_size": into(&l.Audit.MaxSize, auditSize),
		},
		"notify": {
			"bell":     into(&l.Notify.Bell, boolean),
			"terminal": into(&l.Notify.Terminal, boolean),
			"command":  l.setNotifyCommand,
		},
	}
}

// homeOf returns the top-level table that has a key, if one does.
func homeOf(key string) string {
	for name, table := range (&loader{Config: &Config{}}).tables() {
		if table[key] != nil {
			return name
		}
	}
	return ""
}

// readTables reads a whole file. What belongs to another program is skipped,
// but a slip that would silently drop a setting is an error.
func (l *loader) readTables(root *document.Node, tables map[string]keys) error {
	top := keys{"mcp": entries(l.readMCP), "powershell": entries(l.readPowerShell)}
	for name, table := range tables {
		top[name] = table.read
	}
	names := top.names()
	var skipped []string
	earlier := len(l.Servers)
	err := entries(func(entry *document.Node) error {
		if set, ok := top[entry.Name]; ok {
			return set(entry)
		}
		if slices.Contains([]string{"mcpServers", "mcp_servers", "servers"}, entry.Name) {
			return entry.Errorf("%s is how an AI client lists its servers; write [mcp.NAME] tables, or run `mcpconsole import` on this file", entry.Name)
		}
		if name, near := nearest(entry.Name, names); near {
			return entry.Errorf("unknown table %s; did you mean %s?", entry.Path(), name)
		}
		if home := homeOf(entry.Name); home != "" && entry.Kind != document.Table {
			return entry.Errorf("%s is outside any table; move it under [%s]", entry.Name, home)
		}
		for _, key := range entry.Children {
			if home := homeOf(key.Name); home != "" && strings.EqualFold(entry.Name, ShellServer) {
				return key.Errorf("the shell has no table of its own; move %s under [%s]", key.Name, home)
			}
		}
		skipped = append(skipped, entry.Path())
		return nil
	})(root)
	// The tree groups [mcp.*] and [powershell.*], which may take turns in the file.
	place := func(s Server) int { return cmp.Or(root.Get("mcp", s.Name), root.Get("powershell", s.Name)).Offset() }
	slices.SortFunc(l.Servers[earlier:], func(a, b Server) int { return place(a) - place(b) })
	if len(skipped) > 0 {
		l.Notices = append(l.Notices, root.File+": skipped what mcpconsole does not use: "+strings.Join(skipped, ", "))
	}
	return err
}

func (c *CommandList) set(n *document.Node) error {
	if n.Format == document.JSON {
		*c = CommandList{Replaces: true}
	}
	return adding(&c.Programs, programName)(n)
}

// programName refuses several words, which no program would ever match.
func programName(n *document.Node) (string, error) {
	name, err := word(n)
	if err == nil && strings.ContainsFunc(name, unicode.IsSpace) {
		err = n.Errorf(`%s takes one program's name in each item, as in ["npm", "pip"]; to refuse certain arguments, use dangerous_patterns`, n.Path())
	}
	return name, err
}

// blockedProgram drops a directory, as a program is blocked by its name wherever it is.
func blockedProgram(n *document.Node) (string, error) {
	name, err := programName(n)
	return filepath.Base(name), err
}

// auditAge and auditSize refuse to guess a unit, since a wrong guess would erase the record.
func auditAge(n *document.Node) (time.Duration, error) {
	age, err := duration(n)
	if unit := strings.ToLower(strings.Trim(n.Text, "0123456789. ")); err == nil && age < 24*time.Hour && (unit == "" || unit == "m") {
		err = n.Errorf(`%s would keep records for only %v; write days, as in "90d", or spell the unit out, as in "90 minutes"`, n.Path(), age)
	}
	return age, err
}

func auditSize(n *document.Node) (int64, error) {
	bytes, err := size[int64](n)
	if err == nil && bytes < 1e6 && !strings.ContainsFunc(n.Text, unicode.IsLetter) {
		err = n.Errorf(`%s would keep only %d bytes of records; give a unit, as in "500MB"`, n.Path(), bytes)
	}
	return bytes, err
}

func words(n *document.Node) (list []string, err error) {
	err = adding(&list, word)(n)
	return list, err
}

func dangerousPattern(n *document.Node) (string, error) {
	pattern, err := patternText(n)
	if err != nil {
		return "", err
	}
	if _, err := CompilePattern(pattern); err != nil {
		return "", n.Errorf("%s: %s; write a Python regular expression, with a backslash before a literal ( [ * + or ?", n.Path(), text.Visible(err.Error()))
	}
	return pattern, nil
}

func patternText(n *document.Node) (string, error) {
	pattern, err := n.Scalar()
	switch {
	case err != nil:
		return "", err
	case pattern == "":
		return "", n.Errorf("%s has an empty pattern, which would match everything; remove it", n.Path())
	case strings.Contains(pattern, "\b"):
		return "", n.Errorf(`%s: \b between double quotes is a backspace, not a word boundary; write \\b`, n.Path())
	}
	return pattern, nil
}

func goPattern(n *document.Node) (string, error) {
	pattern, err := patternText(n)
	if err != nil {
		return "", err
	}
	if _, err := regexp.Compile(pattern); err != nil {
		return "", n.Errorf("%s: %s; write a Go (RE2) regular expression", n.Path(), text.Visible(err.Error()))
	}
	return pattern, nil
}

func threatPattern(n *document.Node) (ThreatPattern, error) {
	pattern := ThreatPattern{Severity: "medium"}
	scan := []string{"both"}
	err := keys{
		"name":     into(&pattern.Name, plain),
		"regexp":   into(&pattern.Regexp, goPattern),
		"severity": into(&pattern.Severity, oneOf("low", "medium", "high")),
		"scan":     replacing(&scan, oneOf("arguments", "results", "both")),
	}.read(n)
	if err == nil && (pattern.Name == "" || pattern.Regexp == "" || len(scan) == 0) {
		err = n.Errorf("each of %s needs a name, a regexp and something to scan", n.Path())
	}
	both := slices.Contains(scan, "both")
	pattern.Arguments = both || slices.Contains(scan, "arguments")
	pattern.Results = both || slices.Contains(scan, "results")
	return pattern, err
}

func loopbackAddress(n *document.Node) (string, error) {
	value, err := n.Scalar()
	if value = strings.TrimSpace(value); err != nil || value == "" {
		return "", err
	}
	host, port, err := net.SplitHostPort(value)
	if err != nil {
		host, port = "localhost", value
	}
	switch strings.ToLower(host) {
	case "localhost":
		host = "127.0.0.1"
	case "":
		host = "0.0.0.0"
	}
	address, err := netip.ParseAddrPort(net.JoinHostPort(host, port))
	if err != nil || !address.Addr().IsLoopback() {
		return "", n.Errorf(`%s must be a loopback address and a port, as in "127.0.0.1:7333"; from another machine, use an SSH tunnel`, n.Path())
	}
	return address.String(), nil
}

func (l *loader) setNotifyCommand(n *document.Node) error {
	var command []string
	if err := l.arguments(&command)(n); err != nil {
		return err
	}
	if len(command) > 0 {
		if command[0] == "" {
			return n.Errorf("%s names no program; remove it, or write []", n.Path())
		}
		command[0] = resolveProgram(n, command[0])
	}
	l.Notify.Command = command
	l.Secrets = append(l.Secrets, SecretArguments(command)...)
	return nil
}
