package record

// This file puts a call in one line, for the rows of the console and of the command line's tables.

import (
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/tidwall/gjson"

	"mcpconsole/approvals"
	"mcpconsole/engine/homedir"
	"mcpconsole/engine/text"
)

// shellServer is the name of the built-in shell.
const shellServer = "shell"

// lineTools are the tools of the shell and of agents whose argument "command" is a shell line.
var lineTools = []string{"execute_command", "execute_read_command", "Bash", "PowerShell", "run_shell_command"}

// CommandLine returns the shell line that the call runs, in the built-in shell or in an agent's own. It is empty for any other call.
// Arguments is the call's arguments, as whole as the caller has them.
func (c Call) CommandLine(arguments string) string {
	if c.Server != shellServer && c.Server != c.Client || !slices.Contains(lineTools, c.Tool) {
		return ""
	}
	return gjson.Get(text.CloseJSON(arguments), "command").Str
}

// Headline returns the name of the call's tool, and what the call is about: its files, or else its arguments.
// A shell line is all subject, and has no name. Neither is safe to draw yet.
func (c Call) Headline(home string) (name, subject string) {
	if c.Summary != "" {
		if subject, ok := strings.CutPrefix(c.Summary, c.Tool+" "); ok {
			return c.Tool, subject
		}
		return "", c.Summary
	}
	if line := c.CommandLine(c.Arguments); line != "" {
		return "", line
	}
	if c.Tool == "" {
		return c.Method, ""
	}
	arguments := gjson.Parse(text.CloseJSON(c.Arguments))
	if c.Method != "tools/call" && strings.Contains(c.Method, "/") {
		// The arguments of a resource or a prompt are its request's parameters, which repeat its name.
		return c.Method, strings.TrimSpace(c.Tool + " " + argumentWords(arguments.Get("arguments")))
	}
	if files := filesIn(arguments, c.Project, home); files != "" {
		return c.Tool, files
	}
	if url := arguments.Get("url").Str; url != "" {
		return c.Tool, url
	}
	return c.Tool, argumentWords(arguments)
}

// Title returns the two parts of [Call.Headline] as one line.
func (c Call) Title(home string) string {
	name, subject := c.Headline(home)
	return strings.TrimSpace(name + " " + subject)
}

// ServerBeside names a call's server for a table that names its client too. An agent is the server of its own tools.
func ServerBeside(client, server string) string {
	if server != "" && server == client {
		return "(own tool)"
	}
	return server
}

// pathKeys are the names that file servers and agents give to arguments that hold paths.
var pathKeys = []string{
	"path", "paths", "literalPath", "file_path", "filePath", "notebook_path", "absolute_path", "dir_path", "directory", "file",
}

// HoldsPaths reports whether an argument of this name is known to hold a path, or a list of them.
func HoldsPaths(name string) bool { return slices.Contains(pathKeys, name) }

// patchedFile matches the line of a Codex patch that names a file.
var patchedFile = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?m)^\*\*\* \w+ File: (.+)$`) })

// filesIn names the files among a call's arguments, after what the call searches them for. It is empty if there are none.
func filesIn(arguments gjson.Result, project, home string) string {
	var files []string
	var sought, source, destination string
	arguments.ForEach(func(key, value gjson.Result) bool {
		switch {
		case HoldsPaths(key.Str):
			for _, path := range value.Array() {
				if path.Str != "" {
					files = append(files, ShortPath(path.Str, project, home))
				}
			}
		case key.Str == "command" && strings.HasPrefix(value.Str, "*** Begin Patch"):
			for _, match := range patchedFile().FindAllStringSubmatch(value.Str, -1) {
				files = append(files, ShortPath(match[1], project, home))
			}
		case key.Str == "pattern", key.Str == "query", key.Str == "command":
			sought = value.Str
		case key.Str == "source":
			source = value.Str
		case key.Str == "destination":
			destination = value.Str
		}
		return true
	})
	if source != "" && destination != "" {
		files = append(files, ShortPath(source, project, home)+" → "+ShortPath(destination, project, home))
	}
	if files != nil && sought != "" {
		return sought + " in " + strings.Join(files, ", ")
	}
	return strings.Join(files, ", ")
}

// argumentWords lists the members of an object as name=value. If the first value is a string, it goes without its name.
func argumentWords(arguments gjson.Result) string {
	var parts []string
	arguments.ForEach(func(key, value gjson.Result) bool {
		part := value.Raw
		if value.Type == gjson.String {
			part = value.Str
		}
		if key.Str != "" && (len(parts) > 0 || value.Type != gjson.String) {
			part = key.Str + "=" + part
		}
		parts = append(parts, part)
		return true
	})
	return strings.Join(parts, " ")
}

// ShortPath returns a path relative to the project if it lies there, and otherwise with ~ for the home directory.
func ShortPath(path, project, home string) string {
	if !filepath.IsAbs(path) {
		return path
	}
	// Without this, a path that leaves the project by .. would pass for one inside it.
	path = filepath.Clean(path)
	if relative, err := filepath.Rel(project, path); err == nil && approvals.Within(project, path) {
		return relative
	}
	return homedir.Abbreviate(path, home)
}
