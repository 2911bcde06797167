package access

// This file lets a launcher such as npx fetch the server that it starts.

import (
	"path/filepath"
	"regexp"
	"strings"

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
	settings, _ := text.ReadFile(filepath.Join(p.Policy.Source.UserHome, ".npmrc")) // Most users have none.
	login := regexp.MustCompile(`://[^/]*@`)
	for line := range strings.Lines(string(settings)) {
		key, value, _ := strings.Cut(line, "=")
		key = strings.TrimSpace(key)
		isScoped := strings.HasPrefix(key, "@") && strings.HasSuffix(key, ":registry")
		name := "npm_config_" + key
		if key != "registry" && !isScoped || p.Server.Env[name]+p.Server.Env[strings.ToUpper(name)] != "" {
			continue
		}
		address := login.ReplaceAllString(strings.Trim(value, " \t\r\n\"'"), "://")
		p.setVariable(name, address)
		if isScoped {
			p.plan.Registries = append(p.plan.Registries, programs.RegistryEndpoint(address))
		}
	}
}

// ProjectFile implements [programs.Settings]. A launcher finds a project's settings only in a cwd that it was given.
func (p *planner) ProjectFile(name string) string {
	path := filepath.Join(p.cwd, name)
	if !within(p.plan.Files.Read, path) || !isFile(path) {
		return ""
	}
	settings, _ := text.ReadFile(path)
	return string(settings)
}
