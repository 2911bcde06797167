package sandbox

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"mcpconsole/approvals"
	"mcpconsole/engine/protect"
	"mcpconsole/engine/sandbox/hardlinks"
)

// SeparateLinks gives an inode of its own to each file that a program with this access could change, and that is hard-linked to one
// outside its directory. Named are files that the program is known to change. It returns the files that could not be copied, which
// the caller must keep from being changed, and why the first could not.
func (s *Sandbox) SeparateLinks(access Access, named []string) (stillLinked []string, cause error) {
	home, outside := s.userPlaces()
	outside = slices.Concat(outside, access.Closed)
	for _, dir := range access.Write {
		isNested := slices.ContainsFunc(access.Write, func(other string) bool { return holdsAny(other, []string{dir}) })
		// A whole home directory is too large to search, so there only the project is.
		if approvals.Within(dir, home) {
			if !approvals.Within(dir, s.options.Project) {
				continue
			}
			dir = s.options.Project
		} else if isNested && !approvals.WithinAny(access.Write, home) {
			continue
		}
		if dir == "" || approvals.WithinAny(outside, dir) {
			continue
		}
		below := slices.DeleteFunc(slices.Clone(outside), func(path string) bool { return !approvals.Within(dir, path) })
		for _, failure := range s.links.Separate(hardlinks.Request{Dir: dir, Outside: below, Named: named}) {
			stillLinked = append(stillLinked, failure.Path)
			if cause == nil {
				cause = fmt.Errorf("%s is a hard link to a file outside %s, and cannot be replaced by a copy: %w", failure.Path, dir, failure.Err)
			}
		}
	}
	return stillLinked, cause
}

func (e environment) userPlaces() (home string, kept []string) {
	if layers := layersDirectory(e); layers != "" {
		kept = append(kept, layers)
	}
	withGo := append(goSettings(e), e...)
	for entry := range strings.FieldsSeq(cachePaths) {
		if path := withGo.expand(entry); path != "" {
			kept = append(kept, protect.Resolve(path))
		}
	}
	return protect.Resolve(cmp.Or(e.expand("."), "/")), kept
}
