package programs

import (
	"cmp"
	"path/filepath"
	"strconv"
	"strings"
)

// An Archive is unpacked, so its members say what is written.
type Archive struct {
	Path string // empty for the standard input
	Into string
	Zip  bool
	// Strip is how many leading names each member loses; Flat leaves only the last.
	Strip int
	Flat  bool
}

// tarSpelling turns "czf a.tgz" into "-c -z -f a.tgz".
func tarSpelling(words []string) []string {
	if len(words) == 0 || strings.HasPrefix(words[0], "-") || IsUnknown(words[0]) {
		return words
	}
	spelled, rest := uncluster(nil, words[0], "bCfFgHIKLNTVX", words[1:])
	return append(spelled, rest...)
}

// uncluster appends an option for each letter, and after each of the valued ones the next word.
func uncluster(spelled []string, letters, valued string, words []string) (longer, rest []string) {
	for _, letter := range letters {
		spelled = append(spelled, "-"+string(letter))
		if strings.ContainsRune(valued, letter) && len(words) > 0 {
			spelled, words = append(spelled, words[0]), words[1:]
		}
	}
	return spelled, words
}

func describeTar(c *call) {
	into := cmp.Or(c.value("into"), ".")
	if len(c.values("into")) > 1 || len(c.values("archive")) > 1 {
		c.doubt("with more than one directory or archive")
	}
	if c.has("names") { // that file may hold options as well
		c.doubt("with arguments taken from a file")
	}
	archive := c.value("archive")
	if host, _, remote := strings.Cut(archive, ":"); remote && len(host) > 1 && !strings.Contains(host, "/") {
		c.doubt("on an archive on another machine")
	}
	switch {
	case c.has("pack"):
		c.use(Write, archive)
		for _, operand := range c.operands {
			paths := []string{operand}
			if c.has("into") && !filepath.IsAbs(operand) {
				// -C applies only to the operands that follow it.
				if paths[0] = into + "/" + operand; c.precedesDirectory(operand) {
					paths = append(paths, operand)
				}
			}
			for _, path := range paths {
				c.add(Access{Path: path, Mode: Read, Tree: true, Links: c.has("links"), NoFollow: !c.has("links")})
				if c.has("remove") {
					c.add(Access{Path: path, Mode: Remove, Tree: true})
				}
			}
		}
	case c.has("unpack") && !c.has("show"):
		if c.has("into") && len(c.operands) > 0 && c.precedesDirectory(c.operands[0]) {
			c.doubt("with more than one directory or archive")
		}
		strip, _ := strconv.Atoi(c.value("strip"))
		c.unpack(Archive{Path: archive, Into: into, Strip: strip})
	default:
		c.use(Read, archive)
		if c.has("compare") {
			c.use(Read, into)
			c.Indirect = true
		}
	}
}

func (c *call) precedesDirectory(operand string) bool {
	into := c.value("into")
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
	for _, operand := range c.operands[1:] {
		c.add(Access{Path: operand, Mode: Read, Tree: c.has("tree"), Links: !c.has("keep"), NoFollow: c.has("keep")})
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
	if c.has("show") {
		c.use(Read, archive)
		return
	}
	into := cmp.Or(c.value("into"), ".")
	for i, word := range c.operands { // -d is the one option that may follow the archive
		if dir, ok := strings.CutPrefix(word, "-d"); ok && i > 0 {
			if into != "." {
				c.doubt("with more than one directory or archive")
			}
			if into = dir; dir == "" && i+1 < len(c.operands) {
				into = c.operands[i+1]
			}
		}
	}
	c.unpack(Archive{Path: archive, Into: into, Zip: true, Flat: c.has("flat")})
}
