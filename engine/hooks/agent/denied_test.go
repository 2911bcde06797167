package agent

import (
	"os"
	"path/filepath"
	"testing"
)

func TestOnlyARuleThatPlainlyDeniesACommandIsFound(t *testing.T) {
	const (
		claudeFile = ".claude/settings.json"
		codexFile  = ".codex/rules/default.rules"
		geminiFile = ".gemini/policies/mine.toml"
		shellRule  = "[[rule]]\ntoolName = 'run_shell_command'\n"
		denyPush   = shellRule + "commandPrefix = ['sudo', 'git push']\ndecision = 'deny'\npriority = 5\n"
	)
	for _, c := range []struct{ agent, file, text, line, want string }{
		{ClaudeCode, claudeFile, `{"permissions":{"deny":["Bash(git push:*)"]}}`, `make && git "push" origin`, "git push"},
		{ClaudeCode, "shop/.claude/settings.local.json", `{"permissions":{"deny":["Bash(git push *)"]}}`, "git push", "git push"},
		{ClaudeCode, claudeFile, `{"permissions":{"deny":["Bash(git push:*)"]}}`, "git pushed; echo git push; git; ./git push", ""},
		{ClaudeCode, claudeFile, `{"permissions":{"deny":["Bash(git push)","Bash( *)"],"ask":["Bash(git:*)"]}}`, "git push origin", ""},
		{Codex, codexFile, `prefix_rule(pattern=["git", ["pull", "push"]], decision="forbidden")`, "git push", "git push"},
		{Codex, codexFile, `prefix_rule(pattern=["git", "push"], decision="prompt")`, "git push", ""},
		{Codex, codexFile, `load("other")`, "git push", ""},
		{Gemini, geminiFile, denyPush + string(GeminiPolicy(nil)), "git push", "git push"},
		{Gemini, geminiFile, denyPush + shellRule + "commandPrefix = 'ls'\ndecision = 'allow'\npriority = 9\n", "git push", "git push"},
		{Gemini, geminiFile, denyPush + shellRule + "commandPrefix = 'git push -n'\ndecision = 'allow'\npriority = 9\n", "git push -n", ""},
		{Gemini, geminiFile, denyPush + "modes = ['plan']\n", "git push", ""},
	} {
		home := t.TempDir()
		path := filepath.Join(home, c.file)
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(c.text), 0o600); err != nil {
			t.Fatal(err)
		}
		caller, _ := Find(c.agent)
		event := &Event{Environ: []string{"HOME=" + home}, Started: filepath.Join(home, "shop")}
		if got := caller.DeniedCommand(event, c.line); got != c.want {
			t.Errorf("%s with %s: got %q for %q, want %q", c.agent, c.text, got, c.line, c.want)
		}
	}
}
