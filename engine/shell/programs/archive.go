package programs

import (
	"cmp"
	"path/filepath"
	"strconv"
	"strings"
)

// An Archive is one that a command unpacks, so its members decide what is written.
type Archive struct {
	Path string // empty for the standard input
	Into string
	Zip  bool
	// Strip is how many leading names each member's path loses. Flat keeps only the last name.
	Strip int
	Flat  bool
}

// normalizeTar turns "czf a.tgz" into "-c -z -f a.tgz".
func normalizeTar(words []string) []string { return unclusterTar(words, "bCfFgHIKLNTVX") }

func unclusterTar(words []string, withValue string) []string {
	if len(words) == 0 || strings.HasPrefix(words[0], "-") || IsUnknown(words[0]) {
		return words
	}
	normalized, rest := uncluster(nil, words[0], withValue, words[1:])
	return append(normalized, rest...)
}

// uncluster appends an option for each letter to normalized. A letter in withValue also takes the next of words.
func uncluster(normalized []string, letters, withValue string, words []string) (longer, rest []string) {
	for _, letter := range letters {
		normalized = append(normalized, "-"+string(letter))
		if strings.ContainsRune(withValue, letter) && len(words) > 0 {
			normalized = append(normalized, words[0])
			words = words[1:]
		}
	}
	return normalized, words
}

func describeTar(c *call) {
	into := cmp.Or(c.value(tagInto), ".")
	if len(c.values(tagInto)) > 1 || len(c.values(tagArchive)) > 1 {
		c.doubt("with more than one directory or archive")
	}
	if c.has(tagNames) { // That file may hold options as well.
		c.doubt("with arguments taken from a file")
	}
	archive := c.value(tagArchive)
	if host, _, remote := strings.Cut(archive, ":"); remote && len(host) > 1 && !strings.Contains(host, "/") {
		c.doubt("on an archive on another machine")
	}
	switch {
	case c.has(tagPack):
		c.use(Write, archive)
		c.Unnamed = mayBeOutput(archive)
		for _, operand := range c.operands {
			paths := []string{operand}
			if c.has(tagInto) && !filepath.IsAbs(operand) {
				// -C applies only to the operands that follow it.
				paths[0] = into + "/" + operand
				if c.precedesDirectory(operand) {
					paths = append(paths, operand)
				}
			}
			for _, path := range paths {
				c.pack(path)
			}
		}
	case c.has(tagUnpack) && !c.has(tagShow):
		if c.has(tagInto) && len(c.operands) > 0 && c.precedesDirectory(c.operands[0]) {
			c.doubt("with more than one directory or archive")
		}
		strip, _ := strconv.Atoi(c.value(tagStrip))
		c.unpack(Archive{Path: archive, Into: into, Strip: strip})
	default:
		c.use(Read, archive)
		if c.has(tagCompare) {
			c.use(Read, into)
			c.Indirect = true
		}
	}
}

// mayBeOutput reports whether an archive with this name could be written to the command's output.
func mayBeOutput(archive string) bool {
	return archive == "" || archive == "-" || strings.HasPrefix(archive, "/dev/") || IsUnknown(archive)
}

// pack notes that a tree is added to an archive.
func (c *call) pack(path string) {
	c.add(Access{Path: path, Mode: Read, Tree: true, Links: c.has(tagLinks), NoFollow: !c.has(tagLinks)})
	if c.has(tagRemove) {
		c.add(Access{Path: path, Mode: Remove, Tree: true})
	}
}

func (c *call) precedesDirectory(operand string) bool {
	into := c.value(tagInto)
	for _, word := range c.words {
		if word == operand {
			return true
		}
		if word == "-C" || word == "--directory" || word == "-C"+into || word == "--directory="+into {
			break
		}
	}
	return false
}

func (c *call) unpack(archive Archive) {
	c.use(Read, archive.Path)
	c.use(Create, archive.Into)
	c.Archive = &archive
}

func describeZip(c *call) {
	if len(c.operands) == 0 {
		return
	}
	archive := c.operands[0]
	if archive != "-" && filepath.Ext(archive) == "" {
		archive += ".zip"
	}
	c.use(Write, archive)
	c.Unnamed = mayBeOutput(archive)
	for _, operand := range c.operands[1:] {
		c.add(Access{Path: operand, Mode: Read, Tree: c.has(tagTree), Links: !c.has(tagKeep), NoFollow: c.has(tagKeep)})
		c.Indirect = c.Indirect || strings.ContainsAny(operand, "*?[")
	}
}

func describeUnzip(c *call) {
	if len(c.operands) == 0 {
		return
	}
	archive := c.operands[0]
	if !c.files.Exists(archive) && c.files.Exists(archive+".zip") {
		archive += ".zip"
	}
	c.Indirect = strings.ContainsAny(archive, "*?[")
	if c.has(tagShow) {
		c.use(Read, archive)
		return
	}
	into := cmp.Or(c.value(tagInto), ".")
	for i, word := range c.operands { // -d is the one option that may follow the archive
		if dir, ok := strings.CutPrefix(word, "-d"); ok && i > 0 {
			if into != "." {
				c.doubt("with more than one directory or archive")
			}
			into = dir
			if dir == "" && i+1 < len(c.operands) {
				into = c.operands[i+1]
			}
		}
	}
	c.unpack(Archive{Path: archive, Into: into, Zip: true, Flat: c.has(tagFlat)})
}
