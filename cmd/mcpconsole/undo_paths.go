package main

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"mcpconsole/engine/operator"
	"mcpconsole/engine/protect"
	"mcpconsole/engine/record"
)

// changesAt returns the ids of a call's changes that lie at or under the paths that a user typed.
func changesAt(log operator.ChangeLog, call record.ID, paths []string) (ids []int64, err error) {
	sets, err := log.ChangeSets(operator.ChangeQuery{Call: call})
	if err != nil {
		return nil, err
	}
	if len(sets) == 0 {
		return nil, fmt.Errorf("no changes are recorded for call %d; `mcpconsole changes` lists the calls that can be undone", call)
	}
	changes, err := log.Changes(call, 0, 0)
	if err != nil {
		return nil, err
	}
	here, err := os.Getwd()
	if err != nil { // The call may have removed the working directory.
		here = sets[0].Project
	} else {
		here = protect.Resolve(here)
	}
	for _, path := range paths {
		found, err := matchPath(changes, sets[0].Project, here, path)
		if err != nil {
			return nil, fmt.Errorf("%w; `mcpconsole changes %d` lists its paths", err, call)
		}
		ids = append(ids, found...)
	}
	slices.Sort(ids)
	return slices.Compact(ids), nil
}

// matchPath returns the ids of the changes at or under one path. A relative path may start at the directory
// here, as a shell completes it, or at the project, as `changes` prints it. If both would match, it is refused.
func matchPath(changes []record.Change, project, here, path string) ([]int64, error) {
	under := func(top string) (ids []int64) {
		inside := strings.TrimSuffix(top, string(filepath.Separator)) + string(filepath.Separator)
		for _, change := range changes {
			if changed := absolute(project, change.Path); changed == top || strings.HasPrefix(changed, inside) {
				ids = append(ids, change.ID)
			}
		}
		return ids
	}
	typed, printed := absolute(here, path), absolute(project, path)
	// The record has real paths. Links are followed only if nothing matches without that, since a link may be what changed.
	asTyped := under(typed)
	if len(asTyped) == 0 && filepath.IsAbs(typed) {
		asTyped = under(protect.ResolveParent(typed))
	}
	// `changes` never prints a path that begins with . or .., so such a path can only start here.
	var asPrinted []int64
	if first, _, _ := strings.Cut(filepath.ToSlash(path), "/"); first != "." && first != ".." {
		asPrinted = under(printed)
	}
	switch {
	case path == "" || len(asTyped)+len(asPrinted) == 0:
		return nil, fmt.Errorf("the call did not change %.200q", path)
	case len(asTyped) == 0:
		return asPrinted, nil
	case len(asPrinted) > 0 && !slices.Equal(asTyped, asPrinted):
		return nil, fmt.Errorf("the call changed both %q and %q, so give the whole path of the one that you mean", typed, printed)
	}
	return asTyped, nil
}

func absolute(dir, path string) string {
	if filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	return filepath.Join(dir, path)
}
