package config

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"mcpconsole/engine/config/document"
)

// A section is one table as the operator sees it in a diff: a setting on each line, defaults included.
type section struct {
	header string
	lines  []string
}

func (s section) String() string {
	return strings.Join(slices.Concat([]string{s.header}, s.lines), "\n")
}

// set adds a line, unless the value is empty. Text is quoted, so that it cannot forge a line.
func (s section) set(key string, value any) section {
	switch value := value.(type) {
	case string:
		if value != "" {
			s.lines = append(s.lines, key+" = "+document.TOMLValue(value))
		}
	case []string:
		if len(value) > 0 {
			s.lines = append(s.lines, key+" = "+document.TOMLValue(value))
		}
	default:
		s.lines = append(s.lines, fmt.Sprintf("%s = %v", key, value))
	}
	return s
}

// each adds a line for every item, so that a diff picks out the one that changed.
func (s section) each(key string, items []string) section {
	for _, item := range items {
		s.lines = append(s.lines, key+" += "+document.TOMLValue(item))
	}
	return s
}

func pick(yes bool, ifNot, ifSo string) string {
	if yes {
		return ifSo
	}
	return ifNot
}

func (s Server) describe(masks *secretLabels) section {
	table := section{header: "[" + pick(s.PowerShell != nil, "mcp.", "powershell.") + document.TOMLKey(s.Name) + "]"}.
		set("command", masks.hide(s.Command, nil)).
		set("args", masks.hideArguments(s.Args)).
		set("url", masks.hide(s.URL, SecretsIn("", s.URL))).
		set("oauth.client_id", masks.hide(s.OAuth.ClientID, nil)).
		set("oauth.client_secret", masks.hide(s.OAuth.ClientSecret, []string{s.OAuth.ClientSecret})).
		set("oauth.scopes", s.OAuth.Scopes)
	named := func(key string, values map[string]string) {
		for _, name := range slices.Sorted(maps.Keys(values)) {
			secrets := SecretsAt(name, values[name])
			table.lines = append(table.lines, fmt.Sprintf("%s.%s = %s", key, document.TOMLKey(name), document.TOMLValue(masks.hide(values[name], secrets))))
		}
	}
	named("env", s.Env)
	named("headers", s.Headers)
	if worker := s.PowerShell; worker != nil {
		table = table.set("pwsh", worker.Program).set("serverInfo", worker.Identity.describe())
		for _, module := range worker.Modules {
			table = table.set("module", slices.Compact([]string{module.Name, cmp.Or(module.Path, module.Name)})).each("cmdlets", module.Cmdlets)
		}
		for _, script := range worker.Scripts {
			table = table.set("script", script.Path).each("cmdlets", script.Cmdlets)
		}
	}
	if s.URL == "" {
		table = table.set("cwd", s.Cwd)
	}
	table = table.set("approval", string(s.Approval)).set("timeout", s.Timeout).set("shared", s.Shared).set("roots", s.Roots)
	for _, tool := range slices.Sorted(maps.Keys(s.Tools)) {
		table = table.set("tools."+document.TOMLKey(tool), string(s.Tools[tool]))
	}
	return table.set("# cannot start", masks.hide(s.Fault, nil))
}

func (i Identity) describe() string {
	return strings.TrimSpace(i.Name + " " + i.Version + " " + i.Description)
}

func (c *Config) describe(masks *secretLabels) []section {
	threats := section{header: "[threats]"}.set("mode", pick(c.Threats.Hold, "audit", "hold"))
	for _, p := range c.Threats.Patterns {
		threats = threats.set("patterns."+document.TOMLKey(p.Name), []string{p.Regexp, p.Severity, pick(p.Arguments, "results", pick(p.Results, "arguments", "both"))})
	}
	for _, server := range slices.Sorted(maps.Keys(c.Threats.Mute)) {
		threats = threats.each("mute."+document.TOMLKey(server), c.Threats.Mute[server])
	}
	return []section{
		section{header: "[server]"}.set("name", c.Identity.describe()).set("only", c.OnlyServer),
		section{header: "[security]"}.
			each("whitelisted_directories", c.Security.WhitelistedDirectories).
			set("directory_mode", string(c.Security.DirectoryMode)).
			set("unlisted_commands", pick(c.Security.DenyUnlisted, "ask", "deny")).
			set("allow_command_separators", c.Security.AllowSeparators).
			set("confine", c.Security.Confine).
			set("require_session_id", c.Security.RequireSessionID).
			set("session_timeout", c.Security.SessionTimeout).
			set("command_timeout", c.Security.CommandTimeout).
			set("max_output_size", c.Security.MaxOutput),
		section{header: "[commands]"}.
			list("read", c.Commands.Read).list("write", c.Commands.Write).list("system", c.Commands.System).
			each("blocked", c.Commands.Blocked).
			each("dangerous_patterns", c.Commands.DangerousPatterns),
		section{header: "[approvals]"}.
			set("admit", pick(c.Approvals.AskToAdmit, "auto", "ask")).
			each("auto_approve", c.Approvals.AutoApprove).
			set("hold", c.Approvals.Hold).
			set("expire", c.Approvals.Expire).
			set("scripted", c.Approvals.Scripted).
			set("elicit", c.Approvals.Elicit),
		threats,
		section{header: "[http]"}.set("listen", c.HTTP.Listen),
		section{header: "[audit]"}.set("max_age", c.Audit.MaxAge).set("max_size", c.Audit.MaxSize),
		section{header: "[notify]"}.
			set("bell", c.Notify.Bell).
			set("terminal", c.Notify.Terminal).
			set("command", masks.hideArguments(c.Notify.Command)),
	}
}

func (s section) list(key string, list CommandList) section {
	if list.Replaces {
		s.lines = append(s.lines, key+" = []  # in place of the built-in list")
	}
	return s.each(key, list.Programs)
}

// secretLabels gives each secret a number, so that a changed one shows as changed.
type secretLabels struct {
	everywhere []string
	numbered   []string
}

// maskedEverywhere leaves out the secrets that the file itself spells out.
// Those are masked only where they stand: otherwise a file could hide a
// command from the operator by also giving it as the value of API_KEY.
func (c *Config) maskedEverywhere() []string {
	return slices.DeleteFunc(slices.Clone(c.Secrets), func(secret string) bool {
		return !slices.Contains(c.substituted, secret)
	})
}

func (m *secretLabels) hide(value string, secrets []string) string {
	return Mask(value, slices.Concat(secrets, m.everywhere), func(secret string) string {
		if !slices.Contains(m.numbered, secret) {
			m.numbered = append(m.numbered, secret)
		}
		return fmt.Sprintf("‹secret %d›", 1+slices.Index(m.numbered, secret))
	})
}

func (m *secretLabels) hideArguments(args []string) []string {
	hidden := make([]string, len(args))
	previous := ""
	for i, arg := range args {
		hidden[i], previous = m.hide(arg, SecretsInArgument(previous, arg)), arg
	}
	return hidden
}

// Mask replaces each of the secrets in s, the longest first, with its label.
func Mask(s string, secrets []string, label func(secret string) string) string {
	secrets = slices.DeleteFunc(slices.Clone(secrets), func(secret string) bool { return secret == "" || !strings.Contains(s, secret) })
	slices.SortStableFunc(secrets, func(a, b string) int { return len(b) - len(a) })
	var pairs []string
	for _, secret := range secrets {
		pairs = append(pairs, secret, label(secret))
	}
	return strings.NewReplacer(pairs...).Replace(s)
}
