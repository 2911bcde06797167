package catalog

import (
	"crypto/sha256"
	"encoding/hex"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

const (
	separator = "__"
	// maxNameLength leaves clients room for a prefix of their own.
	maxNameLength = 46
)

// Prefix is what a server's exposed names begin with. Among the given servers no
// prefix begins with another, so no server can take a name that is another's.
func Prefix(server string, all []string) string {
	prefix := plain(server) + separator
	contested := slices.ContainsFunc(all, func(other string) bool {
		theirs := plain(other) + separator
		return other != server && strings.HasPrefix(prefix, theirs) && (prefix != theirs || plain(server) != server)
	})
	if contested {
		return tagged(strings.ReplaceAll(plain(server), "_", "-"), server) + separator
	}
	return prefix
}

// Claims reports whether a name could be one of those made with prefix.
func Claims(prefix, name string) bool {
	return strings.HasPrefix(name, prefix) || strings.HasPrefix(name, shortPrefix(prefix)) || strings.HasPrefix(name, formerPrefix(prefix))
}

// ExposedName is what clients call a server's tool or prompt, unless another of the server's has taken that name.
func ExposedName(prefix, name string) string {
	return exposedName(prefix, name, func(string) bool { return false })
}

func exposedName(prefix, name string, taken func(string) bool) string {
	exposed := prefix + plain(name)
	if len(exposed) <= maxNameLength && taken(exposed) {
		return formerName(prefix, name, taken)
	}
	for seed := name; len(exposed) > maxNameLength || taken(exposed); seed += "'" {
		exposed = shortName(prefix, name, seed)
	}
	return exposed
}

// FormerName is what the first release called a tool. It cut a long name at its end. Users' rules may still have that name.
func FormerName(prefix, name string) string {
	return formerName(prefix, name, func(string) bool { return false })
}

func formerName(prefix, name string, taken func(string) bool) string {
	exposed := prefix + plain(name)
	for seed := name; len(exposed) > maxNameLength || taken(exposed); seed += "'" {
		stem := formerPrefix(prefix) + plain(name)
		exposed = tagged(stem[:min(len(stem), maxNameLength-len("-000000"))], seed)
	}
	return exposed
}

func formerPrefix(prefix string) string {
	const stemLength = 16
	if len(prefix) <= stemLength+len("-000000"+separator) {
		return prefix
	}
	return tagged(strings.ReplaceAll(prefix[:stemLength], "_", "-"), prefix) + separator
}

func tagged(stem, seed string) string {
	sum := sha256.Sum256([]byte(seed))
	return stem + "-" + hex.EncodeToString(sum[:3])
}

func plain(name string) string {
	return strings.Map(func(r rune) rune {
		if r == '-' || '0' <= r && r <= '9' || 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' {
			return r
		}
		return '_'
	}, name)
}

// FileName is a safe name for a file about one server, distinct even where case is ignored.
func FileName(server, scope string) string {
	stem := plain(server)
	return tagged(stem[:min(len(stem), maxNameLength)], server+"\x00"+scope) + ".json"
}

// CmdletToolName is the name of a cmdlet's tool: getSystemUptime for Get-SystemUptime.
// It returns a tool's name unchanged.
func CmdletToolName(cmdlet string) string {
	words := strings.Split(cmdlet, "-")
	if words[0] == strings.ToUpper(words[0]) {
		words[0] = strings.ToLower(words[0])
	}
	for i, word := range words {
		words[i] = withFirst(unicode.ToUpper, word)
	}
	return withFirst(unicode.ToLower, strings.Join(words, ""))
}

func withFirst(change func(rune) rune, word string) string {
	first, size := utf8.DecodeRuneInString(word)
	if size == 0 {
		return ""
	}
	return string(change(first)) + word[size:]
}

// Spelling is a tool's name as clients spell it in their rules: read_file for read.file. A pattern keeps its wildcards.
func Spelling(name string) string {
	parts := strings.Split(name, "*")
	for i, part := range parts {
		parts[i] = plain(part)
	}
	return strings.Join(parts, "*")
}
