package clients

import (
	"path/filepath"
	"slices"
	"time"

	"mcpconsole/engine/hooks"
	"mcpconsole/engine/hooks/agent"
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
		handler: claudeHandler, complete: func(*installer) {},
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
