package powershell

import (
	"encoding/json"
	"strings"
)

// commandFacts is what the worker learns of a command by reflection.
type commandFacts struct {
	Name          string // an alias is resolved
	ShouldProcess bool
	DefaultSet    string
	Outputs       []string
	Parameters    []parameterFacts

	// Of a function:
	Help     *help
	Comments map[string]string // the source text that leads up to each parameter
	Defaults map[string]json.RawMessage
	// ChecksStatus is true if its source names $LASTEXITCODE or $?.
	ChecksStatus bool

	// Of a compiled cmdlet:
	Module, HelpFile string
	HelpBases        []string
}

type parameterFacts struct {
	Name       string
	Type       typeFacts
	Attributes []attribute
	Transforms []string // the types of the attributes that convert its argument
	RangeKind  string   // of a ValidateRange without bounds, such as "Positive"
}

// typeFacts name a .NET type. The other fields are about what is left of it
// without its arrays, lists and Nullable.
type typeFacts struct {
	Name     string
	Names    []string // of an enum
	Flags    bool
	FromText bool // it has a constructor or a Parse that takes a string
	Resource bool // it is disposable, as an open file is
}

// An attribute has the properties that its type has in .NET.
type attribute struct {
	TypeID string

	ParameterSetName, HelpMessage string
	Mandatory                     bool

	ValidValues          []string
	IgnoreCase           bool
	MinRange, MaxRange   json.RawMessage
	MinLength, MaxLength int
	RegexPattern         string
}

// kind is the name that scripts use, such as ValidateSet.
func (a attribute) kind() string {
	name, _, _ := strings.Cut(strings.TrimPrefix(a.TypeID, "System.Management.Automation."), "Attribute,")
	return name
}
