package clients

// Behind the console a tool has another name, so a hook or an agent that knows it by its old name would stop applying to it.
// A hook that matches every tool, and tests the name in its own script, cannot be found.

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"

	"mcpconsole/engine/config/document"
)

// A naming says how a client names a server's tools: lead, the server's name, separator, and the tool's own name.
type naming struct{ lead, separator string }

func (n naming) prefix(server string) string { return n.lead + server + n.separator }

// mentionedIn reports whether a text holds the name of the server, or of one of its tools.
func (n naming) mentionedIn(text, server string) bool {
	name := n.lead + server
	for at := 0; ; at++ {
		found := strings.Index(text[at:], name)
		if found < 0 {
			return false
		}
		at += found
		rest := text[at+len(name):]
		isWhole := n.lead != "" && (rest == "" || !isNameByte(rest[0]))
		if (at == 0 || !isNameByte(text[at-1])) && (isWhole || strings.HasPrefix(rest, n.separator)) {
			return true
		}
	}
}

func isNameByte(b byte) bool {
	return b == '_' || b == '-' || '0' <= b && b <= '9' || 'a' <= b && b <= 'z' || 'A' <= b && b <= 'Z'
}

// possibleTool matches the words of a hook's matcher that could be a tool's name.
var possibleTool = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`[A-Za-z0-9-]+(?:_[A-Za-z0-9-]+)*`) })

// stopsMatching reports whether a hook's matcher fits one of a server's tools now, and would not behind the console.
func (n naming) stopsMatching(matcher, server string) bool {
	pattern, err := regexp.Compile(matcher)
	if err != nil {
		// The client's dialect has more than Go's, such as lookahead.
		return strings.Contains(matcher, server) || strings.Contains(matcher, n.lead)
	}
	return slices.ContainsFunc(append(possibleTool().FindAllString(matcher, -1), "x"), func(tool string) bool {
		return pattern.MatchString(n.prefix(server)+tool) && !pattern.MatchString(n.prefix(consoleName)+server+"__"+tool)
	})
}

// hookObstacle finds a hook that knows the server by its old name.
func (v *view) hookObstacle(n naming, server string) error {
	var names func(*document.Node) bool
	names = func(node *document.Node) bool {
		return n.mentionedIn(node.Text, server) || node.Name == "matcher" && n.stopsMatching(node.Text, server) ||
			slices.ContainsFunc(node.Children, names)
	}
	for _, file := range slices.Concat(v.files, v.managed) {
		for _, event := range file.Get("hooks").All() {
			isAboutTools := strings.Contains(event.Name, "Tool") || strings.Contains(event.Name, "Permission")
			if isAboutTools && names(event) {
				return fmt.Errorf("a %s hook in %s knows its tools by names that would change", event.Name, file.File)
			}
		}
	}
	return nil
}

// agentObstacle finds an agent whose definition knows the server by its old name.
func (v *view) agentObstacle(n naming, server string) error {
	for _, agent := range v.agents {
		if n.mentionedIn(agent.header, server) || slices.Contains(agent.servers(), server) {
			return agentError(agent.path)
		}
	}
	return nil
}

func agentError(path string) error {
	return fmt.Errorf("an agent in %s knows its tools by names that would change", path)
}

// oldNameObstacle finds a hook or an agent that knows the server by its old name.
func (v *view) oldNameObstacle(n naming, server string) error {
	return cmp.Or(v.hookObstacle(n, server), v.agentObstacle(n, server))
}

// A subagent is the Markdown file that defines one. header is its front matter, which lists the tools that it may use.
type subagent struct{ path, header string }

var serverList = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?m)^mcpServers:(.*(?:\n[ \t-].*)*)`) })

// servers returns the words under the header's mcpServers.
func (a subagent) servers() []string {
	match := serverList().FindStringSubmatch(a.header)
	if match == nil {
		return nil
	}
	return strings.FieldsFunc(match[1], func(r rune) bool { return strings.ContainsRune(" \t\r\n[],\"'", r) })
}
