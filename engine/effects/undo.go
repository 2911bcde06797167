package effects

import (
	"fmt"
	"slices"
	"strings"

	"mcpconsole/approvals"
	"mcpconsole/engine/undo"
)

// Undo is what is known of a call's checkpoint before it is taken.
type Undo struct {
	// Reach is nil if the call changes no files.
	Reach *undo.Reach
	undo.Coverage
	// Err says why no checkpoint can be taken.
	Err   error
	Needs []approvals.Need
	// ActsElsewhere is true if the call may do more than change files, whatever its needs are.
	ActsElsewhere bool
}

// OfUndo says in one sentence what an undo could take back after a call. Loses is true if it could not bring back something
// that the call destroys. The sentence is empty for a call that has nothing to undo.
func OfUndo(setting Setting, u Undo) (sentence string, loses bool) {
	elsewhere := u.ActsElsewhere || slices.ContainsFunc(u.Needs, actsElsewhere)
	switch {
	case u.Reach != nil && u.Err != nil:
		return "You cannot undo this, because " + strings.ReplaceAll(u.Err.Error(), setting.Home+"/", "~/") + ".", true
	case len(u.Lost) > 0:
		return fmt.Sprintf("You cannot undo this for %s, %s%s.", setting.name(u.Lost[0].Path), u.Lost[0].Why, andMore(len(u.Lost)-1)), true
	case slices.ContainsFunc(u.Needs, func(need approvals.Need) bool { return need.Irreversible }):
		return "You cannot undo this.", true
	case u.Reach == nil:
		return "", false
	case len(u.Reach.Projects) == 0 && len(u.Reach.Paths) == 0 && u.Reach.Unbounded:
		return "You cannot undo this, because the session has no project.", false
	case len(u.Reach.Projects) == 0 && u.Reach.Unbounded:
		return "You can undo only its changes to the files that it names.", false
	case elsewhere:
		return "You can undo its changes to files, but not what it does elsewhere.", false
	case !u.Reach.Unbounded && len(u.Exposed) == 0:
		return "You can undo this.", false
	case len(u.Exposed) == 0:
		return "You can undo this, within the project.", false
	}
	maxNamed := 2
	if len(u.Exposed) == maxNamed+1 { // Its name is no longer than its count.
		maxNamed++
	}
	var names []string
	for _, gap := range u.Exposed[:min(len(u.Exposed), maxNamed)] {
		names = append(names, setting.name(gap.Path))
	}
	return fmt.Sprintf("You can undo this, except in %s%s.", strings.Join(names, ", "), andMore(len(u.Exposed)-maxNamed)), false
}

func andMore(count int) string {
	if count <= 0 {
		return ""
	}
	return fmt.Sprintf(", and %d more", count)
}

// actsElsewhere reports a need for something that no checkpoint sees: the network, or other processes.
func actsElsewhere(need approvals.Need) bool {
	isCategory := need.Kind == approvals.Category && (need.Subject == approvals.Network || need.Subject == approvals.System)
	return isCategory || need.Kind == approvals.Host || need.Kind == approvals.Login
}
