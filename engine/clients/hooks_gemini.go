package clients

import (
	"errors"
	"slices"
	"strings"
	"time"

	"mcpconsole/engine/hooks"
	"mcpconsole/engine/hooks/agent"
)

const beforeTool = "BeforeTool"

func geminiHooks() *hookSetup {
	return &hookSetup{
		file:    func(m Machine) string { return m.geminiFile("settings.json") },
		ownFile: func(m Machine) string { return m.geminiFile(agent.GeminiPolicyFile) },
		gate:    beforeTool,
		events:  []string{beforeTool, "AfterTool", "SessionStart", "SessionEnd", "BeforeAgent", "AfterAgent"},
		handler: geminiHandler, complete: completeGeminiHooks,
	}
}

func geminiHandler(self []string, event string) []field {
	timeout := noticeTimeout
	if strings.HasSuffix(event, "Tool") {
		timeout = hooks.Timeout
	}
	handler := commandHandler(agent.GeminiHookCommand(self, event), timeout, time.Millisecond)
	return slices.Insert(handler, 0, field{Key: "name", Value: consoleName})
}

func completeGeminiHooks(i *installer) {
	if strings.Contains(strings.Join(i.machine.self(), " "), "$") {
		i.draft(i.path).err = errors.New("the path of mcpconsole or of its home has a $, which Gemini CLI reads as a variable; move it")
	}
	i.writeOwnFile(agent.GeminiPolicy)
	i.plan.Next += "\nTrust each project's folder in Gemini CLI. It runs no hooks in any other."
}
