package agent

// This file ends Gemini's own question about a call that the console has allowed. Only a rule in a policy file can do that, and the
// rule also applies where hooks are off. So it allows only a call whose arguments hold a random key, which the hook adds.
//
// Gemini saves those arguments, and shows them to the model when the chat is resumed. So the file gets a new key before the hook first
// uses the one that it has. Gemini reads the file only when it starts, and the hook remembers which key each process has read.

import (
	"cmp"
	"crypto/rand"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/BurntSushi/toml"

	"mcpconsole/engine/text"
)

// GeminiPolicyFile is the file's path in Gemini's own directory. Of rules with one priority, that in the first file by name wins.
const GeminiPolicyFile = "policies/zz-mcpconsole.toml"

// GeminiKeysDirectory is where, in Gemini's own directory, the hook keeps the key of each running Gemini.
const GeminiKeysDirectory = "policies/zz-mcpconsole.keys"

// geminiProcessVariable gives the hook the id of Gemini's process.
const geminiProcessVariable = "MCPCONSOLE_AGENT_PID"

// The rule has the lowest priority, so that the user's rules come first. It leaves out plan mode, whose limits it would lift.
const geminiPolicy = `# Written by mcpconsole.
# Its hook adds this key to each call that the console has allowed, so that Gemini does not ask again.
[[rule]]
toolName = ["run_shell_command", "write_file", "replace", "web_fetch"]
argsPattern = "%s"
decision = "allow"
priority = 0
modes = ["default", "autoEdit"]
allowRedirection = true
allowCommandSubstitution = true
`

// GeminiPolicy returns what the policy file should hold. It keeps the key of the present content, if that has one.
func GeminiPolicy(present []byte) []byte {
	return fmt.Appendf(nil, geminiPolicy, cmp.Or(geminiKeyIn(present), newGeminiKey()))
}

func newGeminiKey() string { return "allowed-" + rand.Text() }

func geminiKeyIn(policy []byte) string {
	return regexp.MustCompile(`allowed-[A-Z2-7]{26}`).FindString(string(policy))
}

func geminiHome(event *Event) string {
	return filepath.Join(cmp.Or(event.Getenv("GEMINI_CLI_HOME"), event.Getenv("HOME"), event.Getenv("USERPROFILE")), ".gemini")
}

// geminiKeyFor returns the key for a call, or "" if Gemini needs none, or should decide as it would without the console.
func geminiKeyFor(event *Event) string {
	home := geminiHome(event)
	if !strings.Contains(geminiPolicy, `"`+event.Tool+`"`) || hasExtensionRuleOn(home, event.Tool) {
		return ""
	}
	path := filepath.Join(home, GeminiPolicyFile)
	policy := string(readSettings(path))
	key := geminiKeyIn(readSettings(geminiKeyFile(event)))
	if key != "" && strings.Contains(policy, key) {
		if err := text.WriteFile(path, []byte(strings.ReplaceAll(policy, key, newGeminiKey()))); err != nil {
			return ""
		}
	}
	return key
}

// geminiKeyFile holds the key that the event's process has read. On Windows the process is not known, and its session stands in.
func geminiKeyFile(event *Event) string {
	name := cmp.Or(event.Getenv(geminiProcessVariable), event.Session)
	return filepath.Join(geminiHome(event), GeminiKeysDirectory, url.PathEscape(name)+".key")
}

// noteGeminiProcess remembers the key of a Gemini that has just started, and forgets that of one which ends. If that fails, Gemini asks.
func noteGeminiProcess(event *Event) {
	file := geminiKeyFile(event)
	_ = os.Remove(file)
	if key := geminiKeyIn(readSettings(filepath.Join(geminiHome(event), GeminiPolicyFile))); key != "" && event.Kind == SessionStart {
		_ = os.Mkdir(filepath.Dir(file), 0o700)
		_ = os.WriteFile(file, []byte(key), 0o600)
	}
}

// hasExtensionRuleOn reports whether an extension has a rule on a tool. Such a rule can only restrict, and ours would outrank it.
func hasExtensionRuleOn(home, tool string) bool {
	extensions, _ := os.ReadDir(filepath.Join(home, "extensions")) // Most users have none.
	for _, extension := range extensions {
		dir := filepath.Join(home, "extensions", extension.Name())
		if installed := decodeObject(readSettings(filepath.Join(dir, ".gemini-extension-install.json"))); installed.text("type") == "link" {
			dir = installed.text("source")
		}
		if len(geminiRulesOn(dir, tool)) > 0 {
			return true
		}
	}
	return false
}

// deniesReplacements reports whether the user denies eval, or every command that no other rule allows.
func deniesReplacements(home string) bool {
	return slices.ContainsFunc(geminiRulesOn(home, geminiShell), func(rule object) bool {
		pattern := allText([]any{rule["commandPrefix"], rule["commandRegex"], rule["argsPattern"]})
		return rule.text("decision") == "deny" && (pattern == "" && rule["modes"] == nil || strings.Contains(pattern, "eval"))
	})
}

// geminiRulesOn returns the rules on one of Gemini's own tools from the policies in a directory.
func geminiRulesOn(dir, tool string) (rules []object) {
	files, _ := os.ReadDir(filepath.Join(dir, "policies")) // There may be none.
	for _, file := range files {
		var policy struct{ Rule []object }
		if filepath.Ext(file.Name()) == ".toml" {
			_ = toml.Unmarshal(readSettings(filepath.Join(dir, "policies", file.Name())), &policy) // Gemini skips a broken file.
		}
		for _, rule := range policy.Rule {
			if names := rule.texts("toolName"); rule["mcpName"] == nil && (slices.Contains(names, tool) || slices.Contains(names, "*")) {
				rules = append(rules, rule)
			}
		}
	}
	return rules
}
