package programs

import (
	"slices"
	"strings"
)

// An option is one entry of a program's table. A table is a string of entries:
//
//	-abc            three short options that take nothing
//	-n|--lines=     two names for an option that takes a value; == takes two
//	--color?        takes a value only if it is attached
//	-o=:write       tags follow a colon, with commas between them
//	-#              a number, as in head -5
//
// tags.go says what each tag means.
type option struct {
	values   int
	attached bool
	tags     []optionTag
}

type optionTable map[string]option

func compile(table string) optionTable {
	options := optionTable{}
	for entry := range strings.FieldsSeq(table) {
		var o option
		entry, tags, tagged := strings.Cut(entry, ":")
		if tagged {
			for tag := range strings.SplitSeq(tags, ",") {
				o.tags = append(o.tags, optionTag(tag))
			}
		}
		entry, o.attached = strings.CutSuffix(entry, "?")
		names := strings.TrimRight(entry, "=")
		o.values = len(entry) - len(names)
		for name := range strings.SplitSeq(names, "|") {
			if strings.HasPrefix(name, "--") {
				options[name] = o
				continue
			}
			for _, letter := range name[1:] {
				options["-"+string(letter)] = o
			}
		}
	}
	return options
}

// A givenOption is an option as one command uses it.
type givenOption struct {
	tags  []optionTag
	value string // the last, if it takes two
}

type arguments struct {
	options  []givenOption
	operands []string
	unknown  []string
}

func looksLikeOption(word string) bool {
	name := strings.TrimLeft(word, "-")
	return len(name) < len(word) && name != "" && name[0] > '9'
}

// parse reads words as getopt_long does. If ordered, the first operand ends the options.
func (t optionTable) parse(words []string, ordered bool) arguments {
	var a arguments
	for len(words) > 0 {
		word := words[0]
		switch {
		case word == "--":
			a.operands = append(a.operands, words[1:]...)
			return a
		case len(word) < 2 || word[0] != '-':
			if ordered {
				a.operands = words
				return a
			}
			a.operands = append(a.operands, word)
			words = words[1:]
		case word[1] == '-':
			words = a.long(t, word, words[1:])
		default:
			words = a.short(t, word, words[1:])
		}
	}
	return a
}

func (a *arguments) long(t optionTable, word string, rest []string) []string {
	name, value, attached := strings.Cut(word, "=")
	o, ok := t[name]
	if !ok && name != "--help" && name != "--version" {
		// An abbreviation may be the whole name of an option that the table lacks, so it
		// stays unknown. Its likely meaning still counts, so that it cannot hide a danger.
		a.unknown = append(a.unknown, name)
		for full, candidate := range t {
			if strings.HasPrefix(full, name) {
				o.tags = append(o.tags, candidate.tags...)
				o.values = max(o.values, candidate.values)
			}
		}
	}
	return a.addOption(o, value, attached, rest)
}

func (a *arguments) short(t optionTable, word string, rest []string) []string {
	for i := 1; i < len(word); i++ {
		o, ok := t["-"+word[i:i+1]]
		if !ok && (word[i] >= '0' && word[i] <= '9' || word[i] == Unknown[0]) {
			o, ok = t["-#"]
		}
		if !ok {
			a.unknown = append(a.unknown, "-"+word[i:i+1])
			continue
		}
		if o.values > 0 || o.attached {
			return a.addOption(o, word[i+1:], i+1 < len(word), rest)
		}
		a.addOption(o, "", false, nil)
	}
	return rest
}

// addOption records an option, takes its values from rest, and returns the words that remain.
func (a *arguments) addOption(o option, value string, attached bool, rest []string) []string {
	count := o.values
	if attached {
		count--
	}
	for ; count > 0 && len(rest) > 0; count-- {
		value, rest = rest[0], rest[1:]
		// If this version of the program took no value here, the word would be an option or an operand.
		if len(o.tags) == 0 && looksLikeOption(value) {
			a.unknown = append(a.unknown, value)
		}
	}
	if len(o.tags) > 0 {
		a.options = append(a.options, givenOption{o.tags, value})
	}
	return rest
}

func (a *arguments) has(tag optionTag) bool {
	return slices.ContainsFunc(a.options, func(g givenOption) bool { return slices.Contains(g.tags, tag) })
}

func (a *arguments) values(tag optionTag) []string {
	var values []string
	for _, g := range a.options {
		if slices.Contains(g.tags, tag) {
			values = append(values, g.value)
		}
	}
	return values
}

// value returns the last value given with a tag.
func (a *arguments) value(tag optionTag) string {
	if values := a.values(tag); len(values) > 0 {
		return values[len(values)-1]
	}
	return ""
}
