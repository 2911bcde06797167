package programs

import "strings"

// Parsed holds a command's arguments for other packages. An option is asked for by the first name in its entry of the table.
type Parsed struct {
	parsed arguments
	// Operands are the words that are not options, and Unknown are the options that the table lacks.
	Operands, Unknown []string
}

// Parse reads words by a table of options without tags. If ordered, the first operand ends the options.
func Parse(table string, words []string, ordered bool) Parsed {
	entries := strings.Fields(table)
	for i, entry := range entries {
		name, _, _ := strings.Cut(strings.TrimRight(entry, "=?"), "|")
		entries[i] += ":" + name
	}
	parsed := compile(strings.Join(entries, " ")).parse(words, ordered)
	return Parsed{parsed, parsed.operands, parsed.unknown}
}

// Has reports whether any of the options is given.
func (p Parsed) Has(names ...string) bool { return len(p.Values(names...)) > 0 }

// Value returns the last value of an option, or "" if it has none.
func (p Parsed) Value(name string) string { return p.parsed.value(optionTag(name)) }

// Values returns a value, which may be empty, for each time that one of the options is given.
func (p Parsed) Values(names ...string) (values []string) {
	for _, name := range names {
		values = append(values, p.parsed.values(optionTag(name))...)
	}
	return values
}
