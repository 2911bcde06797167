// Package policy works out, from a configuration, what an action would do and which rights it needs.
// It looks at files, but it runs nothing, asks nobody and remembers nothing.
//
// Start with [Policy.Judge]. The gate, the `check` command, the console's columns and
// [Widens] all ask this package, so they cannot disagree.
package policy

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"mcpconsole/engine/catalog"
	"mcpconsole/engine/config"
	"mcpconsole/engine/protect"
	"mcpconsole/engine/threat"
	"mcpconsole/engine/watch"
)

// A Policy is a configuration with all that is built from it. It never changes: a reload makes
// a new one, and a call keeps the one under which it was judged.
type Policy struct {
	*config.Config
	Source    config.Source
	Scanner   *threat.Scanner
	Protected *protect.Set
	Shell     *Shell
	// Hosted is the shell, and then the configured servers in their order.
	Hosted []*Server

	// secrets are those of every configuration so far, since older text may still be on screen.
	secrets []string
}

// A Server is the policy for one server.
type Server struct {
	config.Server
	// Prefix is what clients see before the names of its tools and prompts. The shell has none.
	Prefix string
	// bases are the directories from which the server may resolve a relative path.
	bases []string
}

// New builds the policy of a configuration that was read from source.
func New(cfg *config.Config, source config.Source) *Policy { return build(cfg, source, nil) }

// Next builds the policy of a configuration that is to replace this one.
func (p *Policy) Next(cfg *config.Config) *Policy { return build(cfg, p.Source, p.secrets) }

func build(cfg *config.Config, source config.Source, earlierSecrets []string) *Policy {
	p := &Policy{Config: cfg, Source: source}
	p.secrets = slices.Compact(slices.Sorted(slices.Values(slices.Concat(earlierSecrets, cfg.Secrets))))
	p.Scanner = threat.New(cfg.Threats, p.secrets, cfg.Credentials)
	// The usual places are closed even if this host was given others. The directory of a file that --config names stays
	// open, since it may be a project or the home directory.
	usual := config.UsualHome(source.UserHome)
	configDirectory := filepath.Dir(usual.ConfigFile)
	usualFiles := []string{usual.State, usual.ConfigFile, filepath.Join(configDirectory, "env")}
	p.Protected = protect.New(protect.Options{
		System:          source.System,
		UserHome:        source.UserHome,
		Getenv:          source.Getenv,
		Console:         slices.Concat([]string{source.Home.State, source.Home.ConfigFile}, cfg.Files, usualFiles),
		ConfigDirectory: configDirectory,
		Scripts:         hostedScripts(cfg),
		Watched:         watchedFiles(cfg),
	})
	p.Shell = newShell(cfg, source, p.Protected)
	p.Hosted = []*Server{{Server: config.Server{Name: config.ShellServer, Approval: config.AskNever}}}
	names := cfg.ServerNames()
	for _, settings := range cfg.Servers {
		p.Hosted = append(p.Hosted, &Server{
			Server: settings, Prefix: catalog.Prefix(settings.Name, names), bases: basesOf(settings.InProject(""), source.UserHome),
		})
	}
	return p
}

// For returns the policy for the server with this name, or nil if there is none.
func (p *Policy) For(server string) *Server {
	for _, s := range p.Hosted {
		if s.Name == server {
			return s
		}
	}
	return nil
}

// Mask hides the secrets in a text.
func (p *Policy) Mask(text string) string { return p.Scanner.Mask(text) }

// WithoutCredentials masks the configuration's credentials in JSON text, and nothing else.
func (p *Policy) WithoutCredentials(text []byte) []byte {
	if len(p.Credentials) == 0 {
		return text
	}
	return threat.MaskBytes(p.Scanner.MaskCredentials, text)
}

// Label bounds and masks a name that a client or a server chose.
func (p *Policy) Label(name string) string {
	const maxLength = 200
	return p.Scanner.Preview([]byte(name), maxLength)
}

// hostedScripts are the files that starting the servers would run, and this program, which clients and their hooks run.
func hostedScripts(cfg *config.Config) (scripts []string) {
	if self, err := os.Executable(); err == nil {
		scripts = append(scripts, self)
	}
	for _, server := range cfg.Servers {
		for _, word := range append([]string{server.Command}, server.Args...) {
			if !filepath.IsAbs(word) {
				word = filepath.Join(server.Cwd, word)
			}
			if info, err := os.Stat(word); err == nil && info.Mode().IsRegular() {
				scripts = append(scripts, word)
			}
		}
		if server.PowerShell == nil {
			continue
		}
		for _, source := range slices.Concat(server.PowerShell.Modules, server.PowerShell.Scripts) {
			if source.Path != "" {
				scripts = append(scripts, source.Path)
			}
		}
	}
	return scripts
}

// watchedFiles are those at whose change a server restarts, and so runs them.
func watchedFiles(cfg *config.Config) (patterns watch.Patterns) {
	for _, server := range cfg.Servers {
		patterns = append(patterns, watch.Parse(server.Watch...)...)
	}
	return patterns
}

// basesOf includes the directories among a server's arguments, because file servers resolve paths from those.
func basesOf(server config.Server, userHome string) []string {
	bases := []string{server.Cwd}
	for _, word := range server.Args {
		if _, value, found := strings.Cut(word, "="); found && strings.HasPrefix(word, "-") {
			word = value
		}
		path := protect.ResolveIn(server.Cwd, word)
		if info, err := os.Stat(path); err == nil && info.IsDir() {
			bases = append(bases, path)
		}
	}
	if server.Roots {
		bases = append(bases, userHome) // withProjectAsRoot relies on its being the last.
	}
	return bases
}
