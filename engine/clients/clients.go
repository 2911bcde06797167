// Package clients moves servers between AI clients' files and the console.
// [Import], [Install] and [Uninstall] each return a [Plan], and change nothing
// until it is applied.
package clients

import (
	"cmp"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"mcpconsole/engine/config"
	"mcpconsole/engine/config/document"
)

// Machine is all that a plan depends on, apart from the files themselves.
type Machine struct {
	config.Source
	// System is a GOOS.
	System string
	// Connect is the command line that a client should launch, with an absolute path.
	Connect []string
}

// A client is one program's way of listing servers.
type client struct {
	name, title string
	// key names the table of servers. If it is empty, every client's key is tried.
	key string
	// files returns the user's own file, and then any others that exist.
	files func(Machine) []string
	// projectFile is its file's path in a project.
	projectFile string
	// needsType is true if the client expects "type": "stdio" in an entry.
	needsType bool
	variables syntax
	// timeoutInMilliseconds says how to read an entry's "timeout".
	timeoutInMilliseconds bool
}

const commonKey = "mcpServers"

func knownClients() []client {
	return []client{
		{name: "claude-desktop", title: "Claude Desktop", key: commonKey, files: Machine.claudeDesktopFiles},
		{
			name: "claude-code", title: "Claude Code", key: commonKey, projectFile: ".mcp.json",
			needsType: true, variables: braced, timeoutInMilliseconds: true,
			files: func(m Machine) []string { return m.under("CLAUDE_CONFIG_DIR", "", ".claude.json") },
		},
		{
			name: "cursor", title: "Cursor", key: commonKey, projectFile: ".cursor/mcp.json", variables: editor,
			files: func(m Machine) []string { return []string{filepath.Join(m.UserHome, ".cursor", "mcp.json")} },
		},
		{
			name: "vscode", title: "VS Code", key: "servers", projectFile: ".vscode/mcp.json",
			needsType: true, variables: editor, files: Machine.vsCodeFiles,
		},
		{
			name: "codex", title: "Codex", key: "mcp_servers", projectFile: ".codex/config.toml",
			files: func(m Machine) []string { return m.under("CODEX_HOME", ".codex", "config.toml") },
		},
		{
			name: "gemini", title: "Gemini CLI", key: commonKey, projectFile: ".gemini/settings.json",
			variables: braced | bare, timeoutInMilliseconds: true,
			files: func(m Machine) []string { return m.under("GEMINI_CLI_HOME", "", ".gemini/settings.json") },
		},
	}
}

// Names lists the clients that Install knows.
func Names() []string {
	var names []string
	for _, c := range knownClients() {
		names = append(names, c.name)
	}
	return names
}

// locate returns a client and its files, or only the file that is named.
func (m Machine) locate(name, file string) (client, []string, error) {
	i := slices.Index(Names(), strings.ToLower(name))
	if i < 0 {
		return client{}, nil, fmt.Errorf("there is no client called %q; choose one of: %s", name, strings.Join(Names(), ", "))
	}
	c := knownClients()[i]
	if file != "" {
		file, err := filepath.Abs(file)
		if owner := m.owner(file); owner.name != "" && owner.key != c.key {
			return c, nil, fmt.Errorf("%s is a file of %s, and not of %s; name the client as %s", file, owner.title, c.title, owner.name)
		}
		return c, []string{file}, err
	}
	if !filepath.IsAbs(m.UserHome) {
		return c, nil, fmt.Errorf("cannot find %s's file without a home directory; set HOME, or name the file", c.title)
	}
	return c, c.files(m), nil
}

// owner guesses which client a file belongs to, because that decides how its variables are read.
func (m Machine) owner(path string) client {
	for _, c := range knownClients() {
		if slices.Contains(c.files(m), path) || c.inProject(path) || c.projectFile == "" && filepath.Base(path) == claudeDesktopFile {
			return c
		}
	}
	return client{variables: braced | editor | unknownClient}
}

func (c client) inProject(path string) bool {
	return c.projectFile != "" && strings.HasSuffix(filepath.ToSlash(path), "/"+c.projectFile)
}

// project returns the directory of the project that a file belongs to, if it belongs to one.
func (m Machine) project(c client, path string) string {
	if !c.inProject(path) || slices.Contains(c.files(m), path) {
		return ""
	}
	return filepath.Clean(path[:len(path)-len(c.projectFile)])
}

// directory returns the value of an environment variable if it is an absolute path, and otherwise usual, under the user's home.
func (m Machine) directory(variable, usual string) string {
	if dir := document.Environment(m.Environ).Get(variable).String(); filepath.IsAbs(dir) {
		return dir
	}
	return filepath.Join(m.UserHome, usual)
}

func (m Machine) under(variable, usual, file string) []string {
	return []string{filepath.Join(m.directory(variable, usual), file)}
}

// appData is where desktop applications keep their settings.
func (m Machine) appData() string {
	switch m.System {
	case "darwin":
		return filepath.Join(m.UserHome, "Library", "Application Support")
	case "windows":
		return m.directory("APPDATA", "AppData/Roaming")
	}
	return m.directory("XDG_CONFIG_HOME", ".config")
}

const claudeDesktopFile = "claude_desktop_config.json"

func (m Machine) claudeDesktopFiles() []string {
	files := []string{filepath.Join(m.appData(), "Claude", claudeDesktopFile)}
	if m.System != "windows" {
		return files
	}
	// The packaged application reads a private copy, once it has one.
	localAppData := m.directory("LOCALAPPDATA", "AppData/Local")
	packaged := matching(localAppData, "Packages/Claude_*/LocalCache/Roaming/Claude/"+claudeDesktopFile)
	if len(packaged) > 0 && !exists(files[0]) {
		return packaged
	}
	return append(packaged, files...)
}

func (m Machine) vsCodeFiles() []string {
	files := []string{filepath.Join(m.appData(), "Code", "User", "mcp.json")}
	patterns := []string{"Code/User/profiles/*/mcp.json", "Code - Insiders/User/mcp.json", "Code - Insiders/User/profiles/*/mcp.json"}
	for _, pattern := range patterns {
		files = append(files, matching(m.appData(), pattern)...)
	}
	return files
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// matching returns the files under dir that match pattern. Unlike filepath.Glob, it takes dir literally.
func matching(dir, pattern string) []string {
	found, _ := fs.Glob(os.DirFS(dir), pattern) // the patterns are valid
	for i, name := range found {
		found[i] = filepath.Join(dir, name)
	}
	return found
}

func (m Machine) configFile() (string, error) {
	return filepath.Abs(cmp.Or(m.File, m.Home.ConfigFile))
}
