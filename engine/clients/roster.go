package clients

import (
	"fmt"
	"path/filepath"
	"strconv"
	"strings"

	"mcpconsole/engine/config"
)

// A roster finds hosted servers by name, or by what they run.
type roster struct {
	byName, byTarget map[string]config.Server
	taken            map[string]bool // by safe name, in lower case
}

func newRoster() roster {
	return roster{map[string]config.Server{}, map[string]config.Server{}, map[string]bool{}}
}

// target is the same for the same program or address with the same credentials.
func target(s config.Server) string {
	return fmt.Sprintf("%q %q %q %q %q %q %#v", s.Command, s.Args, s.Env, s.Cwd, s.URL, s.Headers, s.PowerShell)
}

func (r roster) add(s config.Server) {
	r.byName[s.Name], r.taken[strings.ToLower(config.SafeName(s.Name))] = s, true
	if key := target(s); s.Fault == "" && r.byTarget[key].Name == "" {
		r.byTarget[key] = s
	}
}

// like returns the server with the target of wanted, or one with no name.
func (r roster) like(wanted config.Server) config.Server {
	if namesake := r.byName[wanted.Name]; target(namesake) == target(wanted) {
		return namesake
	}
	// With a variable unset, two different servers can look alike.
	if wanted.Fault != "" {
		return config.Server{}
	}
	return r.byTarget[target(wanted)]
}

func (r roster) freeName(e entry) string {
	base := config.SafeName(e.Name)
	name := base
	for count := 2; r.taken[strings.ToLower(name)]; count++ {
		if name = base + "-" + strconv.Itoa(count); count == 2 && e.project != "" {
			name = base + "-" + config.SafeName(filepath.Base(e.project))
		}
	}
	return name
}
