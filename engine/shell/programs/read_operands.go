package programs

import (
	"regexp"
	"slices"
	"strings"
	"sync"
)

// normalizeXxd keeps only the first letter of an option such as -ps, as xxd does.
func normalizeXxd(words []string) []string {
	words = slices.Clone(words)
	for i, word := range words {
		if len(word) > 2 && word[0] == '-' && strings.IndexByte("abeEipru", word[1]) >= 0 {
			words[i] = word[:2]
		}
	}
	return words
}

// normalizeTree splits -Lo 1 file, since tree takes the values of a cluster from the words after it.
func normalizeTree(words []string) (normalized []string) {
	for len(words) > 0 {
		word := words[0]
		words = words[1:]
		if looksLikeOption(word) && word[1] != '-' && !strings.ContainsAny(word, "0123456789") {
			normalized, words = uncluster(normalized, word[1:], "HILPTo", words)
		} else if looksLikeOption(word) && word[1] != '-' && strings.Trim(word, "-L0123456789") != "" {
			normalized = append(normalized, "--"+word)
		} else {
			normalized = append(normalized, word)
		}
	}
	return normalized
}

// readSuffixedNames adds the names with a suffix that a decompressor also tries.
func readSuffixedNames(c *call) {
	for _, operand := range c.operands {
		for _, suffix := range []string{".gz", ".z", "-gz", "-z", "_z", ".Z", ".bz2", ".xz"} {
			if c.files.Exists(operand + suffix) {
				c.use(Read, operand+suffix)
			}
		}
	}
}

func describeHostname(c *call) {
	if len(c.operands) > 0 {
		c.doubt("with an operand, which changes the system")
	}
}

var countWithUnit = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^-[0-9]+[a-zA-Z]+$`) })

// readAfterCount reads the file in tail -5c FILE, where c is the unit of the count and takes no value.
func readAfterCount(c *call) {
	for i := 1; i < len(c.words); i++ {
		if countWithUnit().MatchString(c.words[i-1]) {
			c.use(Read, c.words[i])
		}
	}
}

func describeDate(c *call) {
	if c.has(tagShow) {
		return
	}
	for _, operand := range c.operands {
		if !strings.HasPrefix(operand, "+") && (c.atRunTime || !IsUnknown(operand)) {
			c.doubt("with an operand that sets the clock")
		}
	}
}

func describeMan(c *call) {
	for _, page := range c.operands {
		if strings.Contains(page, "/") {
			c.doubt("on a file, which may name other files")
		}
	}
}

func describePager(c *call) {
	for _, operand := range c.operands {
		if strings.HasPrefix(operand, "+") && strings.Trim(operand, "+0123456789FG") != "" {
			c.runsCommand("")
		}
	}
}

// inputThenOutput describes a program that reads its first operand and writes its second.
func inputThenOutput(c *call) {
	for i, operand := range c.operands {
		if i == 0 {
			c.use(Read, operand)
		} else {
			c.use(Write, operand)
		}
	}
}

func describeShuf(c *call) {
	if c.has(tagText) {
		c.Accesses = c.Accesses[:0]
		c.applyOptions()
	}
}

func describeStrings(c *call) {
	for _, word := range c.words {
		if strings.HasPrefix(word, "@") {
			c.doubt("with arguments taken from a file")
		}
	}
}

// describeDiff reads the operands as trees. Even without -r, diff opens the files of a directory, through links too.
func describeDiff(c *call) {
	depth := 1
	if c.has(tagTree) {
		depth = 0
	}
	for _, operand := range c.operands {
		c.add(Access{Path: operand, Mode: Read, Tree: true, Depth: depth, Links: !c.has(tagNoLinks)})
	}
}

func describeWc(c *call) {
	for _, operand := range c.operands {
		c.add(Access{Path: operand, Mode: Read, Summary: true})
	}
}

func describeFile(c *call) {
	for _, operand := range c.operands {
		c.add(Access{Path: operand, Mode: Read, NoFollow: !c.has(tagFollow), Summary: true})
	}
}

func describeLs(c *call) {
	if c.has(tagEntry) {
		c.Accesses = nil
		for _, operand := range c.operands {
			c.use(Stat, operand)
		}
	}
}

func describeDu(c *call) {
	for i := range c.Accesses {
		c.Accesses[i].NoFollow = c.Accesses[i].Mode == List && !c.has(tagFollow)
	}
}

var jqModules = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(^|[^.\w"$])((import|include)\s*["#@]|modulemeta\b)`)
})

func describeJq(c *call) {
	text, _ := c.script()
	if c.has(tagFile) {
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
		if !c.has(tagText) || c.files.Exists(operand) {
			c.use(Read, operand)
		}
	}
}
