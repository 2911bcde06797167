package clients

// This file compares what a client lets a model do with what the console would, in every project.

import (
	"errors"
	"fmt"
	"slices"

	"mcpconsole/engine/config"
	"mcpconsole/engine/config/document"
	"mcpconsole/engine/project"
)

func isOffered(server config.Server, place project.Place) bool {
	return server.Scope.Covers(place.Root, place.Dir)
}

// placesOf returns the places in which a client reads an entry.
func (h *hosting) placesOf(t *translation) []project.Place {
	return slices.DeleteFunc(slices.Clone(h.everyPlace()), func(place project.Place) bool { return !t.appliesIn(place) })
}

// isOff reports whether the client starts an entry nowhere.
func (h *hosting) isOff(t *translation) bool {
	return !slices.ContainsFunc(h.placesOf(t), func(place project.Place) bool { return !t.restrictionIn(place).isOff })
}

// obstacle returns a restriction of an entry that the console cannot take over, in any project.
func (h *hosting) obstacle(t *translation) error {
	for _, place := range h.placesOf(t) {
		if err := t.restrictionIn(place).obstacle; err != nil {
			return err
		}
	}
	return nil
}

// shortfall says why the hosted copies of an entry cannot take its place, if they cannot. The client does not see the hidden ones.
func (h *hosting) shortfall(t *translation, hidden map[string]error) error {
	for _, place := range h.placesOf(t) {
		wanted := t.restrictionIn(place)
		if wanted.isOff {
			continue
		}
		err := fmt.Errorf("the console does not offer it%s", inPlace(place))
		for _, hosted := range t.copies {
			if err != nil && isOffered(hosted, place) {
				err = h.shortfallOf(hosted, t, wanted)
				if err == nil {
					err = hidden[hosted.Name]
				}
			}
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (h *hosting) shortfallOf(hosted config.Server, t *translation, wanted restriction) error {
	if hosted.Disabled {
		return fmt.Errorf("%s has enabled = false", hosted.Name)
	}
	if err := wanted.escapedBy(hosted); err != nil {
		return err
	}
	if lost := rulesOf(hosted).deniesMore(wanted.rules); len(lost) > 0 {
		const words = "the console denies %s of %s, which this client allows; deny the same in the client"
		return fmt.Errorf(words, describeTools(lost), hosted.Name)
	}
	if fault := h.fault(hosted); fault != "" {
		return fmt.Errorf("the console cannot start it yet: %s", fault)
	}
	if t.limits.isChosen && hosted.Timeout < t.limits.call && t.table != shellTables {
		return fmt.Errorf("the client gives a call more time; set timeout = %q for %s", seconds(t.limits.call), hosted.Name)
	}
	return nil
}

// escapedBy says how a hosted server would let a client get round a restriction, if it would.
func (r restriction) escapedBy(hosted config.Server) error {
	switch {
	case r.obstacle != nil:
		return r.obstacle
	case r.isOff:
		return errors.New("the client has it turned off")
	}
	rules := rulesOf(hosted)
	lax := rules.laxer(r.rules)
	if len(lax) == 0 {
		return nil
	}
	advice := ""
	if table, ok := rules.and(r.rules).asTable(); ok && hosted.Name != config.ShellServer {
		advice = fmt.Sprintf("; to match, give it tools = %s", document.TOMLValue(table.fields()))
	}
	return fmt.Errorf("the client restricts %s more than the console's %s does%s", describeTools(lax), hosted.Name, advice)
}

func describeTools(tools []string) string {
	if tools[0] == config.Wildcard {
		return "some tools"
	}
	return "the tool " + tools[0]
}
