package config

import (
	"cmp"
	"errors"
	"maps"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"time"
	"unicode"

	"golang.org/x/text/runes"
	"golang.org/x/text/transform"
	"golang.org/x/text/unicode/norm"

	"mcpconsole/engine/config/document"
	"mcpconsole/engine/text"
)

func newServer(name, file string) Server {
	return Server{Name: name, Cwd: filepath.Dir(file), Approval: AskForWrites, Timeout: 2 * time.Minute, Shared: true}
}

// SafeName turns another program's name for a server into one that can begin a tool's name.
func SafeName(name string) string {
	unaccented, _, _ := transform.String(transform.Chain(norm.NFKD, runes.Remove(runes.In(unicode.Mn))), name) // neither step can fail
	parts := strings.FieldsFunc(unaccented, func(r rune) bool {
		return r != '_' && r != '-' && (r < '0' || r > '9') && (r < 'a' || r > 'z') && (r < 'A' || r > 'Z')
	})
	if name = cmp.Or(strings.Join(parts, "-"), "server"); strings.EqualFold(name, ShellServer) {
		return name + "-server"
	}
	return name
}

// readServer reads the keys that every server has, and its own.
func (l *loader) readServer(table *document.Node, server *Server, own keys) error {
	switch name := server.Name; {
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
	own["env"] = mapping(&server.Env, l.expanded)
	var envFile string
	own["env_file"] = into(&envFile, l.path)
	own["cwd"] = into(&server.Cwd, l.path)
	own["approval"] = into(&server.Approval, oneOf(AskForWrites, AskAlways, AskNever))
	own["timeout"] = into(&server.Timeout, duration)
	own["tools"] = mapping(&server.Tools, toolRule)
	for name, set := range own {
		own[name] = func(n *document.Node) error {
			err := set(n)
			if _, unset := errors.AsType[unsetError](err); unset {
				server.fail(err)
				return nil
			}
			return err
		}
	}
	for _, inner := range table.Children {
		if own[inner.Name] == nil && cmp.Or(inner.Get("command"), inner.Get("url")) != nil {
			return inner.Errorf("%s is a server inside another table; write [%s.%s], with quotes around a name that has a dot", inner.Path(), table.Keys()[0], SafeName(inner.Name))
		}
	}
	if err := own.read(table); err != nil {
		return err
	}
	for _, variable := range table.Get("env").All() {
		if variable.Name == "" || strings.Contains(variable.Name, "=") {
			return variable.Errorf(`%s.env has a name that is empty or holds "="; write NAME = "value"`, table.Path())
		}
	}
	if envFile != "" {
		server.fail(l.addEnvFile(server, envFile))
	}
	if info, err := os.Stat(server.Cwd); table.Get("cwd") != nil && (err != nil || !info.IsDir()) {
		server.fail(table.Get("cwd").Errorf("%s is not a directory; create it, or correct cwd", text.Visible(server.Cwd)))
	}
	return nil
}

// addEnvFile gives the server those of a file's variables that its table does not set.
func (l *loader) addEnvFile(server *Server, path string) error {
	file, err := document.ReadEnv(l.track(path))
	env := map[string]string{}
	for _, variable := range file.All() {
		env[variable.Name] = variable.Text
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
	return oneOf(Allow, Ask, Deny)(n)
}

// fail keeps the first reason why the server cannot start.
func (s *Server) fail(err error) {
	if err != nil {
		s.Fault = cmp.Or(s.Fault, err.Error())
	}
}

func (l *loader) addServer(server Server) {
	l.Secrets = append(l.Secrets, server.secrets()...)
	l.Servers = append(l.Servers, server)
	l.named[server.Name] = true
}

func (l *loader) readMCP(table *document.Node) error {
	server := newServer(table.Name, table.File)
	err := l.readServer(table, &server, keys{
		"command": into(&server.Command, l.program),
		"args":    l.arguments(&server.Args),
		"url":     into(&server.URL, l.expanded),
		"headers": mapping(&server.Headers, l.expanded),
		"oauth": keys{
			"client_id":     into(&server.OAuth.ClientID, l.expanded),
			"client_secret": into(&server.OAuth.ClientSecret, l.expanded),
			"scopes":        adding(&server.OAuth.Scopes, word),
		}.read,
		"shared": into(&server.Shared, boolean),
		"roots":  into(&server.Roots, boolean),
	})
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
	given, misplaced := command, []string{"headers", "oauth"}
	if address != nil {
		given, misplaced = address, []string{"args", "env", "env_file", "cwd"}
	}
	for _, key := range misplaced {
		if n := table.Get(key); n.String() != "" || len(n.All()) > 0 {
			return n.Errorf("%s has no meaning beside %s; remove it", n.Path(), given.Name)
		}
	}
	if command != nil {
		if first, _, several := strings.Cut(strings.TrimSpace(command.Text), " "); several && !strings.ContainsAny(first, `/\$`) {
			return command.Errorf(`%s must name the program alone; list the other words in args, as in args = ["-y", "some-server"]`, command.Path())
		}
		return nil
	}
	if parsed, err := url.Parse(server.URL); err != nil || parsed.Host == "" || parsed.Scheme != "http" && parsed.Scheme != "https" {
		return address.Errorf("%s is not a web address; write one that begins https:// or http://", address.Path())
	}
	for _, header := range table.Get("headers").All() {
		if header.Name == "" || strings.ContainsAny(header.Name, ": \r\n") || strings.ContainsAny(server.Headers[header.Name], "\r\n\x00") {
			return header.Errorf(`%s.headers has a name with a colon or a space, or a value with a line break; write Name = "value"`, table.Path())
		}
	}
	return nil
}
