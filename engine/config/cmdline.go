package config

import (
	"maps"
	"slices"
	"strings"

	"mcpconsole/engine/config/document"
)

const (
	// VariablePrefix begins the variables that set keys: CMD_LINE_MCP_<SECTION>_<SETTING>.
	VariablePrefix = "CMD_LINE_MCP_"
	configVariable = VariablePrefix + "CONFIG"
)

// cmdLineTables are our tables and the two that only cmd-line-mcp has.
func (l *loader) cmdLineTables() map[string]keys {
	tables := l.tables()
	tables["server"] = keys{
		"name":        into(&l.Identity.Name, plain),
		"version":     into(&l.Identity.Version, plain),
		"description": into(&l.Identity.Description, plain),
		"log_level":   ignored,
	}
	tables["output"] = keys{"max_size": into(&l.Security.MaxOutput, size[int]), "format": ignored}
	return tables
}

func (l *loader) readCmdLineMCP(root *document.Node) error {
	l.Security.DenyUnlisted = true
	tables := l.cmdLineTables()
	if err := l.readTables(root, tables); err != nil {
		return err
	}
	if len(l.Servers) == 0 {
		l.OnlyServer = ShellServer
	}
	// Of the two keys for one limit, this one wins wherever it stands.
	if limit := root.Get("output", "max_size"); limit.String() != "" {
		return tables["output"]["max_size"](limit)
	}
	return nil
}

func (s *Security) setDesktopMode(n *document.Node) error {
	auto, err := boolean(n)
	if auto {
		s.DirectoryMode = DirectoriesAuto
	} else if s.DirectoryMode == DirectoriesAuto {
		s.DirectoryMode = DirectoriesAsk
	}
	return err
}

func (l *loader) readVariables(layer *document.Node) error {
	tables := l.cmdLineTables()
	settings := keys{"CONFIG": ignored, "DANGEROUS_PATTERNS": tables["commands"]["dangerous_patterns"]}
	for section, table := range tables {
		for key, set := range table {
			settings[strings.ToUpper(section+"_"+key)] = set
		}
	}
	for _, variable := range layer.Children {
		name, ours := strings.CutPrefix(variable.Name, VariablePrefix)
		if !ours || layer.Get(variable.Name) != variable {
			continue
		}
		if set, ok := settings[strings.ToUpper(name)]; ok {
			if err := set(variable); err != nil {
				return err
			}
			continue
		}
		section, _, _ := strings.Cut(strings.ToLower(name), "_")
		_, known := nearest(section, slices.Collect(maps.Keys(tables)))
		if meant, near := nearest(name, settings.names()); near || known {
			return variable.Errorf("unknown variable %s; did you mean %s%s?", variable.Path(), VariablePrefix, meant)
		}
		l.Notices = append(l.Notices, "skipped "+variable.Path()+", which sets nothing")
	}
	return nil
}
