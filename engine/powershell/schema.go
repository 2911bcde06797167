package powershell

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	"mcpconsole/engine/wire"
)

// A schema is the part of JSON Schema that parameters need.
type schema struct {
	Type             any             `json:"type,omitempty"`
	Description      string          `json:"description,omitempty"`
	Format           string          `json:"format,omitempty"`
	Enum             []any           `json:"enum,omitempty"`
	Items            *schema         `json:"items,omitempty"`
	Minimum          json.Number     `json:"minimum,omitempty"`
	Maximum          json.Number     `json:"maximum,omitempty"`
	ExclusiveMinimum json.Number     `json:"exclusiveMinimum,omitempty"`
	ExclusiveMaximum json.Number     `json:"exclusiveMaximum,omitempty"`
	MinLength        int             `json:"minLength,omitempty"`
	MaxLength        int             `json:"maxLength,omitempty"`
	MinItems         int             `json:"minItems,omitempty"`
	MaxItems         int             `json:"maxItems,omitempty"`
	Default          json.RawMessage `json:"default,omitempty"`
}

// define returns the tool's MCP definition. The same command always gives the same bytes.
func (t *tool) define(help help) json.RawMessage {
	var properties wire.Object
	for _, p := range t.parameters {
		if p.unsupported == "" {
			s := p.shape.schema()
			s.Description = joinSentences(p.description, p.shape.note())
			if p.key != argumentKey(p.name) {
				s.Description = joinSentences("PowerShell's -"+p.name, s.Description)
			}
			s.Default = p.defaultValue
			properties = properties.With(p.key, wire.Encode(s))
		}
	}
	input := wire.Fields{"type": "object", "properties": json.RawMessage(properties.JSON()), "additionalProperties": false}
	required, alternatives := t.requirements()
	if len(required) > 0 {
		input["required"] = keys(required)
	}
	summary := cmp.Or(oneLine(help.Synopsis), oneLine(help.Description), "Runs the PowerShell command "+t.command+".")
	return wire.Encode(wire.Fields{
		"name":        t.name,
		"title":       t.listed,
		"description": joinSentences(summary, alternatives),
		"inputSchema": input,
		"annotations": wire.Fields{"readOnlyHint": t.reads},
	})
}

// requirements splits the mandatory parameters into those that every set needs and the rest. The rest are described in words,
// because several clients refuse a top-level oneOf.
func (t *tool) requirements() (always []*parameter, alternatives string) {
	always = slices.Clone(t.sets[0].mandatory)
	for _, set := range t.sets {
		always = slices.DeleteFunc(always, func(p *parameter) bool { return !slices.Contains(set.mandatory, p) })
	}
	if choices, satisfied := missingMandatory(t.sets, always); !satisfied {
		return always, "Give one of: " + strings.Join(choices, "; ") + "."
	}
	return always, ""
}

// missingMandatory lists what each set still needs beyond given, and says whether one needs nothing.
func missingMandatory(sets []parameterSet, given []*parameter) (choices []string, satisfied bool) {
	for _, set := range sets {
		missing := slices.DeleteFunc(slices.Clone(set.mandatory), func(p *parameter) bool { return slices.Contains(given, p) })
		if choice := strings.Join(keys(missing), " and "); choice == "" {
			satisfied = true
		} else if !slices.Contains(choices, choice) {
			choices = append(choices, choice)
		}
	}
	return choices, satisfied
}

func keys(parameters []*parameter) []string {
	var names []string
	for _, p := range parameters {
		names = append(names, p.key)
	}
	return names
}

func joinSentences(first, second string) string {
	if first != "" && second != "" && !strings.ContainsAny(first[len(first)-1:], ".!?") {
		first += "."
	}
	return strings.TrimSpace(first + " " + second)
}

func (s shape) schema() schema {
	item := schema{Type: s.kind.jsonType(), Format: s.format, MinLength: s.length.min, MaxLength: s.length.max}
	if s.kind == anyKind {
		item.Type = nil
	}
	for _, choice := range s.choices {
		if !s.kind.isNumber() {
			item.Enum = append(item.Enum, choice)
		} else if _, ok := parseNumber(choice); ok {
			item.Enum = append(item.Enum, json.Number(choice))
		}
	}
	if s.declared.exclusive {
		item.ExclusiveMinimum, item.ExclusiveMaximum = s.declared.min, s.declared.max
	} else {
		item.Minimum, item.Maximum = s.declared.min, s.declared.max
	}
	// A type's own limits are stated only if they are short, and so small enough for a caller to meet.
	const maxLimitLength = 6
	if item.Minimum == "" && item.ExclusiveMinimum == "" && len(s.typeRange.min) <= maxLimitLength {
		item.Minimum = s.typeRange.min
	}
	if item.Maximum == "" && item.ExclusiveMaximum == "" && len(s.typeRange.max) <= maxLimitLength {
		item.Maximum = s.typeRange.max
	}
	if s.list {
		return schema{Type: "array", Items: &item, MinItems: s.count.min, MaxItems: s.count.max}
	}
	return item
}

// note describes in words the constraints that the schema's keywords cannot express.
func (s shape) note() string {
	var note string
	switch s.kind {
	case dateKind:
		note = "An ISO 8601 date, with or without a time."
	case durationKind:
		note = "A duration, as hh:mm:ss or d.hh:mm:ss."
	}
	if s.pattern != "" {
		// The `pattern` keyword would not do: clients read it as JavaScript's dialect, and as case-sensitive.
		note = joinSentences(note, "Must match the .NET regular expression "+s.pattern)
	}
	return note
}
