package clients

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"mcpconsole/engine/config"
	"mcpconsole/engine/config/document"
	"mcpconsole/engine/project"
	"mcpconsole/engine/text"
)

// A setup is all that one client keeps about its servers.
type setup struct {
	// paths are its files of servers: the user's own, and any that was named.
	paths   []string
	entries []*translation
	// base holds the settings that apply everywhere, and local those that a project adds, by the project's key.
	base  *view
	local map[string]settings
	views map[project.Place]*view
}

// settings are files that can restrict a server.
type settings struct {
	files  []*document.Node
	agents []subagent
	// turnedOff names servers, for a client that keeps a bare list of them.
	turnedOff []string
}

// A view holds the settings that a client reads in one project.
type view struct {
	Machine
	client client
	settings
	// managed are an administrator's files, which override the others.
	managed []*document.Node
	// editable are the paths of the files that Install may change.
	editable []string
}

// last returns the value that the last file to have these keys gives them.
func (v *view) last(keys ...string) (n *document.Node) {
	for _, file := range slices.Concat(v.files, v.managed) {
		n = cmp.Or(file.Get(keys...), n)
	}
	return n
}

// every returns the values that all the files give these keys.
func (v *view) every(keys ...string) (found []*document.Node) {
	for _, file := range slices.Concat(v.files, v.managed) {
		if n := file.Get(keys...); n != nil {
			found = append(found, n)
		}
	}
	return found
}

// items joins the lists that all the files have at these keys.
func (v *view) items(keys ...string) (items []string) {
	for _, list := range v.every(keys...) {
		items = append(items, texts(list)...)
	}
	return items
}

// readSetup reads a client's own files, and also the named ones. With anyKey, it looks in those under every client's key.
func (h *hosting) readSetup(c client, anyKey bool, named ...string) (*setup, error) {
	s := &setup{local: map[string]settings{}, views: map[project.Place]*view{}}
	if c.files != nil && filepath.IsAbs(h.machine.UserHome) {
		s.paths = c.files(h.machine)
	}
	for _, path := range named {
		if !slices.Contains(s.paths, path) {
			s.paths = append(s.paths, path)
		}
	}
	s.base = &view{Machine: h.machine, client: c, editable: s.paths}
	if err := h.readSettings(s); err != nil {
		return nil, err
	}
	for _, path := range s.paths {
		f, err := h.read(path)
		if err != nil {
			return nil, err
		}
		for _, e := range h.machine.entries(c, f.Node, anyKey && slices.Contains(named, path)) {
			t := s.translate(e)
			t.scope = h.scopeOf(e)
			s.entries = append(s.entries, t)
		}
	}
	return s, nil
}

func (h *hosting) readSettings(s *setup) error {
	c := s.base.client
	if c.readSettings == nil {
		return nil
	}
	reader := &collector{hosting: h, Machine: h.machine}
	c.readSettings(reader, "")
	s.base.settings = reader.settings
	if c.readManaged != nil {
		reader.settings = settings{}
		c.readManaged(reader)
		s.base.managed = reader.files
	}
	for _, known := range h.knownProjects() {
		reader.settings = settings{}
		reader.project = known
		c.readSettings(reader, known.dir)
		// Seen from the home directory, the user's own files look like a project's.
		reader.files = slices.DeleteFunc(reader.files, func(n *document.Node) bool { return slices.Contains(s.base.files, n) })
		if len(reader.files)+len(reader.agents)+len(reader.turnedOff) > 0 {
			s.local[known.key] = reader.settings
			h.notePlace(known.key)
		}
	}
	return reader.err
}

// viewIn returns the settings that the client reads when it is started at a place.
func (s *setup) viewIn(place project.Place) *view {
	if v := s.views[place]; v != nil || len(s.local) == 0 {
		return cmp.Or(v, s.base)
	}
	v := s.base
	for _, key := range slices.Backward(config.DirectoriesUp(place.Root, place.Dir)) {
		if local, ok := s.local[key]; ok {
			next := *v
			next.settings = settings{
				slices.Concat(v.files, local.files), slices.Concat(v.agents, local.agents), slices.Concat(v.turnedOff, local.turnedOff),
			}
			v = &next
		}
	}
	s.views[place] = v
	return v
}

// A collector gathers a client's settings. It keeps the first error, since a file that cannot be read may hold any restriction.
type collector struct {
	Machine
	hosting *hosting
	// project is the one whose settings are being collected, if any.
	project knownProject
	settings
	err error
}

// add collects those of the files that exist.
func (c *collector) add(paths ...string) {
	for _, path := range paths {
		// A checkout can hold a link to a device, which would never finish reading.
		if info, err := os.Stat(path); err != nil && !errors.Is(err, fs.ErrPermission) || err == nil && !info.Mode().IsRegular() {
			continue
		}
		if f, err := c.hosting.read(path); err != nil {
			c.err = cmp.Or(c.err, err)
		} else if !slices.Contains(c.files, f.Node) {
			c.files = append(c.files, f.Node)
		}
	}
}

// addAgents collects the Markdown files in some directories, and below them.
func (c *collector) addAgents(dirs ...string) {
	for _, dir := range dirs {
		for _, pattern := range []string{"*.md", "*/*.md", "*/*/*.md"} {
			for _, path := range matching(dir, pattern) {
				content, _ := readText(path) // The client cannot read it either.
				if rest, ok := strings.CutPrefix(content, "---"); ok {
					header, _, _ := strings.Cut(rest, "\n---")
					c.agents = append(c.agents, subagent{path, header})
				}
			}
		}
	}
}

func readText(path string) (string, error) {
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return "", fmt.Errorf("%s is not a file", path)
	}
	stored, err := document.ReadBytes(path)
	if err != nil {
		return "", err
	}
	content, err := text.Decode(stored)
	return string(content), err
}
