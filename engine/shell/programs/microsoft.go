package programs

import (
	"strings"
	"sync"
)

// microsoftPrograms holds the programs of Windows that share a name with a listed one, after Microsoft's command reference.
// Any other program in Windows' own directory is unlisted, whatever its name.
var microsoftPrograms = sync.OnceValue(func() map[string]*program {
	rows := indexByName([][]program{
		Reading: {
			{names: "whoami hostname", noFileArguments: true},
			{names: "find", noFileArguments: true, refine: readsWithSwitches("/v /c /n /i /off /offline", Read)},
			{names: "more", noFileArguments: true, refine: readsWithSwitches("/c /e /p /s /t", Read)},
			{names: "tree", noFileArguments: true, refine: readsWithSwitches("/f /a", List)},
			{names: "sort", noFileArguments: true, refine: describeMicrosoftSort},
			{names: "timeout", noFileArguments: true, refine: describeMicrosoftTimeout},
			{names: "expand", noFileArguments: true, refine: describeMicrosoftExpand},
		},
		System: {{names: "ping", noFileArguments: true, network: true}},
	})
	for name := range strings.FieldsSeq("curl ssh netstat nslookup") {
		rows[name] = gnuPrograms()[name]
	}
	rows["scp"] = bsdPrograms()["scp"]
	return rows
})

func isSwitch(word string) bool { return strings.HasPrefix(word, "/") }

// hasWildcard reports whether a program of Windows would expand a word, which there is the program's job and not the shell's.
func hasWildcard(word string) bool { return strings.ContainsAny(word, `*?<>"`) }

// switchName returns a switch in lower case and without its number, so that /T4 is /t.
func switchName(word string) string { return strings.TrimRight(strings.ToLower(word), "0123456789") }

// readsWithSwitches describes a program whose switches are harmless, and whose other words may all be paths. That goes for find's
// text too, which find tells from a path only by its quotes.
func readsWithSwitches(switches string, mode Mode) func(*call) {
	return func(c *call) {
		for _, word := range c.words {
			switch {
			case oneOf(switches+" /?", switchName(word)):
			case isSwitch(word):
				c.unknownOption(word)
			case strings.Contains(word, "/"):
				c.doubt("with a / inside a word, where it may see a switch")
				fallthrough
			default:
				c.operands = append(c.operands, word)
				c.Indirect = c.Indirect || hasWildcard(word)
			}
		}
		if mode == List && len(c.operands) == 0 {
			c.operands = []string{"."}
		}
		for _, path := range c.operands {
			c.add(Access{Path: path, Mode: mode, Tree: mode == List, Links: mode == List})
		}
	}
}

func describeMicrosoftSort(c *call) {
	for i := 0; i < len(c.words); i++ {
		switch name := switchName(c.words[i]); {
		case !isSwitch(name):
			c.use(Read, c.words[i])
		case oneOf("/r /reverse /+ /unique /?", name):
		case oneOf("/o /output /t /temporary", name) && i+1 < len(c.words):
			i++
			c.use(Write, c.words[i])
		case oneOf("/m /memory /l /locale /rec", strings.ToLower(c.words[i])):
			i++
		default:
			c.unknownOption(c.words[i])
		}
	}
}

// describeMicrosoftTimeout describes a program that only waits. Given a command, timeout is the wrapper that the shell emulates.
func describeMicrosoftTimeout(c *call) {
	if len(c.words) > 1 && !isSwitch(c.words[0]) && !strings.EqualFold(c.words[1], "/nobreak") {
		c.apply(gnuPrograms()["timeout"])
	}
}

// describeMicrosoftExpand describes a program that unpacks its sources onto or into its last operand.
func describeMicrosoftExpand(c *call) {
	c.doubt("so that it writes whatever a cabinet file names")
	for _, word := range c.words {
		if !isSwitch(word) && !strings.HasPrefix(word, "-") {
			c.operands = append(c.operands, word)
		}
	}
	for i, operand := range c.operands {
		if i > 0 && i == len(c.operands)-1 {
			c.use(Create, operand)
		} else {
			c.use(Read, operand)
		}
	}
}
