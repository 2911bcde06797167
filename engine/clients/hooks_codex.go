package clients

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"mcpconsole/engine/config"
	"mcpconsole/engine/config/document"
	"mcpconsole/engine/hooks"
	"mcpconsole/engine/hooks/agent"
	"mcpconsole/engine/operator"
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
		handler: codexHandler, timeoutUnit: time.Second, complete: completeCodexHooks, check: checkCodexHooks,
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
}

func checkCodexHooks(c *hookCheck, hookFile file) {
	c.requireStrictJSON(hookFile.File, hookFile.stored, "comments, trailing commas and byte order mark")
	c.files = c.read(c.codexFile("config.toml"))
	for _, event := range slices.Sorted(maps.Keys(c.own)) {
		checkCodexTrust(c, hookFile.Get(hooksKey, event), c.own[event])
	}
	isTrusted := func(dir string) bool { return c.last("projects", dir, "trust_level").String() == "trusted" }
	if c.place.Root != "" && (isTrusted(c.place.Root) || isTrusted(c.place.Dir)) {
		for _, dir := range slices.Backward(config.DirectoriesUp(c.place.Root, c.place.Dir)) {
			c.readProject(filepath.Join(dir, codexProjectFile))
		}
	}
	c.readManaged()
	// An administrator's config.toml holds only defaults, which the other files override.
	if len(c.managed) > 0 && filepath.Base(c.managed[0].File) == "config.toml" {
		c.files = slices.Insert(c.files, 0, c.managed[0])
		c.managed = c.managed[1:]
	}
	if setting := cmp.Or(c.last("features", "hooks"), c.last("features", "codex_hooks")); isFalse(setting) {
		c.turnedOffBy(setting)
	}
	for _, managed := range c.managed {
		if setting := managed.Get("allow_managed_hooks_only"); isTrue(setting) {
			c.turnedOffBy(setting)
		}
	}
	const risk = "what the model types into a running command does not pass the hooks"
	if setting := c.last(codexTerminal...); setting == nil {
		c.needsRepair("Codex gives its commands a terminal, and %s", risk)
	} else if !isFalse(setting) {
		c.found(operator.HooksBroken, "%s gives Codex's commands a terminal, and %s. Set %s to false.", setting.File, risk, setting.Path())
	}
}

// checkCodexTrust looks a hook up among those that the user has reviewed in Codex, which knows each by its position and its hash.
func checkCodexTrust(c *hookCheck, event *document.Node, hook ownHook) {
	name := codexEventName(event.Name)
	group, handler := slices.Index(event.Children, hook.group), slices.Index(hook.group.Get(hooksKey).Children, hook.handler)
	state := c.last(hooksKey, "state", fmt.Sprintf("%s:%s:%d:%d", event.File, name, group, handler))
	switch {
	case isFalse(state.Get("enabled")):
		c.found(operator.HooksOff, "One of the hooks has been turned off in Codex. Turn it on with /hooks there.")
	case state.Get("trusted_hash").String() != codexHash(name, hook):
		c.found(operator.HooksUntrusted,
			`Codex runs its tools without the hooks until you trust them. Start Codex and choose "Trust all and continue", or use /hooks.`)
	}
}

// codexEventName spells PreToolUse as pre_tool_use.
func codexEventName(event string) string {
	return strings.ToLower(regexp.MustCompile(`\B[A-Z]`).ReplaceAllString(event, "_$0"))
}

// codexHash is the hash of a hook as compact JSON with sorted keys.
func codexHash(event string, hook ownHook) string {
	handler := map[string]any{"async": false}
	for _, n := range hook.handler.Children {
		handler[n.Name] = json.RawMessage(n.Text)
		if n.Kind == document.String {
			handler[n.Name] = n.Text
		}
	}
	identity := map[string]any{"event_name": event, hooksKey: []any{handler}}
	if matcher := hook.group.Get("matcher"); matcher != nil {
		identity["matcher"] = matcher.Text
	}
	var compact bytes.Buffer
	encoder := json.NewEncoder(&compact)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(identity) // A hook that cannot be encoded gets a hash that nobody has trusted.
	return "sha256:" + digest(bytes.TrimSpace(compact.Bytes()))
}
