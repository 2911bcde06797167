package document

import (
	"regexp"
	"strings"
	"sync"
)

// assignment matches one entry of a .env file. Its groups are the name and the
// value, which is in single quotes, in double quotes, or bare.
var assignment = sync.OnceValue(func() *regexp.Regexp {
	const (
		name   = `(?:export[ \t]+)?([A-Za-z_][\w.-]*)[ \t]*=`
		quoted = `[ \t]*('[^']*'|"(?:[^"\\]|\\(?s:.))*")[ \t\r]*(?:#.*)?`
		bare   = `(?:[ \t]+#.*|[ \t]*([^'"“‘\s].*?)?(?:[ \t]+#.*)?[ \t\r]*)`
	)
	return regexp.MustCompile(`^` + name + `(?:` + quoted + `|` + bare + `)(?:\n|$)`)
})

// ReadEnv reads a .env file as a table. A `$` is never expanded: in such a file
// it is more often part of a secret than the start of a variable.
func ReadEnv(path string) (*Node, error) {
	data, err := ReadBytes(path)
	if err != nil {
		return nil, err
	}
	source, err := decode(path, Env, data)
	if err != nil {
		return nil, err
	}
	root := &Node{Source: source, Kind: Table}
	rest := string(source.Data)
	for {
		rest = strings.TrimLeft(rest, " \t\r\n")
		if rest == "" {
			return root, nil
		}
		if rest[0] == '#' {
			_, rest, _ = strings.Cut(rest, "\n")
			continue
		}
		offset := len(source.Data) - len(rest)
		match := assignment().FindStringSubmatch(rest)
		if match == nil {
			return nil, source.errorAt(offset, "this is not NAME=value; write one on each line, "+
				"with straight quotation marks, both closed, around the whole value or none")
		}
		root.add(match[1], String, offset).Text = unquote(match[2]) + strings.TrimRight(match[3], " \t\r")
		rest = rest[len(match[0]):]
	}
}

func unquote(quoted string) string {
	if quoted == "" {
		return ""
	}
	value := strings.ReplaceAll(quoted[1:len(quoted)-1], "\r\n", "\n")
	if quoted[0] == '\'' || !strings.Contains(value, `\`) || isDrivePath(value) {
		return value
	}
	return strings.NewReplacer(`\\`, `\`, `\"`, `"`, `\n`, "\n", `\r`, "\r", `\t`, "\t", `\$`, "$").Replace(value)
}

// isDrivePath reports whether value is a Windows path whose backslashes are not doubled.
func isDrivePath(value string) bool {
	return strings.HasPrefix(value[1:], `:\`) && !strings.HasPrefix(value[1:], `:\\`)
}

// Environment returns NAME=value pairs as a table.
func Environment(environ []string) *Node {
	root := &Node{Source: &Source{Format: Env}, Kind: Table}
	for _, pair := range environ {
		name, value, _ := strings.Cut(pair, "=")
		root.add(name, String, 0).Text = value
	}
	return root
}
