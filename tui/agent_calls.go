package tui

// This file recognises the calls of agents' own tools.

import "mcpconsole/engine/clients"

// patchTool is the tool with which Codex edits files.
const patchTool = "apply_patch"

// isAgentsOwn reports whether a call is of an agent's own tool. The agent is then both its client and its server.
func isAgentsOwn(client, server string) bool { return client == server && clients.HasHooks(server) }
