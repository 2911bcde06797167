package clients

// This file writes the console's own entry in a client's file.

import (
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"mcpconsole/engine/config/document"
)

const (
	exceptOption  = "--except"
	projectOption = "--project"
)

// optionValues returns the values that a command line gives an option.
func optionValues(line []string, option string) (values []string) {
	for at, word := range line {
		if value, ok := strings.CutPrefix(word, option+"="); ok {
			values = append(values, value)
		} else if at > 0 && line[at-1] == option {
			values = append(values, word)
		}
	}
	return values
}

// withoutOptions cuts a command line where the options that commandLine writes begin.
func withoutOptions(line []string) []string {
	if at := slices.IndexFunc(line, func(word string) bool { return word == exceptOption || word == projectOption }); at >= 0 {
		return line[:at]
	}
	return line
}

// hiddenServers returns the hosted servers that the entry must leave out, each with the reason.
func (i *installer) hiddenServers() map[string]error {
	var moved []string
	for path, steps := range i.journal.Installs {
		for _, step := range steps {
			if slices.Contains(i.setup.paths, path) && (i.existing != nil || path != i.path) {
				moved = append(moved, step.Hosted...)
			}
		}
	}
	hidden := i.hiddenFrom(i.setup, i.ownSubject(), moved)
	// The entries for whose sake a server was left out may have moved to the console since.
	for _, name := range optionValues(entry{Node: i.existing}.commandLine(), exceptOption) {
		hasEntry := slices.ContainsFunc(i.setup.entries, func(t *translation) bool { return slices.ContainsFunc(t.copies, named(name)) })
		if hidden[name] == nil && !hasEntry {
			hidden[name] = errors.New("its entry says so")
		}
	}
	return hidden
}

// commandLine returns what the client should launch.
func (i *installer) commandLine(hidden map[string]error) []string {
	line := slices.Clone(i.machine.Connect)
	projects := optionValues(entry{Node: i.existing}.commandLine(), projectOption)
	// An editor may start the bridge anywhere.
	if len(projects) == 0 && i.client.variables&editor != 0 && i.place() != elsewhere {
		projects = []string{"${workspaceFolder}"}
	}
	for _, project := range projects {
		line = append(line, projectOption, project)
	}
	for _, name := range slices.Sorted(maps.Keys(hidden)) {
		line = append(line, exceptOption, name)
		i.plan.remark("%s will not see the console's %s, because %v.", i.client.title, name, hidden[name])
	}
	return line
}

// describeEntry has the entry launch a command line. It keeps the other keys of an existing entry, which may restrict it.
func (i *installer) describeEntry(line []string) {
	i.fields = i.client.launch(line)
	if i.existing == nil {
		return
	}
	for _, f := range i.existing.Fields() {
		if !slices.Contains([]string{"args", "url", "httpUrl", "serverUrl", "headers", "http_headers", "bearer_token_env_var"}, f.Key) {
			i.fields = withField(i.fields, f)
		}
	}
}

// setInEntry gives the entry a key, unless the user has.
func (i *installer) setInEntry(key string, value any) {
	i.fields = withField(i.fields, field{Key: key, Value: value})
}

// extendLimits makes the client wait as long as a call can take: first for the operator, and then for the slowest server.
func (i *installer) extendLimits(hidden map[string]error, moved []*translation) {
	if i.client.limitKey == "" {
		return
	}
	slowest := i.config.Security.CommandTimeout
	for _, server := range i.config.Servers {
		if hidden[server.Name] == nil && !server.Disabled {
			slowest = max(slowest, server.Timeout)
		}
	}
	now := i.setup.base.limitsOf(i.existing)
	var start time.Duration
	for _, t := range moved {
		slowest = max(slowest, t.limits.call)
		start = max(start, t.limits.start)
	}
	replace := func(key string, limit, unit time.Duration) {
		i.fields = slices.DeleteFunc(i.fields, func(f field) bool { return f.Key == key })
		i.setInEntry(key, int((limit+unit-1)/unit))
	}
	if needed := min(slowest+i.config.Approvals.Hold, maxLimit); needed > now.call {
		replace(i.client.limitKey, max(needed, now.total), i.client.limitUnit)
	}
	if i.client.key == codexKey && start > now.start {
		replace("startup_timeout_sec", start, time.Second)
	}
}

// writeEntry puts the entry in its file, unless it is there as it should be.
func (i *installer) writeEntry() {
	isUnchanged := i.existing != nil && len(i.fields) == len(i.existing.Children) && !slices.ContainsFunc(i.fields, func(f field) bool {
		return i.existing.Get(f.Key) == nil || document.TOMLValue(i.existing.Get(f.Key)) != document.TOMLValue(f.Value)
	})
	if isUnchanged {
		return
	}
	d := i.draft(i.path)
	if i.existing != nil {
		d.remove(i.existing)
	}
	d.put([]string{i.client.key, i.name}, i.fields)
}

// hideFromInstalled keeps the servers that an import adds from the clients that point at the console already, and restrict them.
func (h *hosting) hideFromInstalled(plan *Plan) error {
	for _, c := range knownClients() {
		var paths []string
		if filepath.IsAbs(h.machine.UserHome) {
			paths = c.files(h.machine)
		}
		for _, path := range slices.Sorted(maps.Keys(h.journal.Installs)) {
			if h.machine.project(c, path) != "" {
				paths = append(paths, path)
			}
		}
		for _, path := range paths {
			if err := h.hideFrom(plan, c, path); err != nil {
				return fmt.Errorf("%s points at the console, and its restrictions cannot be checked: %w", c.title, err)
			}
		}
	}
	return nil
}

func (h *hosting) hideFrom(plan *Plan, c client, path string) error {
	f, _ := h.read(path) // A client cannot start the console from a file that is broken.
	if f.Node == nil || !slices.ContainsFunc(h.machine.entries(c, f.Node, false), h.isConsole) {
		return nil
	}
	s, err := h.readSetup(c, false, path)
	if err != nil {
		return err
	}
	i, err := h.newInstaller(plan, s, []string{path})
	if err != nil || i.existing == nil {
		return err
	}
	line := entry{Node: i.existing}.commandLine()
	if !slices.Contains(line, "connect") {
		return nil
	}
	hidden := i.hiddenServers()
	before := len(line)
	for _, added := range h.added {
		if name := added.Keys[1]; hidden[name] != nil && !slices.Contains(optionValues(line, exceptOption), name) {
			line = append(line, exceptOption, name)
			plan.remark("%s will not see the console's %s, because %v. Restart it.", c.title, name, hidden[name])
		}
	}
	if len(line) == before {
		return nil
	}
	i.describeEntry(line)
	i.writeEntry()
	return i.finishDrafts()
}
