// Package clients moves servers between AI clients' files and the console.
// [Import], [Install] and [Uninstall] each return a [Plan], and change nothing
// until it is applied.
package clients

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"mcpconsole/engine/config"
)

// Machine is all that a plan depends on, apart from the files themselves.
type Machine struct {
	config.Source
	// System is a GOOS.
	System string
	// Connect is the command line that a client should launch, with an absolute path.
	Connect []string
	// Only, if set, names the servers that an installed client is to see, or is "*" for all. Otherwise its entry keeps those that it has.
	Only []string
	// SystemRoot, if set, is put before the paths of the files that an administrator keeps.
	SystemRoot string
}

// A client is one program's way of listing, restricting and starting servers.
type client struct {
	name, title string
	// key names the table of servers. If it is empty, every client's key is tried.
	key string
	// files returns the user's own file, and then any others that exist.
	files func(Machine) []string
	// projectFiles are the paths of its files of servers in a project.
	projectFiles []string
	// mergesFiles is true if the client merges all its files key by key, and so also the entries of one name.
	mergesFiles bool
	variables   syntax

	// readSettings collects the user's files that can restrict a server or, if a directory is given, a project's.
	// Later files override earlier ones. readManaged collects an administrator's.
	readSettings func(c *collector, project string)
	readManaged  func(c *collector)
	// restrict says what those files make of a server, apart from what the server's own entry says.
	restrict func(*view, subject) restriction

	// startsInProject is true if a server starts in the directory that the client was started in.
	startsInProject, offersRoots bool
	// passes reports whether a server inherits a variable from the client. It is nil if a server inherits only the basic ones.
	passes func(variable string) bool
	// variablesOf returns the variables that the client sets for every server.
	variablesOf func(*view, entry) []field

	// limitKey is the key of an entry's time limit on calls, which counts in limitUnit.
	limitKey  string
	limitUnit time.Duration
	// usualLimits returns the time limits of an entry that gives none.
	usualLimits func(v *view, isRemote bool) limits

	// callback completes where the browser returns after a sign-in, as the client would.
	callback func(*view, callback) (redirect, port string)

	// launch returns the keys of an entry that starts a command line.
	launch func(line []string) []field
	// trust turns off the client's own prompt for the console's tools.
	trust func(*installer)
	// hooks is nil if the console cannot gate the client's own tools.
	hooks *hookSetup
}

const commonKey = "mcpServers"

func knownClients() []client {
	return []client{claudeDesktop(), claudeCode(), cursor(), vsCode(), codex(), gemini(), opencode()}
}

func commandAndArgs(line []string) []field {
	return []field{{Key: "command", Value: line[0]}, {Key: "args", Value: line[1:]}}
}

func typeCommandAndArgs(line []string) []field {
	return append([]field{{Key: "type", Value: "stdio"}}, commandAndArgs(line)...)
}

func everyVariable(string) bool { return true }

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
		if slices.Contains(c.files(m), path) || c.projectFile(path) != "" || c.projectFiles == nil && filepath.Base(path) == claudeDesktopFile {
			return c
		}
	}
	return client{variables: braced | editor | guessed, limitKey: "tool_timeout_sec", limitUnit: time.Second}
}

// projectFile returns the one of the client's projectFiles that path ends in, if any.
func (c client) projectFile(path string) string {
	for _, name := range slices.Backward(c.projectFiles) {
		if strings.HasSuffix(filepath.ToSlash(path), "/"+name) {
			return name
		}
	}
	return ""
}

// project returns the directory of the project that a file belongs to, if it belongs to one.
func (m Machine) project(c client, path string) string {
	name := c.projectFile(path)
	if name == "" || slices.Contains(c.files(m), path) {
		return ""
	}
	return filepath.Clean(path[:len(path)-len(name)])
}

// directory returns the value of an environment variable if it is an absolute path, and otherwise usual, under the user's home.
func (m Machine) directory(variable, usual string) string {
	if dir := m.Getenv(variable); filepath.IsAbs(dir) {
		return dir
	}
	return filepath.Join(m.UserHome, usual)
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

// managedDirectory is where an administrator keeps a client's files, given that directory's name on each system.
func (m Machine) managedDirectory(linux, macOS, windows string) string {
	switch m.System {
	case "darwin":
		return filepath.Join(m.SystemRoot, "/Library/Application Support", macOS)
	case "windows":
		return filepath.Join(m.SystemRoot, windows)
	}
	return filepath.Join(m.SystemRoot, "/etc", linux)
}

// within returns the paths of some names in a directory.
func within(dir string, names ...string) (paths []string) {
	for _, name := range names {
		paths = append(paths, filepath.Join(dir, name))
	}
	return paths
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
