package clients

import (
	"bytes"
	"path/filepath"
	"slices"
	"time"

	"mcpconsole/engine/config/document"
	"mcpconsole/engine/hooks"
	"mcpconsole/engine/hooks/agent"
	"mcpconsole/engine/operator"
)

const preToolUse = "PreToolUse"

func claudeHooks() *hookSetup {
	return &hookSetup{
		file: func(m Machine) string { return filepath.Join(m.claudeDirectory(), "settings.json") },
		gate: preToolUse,
		events: []string{
			preToolUse, "PermissionRequest", "PostToolUse", "PostToolUseFailure",
			"SessionStart", "SessionEnd", "UserPromptSubmit", "Stop", "SubagentStop",
		},
		handler: claudeHandler, timeoutUnit: time.Second, check: checkClaudeHooks,
	}
}

// claudeHandler makes only the hook before a call fail closed. Any other would block the user's message, or keep the model going.
func claudeHandler(self []string, event string) []field {
	command := agent.Quote(slices.Concat(self, []string{"hook", agent.ClaudeCode})...)
	switch event {
	case preToolUse:
		return append(commandHandler(command+" || exit 2", hooks.Timeout, time.Second), blockOnFailure)
	case "PermissionRequest", "PostToolUse", "PostToolUseFailure":
		return commandHandler(command, hooks.Timeout, time.Second)
	}
	return commandHandler(command, noticeTimeout, time.Second)
}

func checkClaudeHooks(c *hookCheck, settings file) {
	c.requireStrictJSON(settings.File, bytes.TrimPrefix(settings.stored, []byte("\ufeff")), "comments and trailing commas")
	c.files = []*document.Node{settings.Node}
	if c.place.Root != "" {
		// From a directory below the project's top, Claude Code reads the top's local settings, and not its shared ones.
		const local = ".claude/settings.local.json"
		c.readProject(filepath.Join(c.place.Dir, ".claude/settings.json"), filepath.Join(c.place.Root, local), filepath.Join(c.place.Dir, local))
	}
	c.readManaged()
	for _, setting := range c.every("disableAllHooks") {
		if isTrue(setting) {
			c.turnedOffBy(setting)
		}
	}
	for _, managed := range c.managed {
		if setting := managed.Get("allowManagedHooksOnly"); isTrue(setting) {
			c.turnedOffBy(setting)
		}
	}
	// Only on Linux is a command replaced by one that connects to the host. There, Claude Code's sandbox cannot allow just one socket.
	if sandbox := c.last("sandbox", "enabled"); c.System == "linux" && isTrue(sandbox) &&
		!isTrue(c.last("sandbox", "network", "allowAllUnixSockets")) {
		c.found(operator.HooksBroken, "%s turns on Claude Code's own sandbox, which refuses the console's socket, so commands that you allow "+
			"fail. Set sandbox.enabled to false; the console's sandbox takes its place.", sandbox.File)
	}
}
