package clients

import (
	"cmp"
	"errors"
	"path/filepath"
	"slices"
	"strings"

	"mcpconsole/engine/config"
	"mcpconsole/engine/config/document"
)

// program translates an entry that has a command.
func (t *translation) program() {
	command, args := t.readCommand()
	cwd := cmp.Or(t.absolute(t.text(t.take("cwd")), ""), config.Literal(t.project))
	if cwd == "" && slices.ContainsFunc(args, isRelativePath) {
		switch {
		case t.client.startsInProject:
			cwd = sessionProject
		case t.client.variables&guessed != 0:
			cwd = config.Literal(filepath.Dir(t.File))
		default:
			t.fail(errors.New("it has a relative path, which starts wherever the client does; give it a cwd, or write the whole path"))
		}
	}
	if strings.ContainsAny(command, `/\`) {
		command = t.absolute(command, cwd)
	}
	if strings.Contains(command, sessionProject) {
		t.fail(errors.New("its program is a different file in each project"))
	}
	env := t.values(t.take("env", "environment"))
	for _, name := range t.listedVariables(command, args) {
		env = withField(env, passedOn(name))
	}
	envFile := t.absolute(t.text(t.take("envFile")), "")

	switch {
	case isCmdLineMCP(command, args):
		t.cmdLineMCP(args, env, cwd)
		return
	case poshMCPStart().MatchString(strings.Join(args, " ")):
		t.poshMCP(command, args, cwd)
	default:
		if t.client.offersRoots && t.client.startsInProject && hasOnlyRoots(command, args) {
			args = append(args, cmp.Or(config.Literal(t.project), "${"+config.ProjectVariable+"}"))
		}
		set(&t.fields, "command", command)
		set(&t.fields, "args", args)
		t.inherited = t.inheritedVariables()
	}
	set(&t.fields, "env", env)
	set(&t.fields, "env_file", envFile)
	set(&t.fields, "cwd", cwd)
}

func (t *translation) readCommand() (command string, args []string) {
	written := t.take("command")
	if written.Kind == document.List {
		line := t.list(written)
		return line[0], line[1:]
	}
	command = t.text(written)
	args = t.list(t.take("args"))
	// Cursor accepts a whole command line as the command.
	if words := strings.Fields(command); len(words) > 1 && !strings.ContainsAny(words[0], `/\$`) && !strings.ContainsAny(command, `"'`) {
		return words[0], append(words[1:], args...)
	}
	return command, args
}

// hasOnlyRoots reports whether a command line starts the reference file server with no directory, so that it has only the client's
// roots. It asks for them once, as it starts, and a client of the modern revision can be asked only during a call.
// Such a server is given the project as an argument, so it does not get the directories that are added in the client.
func hasOnlyRoots(command string, args []string) bool {
	last := command
	if len(args) > 0 {
		last = args[len(args)-1]
	}
	name, _, _ := strings.Cut(programName(last), "@")
	return name == "mcp-server-filesystem" || name == "server-filesystem" && strings.HasPrefix(last, "@modelcontextprotocol/")
}

func isRelativePath(arg string) bool {
	arg = filepath.ToSlash(arg) + "/"
	return strings.HasPrefix(arg, "./") || strings.HasPrefix(arg, "../") || strings.Contains(arg, "=./") || strings.Contains(arg, "=../")
}

// withField adds a field, unless its key is there already.
func withField(fields []field, added field) []field {
	if slices.ContainsFunc(fields, func(f field) bool { return f.Key == added.Key }) {
		return fields
	}
	return append(slices.Clip(fields), added)
}
