package programs

import (
	"regexp"
	"slices"
	"strings"
	"sync"
)

// xxdSpelling keeps only the first letter of an option such as -ps, as xxd does.
func xxdSpelling(words []string) []string {
	words = slices.Clone(words)
	for i, word := range words {
		if len(word) > 2 && word[0] == '-' && strings.IndexByte("abeEipru", word[1]) >= 0 {
			words[i] = word[:2]
		}
	}
	return words
}

// treeSpelling splits -Lo 1 file, since tree takes the values of a cluster from the words after it.
func treeSpelling(words []string) (spelled []string) {
	for len(words) > 0 {
		word := words[0]
		if words = words[1:]; looksLikeOption(word) && word[1] != '-' && !strings.ContainsAny(word, "0123456789") {
			spelled, words = uncluster(spelled, word[1:], "HILPTo", words)
		} else if looksLikeOption(word) && word[1] != '-' && strings.Trim(word, "-L0123456789") != "" {
			spelled = append(spelled, "--"+word)
		} else {
			spelled = append(spelled, word)
		}
	}
	return spelled
}

// A program that expands a file also tries the name with a suffix.
func withSuffixes(c *call) {
	for _, operand := range c.operands {
		for _, suffix := range []string{".gz", ".z", "-gz", "-z", "_z", ".Z", ".bz2", ".xz"} {
			if c.files.Exists(operand + suffix) {
				c.use(Read, operand+suffix)
			}
		}
	}
}

func noOperands(c *call) {
	if len(c.operands) > 0 {
		c.doubt("with an operand, which changes the system")
	}
}

func dateOperands(c *call) {
	for _, operand := range c.operands {
		if !strings.HasPrefix(operand, "+") && (c.final || !IsUnknown(operand)) {
			c.doubt("with an operand that sets the clock")
		}
	}
}

func manualPages(c *call) {
	for _, page := range c.operands {
		if strings.Contains(page, "/") {
			c.doubt("on a file, which may name other files")
		}
	}
}

func pagerCommands(c *call) {
	for _, operand := range c.operands {
		if strings.HasPrefix(operand, "+") && strings.Trim(operand, "+0123456789FG") != "" {
			c.runs("")
		}
	}
}

func inputThenOutput(c *call) {
	for i, operand := range c.operands {
		c.use([]Mode{Read, Write}[min(i, 1)], operand)
	}
}

func textIfTagged(c *call) {
	if c.has("text") {
		c.Accesses = c.Accesses[:0]
		c.applyOptions()
	}
}

func responseFiles(c *call) {
	for _, word := range c.words {
		if strings.HasPrefix(word, "@") {
			c.doubt("with arguments taken from a file")
		}
	}
}

// Even without -r, diff opens the files of a directory, through links too.
func compareTrees(c *call) {
	depth := 1
	if c.has("tree") {
		depth = 0
	}
	for _, operand := range c.operands {
		c.add(Access{Path: operand, Mode: Read, Tree: true, Depth: depth, Links: !c.has("nolinks")})
	}
}

func readIfFollowing(c *call) {
	for _, operand := range c.operands {
		c.add(Access{Path: operand, Mode: Read, NoFollow: !c.has("follow")})
	}
}

func statIfTagged(c *call) {
	if c.has("entry") {
		c.Accesses = nil
		for _, operand := range c.operands {
			c.use(Stat, operand)
		}
	}
}

func keepOperandLinks(c *call) {
	for i := range c.Accesses {
		c.Accesses[i].NoFollow = c.Accesses[i].Mode == List && !c.has("follow")
	}
}

var jqModules = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(^|[^.\w"$])((import|include)\s*["#@]|modulemeta\b)`)
})

func describeJq(c *call) {
	text, _ := c.script()
	if c.has("file") {
		c.use(Read, text)
		var ok bool
		if text, ok = c.files.Script(text); !ok {
			c.doubt("with a script that cannot be read beforehand")
		}
	}
	if jqModules().MatchString(text) {
		c.doubt("with a filter that loads other files")
	}
	for _, operand := range c.operands {
		// Operands are text only after --args, so one that names a file still counts.
		if !c.has("text") || c.files.Exists(operand) {
			c.use(Read, operand)
		}
	}
}
