package programs

import (
	"slices"
	"strconv"
	"strings"
	"sync"
)

// A program is one row of a table. It says how the programs in names read their arguments.
type program struct {
	names   string
	options string
	// noFileArguments is true if the arguments are not parsed, because they name no files or refine reads them itself.
	noFileArguments bool
	// operandMode is what the program does to its operands.
	operandMode Mode
	// scriptFirst is true if the first operand is a pattern, script or mode, unless an option tagged script gave that.
	scriptFirst bool
	// defaultsToDot is true if the program works on "." when it has no operand. tree is true if it always descends.
	defaultsToDot, tree bool
	// optionsFirst is true if the program takes no options after the first operand.
	optionsFirst      bool
	network, showsEnv bool
	// normalize rewrites unusual spellings of options. refine adds what the fields above cannot say.
	normalize func(words []string) []string
	refine    func(*call)

	list     Category
	compiled func() optionTable
}

var gnuPrograms = sync.OnceValue(func() map[string]*program {
	return indexByName([][]program{Reading: slices.Concat(readers(), searchers(), wrappers()), Writing: writers(), System: systemPrograms()})
})

func indexByName(lists [][]program) map[string]*program {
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

// A call is a command whose [Effect] is being worked out.
type call struct {
	arguments
	Effect
	Edition
	name  string
	words []string
	files Files
	// first holds the first operand of a scriptFirst program.
	first []string
	// atRunTime is true when the command is about to run, and so no word may stay unknown.
	atRunTime bool
}

// Describe says what the named program does with its arguments, and reports whether the tables know it. Before run time, an
// [Unknown] word is assumed to be harmless, since the command is described again when it runs.
func (e Edition) Describe(name string, words []string, files Files, atRunTime bool) (Effect, bool) {
	row := e.row(name)
	if row == nil {
		return Effect{}, false
	}
	c := &call{Edition: e, name: name, words: words, files: files, atRunTime: atRunTime}
	c.List = row.list
	c.Network = row.network
	c.ShowsEnv = row.showsEnv
	c.apply(row)
	return c.Effect, true
}

func (c *call) apply(row *program) {
	if row.normalize != nil {
		c.words = row.normalize(c.words)
	}
	if !row.noFileArguments {
		c.arguments = row.compiled().parse(c.words, row.optionsFirst)
		c.applyOptions()
		if row.scriptFirst && !c.has(tagScript) && len(c.operands) > 0 {
			c.first, c.operands = c.operands[:1], c.operands[1:]
		}
		tree := row.tree || c.has(tagTree)
		if len(c.operands) == 0 && (row.defaultsToDot || tree && row.operandMode == Read) {
			c.operands = []string{"."}
		}
		if row.operandMode != 0 {
			c.useAll(row.operandMode, tree, c.operands)
		}
	}
	if row.refine != nil {
		row.refine(c)
	}
}

var valueModes = map[optionTag]Mode{tagStat: Stat, tagList: List, tagRead: Read, tagIndirect: Read, tagWrite: Write}

func (c *call) applyOptions() {
	for _, name := range c.unknown {
		c.unknownOption(name)
	}
	if c.has(tagUnsure) {
		c.doubt("with an option that means something else to this system's " + c.name)
	}
	c.Unnamed = c.has(tagUnnamed)
	c.PrintsMembers = c.has(tagMembers)
	for _, g := range c.options {
		for _, tag := range g.tags {
			if mode, ok := valueModes[tag]; ok {
				c.use(mode, g.value)
			}
			c.Indirect = c.Indirect || tag == tagIndirect
			if tag == tagRun {
				c.runsCommand(g.value)
			}
		}
	}
}

func (c *call) unknownOption(name string) {
	if c.atRunTime || !IsUnknown(name) {
		c.doubt("with the option " + name + ", whose effect is not known")
	}
}

func (c *call) use(mode Mode, path string) {
	c.add(Access{Path: path, Mode: mode})
}

func (c *call) useAll(mode Mode, tree bool, paths []string) {
	depth, _ := strconv.Atoi(c.value(tagDepth))
	links := tree && c.has(tagLinks)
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

// doubt notes that the effect cannot be predicted. Why continues the sentence "run PROGRAM".
func (c *call) doubt(why string) {
	if !slices.Contains(c.Doubts, why) {
		c.Doubts = append(c.Doubts, why)
	}
}

// runsCommand notes that the program starts others, and which command line it runs if that is known.
func (c *call) runsCommand(line string) {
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
		case !slices.Contains(g.tags, tagScript):
		case !slices.Contains(g.tags, tagRead):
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
	if IsUnknown(text) && c.atRunTime {
		c.doubt("with a script that cannot be read beforehand")
	}
	return text, !IsUnknown(text)
}

// oneOf reports whether a list of words, separated by spaces, holds word.
func oneOf(list, word string) bool {
	for item := range strings.FieldsSeq(list) {
		if item == word {
			return true
		}
	}
	return false
}
