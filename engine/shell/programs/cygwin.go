package programs

import (
	"regexp"
	"strings"
	"sync"
)

var cygwinDrive = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^(?:/cygdrive)?/([A-Za-z])(?:/|$)`) })

// TranslateCygwinPaths adjusts the effect of a program of Cygwin or Git for Windows. Such a program has a root directory of its
// own, in which /c/Users is C:/Users, and where other paths lead depends on its installation.
func (e *Effect) TranslateCygwinPaths(isStream func(Access) bool) {
	sure := true
	for i, access := range e.Accesses {
		if !strings.HasPrefix(access.Path, "/") || isStream(access) {
			continue
		}
		e.Accesses[i].Path = cygwinDrive().ReplaceAllString(access.Path, "$1:/")
		// What a write, a search or an archive goes on to touch was worked out from the path as it was spelled.
		sure = sure && e.Accesses[i].Path != access.Path && !access.Mode.Changes() && e.List != Writing && e.Search == nil
	}
	if !sure {
		e.Doubts = append(e.Doubts, "on a path that starts with /, which it looks up in a root directory of its own")
	}
}
