package clients

import (
	"cmp"
	"path/filepath"
	"slices"

	"mcpconsole/engine/config"
	"mcpconsole/engine/config/document"
	"mcpconsole/engine/project"
	"mcpconsole/engine/protect"
)

// A knownProject is a directory that a client has been used in, and that may hold settings.
type knownProject struct {
	dir string
	// key is how a server's projects would list it.
	key string
	// claude holds what Claude Code keeps about it in the user's own file.
	claude []*document.Node
}

// elsewhere stands for every project that has no settings of its own.
var elsewhere = project.Place{Root: "elsewhere", Dir: "elsewhere"}

func (m Machine) projectKey(dir string) string {
	return cmp.Or(project.Around(dir, m.UserHome).Dir, config.NoProject)
}

// knownProjects returns the directories that any of the clients lists, the working directory, and those above them in their repositories.
func (h *hosting) knownProjects() []knownProject {
	if h.projects != nil {
		return h.projects
	}
	m := h.machine
	h.projects = []knownProject{}
	index := map[string]int{}
	add := func(dir string, claude ...*document.Node) {
		if !filepath.IsAbs(dir) || !protect.IsDir(dir) {
			return
		}
		place := project.Around(dir, m.UserHome)
		keys := config.DirectoriesUp(place.Root, place.Dir)
		for _, key := range keys {
			if _, seen := index[key]; !seen {
				index[key] = len(h.projects)
				h.projects = append(h.projects, knownProject{dir: key, key: key})
			}
		}
		known := &h.projects[index[keys[0]]]
		known.claude = append(known.claude, claude...)
		if known.key == config.NoProject {
			known.dir = m.UserHome
		}
	}
	listed := func(path string, keys ...string) []*document.Node {
		f, _ := h.read(path) // If that client is set up, reading its own files reports the error.
		return f.Get(keys...).All()
	}
	for _, dir := range append(h.namedProjects, m.Directory) {
		add(dir)
	}
	if !filepath.IsAbs(m.UserHome) {
		return h.projects
	}
	for _, n := range listed(m.claudeFile(), "projects") {
		add(n.Name, n)
	}
	inGemini := slices.Concat(listed(m.geminiFile("projects.json"), "projects"), listed(m.geminiFile("trustedFolders.json")))
	for _, n := range slices.Concat(listed(m.codexFile("config.toml"), "projects"), inGemini) {
		add(n.Name)
	}
	return h.projects
}

// scopeOf returns the key of the one project that an entry belongs to, or "" if it belongs to all.
func (h *hosting) scopeOf(e entry) string {
	if e.project == "" || !protect.IsDir(e.project) {
		return e.project
	}
	key := h.machine.projectKey(e.project)
	// A project's file in the home directory is found from every directory below it.
	if key == config.NoProject && e.project == h.machine.project(e.client, e.File) {
		return ""
	}
	h.notePlace(key)
	return key
}

// notePlace records that what a client or the console offers can differ in the project with this key.
func (h *hosting) notePlace(key string) {
	if _, noted := h.places[key]; !noted {
		h.places[key] = project.Around(key, h.machine.UserHome)
	}
}

// everyPlace returns elsewhere, and then the noted places, each after those that hold it.
func (h *hosting) everyPlace() []project.Place {
	if len(h.orderedPlaces) != len(h.places)+1 {
		h.orderedPlaces = nil
		for _, place := range h.places {
			h.orderedPlaces = append(h.orderedPlaces, place)
		}
		slices.SortFunc(h.orderedPlaces, func(a, b project.Place) int { return cmp.Compare(a.Dir, b.Dir) })
		h.orderedPlaces = slices.Insert(h.orderedPlaces, 0, elsewhere)
	}
	return h.orderedPlaces
}

// appliesIn reports whether a client that is started at a place reads the entry.
func (t *translation) appliesIn(place project.Place) bool {
	return t.scope == "" || slices.Contains(config.DirectoriesUp(place.Root, place.Dir), t.scope)
}

func (t *translation) restrictionIn(place project.Place) restriction {
	v := t.setup.viewIn(place)
	r, known := t.restrictions[v]
	if !known {
		r = v.restriction(t.subject())
		if t.restrictions == nil {
			t.restrictions = map[*view]restriction{}
		}
		t.restrictions[v] = r
	}
	return r
}

// inPlace is the end of a sentence that says where something holds.
func inPlace(place project.Place) string {
	switch place {
	case elsewhere:
		return ""
	case project.Place{}:
		return " outside any project"
	}
	return " in " + place.Dir
}
