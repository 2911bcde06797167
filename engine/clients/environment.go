package clients

// A hosted server gets only a minimal environment, so what it had from the client has to be passed on by name.

import (
	"cmp"
	"errors"
	"regexp"
	"slices"
	"strings"
	"sync"

	"mcpconsole/engine/config/document"
	"mcpconsole/engine/proc"
)

func passedOn(variable string) field { return field{Key: variable, Value: "${" + variable + ":-}"} }

// listedVariables names the variables that the entry says it takes from the client's environment.
func (t *translation) listedVariables(command string, args []string) (names []string) {
	for _, n := range t.children(t.take("env_vars"), document.List) {
		if n.Get("source").String() == "remote" {
			t.fail(errors.New("it takes variables from another machine"))
		}
		names = append(names, cmp.Or(n.Text, n.Get("name").String()))
	}
	if program := programName(command); program == "docker" || program == "podman" {
		for i := 1; i < len(args); i++ {
			if (args[i-1] == "-e" || args[i-1] == "--env") && variable().MatchString("${"+args[i]+"}") {
				names = append(names, args[i])
			}
		}
	}
	return names
}

var word = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`[A-Z0-9]{3,}`) })

// inheritedVariables returns those that the client sets for every server, and those of its own environment that seem to be meant
// for this one. These are named in the command line, or begin with a word of the server's name, as GITHUB_TOKEN does for github.
func (t *translation) inheritedVariables() (env []field) {
	if t.client.variablesOf != nil {
		env = t.client.variablesOf(t.setup.base, t.entry)
	}
	if t.client.passes == nil {
		return env
	}
	line := t.commandLine()
	names := []string{t.Name}
	for _, arg := range line {
		names = append(names, programName(arg))
	}
	words := word().FindAllString(strings.ToUpper(strings.Join(names, " ")), -1)
	script := strings.Join(line, " ")
	basic := document.Environment(proc.Environment(nil))
	for _, n := range document.Environment(t.machine.Environ).All() {
		first, _, _ := strings.Cut(n.Name, "_")
		isMeant := slices.Contains(words, first) && !strings.HasPrefix(first, "MCP") || strings.Contains(script, "$"+n.Name) && len(n.Name) > 1
		if isMeant && t.client.passes(n.Name) && basic.Get(n.Name) == nil && variable().MatchString("${"+n.Name+"}") {
			env = withField(env, passedOn(n.Name))
		}
	}
	return env
}
