package programs

import (
	"slices"
	"strconv"
	"strings"
	"sync"
)

// A program is one row of a table.
type program struct {
	names   string
	options string
	// inert programs can do nothing to files, whatever their arguments.
	inert bool
	// each is what is done to the operands.
	each Mode
	// leading programs take a pattern, script or mode first, unless an option tagged script gave it.
	leading bool
	// here programs work on "." when given no operand; tree programs always descend.
	here, tree bool
	// ordered programs take no options after the first operand.
	ordered           bool
	network, showsEnv bool
	// prepare rewrites old spellings; refine adds what the fields above cannot say.
	prepare func(words []string) []string
	refine  func(*call)

	list     Category
	compiled func() optionTable
}

var known = sync.OnceValue(func() map[string]*program {
	return index([][]program{Reading: slices.Concat(readers(), searchers(), wrappers()), Writing: writers(), System: systemPrograms()})
})

func index(lists [][]program) map[string]*program {
	byName := map[string]*program{}
	for list, rows := range lists {
		for i := range rows {
			row := &rows[i]
			row.list = Category(list)
			row.compiled = sync.OnceValue(func() optionTable { return compile(row.options) })
			for name := range strings.FieldsSeq(row.names) {
				byName[name] = row
			}
		}
	}
	return byName
}

// Knows reports whether the tables describe a program.
func Knows(name string) bool { return known()[name] != nil }

// Names lists the programs of one built-in list, in order.
func Names(list Category) []string {
	var names []string
	for name, row := range known() {
		if row.list == list {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}

// A call is a command on its way to an Effect.
type call struct {
	arguments
	Effect
	name  string
	words []string
	files Files
	// first is the operand that a leading program takes first.
	first []string
	// final is true at the moment of running, when no word may stay unknown.
	final bool
}

// Describe says what the named program does with its arguments, and reports
// whether the tables know it. Unless final, what is [Unknown] gets the benefit of the doubt.
func Describe(name string, words []string, files Files, final bool) (Effect, bool) {
	row, ok := known()[name]
	if !ok {
		return Effect{}, false
	}
	c := &call{name: name, words: words, files: files, final: final}
	c.List, c.Network, c.ShowsEnv = row.list, row.network, row.showsEnv
	c.apply(row)
	return c.Effect, true
}

func (c *call) apply(row *program) {
	if row.prepare != nil {
		c.words = row.prepare(c.words)
	}
	if !row.inert {
		c.arguments = row.compiled().parse(c.words, row.ordered)
		c.applyOptions()
		if row.leading && !c.has("script") && len(c.operands) > 0 {
			c.first, c.operands = c.operands[:1], c.operands[1:]
		}
		tree := row.tree || c.has("tree")
		if len(c.operands) == 0 && (row.here || tree && row.each == Read) {
			c.operands = []string{"."}
		}
		if row.each != 0 {
			c.useAll(row.each, tree, c.operands)
		}
	}
	if row.refine != nil {
		row.refine(c)
	}
}

var valueModes = map[string]Mode{"stat": Stat, "list": List, "read": Read, "indirect": Read, "write": Write}

func (c *call) applyOptions() {
	for _, name := range c.unknown {
		if c.final || !IsUnknown(name) {
			c.doubt("with the option " + name + ", whose effect is not known")
		}
	}
	for _, g := range c.options {
		for _, tag := range g.tags {
			if mode, ok := valueModes[tag]; ok {
				c.use(mode, g.value)
			}
			c.Indirect = c.Indirect || tag == "indirect"
			if tag == "run" {
				c.runs(g.value)
			}
		}
	}
}

func (c *call) use(mode Mode, path string) {
	c.add(Access{Path: path, Mode: mode})
}

func (c *call) useAll(mode Mode, tree bool, paths []string) {
	depth, _ := strconv.Atoi(c.value("depth"))
	links := tree && c.has("links")
	for _, path := range paths {
		c.add(Access{Path: path, Mode: mode, Tree: tree, Links: links, Depth: depth})
	}
}

func (c *call) add(access Access) {
	// To most programs "-" is a standard stream, but to some it is a name like any other.
	if access.Path == "" || access.Path == "-" && access.Mode <= Write && !c.files.Exists("-") {
		return
	}
	c.Accesses = append(c.Accesses, access)
}

func (c *call) doubt(why string) {
	if !slices.Contains(c.Doubts, why) {
		c.Doubts = append(c.Doubts, why)
	}
}

func (c *call) runs(line string) {
	c.doubt("so that it starts other programs")
	if line != "" {
		c.Lines = append(c.Lines, line)
	}
}

// script returns the program text of sed, awk or jq, from wherever it was given.
func (c *call) script() (string, bool) {
	parts := slices.Clone(c.first)
	for _, g := range c.options {
		switch {
		case !slices.Contains(g.tags, "script"):
		case !slices.Contains(g.tags, "read"):
			parts = append(parts, g.value)
		default:
			text, ok := c.files.Script(g.value)
			if !ok {
				c.doubt("with a script that cannot be read beforehand")
			}
			parts = append(parts, text)
		}
	}
	text := strings.Join(parts, "\n")
	if IsUnknown(text) && c.final {
		c.doubt("with a script that cannot be read beforehand")
	}
	return text, !IsUnknown(text)
}

func oneOf(list, word string) bool {
	for item := range strings.FieldsSeq(list) {
		if item == word {
			return true
		}
	}
	return false
}
