package clients

import (
	"bytes"
	"cmp"
	"errors"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"mcpconsole/approvals"
	"mcpconsole/engine/config/document"
	"mcpconsole/engine/hooks"
	"mcpconsole/engine/hooks/agent"
	"mcpconsole/engine/operator"
	"mcpconsole/engine/protect"
)

const beforeTool = "BeforeTool"

func geminiHooks() *hookSetup {
	return &hookSetup{
		file:         func(m Machine) string { return m.geminiFile("settings.json") },
		ownFile:      func(m Machine) string { return m.geminiFile(agent.GeminiPolicyFile) },
		ownDirectory: func(m Machine) string { return m.geminiFile(agent.GeminiKeysDirectory) },
		gate:         beforeTool,
		events:       []string{beforeTool, "AfterTool", "SessionStart", "SessionEnd", "BeforeAgent", "AfterAgent"},
		handler:      geminiHandler, timeoutUnit: time.Millisecond, complete: completeGeminiHooks, check: checkGeminiHooks,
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

func checkGeminiHooks(c *hookCheck, settings file) {
	c.files = append(c.read(c.geminiDefaultsFile()), settings.Node)
	c.managed = c.read(c.geminiSystemFile())
	switch {
	case c.place.Dir == "":
	case isTrustedByGemini(c):
		c.readProject(filepath.Join(c.place.Dir, geminiProjectFile))
	default:
		c.found(operator.HooksUntrusted, "Gemini CLI runs no hooks in %s, because it does not trust that folder. Trust it with /permissions.",
			c.place.Dir)
	}
	if setting := c.last("hooksConfig", "enabled"); isFalse(setting) {
		c.turnedOffBy(setting)
	}
	for _, list := range c.every("hooksConfig", "disabled") {
		if slices.Contains(texts(list), consoleName) {
			c.turnedOffBy(list)
		}
	}
	if list := c.last(hooksKey, beforeTool); len(list.All()) > 0 && list.Children[len(list.Children)-1] != c.own[beforeTool].group {
		c.note("A %s hook in %s runs after the console's, and can change a call that you have allowed.", beforeTool, list.File)
	}
	policy, _ := readStored(c.client.hooks.ownFile(c.Machine)) // Gemini cannot read it either.
	if paths := c.last("policyPaths"); len(paths.All()) > 0 {
		c.note("Gemini CLI asks again after you have answered, because policyPaths in %s replaces its usual policies.", paths.File)
	} else if !bytes.Equal(agent.GeminiPolicy(policy), policy) {
		c.note("Gemini CLI asks again after you have answered, because the console's policy is missing or old. Run %s.", c.installCommand())
	}
}

// isTrustedByGemini reports whether Gemini trusts the folder that it starts in. Of the rules that cover the folder, the longest wins.
func isTrustedByGemini(c *hookCheck) bool {
	const variable = "GEMINI_CLI_TRUST_WORKSPACE"
	switch {
	case c.Getenv("GEMINI_RESTRICTED_MODE") == "true" || c.Getenv(variable) == "false":
		return false
	case c.Getenv(variable) == "true" || isFalse(c.last("security", "folderTrust", "enabled")):
		return true
	}
	var longest *document.Node
	for _, rules := range c.read(cmp.Or(c.Getenv("GEMINI_CLI_TRUSTED_FOLDERS_PATH"), c.geminiFile("trustedFolders.json"))) {
		for _, rule := range rules.All() {
			folder := rule.Name
			if rule.Text == "TRUST_PARENT" {
				folder = filepath.Dir(folder)
			}
			if approvals.Within(protect.Resolve(folder), c.place.Dir) && (longest == nil || len(rule.Name) > len(longest.Name)) {
				longest = rule
			}
		}
	}
	return strings.HasPrefix(longest.String(), "TRUST_")
}
