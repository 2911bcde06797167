package config

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"mcpconsole/engine/config/document"
	"mcpconsole/engine/homedir"
	"mcpconsole/engine/platform"
)

// Source is all that a configuration depends on.
type Source struct {
	Home Home
	// File is --config, which stands in for Home.ConfigFile and must exist.
	File string
	// EnvFile is --env.
	EnvFile string
	Environ []string
	// Directory is the working directory. It is the default whitelist; no file is read from it.
	Directory string
	UserHome  string
	// System is the one whose paths and programs are judged.
	System platform.System
}

// Getenv returns the value of a variable in Environ, or "" if it has none.
func (s Source) Getenv(name string) string {
	for _, pair := range slices.Backward(s.Environ) {
		if value, ok := strings.CutPrefix(pair, name+"="); ok {
			return value
		}
	}
	return ""
}

// MainFile returns the absolute path of the file that edits go to, which need not exist.
func (s Source) MainFile() (string, error) {
	return filepath.Abs(homedir.Expand(cmp.Or(s.File, s.Home.ConfigFile), s.UserHome))
}

// A loader builds a Config by applying files and variables, in order, over the defaults.
type loader struct {
	*Config
	userHome string
	named    map[string]bool // the names of Servers
	// toolRules are the `tools` tables, by server.
	toolRules map[string]*document.Node
	// variables are those of the --env file and of the environment, which wins.
	variables []*document.Node
	// draft stands in for the file at Path.
	draft *document.Node
	// readsTemplate is true while the value being read may use ProjectVariable.
	readsTemplate bool
}

// Load reads these in order, and a later one overrides an earlier one: the home's
// file (unless File is given), the file that CMD_LINE_MCP_CONFIG names, File, and
// the CMD_LINE_MCP_* variables of EnvFile and of Environ. On an error the Config is nil.
func Load(source Source) (*Config, error) { return LoadDraft(source, nil) }

// LoadDraft is Load as it would be if draft were saved as the main file.
func LoadDraft(source Source, draft *document.Node) (*Config, error) {
	l := &loader{Config: defaults(source), userHome: source.UserHome, named: map[string]bool{}, draft: draft}
	l.toolRules = map[string]*document.Node{}
	if err := l.load(source); err != nil {
		return nil, err
	}
	if err := l.checkToolRules(); err != nil {
		return nil, err
	}
	l.noteProxies(source.Environ)
	slices.Sort(l.Secrets)
	l.Secrets = slices.Compact(l.Secrets)
	l.Credentials = slices.Compact(slices.Sorted(slices.Values(l.Credentials)))
	return l.Config, nil
}

func defaults(source Source) *Config {
	c := &Config{}
	for _, table := range tables {
		for _, setting := range table.settings {
			setting.SetDefault(c)
		}
	}
	// The root and the home directory hold too much to be readable by default.
	if dir := filepath.Clean(source.Directory); filepath.Dir(dir) != dir && !sameFile(dir, source.UserHome) {
		c.Security.WhitelistedDirectories = []string{dir}
	}
	return c
}

func sameFile(a, b string) bool {
	first, errA := os.Stat(a)
	second, errB := os.Stat(b)
	return a == filepath.Clean(b) || errA == nil && errB == nil && os.SameFile(first, second)
}

func (l *loader) load(source Source) error {
	if source.EnvFile != "" {
		file, err := document.ReadEnv(l.track(source.EnvFile))
		if err != nil {
			return err
		}
		for _, variable := range file.Children {
			l.noteVariable(variable.Name, variable.Text)
		}
		l.variables = append(l.variables, file)
	}
	l.variables = append(l.variables, document.Environment(source.Environ))

	var files []string
	if path := cmp.Or(source.File, source.Home.ConfigFile); path != "" {
		l.Path = l.track(path)
		// Lstat makes a broken link an error when it is read, instead of an absent file.
		if _, err := os.Lstat(l.Path); source.File == "" && (l.draft != nil || !errors.Is(err, fs.ErrNotExist)) {
			files = append(files, l.Path)
		}
	}
	if named := l.variable(configVariable).String(); named != "" {
		path := l.track(named)
		if !sameFile(path, l.Path) {
			files = append(files, path)
		}
	}
	if source.File != "" {
		files = append(files, l.Path)
	}
	for _, path := range files {
		if err := l.readFile(path); err != nil {
			return err
		}
	}
	hasCmdLineVariables := func(layer *document.Node) bool { return slices.ContainsFunc(layer.Children, isCmdLineVariable) }
	if len(files) == 0 && slices.ContainsFunc(l.variables, hasCmdLineVariables) {
		l.Security.useCmdLineDefaults()
	}
	for _, layer := range l.variables {
		if err := l.readVariables(layer); err != nil {
			return err
		}
	}
	return nil
}

// track adds a file to Files, and returns its absolute path.
func (l *loader) track(path string) string {
	path = l.expandHome(path)
	if absolute, err := filepath.Abs(path); err == nil {
		path = absolute
	}
	if !slices.Contains(l.Files, path) {
		l.Files = append(l.Files, path)
	}
	return path
}

func (l *loader) readFile(path string) (err error) {
	root := l.draft
	if root == nil || path != l.Path {
		if root, err = document.Read(path); err != nil {
			return err
		}
	}
	switch {
	case root.Format == document.TOML:
		l.OnlyServer = ""
		return l.readTables(root, l.tableKeys())
	case IsPoshMCP(root):
		return l.readPoshMCPAlone(root)
	default:
		return l.readCmdLineMCP(root)
	}
}
