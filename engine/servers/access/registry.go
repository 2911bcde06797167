package access

// This file lets a launcher such as npx fetch the server that it starts.

import (
	"path/filepath"
	"strings"

	"mcpconsole/approvals"
	"mcpconsole/engine/npmrc"
	"mcpconsole/engine/shell/programs"
	"mcpconsole/engine/text"
)

func (p *planner) addRegistries() {
	command := append([]string{p.Program}, p.Server.Args...)
	if programs.LaunchesFromNPM(command) {
		p.passOnRegistries()
		if p.Server.Sandbox.CwdGiven {
			p.addNodeModules(p.cwd)
		}
		// This check would go on after the start, when the registry is closed.
		p.setVariable("npm_config_update_notifier", "false")
	}
	p.plan.Registries = append(p.plan.Registries, programs.LauncherRegistries(command, p)...)
}

// passOnRegistries gives npm the registries that ~/.npmrc names, and none of its tokens. The sandbox hides that file, and without it
// npm would fetch a private package's name from the public registry.
func (p *planner) passOnRegistries() {
	for _, registry := range p.UserRegistries() {
		name := "npm_config_" + registry.Key()
		if p.Server.Env[name]+p.Server.Env[strings.ToUpper(name)] != "" {
			continue
		}
		p.setVariable(name, registry.URL)
		if registry.Scope != "" {
			p.plan.Registries = append(p.plan.Registries, programs.RegistryEndpoint(registry.URL))
		}
	}
}

// UserRegistries implements [programs.Settings].
func (p *planner) UserRegistries() []npmrc.Registry { return npmrc.OfUser(p.Policy.Source.UserHome) }

// ProjectFile implements [programs.Settings]. A launcher finds a project's settings only in a cwd that it was given.
func (p *planner) ProjectFile(name string) string {
	path := filepath.Join(p.cwd, name)
	if !approvals.WithinAny(p.plan.Files.Read, path) || !isFile(path) {
		return ""
	}
	settings, _ := text.ReadFile(path)
	return string(settings)
}
