package judge

import (
	"path/filepath"
	"slices"

	"mcpconsole/engine/shell/programs"
)

// isVersionQuery reports whether a command counts as a read because it only asks a program on the host's PATH for its version or
// help. The judge cannot know that the program does no more, so the kernel must be there to hold it to a read.
func (a *analysis) isVersionQuery(c Command, name string, effects []programs.Effect) bool {
	if !a.Confined || a.Security.DenyUnlisted || c.nested || filepath.IsAbs(name) || !programs.AsksVersionOrHelp(c.Args) {
		return false
	}
	if a.runner != ConsoleShell && a.isPlanted(c) {
		return false
	}
	return len(effects) == 0 || slices.ContainsFunc(effects, func(effect programs.Effect) bool {
		return effect.List == programs.System || effect.Git != nil || name == "git"
	})
}

// clearVersionQuery lets the program read its own installation, and withholds the variables that the line sets.
func (a *analysis) clearVersionQuery(c Command, name string) {
	a.clearance.VersionQuery = true
	a.filterEnvironment(c, name, programs.Effect{})
	if a.atRunTime {
		toolchain, _ := programs.ToolchainOf(c.Args)
		a.lendToolchain(a.toolchainDirectories(c.program.resolved, toolchain), toolchain)
	}
}
