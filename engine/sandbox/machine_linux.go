package sandbox

// This file finds what every program of a sandbox gets: the system, toolchains, harmless settings, caches and private directories.

import (
	"cmp"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"mcpconsole/approvals"
	"mcpconsole/engine/environ"
	"mcpconsole/engine/npmrc"
)

// In these lists, a path is absolute, or starts in the home directory, or starts with a variable of [usualPlaces].
const (
	systemPaths = `/usr /bin /sbin /lib /lib32 /lib64 /libx32 /etc /opt /sys /nix/store /gnu/store /snap /var/cache/man
		/var/cache/fontconfig /var/lib/dpkg /var/lib/rpm /var/lib/ca-certificates /home/linuxbrew/.linuxbrew`
	toolchainPaths = `$GOROOT $JAVA_HOME $VIRTUAL_ENV $RUSTUP_HOME $CARGO_HOME/bin
		.pyenv .rbenv .nvm .volta .asdf .sdkman .bun/bin .deno/bin .ghcup .nix-profile sdk
		.local/share/fnm .local/share/pipx .local/pipx .local/share/virtualenvs`
	// A setting is shown only if it holds no credential.
	settingPaths = `.gitconfig .gitignore .gitignore_global .gitattributes .config/git/config .config/git/ignore .config/git/attributes
		.editorconfig .tool-versions .python-version .nvmrc .config/mise/config.toml .config/go/env
		$CARGO_HOME/config.toml $CARGO_HOME/config .config/pip/pip.conf .pip/pip.conf .config/uv/uv.toml
		.yarnrc .yarnrc.yml .bunfig.toml .config/pnpm/rc .config/pnpm/config.yaml`
	// Programs write in these, so each sandbox gets private copies. None is a place where its tool keeps a credential.
	cachePaths = `$GOCACHE $GOMODCACHE $GOPATH/pkg/sumdb $GOPATH/bin $CARGO_HOME/registry $CARGO_HOME/git
		.npm/_cacache .npm/_npx .bun/install .yarn/berry/cache .local/share/pnpm .local/lib .local/share/uv/python .local/share/uv/tools
		.local/share/mise .local/state/mise .m2/repository .gradle/caches .gradle/wrapper .nuget/packages
		$XDG_CACHE_HOME/pip $XDG_CACHE_HOME/uv $XDG_CACHE_HOME/pypoetry $XDG_CACHE_HOME/pre-commit $XDG_CACHE_HOME/pnpm
		$XDG_CACHE_HOME/yarn $XDG_CACHE_HOME/node $XDG_CACHE_HOME/node-gyp $XDG_CACHE_HOME/deno $XDG_CACHE_HOME/ms-playwright
		$XDG_CACHE_HOME/mise $XDG_CACHE_HOME/golangci-lint $XDG_CACHE_HOME/ccache`
	// Programs write in these as they do in the home directory, so they are private too where they lie outside it.
	privatePaths = `$XDG_CACHE_HOME $CARGO_HOME $GOPATH`
)

// usualPlaces says what a variable stands for when it is not set.
func usualPlaces() map[string]string {
	return map[string]string{
		"XDG_CACHE_HOME": ".cache", "CARGO_HOME": ".cargo", "RUSTUP_HOME": ".rustup", "GOPATH": "go",
		"GOCACHE": "$XDG_CACHE_HOME/go-build", "GOMODCACHE": "$GOPATH/pkg/mod",
	}
}

// An environment is a list of variables.
type environment []string

func (e environment) get(name string) string {
	for _, pair := range slices.Backward(e) {
		if value, ok := strings.CutPrefix(pair, name+"="); ok {
			return value
		}
	}
	return ""
}

// expand returns the absolute path that an entry of the lists above stands for, or "".
func (e environment) expand(entry string) string {
	if variable, isVariable := strings.CutPrefix(entry, "$"); isVariable {
		variable, rest, _ := strings.Cut(variable, "/")
		first, _, _ := strings.Cut(e.get(variable), ":")
		if !filepath.IsAbs(first) {
			first = e.expand(usualPlaces()[variable])
		}
		if first == "" {
			return ""
		}
		return filepath.Join(first, rest)
	}
	if filepath.IsAbs(entry) {
		return entry
	}
	if entry == "" || !filepath.IsAbs(e.get("HOME")) {
		return ""
	}
	return filepath.Join(e.get("HOME"), entry)
}

// A machine is what all programs of one sandbox see, whatever they are granted. Paths are resolved.
type machine struct {
	home string
	// layers is the directory that holds the private homes and caches of all projects.
	layers   string
	readable []string
	// private maps each private directory to where it really is, and links maps the links on the way to any path to their targets.
	private, links map[string]string
	caches         []cache
	// registries, if set, is a file that stands in for ~/.npmrc.
	registries string
	// untrusted lists the directories in which a sandboxed program could have planted a link.
	untrusted []string
}

type cache struct {
	path, layer string
	exists      bool
}

// findMachine looks at the user's machine. With a nil store it leaves out all that needs a private directory.
func findMachine(options Options, s *store) *machine {
	m := &machine{private: map[string]string{}, links: map[string]string{}}
	env := environment(options.Environ)
	paths := func(list string, more ...string) (resolved []string) {
		for _, entry := range append(strings.Fields(list), more...) {
			if path := m.follow(env.expand(entry)); path != "" && (path == m.home || !approvals.Within(path, m.home)) {
				resolved = append(resolved, path)
			}
		}
		return resolved
	}
	m.readable = slices.DeleteFunc(paths(systemPaths), isMissing)
	if s == nil {
		return m
	}
	m.layers = s.layers
	m.untrusted = s.everWritable()
	m.home = m.follow(env.expand("."))
	m.private["/tmp"] = s.tmp
	m.private["/var/tmp"] = s.tmp
	if m.home != "" && m.home != "/" {
		m.private[m.home] = cmp.Or(options.Home, s.private("home"))
	}
	m.addRegistries(options.Scratch)
	isUnfit := func(path string) bool { return path == m.home || approvals.Within(options.Project, path) }
	for _, path := range slices.DeleteFunc(paths(privatePaths), isUnfit) {
		if !approvals.Within(m.home, path) {
			m.private[path] = s.private(nameFor(path))
		}
	}
	m.readable = append(m.readable, slices.DeleteFunc(paths(toolchainPaths, environ.Certificates(env)...), isUnfit)...)
	m.readable = append(m.readable, slices.DeleteFunc(paths(settingPaths), mayHoldCredential)...)
	for _, dir := range filepath.SplitList(env.get("PATH")) {
		m.addPathDirectory(dir)
	}
	slices.Sort(m.readable)
	m.readable = slices.DeleteFunc(slices.Compact(m.readable), isMissing)
	env = append(goSettings(env), env...)
	for _, path := range slices.DeleteFunc(paths(cachePaths), isUnfit) {
		m.caches = append(m.caches, cache{path: path, layer: filepath.Join(s.slot, nameFor(path)), exists: isDirectory(path)})
	}
	return m
}

// addRegistries writes the registries of ~/.npmrc to a file of their own. Without them, a private package's name would be fetched
// from the public registry.
func (m *machine) addRegistries(scratch string) {
	if m.private[m.home] == "" {
		return
	}
	file := filepath.Join(scratch, npmrc.Name)
	if settings := npmrc.Format(npmrc.OfUser(m.home)); settings != "" && writeFile(file, settings) == nil {
		m.registries = file
	}
}

// goSettings returns what `go env -w` has stored, which may move Go's caches.
func goSettings(env environment) environment {
	text, _ := os.ReadFile(env.expand(".config/go/env"))
	return slices.DeleteFunc(strings.Split(string(text), "\n"), func(line string) bool { return !strings.HasPrefix(line, "GO") })
}

func isMissing(path string) bool { return identify(path) == identity{} }

func isDirectory(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

// follow resolves an absolute path, and notes the links on the way, which the sandbox needs too. It returns "" at a link that
// a sandboxed program could have planted, unless the link stays in the directory that the program could write.
func (m *machine) follow(path string) string {
	const maxLinks = 40
	if !filepath.IsAbs(path) {
		return ""
	}
	links := map[string]string{}
	var bounds []string
	resolved := "/"
	for rest, followed := path, 0; rest != ""; {
		var name string
		name, rest, _ = strings.Cut(rest, "/")
		next := filepath.Join(resolved, name)
		target, err := os.Readlink(next)
		if err != nil {
			resolved = next
			continue
		}
		followed++
		if followed > maxLinks {
			return ""
		}
		for _, dir := range m.untrusted {
			if approvals.Within(dir, next) {
				bounds = append(bounds, dir)
			}
		}
		links[next] = target
		rest = target + "/" + rest
		if filepath.IsAbs(target) {
			resolved = "/"
		}
	}
	if slices.ContainsFunc(bounds, func(dir string) bool { return !approvals.Within(dir, resolved) }) {
		return ""
	}
	for link, target := range links {
		if !approvals.WithinAny(kernelDirectories, link) {
			m.links[link] = target
		}
	}
	return resolved
}

// addPathDirectory shows a directory of PATH, its installation, and the programs to which it has links.
func (m *machine) addPathDirectory(dir string) {
	if dir = m.follow(dir); dir == "" || approvals.Within(dir, m.home) || dir == "/usr/bin" || dir == "/usr/sbin" {
		return
	}
	m.readable = append(m.readable, cmp.Or(m.installationOf(dir), dir))
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		if entry.Type() != os.ModeSymlink {
			continue
		}
		program := m.follow(filepath.Join(dir, entry.Name()))
		info, err := os.Stat(program)
		if err == nil && info.Mode().IsRegular() && info.Mode()&0o111 != 0 && !approvals.WithinAny(m.readable, program) {
			m.readable = append(m.readable, cmp.Or(m.installationOf(filepath.Dir(program)), program))
		}
	}
}

// installationOf returns the directory that the programs in dir need around them, or "" if it cannot tell. A work tree of git is
// somebody's project, and ~/.local holds much else.
func (m *machine) installationOf(dir string) string {
	if before, _, found := strings.Cut(dir+"/", "/node_modules/"); found {
		return before + "/node_modules"
	}
	prefix := filepath.Dir(dir)
	has := func(name string) bool { return !isMissing(filepath.Join(prefix, name)) }
	if libraries, _ := filepath.Glob(filepath.Join(dir, "lib*.so")); len(libraries) > 0 && !approvals.Within(dir, m.home) {
		return dir
	}
	if prefix == "/" || approvals.Within(prefix, m.home) || prefix == filepath.Join(m.home, ".local") {
		return ""
	}
	switch filepath.Base(dir) {
	case "shims": // A version manager keeps its installations beside these.
		return prefix
	case "bin", "sbin", "condabin":
		if !has(".git") && (has("lib") || has("lib64") || has("libexec")) {
			return prefix
		}
	}
	return ""
}

// mayHoldCredential reports whether a file of settings cannot be read, or seems to give a password or a token.
func mayHoldCredential(path string) bool {
	text, err := os.ReadFile(path)
	const credential = `(?i)(token|password|passwd|secret|_auth|authident|api_?key|extraheader)["']?\s*[=: ]\s*\S|` +
		`://[^/\s@]*(:|[^/\s@]{20})[^/\s@]*@`
	return err != nil || regexp.MustCompile(credential).Match(text)
}
