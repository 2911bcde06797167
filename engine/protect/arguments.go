package protect

import (
	"bytes"
	"slices"
	"strings"
)

// nextString cuts the next string, with its quotes, out of valid JSON.
func nextString(data []byte) (literal, rest []byte) {
	start := bytes.IndexByte(data, '"')
	for end := start + 1; start >= 0; {
		length := bytes.IndexByte(data[end:], '"')
		if length < 0 {
			break
		}
		escapes := length - len(bytes.TrimRight(data[end:end+length], `\`))
		end += length + 1
		if escapes%2 == 0 {
			return data[start:end], data[end:]
		}
	}
	return nil, nil
}

func looksLikePath(raw []byte) bool {
	return len(raw) > 0 && (raw[0] == '.' || raw[0] == '~' || bytes.IndexByte(raw, '/') >= 0 || bytes.IndexByte(raw, '\\') >= 0)
}

// A role is what a JSON key suggests about its value. A key may suggest several, as filePattern does.
type role uint8

const (
	pathRole    role = 1 << iota
	filterRole       // a pattern that picks among the files under the call's paths
	excludeRole      // what the tool leaves out
	commandRole      // a command line, or its words
)

type keyWord struct {
	word string
	role role
}

// keyWords holds the words that give a key its roles, by their first letter.
var keyWords = func() (byLetter [256][]keyWord) {
	for role, words := range map[role]string{
		// Lowering turns the start of a \u escape into |u. A key with an escape could spell anything.
		pathRole:              "path file dir folder source src dest target |u",
		filterRole:            "pattern include filter",
		pathRole | filterRole: "glob",
		excludeRole:           "exclude ignore",
		commandRole:           "command cmd args",
	} {
		for word := range strings.FieldsSeq(words) {
			byLetter[word[0]] = append(byLetter[word[0]], keyWord{word, role})
		}
	}
	return byLetter
}()

func roleOf(key []byte) (found role) {
	var buffer [32]byte
	lower := buffer[:copy(buffer[:], key[max(0, len(key)-len(buffer)):])]
	for i := range lower {
		lower[i] |= 'a' - 'A'
	}
	for i, letter := range lower {
		for _, known := range keyWords[letter] {
			if end := i + len(known.word); end <= len(lower) && string(lower[i:end]) == known.word {
				found |= known.role
			}
		}
	}
	return found
}

// An access is the most that a tool may do with the files that its arguments name.
type access int

// The zero access is that of a read-only tool of which nothing more is known.
const (
	reads    access = iota
	lists           // It shows names and metadata, and no content.
	searches        // It reads, but its argument "pattern" picks no files to be read.
	writes
)

// listingTools are those of the reference file server and of PowerShell that show no content, without case or punctuation.
var listingTools = strings.Fields(`listdirectory listdirectorywithsizes directorytree getfileinfo
	getchilditem getitem getacl testpath resolvepath convertpath splitpath joinpath`)

// accessOf tells from the name of a read-only tool what it does with files.
func accessOf(tool string) access {
	var buffer [32]byte
	name := buffer[:0]
	for i := 0; i < len(tool) && len(name) < len(buffer); i++ {
		if tool[i] != '_' && tool[i] != '-' {
			name = append(name, tool[i]|('a'-'A'))
		}
	}
	if slices.Contains(listingTools, string(name)) {
		return lists
	}
	for _, verb := range [...]string{"search", "grep", "find", "glob", "selectstring"} {
		if len(name) >= len(verb) && string(name[:len(verb)]) == verb {
			return searches
		}
	}
	return reads
}
