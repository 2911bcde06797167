package programs

// This file knows the launchers, which fetch a package and run it.

import (
	"cmp"
	"net"
	"net/url"
	"slices"
	"strings"
)

// managerBehind returns the package manager whose registry a launcher uses, or "" if the command is no launcher.
func managerBehind(args []string) string {
	family := Family(args[0])
	if len(args) > 1 && oneOf("npm:exec pnpm:dlx yarn:dlx bun:x uv:run uv:tool", family+":"+args[1]) {
		return family
	}
	return map[string]string{"npx": "npm", "pnpx": "pnpm", "bunx": "bun", "uvx": "uv", "pipx": "pip"}[family]
}

// LaunchesFromNPM reports whether a command is a launcher that reads npm's settings.
func LaunchesFromNPM(args []string) bool {
	return slices.Contains([]string{"npm", "pnpm", "yarn", "bun"}, managerBehind(args))
}

// LauncherRegistries returns the "host:port" of each registry from which a launcher fetches, or none for any other command.
func LauncherRegistries(args []string, settings Settings) (endpoints []string) {
	name := managerBehind(args)
	for _, manager := range packageManagers() {
		if name == "" || !oneOf(manager.names, name) {
			continue
		}
		for _, registry := range manager.registriesFor(args[1:], settings) {
			endpoints = append(endpoints, RegistryEndpoint(registry))
		}
	}
	return endpoints
}

// RegistryEndpoint returns the "host:port" of a registry's URL or name. Unlike [Endpoint], it does so for a loopback address too.
func RegistryEndpoint(registry string) string {
	if !strings.Contains(registry, "://") {
		registry = "https://" + registry
	}
	address, err := url.Parse(registry)
	if err != nil {
		return ""
	}
	return net.JoinHostPort(address.Hostname(), cmp.Or(address.Port(), map[string]string{"http": "80"}[address.Scheme], "443"))
}
