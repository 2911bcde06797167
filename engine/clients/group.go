package clients

// A group is the entries, of one client or of several, that run the same server. It becomes one table of the configuration,
// and a further table for the projects in which a client has other rules for it.

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"mcpconsole/engine/config"
	"mcpconsole/engine/config/document"
	"mcpconsole/engine/project"
)

// A variant is a server's rules, with the places in which they hold.
type variant struct {
	rules  toolRules
	places map[project.Place]bool
}

func (h *hosting) importGroup(plan *Plan, group []*translation) error {
	variants, err := h.variants(group)
	if err != nil {
		return err
	}
	if len(variants) == 0 {
		return errors.New("another client has it turned off in that project")
	}
	first := group[0]
	for _, v := range variants {
		scope := h.scopeFor(v.places)
		fields := sharedFields(group)
		set(&fields, "projects", literals(scope.Projects))
		set(&fields, "except_projects", literals(scope.Except))
		set(&fields, "tools", v.rules.fields())
		name := h.servers.freeName(first.Name, cmp.Or(scope.Projects...))
		server, err := h.loadAlone(first.table, name, fields)
		if err != nil {
			return err
		}
		h.addServer(server, fields, group)
		switch {
		case len(scope.Projects) > 0 && name != first.Name:
			first.note("it is called %s in %s", name, strings.Join(scope.Projects, ", "))
		case name != first.Name:
			first.note("it is called %s here", name)
		}
	}
	for i, t := range group {
		h.match(t)
		if i > 0 && len(t.copies) > 0 {
			plan.remark("%s is already hosted, as %s.", t, t.copies[0].Name)
		}
		t.report(plan, t.notes)
		h.reportShortfall(plan, t)
	}
	return nil
}

func literals(paths []string) (written []string) {
	for _, path := range paths {
		written = append(written, config.Literal(path))
	}
	return written
}

// variants returns the different sets of rules that a group needs, in the places where the console does not yet offer its server.
func (h *hosting) variants(group []*translation) (variants []variant, err error) {
	index := map[string]int{}
	for _, place := range h.everyPlace() {
		rules, isOn := strictestIn(place, group)
		if !isOn || slices.ContainsFunc(group[0].copies, func(hosted config.Server) bool { return isOffered(hosted, place) }) {
			continue
		}
		table, ok := rules.asTable()
		if !ok {
			return nil, errors.New("the patterns in its rules overlap in ways that the console's cannot")
		}
		key := document.TOMLValue(table.fields())
		if _, seen := index[key]; !seen {
			index[key] = len(variants)
			variants = append(variants, variant{table, map[project.Place]bool{}})
		}
		variants[index[key]].places[place] = true
	}
	return variants, nil
}

// strictestIn joins the rules of a group at a place. The server is on there if some client has it, and none has it only turned off.
func strictestIn(place project.Place, group []*translation) (rules toolRules, isOn bool) {
	isOnIn := map[*setup]bool{}
	for _, t := range group {
		if !t.appliesIn(place) {
			continue
		}
		r := t.restrictionIn(place)
		isOnIn[t.setup] = isOnIn[t.setup] || !r.isOff
		if !r.isOff {
			rules = rules.and(r.rules)
		}
	}
	for _, on := range isOnIn {
		if !on {
			return nil, false
		}
	}
	return rules, len(isOnIn) > 0
}

// scopeFor returns the shortest scope that covers the chosen places, and no others.
func (h *hosting) scopeFor(chosen map[project.Place]bool) (scope config.Scope) {
	for _, place := range h.everyPlace()[1:] {
		key := cmp.Or(place.Dir, config.NoProject)
		isCovered := (chosen[elsewhere] || len(scope.Projects) > 0) && scope.Covers(place.Root, place.Dir)
		switch {
		case isCovered && !chosen[place]:
			scope.Except = append(scope.Except, key)
		case !isCovered && chosen[place] && !chosen[elsewhere]:
			scope.Projects = append(scope.Projects, key)
		}
	}
	return scope
}

// sharedFields returns the keys that start a group's server, with all that any of its clients gave it unasked.
func sharedFields(group []*translation) []field {
	first := group[0]
	fields := slices.Clone(first.fields)
	var env []field
	at := slices.IndexFunc(fields, func(f field) bool { return f.Key == "env" })
	if at >= 0 {
		env = fields[at].Value.([]field)
	}
	for _, t := range group {
		for _, variable := range t.inherited {
			// The variable may come from an env_file, which env would override.
			if _, isNamed := first.wanted.Env[variable.Key]; !isNamed {
				env = withField(env, variable)
			}
		}
	}
	if at >= 0 {
		fields[at].Value = env
	} else {
		set(&fields, "env", env)
	}
	for _, t := range group {
		if t.client.startsInProject && t.wanted.Command != "" {
			fields = withField(fields, field{Key: "cwd", Value: sessionProject})
		}
	}
	if first.table == mcpTable && slices.ContainsFunc(group, func(t *translation) bool { return t.client.offersRoots }) {
		fields = append(fields, field{Key: "roots", Value: true})
	}
	return append(fields, limitFields(first.wanted, group)...)
}
