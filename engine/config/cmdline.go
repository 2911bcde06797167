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

// addCmdLineSecurityKeys adds the two keys of cmd-line-mcp's [security] that are no settings of ours. Any file may use them.
func (l *loader) addCmdLineSecurityKeys(security keys) {
	security["auto_approve_directories_in_desktop_mode"] = l.Security.setDesktopMode
	security["allow_user_confirmation"] = into(new(bool), boolean)
}

// cmdLineTables returns the keys of our tables, and of the two that only cmd-line-mcp has.
func (l *loader) cmdLineTables() map[string]keys {
	known := l.tableKeys()
	known["server"] = keys{
		"name":        into(&l.Identity.Name, plain),
		"version":     into(&l.Identity.Version, plain),
		"description": into(&l.Identity.Description, plain),
		"log_level":   ignored,
	}
	known["output"] = keys{"max_size": known["security"]["max_output_size"], "format": ignored}
	return known
}

// useCmdLineDefaults sets the defaults that the programs which call cmd-line-mcp rely on.
func (s *Security) useCmdLineDefaults() {
	s.JSONText = true
	s.HardTimeout = true
}

func isCmdLineVariable(variable *document.Node) bool {
	return strings.HasPrefix(variable.Name, VariablePrefix)
}

func (l *loader) readCmdLineMCP(root *document.Node) error {
	l.Security.useCmdLineDefaults()
	l.Security.DenyUnlisted = true
	known := l.cmdLineTables()
	if err := l.readTables(root, known); err != nil {
		return err
	}
	if len(l.Servers) == 0 {
		l.OnlyServer = ShellServer
	}
	// output.max_size wins over security.max_output_size, whichever comes first in the file.
	if limit := root.Get("output", "max_size"); limit.String() != "" {
		return known["output"]["max_size"](limit)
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
	known := l.cmdLineTables()
	settings := keys{"CONFIG": ignored, "DANGEROUS_PATTERNS": known["commands"]["dangerous_patterns"]}
	for section, table := range known {
		for key, set := range table {
			settings[strings.ToUpper(section+"_"+key)] = set
		}
	}
	for _, variable := range layer.Children {
		name, ours := strings.CutPrefix(variable.Name, VariablePrefix)
		// When a name is given twice, Get returns the last, and only that one counts.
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
		_, ourSection := nearest(section, slices.Collect(maps.Keys(known)))
		if meant, near := nearest(name, settings.names()); near || ourSection {
			return variable.Errorf("unknown variable %s; did you mean %s%s?", variable.Path(), VariablePrefix, meant)
		}
		l.Notices = append(l.Notices, "skipped "+variable.Path()+", which sets nothing")
	}
	return nil
}
