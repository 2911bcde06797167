package config

import (
	"reflect"
	"slices"

	"mcpconsole/engine/text"
)

// A Change is what applying a saved configuration would do.
type Change struct {
	// Diff shows the settings that differ, with secrets masked. It is empty when none does.
	Diff []string
	// Loosens is true if a setting may have become more permissive. Starting a program and
	// changing which tools ask do not count here: package policy weighs those, and this.
	Loosens bool
	// Restart names the servers that are new, or that are started differently.
	Restart []string
	// Confined names those of them that differ only by a new or narrower sandbox.
	Confined []string
	Removed  []string
}

// Compare says what would change if saved replaced running.
func Compare(running, saved *Config) Change {
	change := Change{Loosens: widens(running, saved)}
	masks := &secretLabels{everywhere: slices.Concat(running.maskedEverywhere(), saved.maskedEverywhere())}
	for _, old := range running.Servers {
		if _, kept := saved.Server(old.Name); !kept {
			change.Removed = append(change.Removed, old.Name)
			change.addDiff(old.describe(masks), section{})
		}
	}
	for _, server := range saved.Servers {
		old, existed := running.Server(server.Name)
		if !existed || server.needsRestart(old) {
			change.Restart = append(change.Restart, server.Name)
		}
		if existed && server.needsRestart(old) && server.isOnlyConfinedMore(old) {
			change.Confined = append(change.Confined, server.Name)
		}
		// A disabled server can change with no prompt, so enabling it shows the operator all of its settings.
		if existed && (!old.Disabled || server.Disabled) {
			change.Loosens = change.Loosens || server.liveSettingWidens(old) || !sandboxNarrowed(old.Sandbox, server.Sandbox)
			change.addDiff(old.describe(masks), server.describe(masks))
		} else {
			change.addDiff(section{}, server.describe(masks))
		}
	}
	before, after := running.describe(masks), saved.describe(masks)
	for i := range before {
		change.addDiff(before[i], after[i])
	}
	return change
}

// addDiff adds the lines in which two versions of a section differ, under the section's header.
func (c *Change) addDiff(before, after section) {
	lines := text.Diff(before.String(), after.String())
	if len(lines) == 0 {
		return
	}
	if header := "  " + after.header; before.header == after.header && lines[0] != header {
		c.Diff = append(c.Diff, header)
	}
	c.Diff = append(c.Diff, lines...)
}

// needsRestart reports whether s differs from old in anything but the settings that apply to a running server.
func (s Server) needsRestart(old Server) bool {
	for _, setting := range serverSettings {
		if setting.live {
			setting.CopyValue(&s, &old)
		}
	}
	s.Sandbox = s.Sandbox.withoutHosts()
	old.Sandbox = old.Sandbox.withoutHosts()
	return !reflect.DeepEqual(s, old)
}

func (s Server) liveSettingWidens(old Server) bool {
	return slices.ContainsFunc(serverSettings, func(setting serverSetting) bool { return setting.live && setting.Widens(&old, &s) })
}

// widens reports whether a change outside the servers may widen a permission.
func widens(running, saved *Config) bool {
	rest := *saved
	for _, table := range tables {
		for _, setting := range table.settings {
			if setting.Widens(running, saved) {
				return true
			}
			setting.CopyValue(&rest, running)
		}
	}
	// A field that no setting describes is not known to be harmless, so any difference that is left counts as widening.
	return !reflect.DeepEqual(rest.permissions(), running.permissions())
}

// permissions returns c without its servers, and without the fields that grant nothing.
func (c Config) permissions() Config {
	c.Path = ""
	c.Files = nil
	c.Identity = Identity{}
	c.Servers = nil
	c.Secrets = nil
	c.Credentials = nil
	c.substituted = nil
	c.launchDigests = nil
	c.Notices = nil
	return c
}
