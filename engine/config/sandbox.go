package config

import (
	"path/filepath"
	"slices"

	"mcpconsole/engine/config/document"
)

// SandboxKey is the key of a server that turns its sandbox on.
const SandboxKey = "sandbox"

// Sandbox is what a server's `sandbox` table adds to the things that every sandboxed server gets.
type Sandbox struct {
	Read, Write []string
	Network     HostRules
	// CwdGiven is true if the server's table has a cwd, which the server may then read.
	CwdGiven bool
}

// sandboxTable is the format of `sandbox`, which is true, false or a table. False is nil.
var sandboxTable = format[*Sandbox]{
	read: func(l *loader, target **Sandbox) setter { return into(target, l.sandbox) },
	show: func(key string, s *Sandbox, _ *secretLabels) []string {
		if s == nil {
			return nil
		}
		return slices.Concat(
			line(key, true), linePerItem(key+".read", s.Read), linePerItem(key+".write", s.Write), linePerItem(key+".network", s.Network.Strings()),
		)
	},
}

// sandbox returns a sandbox even with an error, so that no mistake in the key reads as turning it off.
func (l *loader) sandbox(n *document.Node) (*Sandbox, error) {
	s := &Sandbox{}
	if n.Kind == document.Table {
		return s, keys{
			"read": adding(&s.Read, l.directory), "write": adding(&s.Write, l.directory), "network": hostList.read(l, &s.Network),
		}.read(n)
	}
	switch on, err := boolean(n); {
	case err != nil:
		return s, n.Errorf("%s must be true, false or a table such as { read = [], write = [], network = [] }", n.Path())
	case !on:
		return nil, nil
	}
	return s, nil
}

// refuseSandbox is the setter of `sandbox` for a PowerShell server.
func (l *loader) refuseSandbox(n *document.Node) error {
	if s, err := l.sandbox(n); s == nil {
		return err
	}
	return unsetError{n.Errorf("%s is not supported for PowerShell, only for an [mcp.NAME] table with a command; remove it", n.Path())}
}

// inProject fills in the templates among the paths. A path that comes out empty, for want of a project, is left out.
func (s *Sandbox) inProject(root, base string) *Sandbox {
	if s == nil {
		return nil
	}
	fill := func(templates []string) (paths []string) {
		for _, template := range templates {
			if path := fillProject(template, root); filepath.IsAbs(path) {
				paths = append(paths, filepath.Clean(path))
			} else if path != "" {
				paths = append(paths, filepath.Join(base, path))
			}
		}
		return paths
	}
	filled := *s
	filled.Read = fill(s.Read)
	filled.Write = fill(s.Write)
	return &filled
}

// withoutHosts returns the part of a sandbox that is fixed when its server starts. The hosts are looked up for each connection.
func (s *Sandbox) withoutHosts() *Sandbox {
	if s == nil {
		return nil
	}
	fixed := *s
	fixed.Network = nil
	return &fixed
}

// sandboxNarrowed reports whether next gives a server nothing that old does not. Taking a path out of `read` may widen, because
// that list also keeps a directory among the server's arguments from being changed.
func sandboxNarrowed(old, next *Sandbox) bool {
	if old == nil || next == nil {
		return old == nil
	}
	return itemsRemoved(old.Write, next.Write) && old.Network.coverAll(next.Network) &&
		itemsAdded(old.Read, next.Read) && itemsRemoved(slices.Concat(old.Read, old.Write), next.Read)
}

// isOnlyConfinedMore reports whether s is started as old was, except in a new or narrower sandbox.
func (s Server) isOnlyConfinedMore(old Server) bool {
	if !sandboxNarrowed(old.Sandbox, s.Sandbox) {
		return false
	}
	s.Sandbox = old.Sandbox
	return !s.needsRestart(old)
}
