package programs

// This file says which registry a package manager is as good as certain to connect to.

import (
	"slices"
	"strings"

	"mcpconsole/engine/npmrc"
)

// Settings gives what a command's surroundings say about its registry.
type Settings interface {
	// Variable returns the value of one of the command's variables.
	Variable(name string) string
	// ProjectFile returns the text of the nearest file with this name, from the command's directory up to the top of its project.
	ProjectFile(name string) string
	// UserRegistries returns those of ~/.npmrc.
	UserRegistries() []npmrc.Registry
}

// A packageManager is one row of the table of registries.
type packageManager struct {
	names string
	// fetches lists the subcommands that always connect.
	fetches string
	// options and variables name another registry, and so does the key registry in file.
	options, variables, file string
	// customized holds pairs of a file and a word. If the file has the word, it may name a registry in a way that is not read here.
	customized [][2]string
	registries []string
}

const (
	npmFetches   = "install ci add update upgrade outdated audit view info create dlx"
	npmVariables = "npm_config_registry NPM_CONFIG_REGISTRY"
)

func packageManagers() []packageManager {
	pythonRegistries := []string{"pypi.org", "files.pythonhosted.org"}
	return []packageManager{
		{names: "npm pnpm bun", fetches: npmFetches, options: "--registry=", variables: npmVariables, file: ".npmrc",
			customized: [][2]string{{"bunfig.toml", "registry"}}, registries: []string{"registry.npmjs.org"}},
		{names: "yarn", fetches: npmFetches, options: "--registry=", variables: "YARN_REGISTRY " + npmVariables, file: ".npmrc",
			customized: [][2]string{{".yarnrc", "registry"}, {".yarnrc.yml", "npmRegistryServer"}}, registries: []string{"registry.yarnpkg.com"}},
		{names: "pip", fetches: "install download", options: "-i= --index-url=", variables: "PIP_INDEX_URL", registries: pythonRegistries},
		{names: "uv poetry", fetches: "add install sync lock",
			options: "-i= --index-url= --default-index=", variables: "UV_DEFAULT_INDEX UV_INDEX_URL",
			customized: [][2]string{{"uv.toml", "index"}, {"pyproject.toml", "tool.uv.index"}, {"pyproject.toml", "tool.poetry.source"}},
			registries: pythonRegistries},
		{names: "cargo", fetches: "fetch add install update", customized: [][2]string{{".cargo/config.toml", "replace-with"}},
			registries: []string{"index.crates.io", "static.crates.io"}},
		{names: "go", fetches: "get", variables: "GOPROXY", registries: []string{"proxy.golang.org", "sum.golang.org"}},
	}
}

func describePackageManager(args []string, settings Settings) (remote Remote) {
	if len(args) > 2 && oneOf("python pypy", Family(args[0])) && args[1] == "-m" {
		args = args[2:]
	}
	family := Family(args[0])
	key := Subcommand(args)
	subcommand := ""
	if len(key) > 0 {
		subcommand = key[0]
	}
	hasVersion := slices.ContainsFunc(args, func(word string) bool { return strings.Contains(word, "@") })
	switch {
	case family == "yarn" && len(args) == 1, family == "uv" && subcommand == "pip" && slices.Contains(args, "install"):
		subcommand = "install"
	case family == "go" && (subcommand == "install" && hasVersion || slices.Equal(key, []string{"mod", "download"})):
		subcommand = "get"
	}
	managers := packageManagers()
	at := slices.IndexFunc(managers, func(m packageManager) bool { return oneOf(m.names, family) })
	if at >= 0 && oneOf("publish unpublish yank", subcommand) || oneOf("twine:upload gem:push gem:yank", family+":"+subcommand) {
		remote.Changes = true
	}
	isOffline := func(word string) bool { return oneOf("--offline --no-index --path --git", word) }
	if at < 0 || !oneOf(managers[at].fetches, subcommand) || slices.ContainsFunc(args, isOffline) {
		return remote
	}
	for _, registry := range managers[at].registriesFor(args[1:], settings) {
		remote.add(Endpoint(registry, "https"))
	}
	return remote
}

// registriesFor returns the addresses of the registries that a command uses, or none if they cannot be told.
func (m packageManager) registriesFor(words []string, settings Settings) []string {
	if m.options != "" {
		options := Parse(m.options, words, false)
		for option := range strings.FieldsSeq(m.options) {
			if address := options.Value(strings.TrimSuffix(option, "=")); address != "" {
				return []string{address}
			}
		}
	}
	for name := range strings.FieldsSeq(m.variables) {
		if address, _, _ := strings.Cut(settings.Variable(name), ","); strings.Contains(address, "://") {
			return []string{address}
		} else if address != "" { // Such as GOPROXY=off.
			return nil
		}
	}
	if slices.ContainsFunc(m.customized, func(pair [2]string) bool { return strings.Contains(settings.ProjectFile(pair[0]), pair[1]) }) {
		return nil
	}
	if m.file == "" {
		return m.registries
	}
	return m.npmRegistries(words, settings)
}

// npmRegistries returns the general registry, and those of the scopes that the command or the project names.
func (m packageManager) npmRegistries(words []string, settings Settings) []string {
	general := m.registries
	var scoped []string
	packages := strings.Join(words, " ") + settings.ProjectFile("package.json")
	// The project's settings come last, so they replace the user's.
	for _, registry := range npmrc.Parse(npmrc.Format(settings.UserRegistries()) + settings.ProjectFile(m.file)) {
		if registry.Scope == "" {
			general = []string{registry.URL}
		} else if strings.Contains(packages, registry.Scope+"/") {
			scoped = append(scoped, registry.URL)
		}
	}
	return slices.Concat(general, scoped)
}
