package config

import (
	"cmp"
	"slices"
	"strings"

	"mcpconsole/engine/config/document"
)

// IsPoshMCP reports whether a JSON file is PoshMCP's, by its keys.
func IsPoshMCP(root *document.Node) bool {
	return slices.ContainsFunc(root.Children, func(entry *document.Node) bool {
		_, near := nearest(entry.Name, []string{"serverInfo", "modules", "scripts"})
		// "servers" is close to serverInfo, but it is an AI client's key, and "server" is cmd-line-mcp's.
		return near && !strings.HasPrefix("servers", entry.Name)
	})
}

func (l *loader) readPowerShell(table *document.Node) error {
	var file string
	server, err := l.readServer(table, powerShellServer, keys{"config": into(&file, l.path), SandboxKey: l.refuseSandbox})
	if err != nil {
		return err
	}
	server.PowerShell.CwdGiven = table.Get("cwd") != nil
	if file != "" {
		root, err := document.Read(l.track(file))
		if err == nil {
			err = l.readPoshMCP(root, server.PowerShell)
		}
		server.fail(err)
	}
	server.fail(server.PowerShell.checkListed(table))
	l.addServer(server)
	return nil
}

func (p *PowerShell) checkListed(n *document.Node) error {
	if slices.ContainsFunc(slices.Concat(p.Modules, p.Scripts), func(source CmdletSource) bool { return len(source.Cmdlets) > 0 }) {
		return nil
	}
	return n.Errorf("%s lists no cmdlets; name each one in the cmdlets of a module or a script", cmp.Or(n.Path(), "the file"))
}

// readPoshMCPAlone reads a PoshMCP file that is the whole configuration.
func (l *loader) readPoshMCPAlone(root *document.Node) error {
	server := newServer(powerShellServer, "", root.File)
	worker := server.PowerShell
	if err := l.readPoshMCP(root, worker); err != nil {
		return err
	}
	server.Name = SafeName(cmp.Or(worker.Identity.Name, "powershell"))
	server.fail(worker.checkListed(root))
	l.addServer(server)
	l.Identity = worker.Identity
	l.OnlyServer = server.Name
	return nil
}

func (l *loader) readPoshMCP(root *document.Node, worker *PowerShell) error {
	return keys{
		"serverInfo": keys{
			"name":        into(&worker.Identity.Name, plain),
			"version":     into(&worker.Identity.Version, plain),
			"description": into(&worker.Identity.Description, plain),
		}.readLoosely,
		"modules": adding(&worker.Modules, l.cmdletSource),
		"scripts": adding(&worker.Scripts, l.cmdletSource),
	}.readLoosely(root)
}

// readLoosely reads JSON as PowerShell does: keys match in any case, and extra
// ones are ignored. A likely typo for a known key is still an error.
func (k keys) readLoosely(table *document.Node) error {
	if table.Format != document.JSON {
		return k.read(table)
	}
	return entries(func(entry *document.Node) error {
		name, near := nearest(entry.Name, k.names())
		switch {
		case strings.EqualFold(name, entry.Name):
			return k[name](entry)
		case near:
			return entry.Errorf("unknown key %s; did you mean %s?", entry.Path(), name)
		}
		return nil
	})(table)
}

func (l *loader) cmdletSource(n *document.Node) (CmdletSource, error) {
	var source CmdletSource
	if n.Kind != document.Table {
		return source, n.Errorf("each of %s must be a table with a path and its cmdlets", n.Path())
	}
	err := keys{
		"name":    into(&source.Name, plain),
		"path":    into(&source.Path, l.powerShellPath),
		"cmdlets": adding(&source.Cmdlets, word),
	}.readLoosely(n)
	switch isScript := strings.HasSuffix(strings.ToLower(n.Path()), "scripts"); {
	case err != nil || source.Path != "":
	case isScript:
		err = n.Errorf("each of %s needs a path", n.Path())
	case source.Name == "":
		err = n.Errorf("each of %s needs a path or a name", n.Path())
	}
	return source, err
}

// powerShellPath reads a path with either kind of slash on every system, as PowerShell does.
func (l *loader) powerShellPath(n *document.Node) (string, error) {
	if n.Kind == document.String && n.Text == "" {
		return "", nil
	}
	slashed := *n
	slashed.Text = strings.ReplaceAll(n.Text, `\`, "/")
	return l.path(&slashed)
}
