package tui

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	tea "charm.land/bubbletea/v2"
	"github.com/tidwall/gjson"
)

// A schemaType is a type of JSON Schema.
type schemaType string

const (
	stringType  schemaType = "string"
	integerType schemaType = "integer"
	numberType  schemaType = "number"
	booleanType schemaType = "boolean"
	arrayType   schemaType = "array"
	objectType  schemaType = "object"
	// anyType is for a property that has no type, or several.
	anyType schemaType = "JSON"
)

// typeOf returns a property's only type apart from null, or anyType.
func typeOf(property gjson.Result) schemaType {
	types := slices.Concat(property.Get("type").Array(), property.Get("anyOf.#.type").Array())
	types = slices.DeleteFunc(types, func(t gjson.Result) bool { return t.Str == "null" })
	if len(types) != 1 {
		return anyType
	}
	return schemaType(types[0].Str)
}

// A parameter is a form's field for one property of a tool's schema.
type parameter struct {
	field
	name, description string
	valueType         schemaType
	defaultJSON       string
	required          bool
	// choices are the only possible values, as JSON, or nil if the value is typed. The first is empty, and leaves the property out.
	choices []string
	chosen  int
	// problem is shown until the value is changed.
	problem error
}

func newParameter(name string, property gjson.Result, required bool) *parameter {
	p := &parameter{
		field:       newField(""),
		name:        name,
		description: property.Get("description").Str,
		valueType:   typeOf(property),
		defaultJSON: property.Get("default").Raw,
		required:    required,
	}
	if enum := property.Get("enum").Array(); len(enum) > 0 {
		p.choices = []string{""}
		for _, choice := range enum {
			p.choices = append(p.choices, choice.Raw)
		}
	} else if p.valueType == booleanType {
		p.choices = []string{"", "true", "false"}
	}
	return p
}

// json returns the value as it will be sent, or "" to leave the property out.
func (p *parameter) json() (string, error) {
	typed := strings.TrimSpace(p.value())
	switch {
	case p.choices != nil && p.chosen > 0:
		return p.choices[p.chosen], nil
	case p.valueType == stringType && p.value() != "":
		return asJSON(p.value()), nil
	case typed == "" && p.required:
		return "", errors.New("is required")
	case typed == "":
		return "", nil
	}
	switch value := gjson.Parse(onlyIf(gjson.Valid(typed), typed)); {
	case p.valueType == integerType && (value.Type != gjson.Number || strings.ContainsAny(typed, ".eE")):
		return "", errors.New("needs a whole number")
	case p.valueType == numberType && value.Type != gjson.Number:
		return "", errors.New("needs a number")
	case p.valueType == arrayType && !value.IsArray():
		return "", errors.New(`needs a JSON array, such as ["a", "b"]`)
	case p.valueType == objectType && !value.IsObject():
		return "", errors.New(`needs a JSON object, such as {"a": 1}`)
	case !value.Exists():
		return "", errors.New("needs JSON; put text in quotes")
	}
	return typed, nil
}

// placeholder returns JSON that stands for an invalid or missing value in the editor: what was typed, or else the type's zero value.
func (p *parameter) placeholder() string {
	if p.value() != "" {
		return asJSON(p.value())
	}
	switch p.valueType {
	case integerType, numberType:
		return "0"
	case booleanType:
		return "false"
	case arrayType:
		return "[]"
	case objectType:
		return "{}"
	}
	return `""`
}

func (p *parameter) input(msg tea.Msg) {
	if p.choices != nil {
		return
	}
	if paste, ok := msg.(tea.PasteMsg); ok {
		paste.Content = strings.TrimRight(paste.Content, "\r\n")
		// The field would turn these characters into spaces, and the tool would get a different text.
		if p.valueType == stringType && strings.ContainsAny(paste.Content, "\t\r\n") {
			p.problem = fmt.Errorf("cannot hold line breaks or tabs; %s opens the editor", keyAsJSON.short())
			return
		}
		msg = paste
	}
	p.field.input(msg)
	p.problem = nil
}

func (p *parameter) cycleChoice(by int) {
	p.chosen = cycle(p.chosen, by, len(p.choices))
	p.problem = nil
}

func (p *parameter) lines(focused bool, width int) []string {
	title := ifElse(focused, accent.bold(), bold).render(label(p.name)) + "  " + dotted(
		faint.render(ifElse(p.valueType == anyType && p.choices != nil, "choice", label(p.valueType))),
		onlyIf(p.required, yellow.render("required")),
		onlyIf(p.defaultJSON != "", faint.render("default "+label(p.defaultJSON))),
	)
	value := ifElse(focused, p.draw(width-4), label(p.value()))
	if p.choices != nil {
		choice := cmp.Or(label(p.choices[p.chosen]), "not set")
		value = faint.render("‹ ") + ifElse(focused, inverse, plain).render(choice) + faint.render(" ›")
	}
	lines := []string{
		ifElse(focused, accent.render("›"), " ") + title,
		"   " + ifElse(focused, accent.render("┃ "), faint.render("│ ")) + value,
	}
	if p.problem != nil {
		return append(lines, "   "+red.render(fmt.Sprint("✗ ", label(p.name), " ", p.problem)))
	}
	if p.description != "" {
		description := indent("   ", wrap(faint.render(oneLine(p.description)), width-2))
		lines = append(lines, description[:min(len(description), ifElse(focused, 3, 1))]...)
	}
	return lines
}
