package agent

// This file works out how Codex would run a command: in which shell, in what sandbox, and whether it would ask first.

import (
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"sync"

	"github.com/tidwall/gjson"

	"mcpconsole/approvals"
	"mcpconsole/engine/protect"
)

// A confinement is what Codex's sandbox does to the commands of a turn.
type confinement int

const (
	// looseSandbox stands for any sandbox that allows more than a project's grant does, and for one of which nothing is known.
	looseSandbox confinement = iota
	projectSandbox
	noSandbox
)

// ShellOf offers to replace a command only if Codex has no sandbox, because its sandbox refuses the host's socket.
//
// A command about which Codex would ask does not count as sandboxed. Its question does not say whether the command stays in the
// sandbox, so the command would have to be judged again, and the user would be asked twice.
func (codex) ShellOf(event *Event, line, project string) Shell {
	settings := settingsOfTurn(event)
	if settings == nil || runtime.GOOS == "windows" {
		return Shell{}
	}
	confined := confinementOf(settings[0], project)
	if slices.ContainsFunc(settings[1:], func(later gjson.Result) bool { return confinementOf(later, project) != confined }) {
		return Shell{}
	}
	if line == "" {
		return Shell{Sandboxed: confined == projectSandbox}
	}
	commands := commandsIn(line)
	rules := rulesFor(event, settings[0].Get("cwd").Str)
	if confined == noSandbox {
		return Shell{Replaceable: !rules.mayDecide(commands, promptRule, forbidRule)}
	}
	permissions := decodeObject(event.Input).text("sandbox_permissions")
	leaves := permissions != "" && permissions != "use_default" || rules.mayDecide(commands, allowRule)
	asks := settings[0].Get("approval_policy").Str == "untrusted" || rules.mayDecide(commands, promptRule) ||
		slices.ContainsFunc(commands, removesByForce)
	return Shell{Sandboxed: confined == projectSandbox && !leaves && !asks}
}

// removesByForce reports whether a command is an `rm -f`, about which Codex asks even in its sandbox.
func removesByForce(words []string) bool {
	return filepath.Base(words[0]) == "rm" && slices.ContainsFunc(words[1:], func(word string) bool {
		return word == "--force" || strings.HasPrefix(word, "-") && !strings.HasPrefix(word, "--") && strings.Contains(word, "f")
	})
}

func confinementOf(settings gjson.Result, project string) confinement {
	profile := settings.Get("permission_profile")
	files := profile.Get("file_system")
	switch {
	case profile.Get("type").Str == "disabled":
		return noSandbox
	case profile.Get("type").Str != "managed", profile.Get("network").Str != "restricted", files.Get("type").Str != "restricted":
		return looseSandbox
	case settings.Get("network").IsObject(): // A proxy lets some hosts through.
		return looseSandbox
	}
	for _, entry := range files.Get("entries").Array() {
		path := entry.Get("path.path").Str
		switch {
		case isAmong("read deny none", entry.Get("access").Str):
		case isAmong("tmpdir slash_tmp", entry.Get("path.value.kind").Str):
		case !filepath.IsAbs(path) || !approvals.Within(project, protect.Resolve(path)):
			return looseSandbox
		}
	}
	return projectSandbox
}

// isBashOrZsh looks only at the name. Codex runs the machine's own shell of that name, whatever directory the model has put before it.
func isBashOrZsh(shell string) bool { return isAmong("bash zsh", filepath.Base(shell)) }

// shellGuard goes before a line whose shell is not known, since the line was judged as bash and a script may pick sh or PowerShell.
// In sh there is no `let`, and PowerShell cannot parse the "@". These are plain words, so Codex still applies its rules to the line.
const shellGuard = "let 1 || exit 126 @; "

// portableLine matches a line that is split into the same commands and words by all of those shells.
var portableLine = sync.OnceValue(func() *regexp.Regexp {
	const word = `([\w./:=+*,-]+|'[ -&(-~]*'|"[ !#%-\[\]-_a-~]*"|\|\|?|&&|2>&1|2>/dev/null)`
	return regexp.MustCompile(`^(` + word + `;?([ \n]+|$))*$`)
})

// guarded returns the line to run in the place of an event's own, or "" if that needs no guard.
func (c codex) guarded(event *Event) string {
	if event.Tool != codexShell {
		return ""
	}
	action, _ := c.actionOf(event, decodeObject(event.Input))
	if action.Kind != Command || portableLine().MatchString(action.Line) {
		return ""
	}
	if _, known := omittedArguments(event); known {
		return ""
	}
	// Codex applies rules to a command with a here-document only if it stands alone.
	if strings.Contains(action.Line, "<<") {
		commands := simpleCommands(action.Line)
		if len(commands) == 1 && rulesFor(event, directoryOfTurn(event)).mayDecide(commands, promptRule, forbidRule) {
			return ""
		}
	}
	return shellGuard + action.Line
}
