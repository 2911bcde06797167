package clients

// This file writes the console's own entry in a client's file.

import (
	"errors"
	"maps"
	"slices"
	"strings"
	"time"

	"mcpconsole/engine/catalog"
	"mcpconsole/engine/config"
)

const (
	serverOption  = "--server"
	exceptOption  = "--except"
	projectOption = "--project"
)

var (
	errLeftOutByUser = errors.New("its entry says so")
	errNotChosen     = errors.New("it is not among the servers that " + serverOption + " names")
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

// wasInstalled reports whether an earlier install has written an entry.
func (i *installer) wasInstalled(e entry) bool {
	return i.isConsole(e) && slices.ContainsFunc(i.journal.Installs[e.File], func(step installation) bool {
		return slices.ContainsFunc(step.Added, func(added addition) bool { return slices.Equal(added.Keys, e.Keys()) })
	})
}

// chosenServers returns the only servers that the entry is to give the client, or nil for all.
func (i *installer) chosenServers() []string {
	if slices.Contains(i.machine.Only, config.Wildcard) {
		return nil
	} else if len(i.machine.Only) > 0 {
		return catalog.Select(i.machine.Only...)
	}
	return optionValues(entry{Node: i.existing}.commandLine(), serverOption)
}

// hiddenServers returns the hosted servers that the entry must leave out, each with the reason.
func (i *installer) hiddenServers() map[string]error {
	moved := map[string]bool{}
	entries := i.setup.entries
	for _, path := range i.setup.paths {
		// If the user has removed the console's entry, the record is out of date.
		if path == i.path && i.existing == nil {
			continue
		}
		for _, step := range i.journal.Installs[path] {
			for _, name := range step.Hosted {
				moved[name] = true
			}
			if step.Owner == "" {
				entries = slices.Concat(entries, i.uncompared(step, path))
			}
		}
	}
	hidden := i.hiddenFrom(i.setup, entries, i.ownSubject(), moved)
	for _, name := range optionValues(entry{Node: i.existing}.commandLine(), exceptOption) {
		isOurs := slices.ContainsFunc(i.journal.Installs[i.path], func(step installation) bool { return slices.Contains(step.Hidden, name) })
		if hidden[name] == nil && !isOurs {
			hidden[name] = errLeftOutByUser
		}
	}
	chosen := i.chosenServers()
	for _, name := range i.config.ServerNames() {
		if len(chosen) > 0 && !slices.Contains(chosen, name) {
			hidden[name] = errNotChosen
		} else if slices.Contains(i.machine.Only, name) && errors.Is(hidden[name], errLeftOutByUser) {
			delete(hidden, name)
		}
	}
	return hidden
}

// uncompared returns the entries that release 0.1.0 removed from a file, which it did without carrying all their restrictions.
func (i *installer) uncompared(step installation, path string) (entries []*translation) {
	old, err := i.machine.backup(step, path)
	if err != nil {
		i.plan.remark("The rules of the servers that were moved from %s earlier cannot be checked: %v", path, err)
		return nil
	}
	for _, e := range i.machine.entries(i.client, old.Node, false) {
		if slices.ContainsFunc(step.Removed, func(keys []string) bool { return slices.Equal(keys, e.Keys()) }) {
			t := i.setup.translate(e)
			t.scope = i.scopeOf(e)
			entries = append(entries, t)
		}
	}
	return entries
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
	chosen := i.chosenServers()
	for _, name := range chosen {
		line = append(line, serverOption, name)
	}
	// Alone, a server would show its tools without their prefix, and the client's own rules for them would stop matching.
	excepted := optionValues(entry{Node: i.existing}.commandLine(), exceptOption)
	keepsPrefix := len(i.machine.Only) > 0 || slices.Contains(excepted, config.ShellServer)
	if len(chosen) == 1 && chosen[0] != config.ShellServer && keepsPrefix {
		record := &i.draft(i.path).record
		record.Hidden = append(record.Hidden, config.ShellServer)
		line = append(line, exceptOption, config.ShellServer)
	}
	for _, name := range slices.Sorted(maps.Keys(hidden)) {
		line = i.leaveOut(line, name, hidden[name])
	}
	return line
}

func (i *installer) leaveOut(line []string, server string, why error) []string {
	if errors.Is(why, errNotChosen) {
		return line
	}
	if !errors.Is(why, errLeftOutByUser) {
		record := &i.draft(i.path).record
		record.Hidden = append(record.Hidden, server)
		i.plan.remark("%s will not see the console's %s, because %v.", i.client.title, server, why)
	}
	return append(line, exceptOption, server)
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
	if i.existing != nil && hasFields(i.existing, i.fields) {
		return
	}
	d := i.draft(i.path)
	if i.existing != nil {
		d.remove(i.existing)
	}
	d.put([]string{i.client.key, i.name}, i.fields)
}
