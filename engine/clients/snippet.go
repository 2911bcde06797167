package clients

// This file reads a part of a client's file, as a server's README prints it.

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"mcpconsole/engine/config"
	"mcpconsole/engine/config/document"
	"mcpconsole/engine/operator"
)

// A Snippet holds the servers of a pasted text, translated for the configuration.
type Snippet struct {
	Servers []SnippetServer
	Remarks []string
	// Secrets are the texts that were copied from other files.
	Secrets []string
}

// A SnippetServer is one table to add, under [mcp] or [powershell].
type SnippetServer struct {
	// Name is empty if the text gives none.
	Table, Name string
	Fields      []document.Field
	// Runs has the server's command or URL as the text gives it.
	Runs operator.NewServer
}

// nameless stands for the name of an entry that has none.
const nameless = "the server"

// ReadSnippet translates the servers in a text of any client's format. Its relative paths start at directory.
// It fails if any of the servers cannot be hosted with all its restrictions.
func ReadSnippet(source config.Source, text, directory string) (snippet Snippet, err error) {
	self, _ := os.Executable() // Without it, the console is still known by its name.
	h, err := Machine{Source: source, Connect: []string{self}}.readHosting()
	if err != nil {
		return snippet, err
	}
	root, err := parseSnippet(text)
	if err != nil {
		return snippet, err
	}
	root.File = filepath.Join(directory, snippetName)
	h.files[root.File] = file{Node: root}
	s, err := h.readSetup(h.machine.owner(root.File), true, root.File)
	if err != nil {
		return snippet, err
	}
	if len(s.entries) == 0 {
		return snippet, errors.New(`the text has no server; one looks like "name": {"command": "…"} or "name": {"url": "…"}`)
	}
	for _, t := range s.entries {
		fields, err := h.snippetFields(t)
		if err != nil {
			return snippet, fmt.Errorf("%s cannot be added: %s", t.Name, strings.TrimPrefix(err.Error(), root.File+", "))
		}
		runs := operator.NewServer{Command: t.commandLine(), URL: t.address().String()}
		snippet.Servers = append(snippet.Servers, SnippetServer{string(t.table), strings.TrimPrefix(t.Name, nameless), fields, runs})
		snippet.Secrets = append(snippet.Secrets, t.secrets...)
		for _, note := range t.notes {
			snippet.Remarks = append(snippet.Remarks, t.Name+": "+note+".")
		}
	}
	return snippet, nil
}

const snippetName = "the pasted text"

// parseSnippet also reads the members of an object without their braces, and one server's object without its name.
func parseSnippet(text string) (*document.Node, error) {
	// A README writes this where it means the user's project.
	text = strings.ReplaceAll(text, "${workspaceFolder}", "${"+config.ProjectVariable+"}")
	text = strings.TrimSuffix(text, ",")
	code := text
	for strings.HasPrefix(code, "//") || strings.HasPrefix(code, "#") {
		_, code, _ = strings.Cut(code, "\n")
		code = strings.TrimSpace(code)
	}
	if strings.HasPrefix(code, `"`) || strings.HasPrefix(code, "“") {
		text = "{" + text + "\n}"
	}
	root, err := document.Parse(snippetName, []byte(text))
	if err != nil {
		return nil, err
	}
	if target := cmp.Or(root.Get("command"), entry{Node: root}.address()); target != nil && target.Kind != document.Table {
		name := cmp.Or(root.Get("name").String(), nameless)
		return document.Parse(snippetName, fmt.Appendf(nil, "{%q: %s\n}", name, text))
	}
	return root, nil
}

func (h *hosting) snippetFields(t *translation) ([]field, error) {
	h.match(t)
	r := t.restrictionIn(elsewhere)
	rules, fits := r.rules.asTable()
	switch {
	case h.isConsole(t.entry):
		return nil, errors.New("it is the console itself")
	case cmp.Or(t.err, r.obstacle) != nil:
		return nil, cmp.Or(t.err, r.obstacle)
	case t.table == shellTables:
		return nil, errors.New("the console's own shell takes the place of cmd-line-mcp; `mcpconsole import` brings its settings")
	case !fits:
		return nil, errors.New("the patterns in its rules overlap in ways that the console's cannot")
	}
	fields := sharedFields([]*translation{t})
	set(&fields, "tools", rules.fields())
	if r.isOff {
		fields = append(fields, field{Key: "enabled", Value: false})
		t.note("the text turns it off, so it is added as disabled")
	}
	return fields, nil
}

// ProgramOf returns the word of a command line that names its package, script or image, without a version.
func ProgramOf(line []string) string {
	takesValue := []string{"-e", "--env", "--env-file", "-v", "--volume", "--mount", "--name", "--network", "--with", "--python"}
	for at, word := range line {
		isLauncher := slices.Contains(launchers, strings.TrimSuffix(programName(word), ".cmd"))
		if word != "" && word[0] != '-' && !isLauncher && (at == 0 || !slices.Contains(takesValue, line[at-1])) {
			return packageVersion().ReplaceAllString(word, "")
		}
	}
	return ""
}

// StartFault says why a server of the configuration that source names cannot start, if it cannot.
func StartFault(source config.Source, server config.Server) string {
	path, _ := source.MainFile() // The path is only taken out of the message.
	h := hosting{machine: Machine{Source: source}, saved: file{Node: &document.Node{Source: &document.Source{File: path}}}}
	return h.fault(server)
}
