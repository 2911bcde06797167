package clients

// This file adds the console's hooks to an agent's files, and takes them out.

import (
	"bytes"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"mvdan.cc/sh/v3/shell"

	"mcpconsole/engine/config/document"
	"mcpconsole/engine/hooks/agent"
)

const (
	hooksKey   = "hooks"
	timeoutKey = "timeout"
	// noticeTimeout is the limit of a hook that asks nobody.
	noticeTimeout = 10 * time.Second
)

// A hookSetup is one agent's way of running the console's hooks.
type hookSetup struct {
	// file returns the user's file of hooks.
	file func(Machine) string
	// ownFile and ownDirectory, if set, hold nothing but what the hooks need. Uninstall deletes them.
	ownFile, ownDirectory func(Machine) string
	// gate is the event that comes before a call. events lists it with all the others.
	gate   string
	events []string
	// handler returns the keys of the hook for an event. Self runs the console.
	handler     func(self []string, event string) []field
	timeoutUnit time.Duration
	// complete, if set, plans the other changes that the hooks need.
	complete func(*installer)
	// check finds what else would keep the hooks in this file from working.
	check func(*hookCheck, file)
}

// HasHooks reports whether the console can gate the own tools of the client with this name.
func HasHooks(name string) bool { return slices.Contains(agent.Names(), strings.ToLower(name)) }

// InstallWithHooks is like Install, and also has the client's own tools pass through the console.
func InstallWithHooks(m Machine, name, named string) (*Plan, error) {
	c, _, err := m.locate(name, named)
	switch {
	case err != nil:
		return nil, err
	case c.hooks == nil:
		return nil, fmt.Errorf("the console has no hooks for %s; --hooks works with %s", c.title, strings.Join(agent.Names(), ", "))
	case named != "":
		return nil, fmt.Errorf("hooks go in your own settings, and hold in every project; run `install %s --hooks` with no file", c.name)
	}
	return install(m, name, "", true)
}

// self returns the command line that runs the console.
func (m Machine) self() []string { return m.Connect[:len(m.Connect)-1] }

func commandHandler(command string, timeout, unit time.Duration) []field {
	return []field{{Key: "type", Value: "command"}, {Key: "command", Value: command}, {Key: timeoutKey, Value: int(timeout / unit)}}
}

// blockOnFailure has Claude Code or Codex stop a call whose hook has crashed or run out of time.
var blockOnFailure = field{Key: "onFailure", Value: "block"}

// An ownHook is one of the console's hooks, as an agent's file has it.
type ownHook struct {
	// handler is the hook itself. It is an item of group, which is an item of the event's list.
	handler, group *document.Node
	// self is the command line by which it runs the console.
	self []string
}

// fitsEveryTool reports whether the hook's group has no matcher that narrows it.
func (h ownHook) fitsEveryTool() bool {
	return slices.Contains([]string{"", "*", ".*"}, h.group.Get("matcher").String())
}

// hookCommand matches any variables that a command sets, PowerShell's call operator, the program with its options, and `hook AGENT`.
var hookCommand = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?s)^(?:\w+=\S*\s+)*(& )?(.+?)\s+'?hook'?\s+'?([\w-]+)`)
})

// selfIn returns the command line by which a hook's command runs the console, wherever that was then. It is nil for any other command.
func (m Machine) selfIn(command string) []string {
	match := hookCommand().FindStringSubmatch(command)
	if match == nil || !HasHooks(match[3]) {
		return nil
	}
	if match[1] != "" { // The command is for PowerShell, which doubles a quote.
		match[2] = strings.ReplaceAll(match[2], "''", `'\''`)
	}
	words, err := shell.Fields(match[2], m.Getenv)
	if err != nil || len(words) == 0 {
		return nil
	}
	program := programName(words[0])
	if !strings.HasPrefix(program, consoleName) && (m.Connect == nil || program != programName(m.Connect[0])) {
		return nil
	}
	return words
}

// ownHooks finds the console's hooks in the list of an event.
func (m Machine) ownHooks(event *document.Node) (found []ownHook) {
	for _, group := range event.All() {
		for _, handler := range group.Get(hooksKey).All() {
			if self := m.selfIn(handler.Get("command").String()); self != nil {
				found = append(found, ownHook{handler, group, self})
			}
		}
	}
	return found
}

func (i *installer) addHooks() {
	setup := i.client.hooks
	d := i.draft(setup.file(i.machine))
	for _, event := range setup.events {
		if d.err == nil {
			d.apply(i.machine.withHook(d.root, event, setup.handler(i.machine.self(), event)))
		}
	}
	if setup.complete != nil {
		setup.complete(i)
	}
}

// withHook returns root with exactly one hook of the console's for an event. An older hook is replaced where it stands, and a new one
// comes last, because Codex knows the hooks that its user trusts by their positions.
func (m Machine) withHook(root *document.Node, event string, handler []field) (_ *document.Node, err error) {
	found := m.ownHooks(root.Get(hooksKey, event))
	if len(found) == 1 && found[0].fitsEveryTool() {
		if hasFields(found[0].handler, handler) {
			return root, nil
		}
		return root.Replace(found[0].handler, handler)
	}
	if root, err = root.Remove(holdersOf(found)...); err != nil {
		return nil, err
	}
	group := []field{{Key: hooksKey, Value: [][]field{handler}}}
	if list := root.Get(hooksKey, event); list != nil {
		return root.Append(list, group)
	}
	return root.Add([]string{hooksKey}, field{Key: event, Value: [][]field{group}})
}

// hasFields reports whether a table has these fields and no others, in any order.
func hasFields(table *document.Node, fields []field) bool {
	return len(fields) == len(table.Children) && !slices.ContainsFunc(fields, func(f field) bool {
		return table.Get(f.Key) == nil || document.TOMLValue(table.Get(f.Key)) != document.TOMLValue(f.Value)
	})
}

// holdersOf returns what to remove so that these hooks go: each one's group, unless that has a hook of the user's too.
func holdersOf(own []ownHook) (nodes []*document.Node) {
	counts := map[*document.Node]int{}
	for _, hook := range own {
		counts[hook.group]++
	}
	for _, hook := range own {
		if counts[hook.group] < len(hook.group.Get(hooksKey).All()) {
			nodes = append(nodes, hook.handler)
		} else if !slices.Contains(nodes, hook.group) {
			nodes = append(nodes, hook.group)
		}
	}
	return nodes
}

// writeOwnFile gives the hooks' own file the content that update makes of its present one.
func (i *installer) writeOwnFile(update func(present []byte) []byte) {
	d := i.draft(i.client.hooks.ownFile(i.machine))
	if content := update(d.saved.stored); d.err == nil && !bytes.Equal(content, d.saved.stored) {
		d.apply(document.Parse(d.saved.File, content))
	}
}

// hookFiles returns the files that may hold a client's hooks, or what only those need.
func (m Machine) hookFiles(c client) (paths []string) {
	if c.hooks == nil {
		return nil
	}
	if c.hooks.ownFile != nil {
		paths = append(paths, c.hooks.ownFile(m))
	}
	return append(paths, c.hooks.file(m))
}

// withoutHooks takes the console's hooks out of one of hookFiles. It knows them by their commands and not from the journal, since
// the user or the agent may have rewritten them.
func (m Machine) withoutHooks(c client, f file) (file, error) {
	if f.stored == nil {
		return f, nil
	}
	if f.File != c.hooks.file(m) {
		return parseFile(f.File, nil)
	}
	events := f.Get(hooksKey)
	var gone []*document.Node
	emptied := 0
	for _, event := range events.All() {
		holders := holdersOf(m.ownHooks(event))
		if len(holders) > 0 && slices.Equal(holders, event.Children) {
			holders = []*document.Node{event}
			emptied++
		}
		gone = append(gone, holders...)
	}
	if len(gone) == 0 {
		return f, nil
	}
	if emptied == len(events.Children) {
		gone = []*document.Node{events}
	}
	root, err := f.Remove(gone...)
	if err != nil {
		return f, err
	}
	return f.withContent(root)
}
