package powershell

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"mcpconsole/engine/catalog"
)

// everySet is the parameter set of a parameter that names none.
const everySet = "__AllParameterSets"

// readingVerbs are the verbs that promise to change nothing. Format, Convert and Show are not among them, because Format-Volume
// and Convert-VHD use them as properly as Format-Table does.
var readingVerbs = []string{"get", "test", "find", "measure", "search", "read", "compare", "select", "resolve"}

// A tool is one listed command.
type tool struct {
	name       string // as clients call it
	listed     string // as the configuration spells it
	command    string // what runs, which for an alias is its target
	definition json.RawMessage
	reads      bool
	// shouldProcess says that the command takes -WhatIf and -Confirm.
	shouldProcess bool
	returnsArray  bool
	// checksStatus says that the command looks at the exit status of its programs, and so decides for itself what is a failure.
	checksStatus bool
	parameters   []*parameter
	sets         []parameterSet
}

// A parameter is one that a command declares. The common ones are not included.
type parameter struct {
	name, key    string // as PowerShell and as JSON spell it
	shape        shape
	description  string
	defaultValue json.RawMessage // its default, if that is a constant
	hasDefault   bool
	mandatoryIn  map[string]bool // has a key for each set that it belongs to
	unsupported  string          // why it cannot be given, or "" if it can
}

// A parameterSet is one way to call a command.
type parameterSet struct {
	members, mandatory []*parameter
}

// argumentKey puts a parameter's name in camelCase: startDate, url, ipAddress.
func argumentKey(name string) string {
	letters := []rune(name)
	capitals := 0
	for capitals < len(letters) && unicode.IsUpper(letters[capitals]) {
		capitals++
	}
	// The last capital starts the next word, unless all that follows is a plural's s.
	if rest := string(letters[capitals:]); capitals > 1 && rest != "" && rest != "s" && unicode.IsLower(letters[capitals]) {
		capitals--
	}
	return strings.ToLower(string(letters[:capitals])) + string(letters[capitals:])
}

// asciiKey spells each character that is not ASCII by its number, since Claude Code drops a tool that has one in a key.
func asciiKey(key string) string {
	var ascii strings.Builder
	for _, char := range key {
		if char < utf8.RuneSelf {
			ascii.WriteRune(char)
		} else {
			fmt.Fprintf(&ascii, "_%x", char)
		}
	}
	return ascii.String()
}

func newTool(listed string, facts *commandFacts, helpFiles helpFiles) (*tool, error) {
	if strings.EqualFold(listed, facts.Name) && listed == strings.ToLower(listed) {
		listed = facts.Name
	}
	verb, _, hasNoun := strings.Cut(strings.ToLower(facts.Name), "-")
	t := &tool{
		name: catalog.CmdletToolName(listed), listed: listed, command: facts.Name, shouldProcess: facts.ShouldProcess,
		checksStatus: facts.ChecksStatus,
		// A command that offers -WhatIf says that it changes something, whatever its verb.
		reads:        hasNoun && slices.Contains(readingVerbs, verb) && !facts.ShouldProcess,
		returnsArray: len(facts.Outputs) > 0 && !slices.ContainsFunc(facts.Outputs, func(name string) bool { return !isArrayType(name) }),
	}
	help := helpFiles.find(facts)
	for _, declared := range facts.Parameters {
		if !facts.ShouldProcess || declared.Name != "WhatIf" && declared.Name != "Confirm" {
			t.parameters = append(t.parameters, newParameter(declared, facts, help))
		}
	}
	if err := t.findSets(facts.DefaultSet); err != nil {
		return nil, err
	}
	t.definition = t.define(help)
	return t, nil
}

func isArrayType(name string) bool {
	return strings.HasSuffix(name, "[]") || strings.EqualFold(name, "System.Array")
}

func newParameter(declared parameterFacts, facts *commandFacts, help help) *parameter {
	p := &parameter{name: declared.Name, key: asciiKey(argumentKey(declared.Name)), mandatoryIn: map[string]bool{}}
	p.shape, p.unsupported = shapeOf(declared)
	if !commandName().MatchString(p.name) || strings.Contains(p.name, ".") {
		p.unsupported = "its name cannot be written on a command line"
	}
	p.description = cmp.Or(oneLine(help.Parameters[strings.ToUpper(p.name)]), oneLine(commentBefore(facts.Comments[p.name])))
	for _, a := range declared.Attributes {
		if a.kind() == "Parameter" {
			p.mandatoryIn[strings.ToLower(a.ParameterSetName)] = a.Mandatory
			p.description = cmp.Or(p.description, oneLine(a.HelpMessage))
		}
	}
	if len(p.mandatoryIn) == 0 {
		p.mandatoryIn[strings.ToLower(everySet)] = false
	}
	constant, hasDefault := facts.Defaults[p.name]
	p.defaultValue = p.shape.asDefault(constant)
	p.hasDefault = hasDefault
	return p
}

// findSets keeps the parameter sets that can be used, with the default one first.
func (t *tool) findSets(defaultSet string) error {
	every := strings.ToLower(everySet)
	defaultSet = strings.ToLower(defaultSet)
	var names []string
	for _, p := range t.parameters {
		for name := range p.mandatoryIn {
			if name != every && name != defaultSet {
				names = append(names, name)
			}
		}
	}
	slices.Sort(names)
	names = slices.Compact(names)
	if defaultSet != "" || len(names) == 0 {
		names = slices.Insert(names, 0, defaultSet)
	}
	var problem error
	for _, name := range names {
		if set, err := t.setNamed(name, every); err != nil {
			problem = err
		} else {
			t.sets = append(t.sets, set)
		}
	}
	if len(t.sets) == 0 {
		return problem
	}
	for _, p := range t.parameters {
		if p.unsupported == "" && !slices.ContainsFunc(t.sets, func(set parameterSet) bool { return slices.Contains(set.members, p) }) {
			p.unsupported = "it only goes with a parameter that cannot be given"
		}
	}
	return nil
}

func (t *tool) setNamed(name, every string) (parameterSet, error) {
	var set parameterSet
	for _, p := range t.parameters {
		mandatory, member := p.mandatoryIn[name]
		if !member {
			mandatory, member = p.mandatoryIn[every]
		}
		if mandatory && p.unsupported != "" {
			return set, fmt.Errorf("it needs -%s, which cannot be given: %s", p.name, p.unsupported)
		}
		if member && p.unsupported == "" {
			set.members = append(set.members, p)
		}
		if mandatory {
			set.mandatory = append(set.mandatory, p)
		}
	}
	return set, nil
}
