package clients

import (
	"fmt"
	"maps"
	"path/filepath"
	"slices"
)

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

func (h *hosting) pointsAtConsole(c client, path string) bool {
	f, _ := h.read(path) // A client cannot start the console from a file that is broken.
	return f.Node != nil && slices.ContainsFunc(h.machine.entries(c, f.Node, false), h.isConsole)
}

func (h *hosting) hideFrom(plan *Plan, c client, path string) error {
	if !h.pointsAtConsole(c, path) {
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
			line = i.leaveOut(line, name, hidden[name])
		}
	}
	if len(line) == before {
		return nil
	}
	plan.remark("Restart %s before you accept the new servers in the console.", c.title)
	i.describeEntry(line)
	i.writeEntry()
	return i.finishDrafts()
}
