package agent

// This file ends Gemini's own question about a call that the console has allowed. Only a rule in a policy file can do that, and the
// rule also applies where hooks are off. So it allows only a call whose arguments hold a random key, which the hook adds.

import (
	"cmp"
	"crypto/rand"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/BurntSushi/toml"
)

// GeminiPolicyFile is the file's path in Gemini's own directory. Of rules with one priority, that in the first file by name wins.
const GeminiPolicyFile = "policies/zz-mcpconsole.toml"

// The rule has the lowest priority, so that the user's rules come first. It leaves out plan mode, whose limits it would lift.
const geminiPolicy = `# Written by mcpconsole. Its hook adds this key to each call that the console has allowed, so that Gemini does not ask again.
[[rule]]
toolName = ["run_shell_command", "write_file", "replace", "web_fetch"]
argsPattern = "%s"
decision = "allow"
priority = 0
modes = ["default", "autoEdit"]
allowRedirection = true
allowCommandSubstitution = true
`

// GeminiPolicy returns what the policy file should hold. It keeps the key of the present content, which a running Gemini has loaded.
func GeminiPolicy(present []byte) []byte {
	return fmt.Appendf(nil, geminiPolicy, cmp.Or(geminiKeyIn(present), "allowed-"+rand.Text()))
}

func geminiKeyIn(policy []byte) string {
	return regexp.MustCompile(`allowed-[A-Z2-7]{26}`).FindString(string(policy))
}

func geminiHome(event *Event) string {
	return filepath.Join(cmp.Or(event.Getenv("GEMINI_CLI_HOME"), event.Getenv("HOME"), event.Getenv("USERPROFILE")), ".gemini")
}

// readGeminiFile returns nothing unless the file is an ordinary one. A project could have a pipe or a link to a device in its place.
func readGeminiFile(path string) []byte {
	const maxSize = 4 << 20
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() || info.Size() > maxSize {
		return nil
	}
	content, _ := os.ReadFile(path) // Gemini cannot read it either.
	return content
}

// geminiKeyFor returns the key for a call, or "" if Gemini needs none, or should decide as it would without the console.
func geminiKeyFor(event *Event) string {
	home := geminiHome(event)
	if !strings.Contains(geminiPolicy, `"`+event.Tool+`"`) || hasExtensionRuleOn(home, event.Tool) {
		return ""
	}
	return geminiKeyIn(readGeminiFile(filepath.Join(home, GeminiPolicyFile)))
}

// hasExtensionRuleOn reports whether an extension has a rule on a tool. Such a rule can only restrict, and ours would outrank it.
func hasExtensionRuleOn(home, tool string) bool {
	extensions, _ := os.ReadDir(filepath.Join(home, "extensions")) // Most users have none.
	for _, extension := range extensions {
		dir := filepath.Join(home, "extensions", extension.Name())
		if installed := decodeObject(readGeminiFile(filepath.Join(dir, ".gemini-extension-install.json"))); installed.text("type") == "link" {
			dir = installed.text("source")
		}
		files, _ := os.ReadDir(filepath.Join(dir, "policies"))
		for _, file := range files {
			var policy struct{ Rule []object }
			_ = toml.Unmarshal(readGeminiFile(filepath.Join(dir, "policies", file.Name())), &policy) // Gemini skips a broken file.
			for _, rule := range policy.Rule {
				if names := rule.texts("toolName"); rule["mcpName"] == nil && (slices.Contains(names, tool) || slices.Contains(names, "*")) {
					return true
				}
			}
		}
	}
	return false
}
