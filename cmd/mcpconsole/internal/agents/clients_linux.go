package agents

import (
	"fmt"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"

	"github.com/tidwall/gjson"
)

// A Client says how one AI client is set up and started, and what it calls its tools.
type Client struct {
	// Name is the name that `mcpconsole install` takes.
	Name string
	// File is the file under the home that holds its MCP servers.
	File string
	// Unasking are the flags under which it asks the user nothing, and runs hooks without a review.
	Unasking []string
	// Asking are the flags under which it asks the user before a tool runs, if that takes any.
	Asking []string
	// Question matches the screen while it asks the user about a call. Enter then says yes.
	Question *regexp.Regexp

	// MCP calls a tool of an MCP server.
	MCP func(server, tool string, arguments object) Call
	// Search finds a server's tools, in a client that does not offer them to the model at first. It is nil in the others.
	Search func(server string) Call
	// Shell, Read, Write and Edit call its own tools. Paths are absolute, and Edit replaces one whole line.
	Shell func(command string) Call
	Read  func(path string) Call
	Write func(path, content string) Call
	Edit  func(path, before, after string) Call

	api api
	// program is under node_modules. If it ends in .js, Node.js runs it.
	program string
	// headless and interactive are the arguments that start a conversation without and with a screen.
	headless, interactive []string
	// configure writes its files, and returns the environment that it needs.
	configure func(a *Agent, servers []Server) []string
}

// A Server is an MCP server in a client's own configuration.
type Server struct {
	Name    string
	Command []string
}

// All are the clients that the tests run, and WithHooks those whose own tools can be sent to the console.
var (
	All       = []*Client{Claude, Codex, Gemini, Opencode}
	WithHooks = []*Client{Claude, Codex, Gemini}
)

const (
	madeUpKey   = "made-up-key-for-a-scripted-model"
	codexSearch = "tool_search"
)

// nodeArch is the processor as npm packages name it.
var nodeArch = strings.Replace(runtime.GOARCH, "amd64", "x64", 1)

func call(name string, arguments any) Call { return Call{Name: name, Arguments: arguments} }

func jsonFile(value object) string { return gjson.Get(encode(value), "@pretty").Raw }

func mcpServers(servers []Server) object {
	entries := object{}
	for _, server := range servers {
		entries[server.Name] = object{"command": server.Command[0], "args": server.Command[1:]}
	}
	return entries
}

// Claude is Claude Code.
var Claude = &Client{
	Name:     "claude-code",
	File:     ".claude.json",
	Unasking: []string{"--permission-mode", "bypassPermissions", "--settings", `{"skipDangerousModePermissionPrompt":true}`},
	Asking:   []string{"--permission-mode", "default"},
	Question: regexp.MustCompile(`Do you want to`),

	MCP:    func(server, tool string, arguments object) Call { return call("mcp__"+server+"__"+tool, arguments) },
	Search: func(server string) Call { return call("ToolSearch", object{"query": "+" + server, "max_results": 100}) },
	Shell:  func(command string) Call { return call("Bash", object{"command": command}) },
	Read:   func(path string) Call { return call("Read", object{"file_path": path}) },
	Write:  func(path, content string) Call { return call("Write", object{"file_path": path, "content": content}) },
	Edit: func(path, before, after string) Call {
		return call("Edit", object{"file_path": path, "old_string": before, "new_string": after})
	},

	api:         anthropicMessages,
	program:     "@anthropic-ai/claude-code-linux-" + nodeArch + "/claude",
	headless:    []string{"-p", "go"},
	interactive: []string{"go"},
	configure: func(a *Agent, servers []Server) []string {
		a.home.Write(a.ConfigFile(), jsonFile(object{
			"hasCompletedOnboarding": true,
			"customApiKeyResponses":  object{"approved": []string{madeUpKey[len(madeUpKey)-20:]}},
			"projects":               object{a.Project: object{"hasTrustDialogAccepted": true}},
			"mcpServers":             mcpServers(servers),
		}))
		return []string{
			"ANTHROPIC_BASE_URL=" + a.model.url, "ANTHROPIC_API_KEY=" + madeUpKey, "DISABLE_AUTOUPDATER=1", "DISABLE_TELEMETRY=1",
			"DISABLE_ERROR_REPORTING=1", "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1", "CLAUDE_CODE_DISABLE_OFFICIAL_MARKETPLACE_AUTOINSTALL=1",
			// The rig's emulator takes a byte of the title's symbol for the title's end, and draws the rest.
			"CLAUDE_CODE_DISABLE_TERMINAL_TITLE=1",
		}
	},
}

const codexConfig = `model = "gpt-5.5"
model_provider = "scripted"
check_for_update_on_startup = false
analytics.enabled = false
feedback.enabled = false
otel.metrics_exporter = "none"

[model_providers.scripted]
name = "scripted"
base_url = "%s/v1"
env_key = "SCRIPTED_KEY"
wire_api = "responses"

[notice.model_migrations]
"gpt-5.5" = "gpt-6-sol"

[features]
plugins = false
apps = false

[projects.%q]
trust_level = "trusted"
`

func codexPatch(lines string) Call {
	return call("apply_patch", "*** Begin Patch\n"+lines+"\n*** End Patch\n")
}

// Codex is OpenAI's Codex CLI. It has no tool for reading, and uses its shell.
var Codex = &Client{
	Name:     "codex",
	File:     ".codex/config.toml",
	Unasking: []string{"--dangerously-bypass-hook-trust", "--sandbox", "workspace-write", "-c", `approval_policy="never"`},
	Question: regexp.MustCompile(`Would you like to|Yes, proceed|Allow the .* MCP server`),

	MCP: func(server, tool string, arguments object) Call {
		return Call{Name: strings.ReplaceAll(tool, "-", "_"), Arguments: arguments, Namespace: "mcp__" + server}
	},
	Search: func(server string) Call { return call(codexSearch, object{"query": server, "limit": 100}) },
	Shell:  func(command string) Call { return call("exec_command", object{"cmd": command}) },
	Read:   func(path string) Call { return call("exec_command", object{"cmd": "cat '" + path + "'"}) },
	Write: func(path, content string) Call {
		return codexPatch("*** Add File: " + path + "\n+" + strings.ReplaceAll(strings.TrimSuffix(content, "\n"), "\n", "\n+"))
	},
	Edit: func(path, before, after string) Call {
		return codexPatch("*** Update File: " + path + "\n@@\n-" + before + "\n+" + after)
	},

	api:         openAIResponses,
	program:     "@openai/codex/bin/codex.js",
	headless:    []string{"exec", "go"},
	interactive: []string{"go"},
	configure: func(a *Agent, servers []Server) []string {
		config := fmt.Appendf(nil, codexConfig, a.model.url, a.Project)
		for _, s := range servers {
			config = fmt.Appendf(config, "\n[mcp_servers.%s]\ncommand = %q\nargs = %s\n", s.Name, s.Command[0], encode(s.Command[1:]))
		}
		a.home.Write(a.ConfigFile(), string(config))
		return []string{"SCRIPTED_KEY=" + madeUpKey}
	},
}

// Gemini is Gemini CLI.
var Gemini = &Client{
	Name:     "gemini",
	File:     ".gemini/settings.json",
	Unasking: []string{"--approval-mode", "yolo"},
	Question: regexp.MustCompile(`Allow once`),

	MCP:   func(server, tool string, arguments object) Call { return call("mcp_"+server+"_"+tool, arguments) },
	Shell: func(command string) Call { return call("run_shell_command", object{"command": command}) },
	Read:  func(path string) Call { return call("read_file", object{"file_path": path}) },
	Write: func(path, content string) Call {
		return call("write_file", object{"file_path": path, "content": content})
	},
	Edit: func(path, before, after string) Call {
		return call("replace", object{"file_path": path, "instruction": "Replace a line.", "old_string": before, "new_string": after})
	},

	api:         geminiContent,
	program:     "@google/gemini-cli/bundle/gemini.js",
	headless:    []string{"-m", "gemini-2.5-pro", "-p", "go"},
	interactive: []string{"-m", "gemini-2.5-pro", "-i", "go"},
	configure: func(a *Agent, servers []Server) []string {
		a.home.Write(a.ConfigFile(), jsonFile(object{
			"security":   object{"auth": object{"selectedType": "gemini-api-key"}},
			"general":    object{"enableAutoUpdate": false, "enableAutoUpdateNotification": false},
			"privacy":    object{"usageStatisticsEnabled": false},
			"telemetry":  object{"enabled": false},
			"model":      object{"disableLoopDetection": true},
			"mcpServers": mcpServers(servers),
		}))
		a.home.Write(filepath.Join(a.home.User, ".gemini/trustedFolders.json"), jsonFile(object{a.Project: "TRUST_FOLDER"}))
		return []string{"GEMINI_API_KEY=" + madeUpKey, "GOOGLE_GEMINI_BASE_URL=" + a.model.url, "GEMINI_CLI_NO_RELAUNCH=true"}
	},
}

// Opencode is opencode, which asks nothing by default.
var Opencode = &Client{
	Name:     "opencode",
	File:     ".config/opencode/opencode.json",
	Question: regexp.MustCompile(`Permission required`),

	MCP: func(server, tool string, arguments object) Call { return call(server+"_"+tool, arguments) },
	Shell: func(command string) Call {
		return call("bash", object{"command": command, "description": "Runs a command"})
	},
	Read:  func(path string) Call { return call("read", object{"filePath": path}) },
	Write: func(path, content string) Call { return call("write", object{"filePath": path, "content": content}) },
	Edit: func(path, before, after string) Call {
		return call("edit", object{"filePath": path, "oldString": before, "newString": after})
	},

	api:         openAIChat,
	program:     "opencode-linux-" + nodeArch + "/bin/opencode",
	headless:    []string{"run", "go"},
	interactive: []string{"--prompt", "go"},
	configure: func(a *Agent, servers []Server) []string {
		entries := object{}
		for _, server := range servers {
			entries[server.Name] = object{"type": "local", "command": server.Command}
		}
		a.home.Write(a.ConfigFile(), jsonFile(object{
			// opencode rewrites a file that names no schema.
			"$schema":    "https://opencode.ai/config.json",
			"autoupdate": false, "share": "disabled", "model": "scripted/m", "small_model": "scripted/m", "enabled_providers": []string{"scripted"},
			"provider": object{"scripted": object{
				"npm":     "@ai-sdk/openai-compatible",
				"options": object{"baseURL": a.model.url + "/v1", "apiKey": madeUpKey},
				"models":  object{"m": object{"tool_call": true}},
			}},
			"mcp": entries,
		}))
		return []string{
			"OPENCODE_DISABLE_AUTOUPDATE=1", "OPENCODE_DISABLE_MODELS_FETCH=1", "OPENCODE_DISABLE_DEFAULT_PLUGINS=1",
			"OPENCODE_DISABLE_LSP_DOWNLOAD=1", "OPENCODE_DISABLE_SHARE=1", "npm_config_offline=true", "npm_config_registry=" + a.model.url,
		}
	},
}
