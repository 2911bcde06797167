package powershell

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"mcpconsole/engine/project"
	"mcpconsole/engine/text"
)

// An invocation is a command with its checked arguments, in declared order.
// The worker's request and the prompt's command line both come from it.
type invocation struct {
	tool      *tool
	arguments []argument
	session   string
	// start is where a new worker of the session is to begin, and location is where the session was when the call was judged.
	// Each is empty if that is the server's own directory.
	start    project.Place
	location string
}

type argument struct {
	name     string
	value    any
	isSwitch bool
}

// bind checks a call's arguments, and names each one that is wrong.
func (t *tool) bind(raw json.RawMessage) (invocation, error) {
	var values map[string]any
	if err := decodeExactly(raw, &values); err != nil {
		return invocation{}, fmt.Errorf("the arguments are not a JSON object: %w", err)
	}
	call := invocation{tool: t}
	var given []*parameter
	var problems []error
	for _, p := range t.parameters {
		key := p.key
		if _, given := values[key]; !given {
			key = argumentKey(p.name) // A name that is not ASCII is also taken as it is.
		}
		value, ok := values[key]
		if !ok {
			continue
		}
		delete(values, key)
		if p.unsupported != "" {
			problems = append(problems, fmt.Errorf("argument %q cannot be given: %s", p.key, p.unsupported))
		} else if bound, err := p.shape.bind(value); err != nil {
			problems = append(problems, fmt.Errorf("argument %q %w", p.key, err))
		} else if isSwitch := p.shape.kind == switchKind; !isSwitch || bound != false || p.needsExplicitFalse() {
			given = append(given, p)
			call.arguments = append(call.arguments, argument{p.name, bound, isSwitch})
		}
	}
	if len(values) > 0 {
		problems = append(problems, t.unknownArguments(slices.Sorted(maps.Keys(values))))
	}
	if len(problems) == 0 {
		problems = append(problems, t.checkSets(given))
	}
	if t.shouldProcess {
		// The gate asks the operator. Nobody could answer PowerShell's own confirmation prompt.
		call.arguments = append(call.arguments, argument{"Confirm", false, true})
	}
	return call, errors.Join(problems...)
}

// needsExplicitFalse reports whether a switch that is false must be bound. Otherwise
// it is left out: -All:$false would still select the parameter set that -All belongs to.
func (p *parameter) needsExplicitFalse() bool {
	mandatory, inEverySet := p.mandatoryIn[strings.ToLower(everySet)]
	return inEverySet && (mandatory || p.hasDefault) || string(p.defaultValue) == "true"
}

func (t *tool) unknownArguments(names []string) error {
	const maxNamed = 10
	offered := slices.DeleteFunc(slices.Clone(t.parameters), func(p *parameter) bool { return p.unsupported != "" })
	takes := "no arguments"
	if len(offered) > 0 {
		takes = strings.Join(keys(offered), ", ")
	}
	var quoted []string
	for _, name := range names[:min(len(names), maxNamed)] {
		quoted = append(quoted, fmt.Sprintf("%.80q", name))
	}
	return fmt.Errorf("unknown argument %s: %s takes %s", strings.Join(quoted, ", "), t.name, takes)
}

func (t *tool) checkSets(given []*parameter) error {
	fitting := slices.Clone(t.sets)
	for i, p := range given {
		fitting = slices.DeleteFunc(fitting, func(set parameterSet) bool { return !slices.Contains(set.members, p) })
		if len(fitting) == 0 {
			conflicting := slices.DeleteFunc(slices.Clone(given[:i]), func(other *parameter) bool {
				return !slices.ContainsFunc(t.sets, func(set parameterSet) bool {
					return slices.Contains(set.members, p) && !slices.Contains(set.members, other)
				})
			})
			return fmt.Errorf("argument %q cannot be used together with %s", p.key, strings.Join(keys(conflicting), " and "))
		}
	}
	if choices, satisfied := missingMandatory(fitting, given); !satisfied {
		return fmt.Errorf("missing argument: give %s", strings.Join(choices, "; or "))
	}
	return nil
}

func (call invocation) whatIf() invocation {
	call.arguments = append(slices.Clip(call.arguments), argument{"WhatIf", true, true})
	return call
}

func (call invocation) values() map[string]any {
	values := map[string]any{}
	for _, a := range call.arguments {
		values[a.name] = a.value
	}
	return values
}

// String is a command line that would bind the same values. It is shown, never run.
func (call invocation) String() string {
	var line strings.Builder
	line.WriteString(call.tool.command)
	for _, a := range call.arguments {
		line.WriteString(" -" + a.name)
		switch number, isNumber := a.value.(json.Number); {
		case a.isSwitch && a.value == true:
		case a.isSwitch:
			line.WriteByte(':')
			writeLiteral(&line, a.value)
		case isNumber && number[0] == '-': // Bare, it would be taken for a string.
			line.WriteString(" (")
			writeLiteral(&line, number)
			line.WriteByte(')')
		default:
			line.WriteByte(' ')
			writeLiteral(&line, a.value)
		}
	}
	return line.String()
}

func writeLiteral(line *strings.Builder, value any) {
	switch value := value.(type) {
	case nil:
		line.WriteString("$null")
	case bool:
		fmt.Fprint(line, "$", value)
	case string:
		writeQuoted(line, value)
	case json.Number:
		line.WriteString(string(value))
		if _, err := value.Int64(); err != nil && !strings.ContainsAny(string(value), ".e") {
			line.WriteByte('n') // a BigInteger
		}
	case []any:
		line.WriteString("@(")
		for i, item := range value {
			if _, nested := item.([]any); i > 0 || nested && len(value) == 1 {
				line.WriteString(", ") // Alone, an inner array would be unrolled.
			}
			writeLiteral(line, item)
		}
		line.WriteByte(')')
	case map[string]any:
		line.WriteString("@{")
		for i, key := range slices.Sorted(maps.Keys(value)) {
			if i > 0 {
				line.WriteString("; ")
			}
			writeQuoted(line, key)
			line.WriteString(" = ")
			writeLiteral(line, value[key])
		}
		line.WriteByte('}')
	}
}

// writeQuoted uses single quotes unless s holds a character that must be escaped. PowerShell takes typographic quotes for plain
// ones, so they are escaped too.
func writeQuoted(line *strings.Builder, s string) {
	if !strings.ContainsFunc(s, unprintable) {
		line.WriteByte('\'')
		for _, r := range s {
			if strings.ContainsRune("'‘’‚‛", r) {
				line.WriteRune(r)
			}
			line.WriteRune(r)
		}
		line.WriteByte('\'')
		return
	}
	line.WriteByte('"')
	for _, r := range s {
		if i := strings.IndexRune("\n\r\t", r); i >= 0 {
			line.WriteString("`" + "nrt"[i:i+1])
		} else if unprintable(r) {
			fmt.Fprintf(line, "`u{%X}", r)
		} else if strings.ContainsRune("`$\"“”„", r) {
			line.WriteString("`" + string(r))
		} else {
			line.WriteRune(r)
		}
	}
	line.WriteByte('"')
}

func unprintable(r rune) bool { return r < ' ' || r >= 0x7f && text.Hidden(r) }
