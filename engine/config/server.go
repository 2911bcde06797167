package config

import (
	"cmp"
	"errors"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode"

	"golang.org/x/text/runes"
	"golang.org/x/text/transform"
	"golang.org/x/text/unicode/norm"

	"mcpconsole/engine/config/document"
	"mcpconsole/engine/text"
)

// serverKind is a set of the kinds of server.
type serverKind int

const (
	programServer serverKind = 1 << iota // [mcp.NAME] with a command
	remoteServer                         // [mcp.NAME] with a url
	powerShellServer

	mcpServer = programServer | remoteServer
	anyServer = mcpServer | powerShellServer
)

// kind is mcpServer for a faulty [mcp.NAME] table, because such a table may have the keys of both kinds.
func (s Server) kind() serverKind {
	switch {
	case s.PowerShell != nil:
		return powerShellServer
	case s.Fault != "":
		return mcpServer
	case s.URL != "":
		return remoteServer
	}
	return programServer
}

// settings returns the settings that any of the kinds has.
func (k serverKind) settings() []serverSetting {
	return slices.DeleteFunc(slices.Clone(serverSettings), func(setting serverSetting) bool { return setting.kinds&k == 0 })
}

// newServer returns a server of the given file, with every default filled in.
func newServer(kind serverKind, name, file string) Server {
	server := Server{Name: name, PowerShell: &PowerShell{}}
	for _, setting := range serverSettings {
		setting.SetDefault(&server)
	}
	server.Cwd = filepath.Dir(file)
	if kind != powerShellServer {
		server.PowerShell = nil
	}
	return server
}

// SafeName turns another program's name for a server into one that can begin a tool's name.
func SafeName(name string) string {
	// Neither step of the chain can fail.
	unaccented, _, _ := transform.String(transform.Chain(norm.NFKD, runes.Remove(runes.In(unicode.Mn))), name)
	parts := strings.FieldsFunc(unaccented, func(r rune) bool {
		return r != '_' && r != '-' && (r < '0' || r > '9') && (r < 'a' || r > 'z') && (r < 'A' || r > 'Z')
	})
	name = cmp.Or(strings.Join(parts, "-"), "server")
	if strings.EqualFold(name, ShellServer) {
		return name + "-server"
	}
	return name
}

// checkServerHeader refuses an entry of [mcp] or [powershell] that is not a table, or whose name cannot be used.
func (l *loader) checkServerHeader(table *document.Node) error {
	switch name := table.Name; {
	case table.Kind == document.List && len(table.Children) > 0 && table.Children[0].Kind == document.Table:
		return table.Errorf("%s is a list; write its header with single brackets, as in [%[1]s]", table.Path())
	case table.Kind != document.Table:
		return table.Errorf("%s is outside any server's table; begin each server with a header such as [%s.NAME]", table.Path(), table.Keys()[0])
	case strings.EqualFold(name, ShellServer):
		return table.Errorf("%q is the built-in server's name; choose another, such as %s", name, SafeName(name))
	case strings.Trim(name, ". ") == "" || strings.ContainsAny(name, `/\`) || strings.ContainsFunc(name, text.Hidden):
		return table.Errorf("%q cannot be a server's name; use letters, digits, - and _, as in %s", name, SafeName(name))
	case l.named[name]:
		return table.Errorf("there is already a server called %s; rename one of them", name)
	}
	return nil
}

// readServer reads the table of a server of the given kind. extra has the keys that it may hold besides its settings.
func (l *loader) readServer(table *document.Node, kind serverKind, extra keys) (Server, error) {
	if err := l.checkServerHeader(table); err != nil {
		return Server{}, err
	}
	server := newServer(kind, table.Name, table.File)
	var envFile string
	known := keys{"env_file": into(&envFile, l.path)}
	maps.Copy(known, extra)
	for _, setting := range kind.settings() {
		known[setting.Name()] = setting.Setter(l, &server)
	}
	l.allowProject(table, &server, known)
	for name, set := range known {
		known[name] = server.failingOnUnset(set)
	}
	for _, inner := range table.Children {
		if known[inner.Name] == nil && cmp.Or(inner.Get("command"), inner.Get("url")) != nil {
			return server, inner.Errorf("%s is a server inside another table; write [%s.%s], with quotes around a name that has a dot",
				inner.Path(), table.Keys()[0], SafeName(inner.Name))
		}
	}
	if err := known.read(table); err != nil {
		return server, err
	}
	l.toolRules[server.Name] = table.Get("tools")
	l.noteLaunch(server.Name, table)
	for _, variable := range table.Get("env").All() {
		if variable.Name == "" || strings.Contains(variable.Name, "=") {
			return server, variable.Errorf(`%s.env has a name that is empty or holds "="; write NAME = "value"`, table.Path())
		}
	}
	if envFile != "" {
		server.fail(l.addEnvFile(&server, envFile))
	}
	if cwd := table.Get("cwd"); cwd != nil && !projectUseIn(cwd).used {
		if info, err := os.Stat(server.InProject("").Cwd); err != nil || !info.IsDir() {
			server.fail(cwd.Errorf("%s is not a directory; create it, or correct cwd", text.Visible(server.Cwd)))
		}
	}
	server.resolveWatch(table)
	if server.Sandbox != nil {
		server.Sandbox.CwdGiven = table.Get("cwd") != nil
	}
	if server.Shared && server.UsesProject() {
		server.fail(table.Get("shared").Errorf("%s uses ${%s}, so one process cannot serve every session; remove shared = true",
			table.Path(), ProjectVariable))
	}
	return server, nil
}

// failingOnUnset wraps set so that a missing value fails this server alone, and not the whole file.
func (s *Server) failingOnUnset(set setter) setter {
	return func(n *document.Node) error {
		err := set(n)
		if _, unset := errors.AsType[unsetError](err); unset {
			s.fail(err)
			return nil
		}
		return err
	}
}

// addEnvFile gives the server those of a file's variables that its table does not set.
func (l *loader) addEnvFile(server *Server, path string) error {
	file, err := document.ReadEnv(l.track(path))
	env := map[string]string{}
	for _, variable := range file.All() {
		env[variable.Name] = variable.Text
		if server.UsesProject() {
			env[variable.Name] = Literal(variable.Text)
		}
		l.noteVariable(variable.Name, variable.Text)
	}
	maps.Copy(env, server.Env)
	server.Env = env
	return err
}

func toolRule(n *document.Node) (ToolRule, error) {
	if n.Kind == document.Table {
		return "", n.Errorf(`%s is a table; put a tool's name in quotes if it has a dot, as in "files.move" = "deny"`, n.Path())
	}
	return oneOf(Allow, Ask, Deny, ByApproval)(n)
}

// fail keeps the first reason why the server cannot start.
func (s *Server) fail(err error) {
	if err != nil {
		s.Fault = cmp.Or(s.Fault, err.Error())
	}
}

func (l *loader) addServer(server Server) {
	l.noteServer(server)
	l.Servers = append(l.Servers, server)
	l.named[server.Name] = true
}

func (l *loader) readMCP(table *document.Node) error {
	server, err := l.readServer(table, mcpServer, nil)
	if err != nil {
		return err
	}
	server.URL = strings.TrimSpace(server.URL)
	server.fail(checkTarget(table, server))
	l.addServer(server)
	return nil
}

// checkTarget says why an [mcp.NAME] table does not describe exactly one program or address.
func checkTarget(table *document.Node, server Server) error {
	command, address := table.Get("command"), table.Get("url")
	if (command == nil) == (address == nil) {
		return table.Errorf("%s needs either a command or a url, and not both", table.Path())
	}
	given, kind := command, programServer
	var misplaced []string
	if address != nil {
		given, kind = address, remoteServer
		misplaced = []string{"env_file"}
	}
	if kind == remoteServer && server.Sandbox != nil {
		return table.Get(SandboxKey).Errorf("%s.sandbox cannot confine a server at a url, which runs elsewhere; remove it", table.Path())
	}
	for _, setting := range mcpServer.settings() {
		if setting.kinds&kind == 0 && setting.Name() != SandboxKey {
			misplaced = append(misplaced, setting.Name())
		}
	}
	for _, key := range misplaced {
		if n := table.Get(key); n.String() != "" || len(n.All()) > 0 {
			return n.Errorf("%s has no meaning beside %s; remove it", n.Path(), given.Name)
		}
	}
	if command != nil {
		if first, _, several := strings.Cut(strings.TrimSpace(command.Text), " "); several && !strings.ContainsAny(first, `/\$`) {
			return command.Errorf(`%s must name the program alone; list the other words in args, as in args = ["-y", "some-server"]`,
				command.Path())
		}
		return nil
	}
	if err := checkWebAddress(address, server.URL); err != nil {
		return err
	}
	for _, header := range table.Get("headers").All() {
		if header.Name == "" || strings.ContainsAny(header.Name, ": \r\n") || strings.ContainsAny(server.Headers[header.Name], "\r\n\x00") {
			return header.Errorf(`%s.headers has a name with a colon or a space, or a value with a line break; write Name = "value"`,
				table.Path())
		}
	}
	return nil
}
