package clients

import (
	"fmt"
	"maps"
	"path/filepath"
	"reflect"
	"strconv"
	"strings"

	"mcpconsole/engine/config"
)

// A serverIndex finds hosted servers by name, or by what they run.
type serverIndex struct {
	byName    map[string]config.Server
	byProgram map[string][]config.Server
	taken     map[string]bool // by safe name, in lower case
	// usualCwd is where a server starts if its table does not say.
	usualCwd string
}

func newServerIndex(usualCwd string) serverIndex {
	return serverIndex{map[string]config.Server{}, map[string][]config.Server{}, map[string]bool{}, usualCwd}
}

// someProject stands for the session's project when servers are compared.
var someProject = filepath.Join(string(filepath.Separator), config.ProjectVariable)

// program returns a key that is equal for servers with the same command line or address.
func program(s config.Server) string {
	return fmt.Sprintf("%q %q %q %#v", s.Command, s.InProject(someProject).Args, s.URL, s.PowerShell)
}

// target returns a key that is equal for servers with the same program, directory and credentials.
func target(s config.Server) string {
	s = s.InProject(someProject)
	key := fmt.Sprintf("%s %q %q %q %#v", program(s), s.Env, s.Cwd, s.Headers, s.OAuth)
	// With a variable unset, two different servers can look alike.
	if s.Fault != "" {
		key += s.Name
	}
	return key
}

func (x serverIndex) add(s config.Server) {
	x.byName[s.Name] = s
	x.taken[strings.ToLower(config.SafeName(s.Name))] = true
	x.byProgram[program(s)] = append(x.byProgram[program(s)], s)
}

// running returns the hosted servers that run what wanted does. They may have further variables, for which mayAlsoHave is true.
func (x serverIndex) running(wanted config.Server, mayAlsoHave func(name, value string) bool) (found []config.Server) {
	for _, hosted := range x.byProgram[program(wanted)] {
		isComparable := hosted.Fault == "" && wanted.Fault == "" || hosted.Name == wanted.Name
		if isComparable && x.isSameServer(hosted.InProject(someProject), wanted.InProject(someProject), mayAlsoHave) {
			found = append(found, hosted)
		}
	}
	return found
}

func (x serverIndex) isSameServer(hosted, wanted config.Server, mayAlsoHave func(name, value string) bool) bool {
	for name, value := range hosted.Env {
		if _, isNamed := wanted.Env[name]; !isNamed && !mayAlsoHave(name, value) {
			return false
		}
	}
	for name, value := range wanted.Env {
		if given, ok := hosted.Env[name]; !ok || given != value {
			return false
		}
	}
	startsAlike := hosted.Cwd == wanted.Cwd || hosted.Cwd == someProject && wanted.Cwd == x.usualCwd
	return startsAlike && maps.Equal(hosted.Headers, wanted.Headers) && reflect.DeepEqual(hosted.OAuth, wanted.OAuth)
}

// freeName returns a name, with that of a project or a number added if it is taken.
func (x serverIndex) freeName(wanted, project string) string {
	base := config.SafeName(wanted)
	name := base
	for count := 2; x.taken[strings.ToLower(name)]; count++ {
		name = base + "-" + strconv.Itoa(count)
		if count == 2 && filepath.IsAbs(project) {
			name = base + "-" + config.SafeName(filepath.Base(project))
		}
	}
	return name
}

// baseName returns the name that a server would have had, if freeName seems to have added to it.
func (x serverIndex) baseName(s config.Server) string {
	suffixes := []string{"-" + s.Name[len(strings.TrimRight(s.Name, "0123456789")):]}
	for _, project := range s.Scope.Projects {
		suffixes = append(suffixes, "-"+config.SafeName(filepath.Base(project)))
	}
	for _, suffix := range suffixes {
		if base, ok := strings.CutSuffix(s.Name, suffix); ok && x.taken[strings.ToLower(base)] {
			return base
		}
	}
	return ""
}
