package protect

import (
	"bytes"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode"

	"mcpconsole/engine/config"
	"mcpconsole/engine/config/document"
	"mcpconsole/engine/secretname"
)

var (
	// variableReference matches ${NAME}, ${input:name}, {env:NAME}, {{ name }} and $NAME. Its group is the default in ${NAME:-default}.
	variableReference = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`\$\{\w+:-([^}]*)\}|\$\{[\w:.-]+\}|\{env:\w+\}|\{\{[\w .|-]*\}\}|\B\$[A-Z][A-Z\d_]*\b`)
	})
	comment  = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?m)(?:^|\s)(?:#|//|/\*).*`) })
	yamlLine = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`^((?:\s|- )*)(?:["']?([\w./-]+)["']?:(?:\s+|$))?(.*?)(?:(?:^|\s+)#.*)?\s*$`)
	})
	// proseWord matches a word, an abbreviation or a small number, with the punctuation of a sentence.
	proseWord = sync.OnceValue(func() *regexp.Regexp {
		const word = `(?:\pL[\p{Ll}\pM]{0,19}|\pL{1,6}|[\p{Lo}\p{Lm}\pM]+|\d{1,3})`
		return regexp.MustCompile(`^\pP*(?:` + word + `(?:['’/、。，-]` + word + `)*\pP*)?$`)
	})
	// descriptiveKeys say what a manifest is, and so their values may be identifiers.
	descriptiveKeys = strings.Fields("apiVersion kind name namespace type app version")
)

// A setting is one value of a file, with the keys that lead to it. A list item's own key is the flag before it, if there is one.
type setting struct {
	keys  []string
	value string
}

func (s setting) key() string {
	if len(s.keys) == 0 {
		return ""
	}
	return s.keys[len(s.keys)-1]
}

// hasSetting reports whether a JSON, TOML or YAML file has a value for which isSecret is true, or a secret in a comment.
// It is also true of a file that cannot be read whole or parsed. Name gives the format.
func hasSetting(name, path string, isSecret func(setting) bool) bool {
	content, ok := readHead(path)
	if !ok || len(content) == maxHeadSize {
		return true
	}
	var settings []setting
	switch extension := filepath.Ext(name); {
	case len(bytes.TrimSpace(content)) == 0:
	case extension == ".yaml", extension == ".yml":
		settings = yamlSettings(string(content))
	default:
		root, err := document.Parse(name, content)
		if err != nil {
			return true
		}
		settings = appendSettings(nil, nil, root)
	}
	for _, text := range comment().FindAllString(string(content), -1) {
		if isLiteralSecret(setting{value: strings.ReplaceAll(text, " = ", "=")}) {
			return true
		}
	}
	return slices.ContainsFunc(settings, isSecret)
}

func appendSettings(settings []setting, keys []string, node *document.Node) []setting {
	if node.Kind == document.String || node.Kind == document.Number {
		return append(settings, setting{keys, node.Text})
	}
	flag := ""
	for _, child := range node.All() {
		inner := keys
		if key := child.Name + flag; key != "" {
			inner = append(slices.Clip(keys), key)
		}
		settings = appendSettings(settings, inner, child)
		flag = ""
		if node.Kind == document.List && strings.HasPrefix(child.Text, "-") && !strings.Contains(child.Text, "=") {
			flag = child.Text
		}
	}
	return settings
}

// yamlSettings reads YAML's block style. Any other syntax stays in a value, where it does not pass for prose.
func yamlSettings(content string) (settings []setting) {
	var keys []string
	var indents []int
	for line := range strings.Lines(strings.TrimPrefix(content, "\ufeff")) {
		parts := yamlLine().FindStringSubmatch(strings.TrimRight(line, "\r\n"))
		indent, key, value := len(parts[1]), parts[2], parts[3]
		if key == "" && value == "" {
			continue
		}
		depth, _ := slices.BinarySearch(indents, indent)
		keys, indents = keys[:depth], indents[:depth]
		if key != "" {
			keys, indents = append(keys, key), append(indents, indent)
		}
		if !slices.Contains([]string{"---", "{}", "[]", "true", "false", "null", "~"}, value) {
			settings = append(settings, setting{slices.Clone(keys), strings.Trim(value, `"'`)})
		}
	}
	return settings
}

// isLiteralSecret reports whether a value is, or holds, what a configuration would mask. A reference to a variable is no secret.
func isLiteralSecret(s setting) bool {
	value := variableReference().ReplaceAllString(s.value, "$1")
	key := s.key()
	if scheme := strings.ToLower(strings.TrimSpace(value)); slices.Contains([]string{"", "bearer", "basic", "token"}, scheme) {
		return false
	}
	if !secretname.IsCredential(key) {
		key = ""
	}
	return len(config.SecretsAt(key, value)) > 0
}

// couldBeSecret judges a value in a file whose name promises secrets. There any key may hold one, so a value is harmless only
// if it reads as text for people, or describes a manifest.
func couldBeSecret(s setting) bool {
	value := strings.TrimSpace(variableReference().ReplaceAllString(s.value, "$1"))
	if value == "" {
		return false
	}
	words := strings.Fields(value)
	first := []rune(value)[0]
	isProse := !slices.ContainsFunc(words, func(word string) bool { return !proseWord().MatchString(word) })
	isSentence := isProse && unicode.IsLetter(first) && !unicode.IsLower(first)
	switch {
	case isLiteralSecret(setting{value: value}), slices.Contains(s.keys, "data"), slices.Contains(s.keys, "stringData"):
		return true
	case slices.ContainsFunc(s.keys, namesSecrets):
		return len(words) == 1 || !isSentence
	case slices.Contains(descriptiveKeys, s.key()):
		return false
	}
	const maxShortWord = 3 // This admits "or" and a count.
	return !isSentence && (!isProse || len(words) == 1 && len(value) > maxShortWord)
}

// namesSecrets reports whether a key is the name of a secret, or of a list of them.
func namesSecrets(key string) bool {
	return secretname.Matches(key) || secretname.Matches(strings.TrimSuffix(key, "s"))
}
