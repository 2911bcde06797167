package sandbox

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"mcpconsole/approvals"
	"mcpconsole/engine/npmrc"
	"mcpconsole/engine/sandbox/confine"
)

// A kind says what a [mount] puts at its path.
type kind int

const (
	// readMount and writeMount are the host's own files.
	readMount kind = iota
	writeMount
	// privateMount is a directory of the sandbox's own, and cacheMount a private copy of one of the user's.
	privateMount
	cacheMount
	// maskMount covers a socket of the host's.
	maskMount
	// sealedDirectory is a read-only directory that holds only the mounts below it. plainDirectory is made where it belongs.
	sealedDirectory
	plainDirectory
	// symbolicLink leads to its Source.
	symbolicLink
	deviceMount
	terminalMount
)

// A mount is one step in building a view.
type mount struct {
	Kind         kind
	Path, Source verbatim
	// Layer is where the changes to a cache are kept.
	Layer verbatim `json:",omitempty"`
	// Make is true if the mount point is to be made. It never is among the host's own files.
	Make bool `json:",omitempty"`
	// File is what Source names now. It gives a directory that was made anew a new view.
	File identity `json:",omitzero"`
	// frozen keeps a read-only mount inside a writable one.
	frozen bool
}

func (m mount) isReal() bool { return m.Kind == readMount || m.Kind == writeMount }

type identity [2]uint64

func identify(path string) identity {
	var stat unix.Stat_t
	_ = unix.Lstat(path, &stat) // A missing file has the zero identity.
	return identity{stat.Dev, stat.Ino}
}

// A layout is all that one program sees of the file system.
type layout struct {
	// Mounts are sorted, so each comes after the one that holds it.
	Mounts []mount
	// Closed lists the closed paths in /etc, which has too many entries to mount one by one. Landlock hides those instead.
	Closed []verbatim `json:",omitempty"`
	// EtcChanged gives a new view after a file in /etc was replaced, since Landlock's rules name the old one.
	EtcChanged int64
	Pipes      verbatim `json:",omitempty"`
}

func (l layout) rules() confine.Rules {
	rules := confine.Rules{Write: []string{"/dev/shm"}, Closed: convert[string](l.Closed), Pipes: string(l.Pipes)}
	rules.Changes = true
	rules.Network = true
	rules.Namespaced = true
	for _, m := range l.Mounts {
		switch {
		case m.Kind == writeMount || m.Kind == privateMount || m.Kind == cacheMount:
			rules.Write = append(rules.Write, string(m.Path))
		case m.Kind == readMount && m.Path != "/etc": // Package confine allows the system's directories by itself.
			rules.Read = append(rules.Read, string(m.Path))
		}
	}
	return rules
}

// holder returns the mount in which a path lies.
func (l layout) holder(path string) (mount, bool) {
	for _, m := range slices.Backward(l.Mounts) {
		if m.Kind != plainDirectory && m.Kind != symbolicLink && approvals.Within(string(m.Path), path) {
			return m, true
		}
	}
	return mount{}, false
}

// A planner works out a layout.
type planner struct {
	home   string
	closed []string
	mounts map[string]mount
}

// layoutFor returns the layout for a program with that access. It reads the disk, so it is worked out for each program.
func (m *machine) layoutFor(access Access) layout {
	l := layout{Pipes: verbatim(access.Pipes)}
	if etc, err := os.Stat("/etc"); err == nil {
		l.EtcChanged = etc.ModTime().UnixNano()
	}
	p := planner{home: m.home, closed: []string{m.layers}, mounts: map[string]mount{}}
	for _, path := range access.Closed {
		if approvals.Within("/etc", path) {
			l.Closed = append(l.Closed, verbatim(path))
		} else {
			p.closed = append(p.closed, path)
		}
	}
	for path, target := range m.links {
		p.put(mount{Kind: symbolicLink, Path: verbatim(path), Source: verbatim(target)})
	}
	for path, source := range m.private {
		p.put(mount{Kind: privateMount, Path: verbatim(path), Source: verbatim(source), File: identify(source)})
	}
	for _, path := range m.readable {
		if !approvals.WithinAny(p.closed, path) {
			p.show(path, readMount, m.home)
		}
	}
	for _, path := range slices.Concat(access.Read, []string{access.Pipes}) {
		p.grant(path, readMount, m.layers)
	}
	for _, path := range access.Write {
		p.grant(path, writeMount, m.layers)
	}
	for _, path := range access.Bare {
		if path != "/" && !approvals.WithinAny(kernelDirectories, path) {
			p.put(mount{Kind: plainDirectory, Path: verbatim(path)})
		}
	}
	for _, path := range access.Frozen {
		if file := identify(path); file != (identity{}) && !approvals.WithinAny(p.closed, path) && !holdsAny(path, p.closed) {
			p.mounts[path] = mount{Kind: readMount, Path: verbatim(path), Source: verbatim(path), File: file, frozen: true}
		} else if p.mounts[path].Kind == sealedDirectory {
			p.freezeBelow(path)
		}
	}
	if m.registries != "" { // The user's own file comes first, if it was granted.
		p.put(mount{Kind: readMount, Path: verbatim(filepath.Join(m.home, npmrc.Name)), Source: verbatim(m.registries)})
	}
	for _, cache := range m.caches {
		p.addCache(cache)
	}
	p.finish(&l)
	l.maskSockets()
	return l
}

// holdsAny reports whether one of the paths lies strictly below dir.
func holdsAny(dir string, paths []string) bool {
	return slices.ContainsFunc(paths, func(path string) bool { return path != dir && approvals.Within(dir, path) })
}

// kernelDirectories are never the host's, whatever is granted.
var kernelDirectories = []string{"/proc", "/dev"}

func (p *planner) grant(path string, k kind, layers string) {
	if path != "" && !approvals.Within(layers, path) && (k == readMount || !approvals.Within("/sys", path)) {
		p.show(path, k, "")
	}
}

// show mounts one of the host's paths, except for the closed paths below it and for one more. A mount on top of a closed path would
// not do, since that path may not exist yet, and the mount would go when the file is replaced. So a directory that holds one is
// rebuilt from its other entries, and no entry can be added to it.
func (p *planner) show(path string, k kind, except string) {
	var stat unix.Stat_t
	if path == except || approvals.WithinAny(kernelDirectories, path) || unix.Lstat(path, &stat) != nil {
		return
	}
	at := verbatim(path)
	switch fileType := stat.Mode & unix.S_IFMT; {
	case fileType == unix.S_IFLNK:
		target, _ := os.Readlink(path)
		p.put(mount{Kind: symbolicLink, Path: at, Source: verbatim(target)})
		return
	case fileType != unix.S_IFDIR && fileType != unix.S_IFREG:
		return
	case fileType == unix.S_IFREG || path != "/" && !holdsAny(path, p.closed):
		p.put(mount{Kind: k, Path: at, Source: at, File: identity{stat.Dev, stat.Ino}})
		return
	case path == "/":
	case k == readMount && (approvals.Within(p.home, path) || p.mounts[path].Kind == privateMount):
		// The private home and /tmp stay writable around what they show.
		p.put(mount{Kind: plainDirectory, Path: at})
	default:
		p.put(mount{Kind: sealedDirectory, Path: at})
	}
	entries, _ := os.ReadDir(path)
	for _, entry := range entries {
		if below := filepath.Join(path, entry.Name()); !slices.Contains(p.closed, below) && below != "/run" && below != "/sys" {
			p.show(below, k, except)
		}
	}
}

// precedence orders the kinds that can be asked for at one path, the weakest first.
var precedence = []kind{plainDirectory, privateMount, symbolicLink, readMount, sealedDirectory, writeMount, cacheMount}

func (p *planner) put(m mount) {
	if old, taken := p.mounts[string(m.Path)]; !taken || slices.Index(precedence, m.Kind) > slices.Index(precedence, old.Kind) {
		p.mounts[string(m.Path)] = m
	}
}

// freezeBelow makes the entries of a rebuilt directory read-only.
func (p *planner) freezeBelow(dir string) {
	for path, m := range p.mounts {
		if m.Kind == writeMount && approvals.Within(dir, path) {
			m.Kind = readMount
			p.mounts[path] = m
		}
	}
}

// addCache lays a private copy over a cache, even if the directory around it is granted. The copy starts empty if the cache holds
// a closed path.
func (p *planner) addCache(c cache) {
	m := mount{Kind: cacheMount, Path: verbatim(c.path), Layer: verbatim(c.layer)}
	if approvals.WithinAny(p.closed, c.path) {
		return
	}
	if holdsAny(c.path, p.closed) {
		m.Layer += "-empty"
	} else if c.exists {
		m.Source = m.Path
	}
	p.put(m)
}

// finish lists the mounts in order, without those that add nothing to the one that holds them.
func (p *planner) finish(l *layout) {
	for _, path := range slices.Sorted(maps.Keys(p.mounts)) {
		m := p.mounts[path]
		holder, held := l.holder(path)
		inReal := held && holder.isReal()
		var needless bool
		switch m.Kind {
		case readMount:
			needless = inReal && (!m.frozen || holder.Kind == readMount) || holder.Kind == cacheMount
		case writeMount:
			needless = holder.Kind == writeMount
		case cacheMount:
			needless = m.Source == "" && holder.Kind == privateMount || holder.Kind == cacheMount
		case privateMount:
			needless = holder.Kind == writeMount
		default:
			needless = inReal || holder.Kind == cacheMount
		}
		m.Make = !inReal
		if !needless {
			l.Mounts = append(l.Mounts, m)
		}
	}
}

// maskSockets covers the sockets on which the host's programs listen, where they lie among the host's files that are shown. A
// read-only mount does not keep a program from connecting to one.
// It finds only the sockets that are bound, by an absolute path, before the program starts.
func (l *layout) maskSockets() {
	const fieldsBeforePath = 7
	table, _ := os.ReadFile("/proc/net/unix")
	var sockets []string
	for line := range strings.Lines(string(table)) {
		if before, path, named := strings.Cut(line, " /"); named && len(strings.Fields(before)) == fieldsBeforePath {
			sockets = append(sockets, "/"+strings.TrimSuffix(path, "\n"))
		}
	}
	slices.Sort(sockets)
	var masks []mount
	for _, socket := range slices.Compact(sockets) {
		if holder, held := l.holder(socket); held && holder.isReal() && isSocket(socket) {
			masks = append(masks, mount{Kind: maskMount, Path: verbatim(socket), File: identify(socket)})
		}
	}
	l.Mounts = append(l.Mounts, masks...)
}

func isSocket(path string) bool {
	info, err := os.Lstat(path)
	return err == nil && info.Mode().Type() == os.ModeSocket
}
