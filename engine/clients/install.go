package clients

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"mcpconsole/engine/config"
	"mcpconsole/engine/config/document"
	"mcpconsole/engine/hooks/agent"
	"mcpconsole/engine/project"
)

// consoleName is the name of the console's program, and of its entry in a client's file.
const consoleName = "mcpconsole"

// Install plans to point a client at the console, and to take out of its files
// the entries that the console can take the place of. It changes the named file or, with none
// named, the user's own.
func Install(m Machine, name, named string) (*Plan, error) {
	return install(m, name, named, false)
}

func install(m Machine, name, named string, withHooks bool) (*Plan, error) {
	c, paths, err := m.locate(name, named)
	if err != nil {
		return nil, err
	}
	h, err := m.readHosting()
	if err != nil {
		return nil, err
	}
	if err := h.config.CheckServerNames(m.Only...); err != nil && !slices.Equal(m.Only, []string{config.Wildcard}) {
		return nil, err
	}
	h.namedProjects = []string{m.project(c, paths[0])}
	s, err := h.readSetup(c, false, paths...)
	if err != nil {
		return nil, err
	}
	undo := agent.Quote(slices.DeleteFunc([]string{c.name, named}, func(word string) bool { return word == "" })...)
	plan := newPlan(fmt.Sprintf("Restart %s, and keep the console running. `mcpconsole uninstall %s` undoes this.", c.title, undo))
	// Each file needs an entry of its own, unless the client merges them.
	sets := slices.Collect(slices.Chunk(paths, 1))
	if c.mergesFiles {
		sets = [][]string{paths}
	}
	for _, set := range sets {
		i, err := h.newInstaller(plan, s, set)
		if err == nil {
			err = i.install(withHooks)
		}
		if err != nil {
			return nil, err
		}
	}
	if named == "" {
		m.mentionProject(plan, c,
			"is a project's file, and its servers stay ungated until you import it and run: mcpconsole install "+c.name+" %s")
	}
	return plan, nil
}

// An installer plans one entry of the console in a client, and all the edits that go with it.
type installer struct {
	*hosting
	plan   *Plan
	setup  *setup
	client client
	// paths are the files whose servers the entry replaces, and path is the one that holds it.
	paths []string
	path  string
	// name is the entry's name, existing is what the file has there now, and fields are what it will have.
	name     string
	existing *document.Node
	fields   []field
	drafts   []*draft
}

func (h *hosting) newInstaller(plan *Plan, s *setup, paths []string) (*installer, error) {
	i := &installer{hosting: h, plan: plan, setup: s, client: s.base.client, paths: paths, path: paths[0], name: consoleName}
	for _, t := range s.entries {
		line := t.commandLine()
		isAtTop := slices.Contains(paths, t.File) && slices.Equal(t.Keys(), []string{i.client.key, t.Name})
		switch {
		case !isAtTop:
		case t.Name == consoleName && !h.isConsole(t.entry):
			return nil, t.Errorf("another server is called %s; rename it, and run this again", consoleName)
		case t.Name == consoleName,
			i.existing == nil && !turnedOff(t.Node) && (slices.Equal(withoutOptions(line), h.machine.Connect) || i.wasInstalled(t.entry)):
			i.path = t.File
			i.name = t.Name
			i.existing = t.Node
		}
	}
	return i, nil
}

func (i *installer) install(withHooks bool) error {
	hidden := i.hiddenServers()
	i.draft(i.path) // The entry is written first, so that a failure leaves the client with its servers or with the console.
	isBlocked := i.isBlockedIn(i.place())
	if isBlocked {
		i.plan.remark("The settings of %s do not let it use a server called %s. Change them, and run this again.", i.client.title, i.name)
	}
	moving := map[string][]*document.Node{}
	var moved []*translation
	for _, t := range i.setup.entries {
		if !slices.Contains(i.paths, t.File) || i.isConsole(t.entry) || i.isOff(t) {
			continue
		}
		if err := i.whyStays(t, hidden); err != nil {
			i.plan.remark("%s stays, ungated, because %v.", t, err)
			continue
		}
		moving[t.File] = append(moving[t.File], t.Node)
		moved = append(moved, t)
		for _, hosted := range t.copies {
			record := &i.draft(t.File).record
			record.Hosted = append(record.Hosted, hosted.Name)
		}
		i.reportDifferences(t)
	}
	for _, path := range slices.Sorted(maps.Keys(moving)) {
		i.draft(path).remove(moving[path]...)
	}
	i.describeEntry(i.commandLine(hidden))
	i.reportGains(hidden, moved)
	i.extendLimits(hidden, moved)
	if i.client.trust != nil && !isBlocked {
		i.client.trust(i)
	}
	i.writeEntry()
	if withHooks {
		i.addHooks()
	}
	if !slices.ContainsFunc(i.drafts, func(d *draft) bool { return d.err != nil || d.root != d.saved.Node }) {
		i.plan.remark("%s already points at the console.", i.path)
	}
	return i.finishDrafts()
}

// whyStays says why an entry has to stay in the client, if it does.
func (i *installer) whyStays(t *translation, hidden map[string]error) error {
	if err := cmp.Or(t.err, i.obstacle(t)); err != nil {
		return fmt.Errorf("it cannot be carried over: %w", err)
	}
	if len(t.copies) == 0 {
		return errors.New("the console does not host it. Run `mcpconsole import`, and then this again")
	}
	for _, place := range i.placesOf(t) {
		if !t.restrictionIn(place).isOff && i.isBlockedIn(place) {
			return fmt.Errorf("the client would not use the console%s", inPlace(place))
		}
	}
	return i.shortfall(t, hidden)
}

// reportDifferences says what the client gave a server unasked, and a table that import did not write for it lacks.
func (i *installer) reportDifferences(t *translation) {
	t.report(i.plan, t.warnings)
	if t.table == shellTables {
		return
	}
	table := i.hosting.draft.Get(string(t.table), t.copies[0].Name)
	var lacking []field
	for _, f := range sharedFields([]*translation{t}) {
		if table.Get(f.Key) == nil && slices.Contains([]string{"cwd", "roots", "timeout"}, f.Key) {
			lacking = append(lacking, f)
		}
	}
	if len(lacking) > 0 {
		i.plan.remark("%s: to run it as the client did, add these keys to %s: %s.", t, t.copies[0].Name, document.TOMLValue(lacking))
	}
}

// reportGains names the servers that a first install gives the client, beyond those that it had.
func (i *installer) reportGains(hidden map[string]error, moved []*translation) {
	had := map[string]bool{}
	for _, t := range moved {
		for _, hosted := range t.copies {
			had[hosted.Name] = true
		}
	}
	var gained []string
	for _, server := range i.config.Servers {
		if !had[server.Name] && hidden[server.Name] == nil && !server.Disabled {
			gained = append(gained, server.Name)
		}
	}
	if len(gained) > 0 && i.existing == nil && len(i.machine.Only) == 0 {
		i.plan.remark("%s also gets the console's other servers: %s. To leave one out, add %s NAME to the arguments of its %s entry.",
			i.client.title, strings.Join(gained, ", "), exceptOption, i.name)
	}
}

// place is where the client reads the file that holds the console's entry.
func (i *installer) place() project.Place {
	if place := project.Around(i.machine.project(i.client, i.path), i.machine.UserHome); place.Root != "" {
		return place
	}
	return elsewhere
}

func (i *installer) ownSubject() subject {
	return subject{name: i.name, commandLine: i.machine.Connect, entry: i.existing, isConsole: true}
}

// ownRestriction returns what the client does to the console itself.
func (i *installer) ownRestriction(place project.Place) restriction {
	return i.setup.viewIn(place).restriction(i.ownSubject())
}

func (i *installer) isBlockedIn(place project.Place) bool {
	r := i.ownRestriction(place)
	return r.isOff || r.rules.level(config.Wildcard) == denied
}

// draft returns the draft of one of the client's files. Uninstall undoes its edits together with the console's entry.
func (i *installer) draft(path string) *draft {
	if at := slices.IndexFunc(i.drafts, func(d *draft) bool { return d.saved.Node != nil && d.saved.File == path }); at >= 0 {
		return i.drafts[at]
	}
	saved, err := i.read(path)
	i.drafts = append(i.drafts, &draft{saved: saved, root: saved.Node, record: installation{Owner: i.path}, err: err})
	return i.drafts[len(i.drafts)-1]
}

// finishDrafts adds the drafts that have changed to the plan.
func (i *installer) finishDrafts() error {
	for _, d := range i.drafts {
		if d.err != nil {
			return d.err
		}
		if d.root == d.saved.Node {
			continue
		}
		after, err := d.saved.withContent(d.root)
		if err != nil {
			return err
		}
		d.record.Digest = digest(after.stored)
		i.plan.Edits = append(i.plan.Edits, i.machine.edit(d.saved, after, nil, func(backup string, j *journal) {
			if backup != "" {
				d.record.Backup = filepath.Base(backup)
			}
			j.Installs[d.saved.File] = slices.Concat(j.Installs[d.saved.File], []installation{d.record})
		}))
	}
	return nil
}
