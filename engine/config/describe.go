package config

import (
	"slices"
	"strings"

	"mcpconsole/engine/config/document"
)

// A section is one table as the operator sees it in a diff: a setting on each line, defaults included.
type section struct {
	header string
	lines  []string
}

func (s section) String() string {
	return strings.Join(slices.Concat([]string{s.header}, s.lines), "\n")
}

// describe returns a section for each table but the servers'.
func (c *Config) describe(masks *secretLabels) []section {
	sections := []section{{"[server]", slices.Concat(line("name", c.Identity.describe()), line("only", c.OnlyServer))}}
	for _, table := range tables {
		var lines []string
		for _, setting := range table.settings {
			lines = append(lines, setting.Lines(c, masks)...)
		}
		sections = append(sections, section{"[" + table.name + "]", lines})
	}
	return sections
}

func (s Server) describe(masks *secretLabels) section {
	parent := "mcp"
	var lines []string
	if s.PowerShell != nil {
		parent = "powershell"
		lines = line("serverInfo", s.PowerShell.Identity.describe())
	}
	for _, setting := range s.kind().settings() {
		lines = append(lines, setting.Lines(&s, masks)...)
	}
	lines = append(lines, line("# cannot start", masks.hide(s.Fault, nil))...)
	return section{"[" + parent + "." + document.TOMLKey(s.Name) + "]", lines}
}

func (i Identity) describe() string {
	return strings.TrimSpace(i.Name + " " + i.Version + " " + i.Description)
}

// Written returns a setting's value in the form that a file gives it, for use in a [document.Field].
// It serves the settings whose value is a scalar or a list of strings, and returns nil for an unknown key.
func (c *Config) Written(tableName, key string) any {
	for _, table := range tables {
		for _, setting := range table.settings {
			if table.name == tableName && setting.Name() == key {
				return setting.Written(c)
			}
		}
	}
	return nil
}
