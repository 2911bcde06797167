package powershell

import (
	"encoding/json"
	"slices"
	"strings"
)

// A kind is a family of .NET types that JSON spells in one way.
type kind int

const (
	anyKind kind = iota
	textKind
	dateKind
	durationKind
	booleanKind
	switchKind
	integerKind
	floatKind
	decimalKind
	tableKind
)

func (k kind) isNumber() bool { return k == integerKind || k == floatKind || k == decimalKind }

func (k kind) jsonType() string {
	switch k {
	case booleanKind, switchKind:
		return "boolean"
	case integerKind:
		return "integer"
	case floatKind, decimalKind:
		return "number"
	case tableKind:
		return "object"
	default:
		return "string"
	}
}

// A shape says which JSON values a parameter takes. Both its schema and the
// checking of its arguments come from it.
type shape struct {
	kind     kind
	format   string
	list     bool
	flags    bool // a list that is bound as one value of a flags enum
	nullable bool

	choices   []string
	matchCase bool
	// typeRange and declared bound a number: the first by its type, and the second by ValidateRange.
	typeRange, declared interval
	length, count       span
	pattern             string
}

// An interval bounds a number. An empty end means no bound on that side.
type interval struct {
	min, max  json.Number
	exclusive bool
}

// A span bounds a length. A max of 0 means no upper bound.
type span struct{ min, max int }

func (s span) contains(n int) bool { return n >= s.min && (s.max == 0 || n <= s.max) }

// shapeOf returns a parameter's shape, or the reason why JSON cannot stand for it.
func shapeOf(p parameterFacts) (s shape, unsupported string) {
	name, list, nullable := unwrap(p.Type.Name)
	s, known := knownType(name)
	// PowerShell puts a type converter on every typed parameter of a function.
	transformed := slices.ContainsFunc(p.Transforms, func(name string) bool {
		return !strings.HasSuffix(name, ".ArgumentTypeConverterAttribute")
	})
	switch {
	case known:
	case strings.Contains(name, "ScriptBlock"):
		return s, "it takes a script block, and arguments are never run as code"
	case name == "System.Management.Automation.PSCredential" || name == "System.Security.SecureString":
		return s, "it takes a secret, which must not pass through a model"
	case strings.ContainsAny(name, "[`"):
		return s, "JSON cannot stand for its type, " + p.Type.Name
	case p.Type.Names != nil:
		s = shape{kind: textKind, choices: p.Type.Names, flags: p.Type.Flags && !list}
	// Turning a string into a stream or the like would open or create a file.
	case !p.Type.Resource && (p.Type.FromText || transformed):
		s.kind = textKind
	default:
		return s, "JSON cannot stand for its type, " + p.Type.Name
	}
	s.list = s.list || list || s.flags
	s.nullable = nullable || s.kind == anyKind
	if s.kind.isNumber() {
		s.declared = namedRange(p.RangeKind)
	}
	for _, a := range p.Attributes {
		s.constrain(a)
	}
	return s, ""
}

// unwrap takes one array or list, and one Nullable, off a type's name.
func unwrap(name string) (inner string, list, nullable bool) {
	name, list = strings.CutSuffix(name, "[]")
	if generic, argument, ok := strings.Cut(name, "`1["); ok && !list {
		switch strings.TrimPrefix(generic, "System.Collections.") {
		case "Generic.List", "Generic.IList", "Generic.ICollection", "Generic.IEnumerable", "ObjectModel.Collection":
			name, list = strings.TrimSuffix(argument, "]"), true
		}
	}
	if argument, ok := strings.CutPrefix(name, "System.Nullable`1["); ok {
		return strings.TrimSuffix(argument, "]"), list, true
	}
	return name, list, false
}

func knownType(name string) (shape, bool) {
	integer := func(low, high json.Number) (shape, bool) {
		return shape{kind: integerKind, typeRange: interval{min: low, max: high}}, true
	}
	switch strings.TrimPrefix(name, "System.") {
	case "Object", "Management.Automation.PSObject":
		return shape{}, true
	case "Array", "Collections.ArrayList":
		return shape{list: true}, true
	case "String":
		return shape{kind: textKind}, true
	case "Char":
		return shape{kind: textKind, length: span{1, 1}}, true
	case "Guid":
		return shape{kind: textKind, format: "uuid"}, true
	case "DateTime", "DateTimeOffset":
		// The format date-time would have clients refuse a date with no time, or a time with no offset.
		return shape{kind: dateKind}, true
	case "TimeSpan":
		return shape{kind: durationKind}, true
	case "Boolean":
		return shape{kind: booleanKind}, true
	case "Management.Automation.SwitchParameter":
		return shape{kind: switchKind}, true
	case "Collections.Hashtable", "Collections.IDictionary":
		return shape{kind: tableKind}, true
	case "Double":
		return shape{kind: floatKind}, true
	case "Single":
		return shape{kind: floatKind, typeRange: interval{min: "-3.4028235e38", max: "3.4028235e38"}}, true
	case "Decimal":
		return shape{kind: decimalKind, typeRange: interval{min: "-79228162514264337593543950335", max: "79228162514264337593543950335"}}, true
	case "SByte":
		return integer("-128", "127")
	case "Byte":
		return integer("0", "255")
	case "Int16":
		return integer("-32768", "32767")
	case "UInt16":
		return integer("0", "65535")
	case "Int32":
		return integer("-2147483648", "2147483647")
	case "UInt32":
		return integer("0", "4294967295")
	case "Int64":
		return integer("-9223372036854775808", "9223372036854775807")
	case "UInt64":
		return integer("0", "18446744073709551615")
	case "Numerics.BigInteger":
		return integer("", "")
	}
	return shape{}, false
}

// constrain adds what a validation attribute says. PowerShell still applies it too.
func (s *shape) constrain(a attribute) {
	switch a.kind() {
	case "ValidateSet":
		if s.kind == anyKind {
			s.kind = textKind
			s.nullable = false
			if allNumbers(a.ValidValues) {
				s.kind = integerKind
			}
		}
		if s.kind == textKind || s.kind.isNumber() {
			s.choices, s.matchCase = a.ValidValues, !a.IgnoreCase
		}
	case "ValidateRange":
		if s.kind.isNumber() {
			s.declared = rangeOf(a)
		}
	case "ValidateLength":
		s.length = span{a.MinLength, a.MaxLength}
	case "ValidateCount":
		s.count = span{a.MinLength, a.MaxLength}
	case "ValidatePattern":
		s.pattern = a.RegexPattern
	case "AllowNull":
		s.nullable = true
	}
}

func allNumbers(words []string) bool {
	for _, word := range words {
		if n, ok := parseNumber(word); !ok || !n.IsInt() {
			return false
		}
	}
	return true
}

func namedRange(kind string) interval {
	switch kind {
	case "Positive":
		return interval{min: "0", exclusive: true}
	case "NonNegative":
		return interval{min: "0"}
	case "Negative":
		return interval{max: "0", exclusive: true}
	case "NonPositive":
		return interval{max: "0"}
	}
	return interval{}
}

func rangeOf(a attribute) (declared interval) {
	if json.Unmarshal(a.MinRange, &declared.min) != nil || json.Unmarshal(a.MaxRange, &declared.max) != nil {
		return interval{}
	}
	return declared
}
