package powershell

import (
	"bytes"
	"encoding/xml"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"

	"mcpconsole/engine/text"
)

// help is what a command's author wrote about it. Get-Help is not asked: it is
// slow, and makes up a synopsis where there is none.
type help struct {
	Synopsis, Description string
	Parameters            map[string]string // by upper-case name
}

// helpFiles holds the help files of compiled cmdlets, by path, each read once.
type helpFiles map[string]map[string]help

func (m helpFiles) find(facts *commandFacts) help {
	if facts.Help != nil {
		return *facts.Help
	}
	if facts.HelpFile == "" {
		return help{}
	}
	var directories []string
	if home, err := os.UserHomeDir(); err == nil { // where Update-Help puts them
		for _, base := range []string{".local/share/powershell/Help", "Documents/PowerShell/Help"} {
			directories = append(directories, filepath.Join(home, base, facts.Module), filepath.Join(home, base))
		}
	}
	for _, directory := range append(directories, facts.HelpBases...) {
		if directory == "" {
			continue
		}
		for _, culture := range []string{"en-US", ""} {
			path := filepath.Join(directory, culture, filepath.Base(facts.HelpFile))
			if _, read := m[path]; !read {
				m[path] = readHelpFile(path)
			}
			if found, ok := m[path][strings.ToUpper(facts.Name)]; ok {
				return found
			}
		}
	}
	return help{}
}

// readHelpFile reads a MAML file. One that is missing or broken has no entries.
func readHelpFile(path string) map[string]help {
	data, err := text.ReadFile(path)
	if err != nil {
		return nil
	}
	var manual struct {
		Commands []struct {
			Name       string   `xml:"details>name"`
			Synopsis   []string `xml:"details>description>para"`
			Parameters []struct {
				Name string   `xml:"name"`
				Text []string `xml:"description>para"`
			} `xml:"parameters>parameter"`
		} `xml:"command"`
	}
	decoder := xml.NewDecoder(bytes.NewReader(data))
	decoder.CharsetReader = func(_ string, decoded io.Reader) (io.Reader, error) { return decoded, nil }
	if decoder.Decode(&manual) != nil {
		return nil
	}
	entries := map[string]help{}
	for _, command := range manual.Commands {
		entry := help{Synopsis: strings.Join(command.Synopsis, " "), Parameters: map[string]string{}}
		for _, parameter := range command.Parameters {
			if len(parameter.Text) > 0 {
				entry.Parameters[strings.ToUpper(strings.TrimSpace(parameter.Name))] = parameter.Text[0]
			}
		}
		entries[strings.ToUpper(strings.TrimSpace(command.Name))] = entry
	}
	return entries
}

// commentOrString matches strings too, so that a # inside one starts no comment.
var commentOrString = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile("'[^']*'|\"(?:`.|[^\"`])*\"|(?s:<#(.*?)#>)|#+(.*)")
})

// commentBefore is the comment in the source text that leads up to a parameter.
func commentBefore(source string) string {
	// A comment on the line of the comma belongs to the parameter before.
	if first, rest, ok := strings.Cut(source, "\n"); ok && strings.HasPrefix(strings.TrimSpace(first), ",") && !strings.Contains(first, "<#") {
		source = rest
	}
	var comment strings.Builder
	for _, match := range commentOrString().FindAllStringSubmatch(source, -1) {
		comment.WriteString(match[1] + match[2] + " ")
	}
	return comment.String()
}

func oneLine(s string) string { return strings.Join(strings.Fields(s), " ") }
