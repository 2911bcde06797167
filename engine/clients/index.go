package clients

import (
	"fmt"
	"path/filepath"
	"strconv"
	"strings"

	"mcpconsole/engine/config"
)

// A serverIndex finds hosted servers by name, or by what they run.
type serverIndex struct {
	byName, byTarget map[string]config.Server
	taken            map[string]bool // by safe name, in lower case
}

func newServerIndex() serverIndex {
	return serverIndex{map[string]config.Server{}, map[string]config.Server{}, map[string]bool{}}
}

// target returns a key that is equal for servers with the same program or address and the same credentials.
func target(s config.Server) string {
	return fmt.Sprintf("%q %q %q %q %q %q %#v", s.Command, s.Args, s.Env, s.Cwd, s.URL, s.Headers, s.PowerShell)
}

func (x serverIndex) add(s config.Server) {
	x.byName[s.Name] = s
	x.taken[strings.ToLower(config.SafeName(s.Name))] = true
	if key := target(s); s.Fault == "" && x.byTarget[key].Name == "" {
		x.byTarget[key] = s
	}
}

// sameTarget returns the hosted server that runs what wanted does. Its Name is empty if there is none.
func (x serverIndex) sameTarget(wanted config.Server) config.Server {
	if namesake := x.byName[wanted.Name]; target(namesake) == target(wanted) {
		return namesake
	}
	// With a variable unset, two different servers can look alike.
	if wanted.Fault != "" {
		return config.Server{}
	}
	return x.byTarget[target(wanted)]
}

// freeName returns the entry's name, with its project's name or a number added if the name is taken.
func (x serverIndex) freeName(e entry) string {
	base := config.SafeName(e.Name)
	name := base
	for count := 2; x.taken[strings.ToLower(name)]; count++ {
		name = base + "-" + strconv.Itoa(count)
		if count == 2 && e.project != "" {
			name = base + "-" + config.SafeName(filepath.Base(e.project))
		}
	}
	return name
}
