package clients

import (
	"slices"
	"time"

	"mcpconsole/engine/hooks"
	"mcpconsole/engine/hooks/agent"
)

// codexLastTimeout is the most that Codex allows the hooks for Esc and for the end of a session.
const codexLastTimeout = 3 * time.Second

// codexTerminal is the setting by which the model can type into a running command. That fires no hook.
var codexTerminal = []string{"features", "unified_exec_tty"}

func codexHooks() *hookSetup {
	return &hookSetup{
		file: func(m Machine) string { return m.codexFile("hooks.json") },
		gate: preToolUse,
		events: []string{
			preToolUse, "PermissionRequest", "PostToolUse", "SessionStart", "SessionEnd", "UserPromptSubmit", "Stop", "SubagentStop", "Interrupt",
		},
		handler: codexHandler, complete: completeCodexHooks,
	}
}

func codexHandler(self []string, event string) []field {
	command := agent.Quote(slices.Concat(self, []string{"hook", agent.Codex})...)
	switch event {
	case preToolUse, "PermissionRequest", "PostToolUse":
		return append(commandHandler(command, hooks.Timeout, time.Second), blockOnFailure)
	case "SessionEnd", "Interrupt":
		return commandHandler(command, codexLastTimeout, time.Second)
	}
	return commandHandler(command, noticeTimeout, time.Second)
}

func completeCodexHooks(i *installer) {
	if d := i.draft(i.machine.codexFile("config.toml")); d.err == nil && d.root.Get(codexTerminal...) == nil {
		d.record.Added = append(d.record.Added, addition{Keys: codexTerminal})
		d.apply(d.root.Set(codexTerminal, false))
		i.plan.remark("Codex's commands get no terminal, because what the model types into one does not pass the hooks.")
	}
	i.plan.Next += "\nIn Codex, choose \"Trust all and continue\", or use /hooks. Until then it runs its tools without the hooks."
}
