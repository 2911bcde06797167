package config

import (
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"sync"
	"unicode"

	"mcpconsole/engine/config/document"
)

// reference matches ${NAME} and ${NAME:-default}, the forms that are pasted
// from editors' files, and $${, which stands for a literal ${.
var reference = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`\$\$\{|\$\{(?:env:)?([A-Za-z_]\w*|input:[\w.-]+)(:-[^}]*)?\}`)
})

// Literal returns the text that the configuration reads as s, with no variable expanded.
func Literal(s string) string { return strings.ReplaceAll(s, "${", "$${") }

// unsetError is a variable with no value. It fails the server that uses it, and not the file.
type unsetError struct{ error }

func (l *loader) variable(name string) *document.Node {
	for _, layer := range slices.Backward(l.variables) {
		if variable := layer.Get(name); variable != nil {
			return variable
		}
		for _, variable := range layer.Children {
			if runtime.GOOS == "windows" && strings.EqualFold(variable.Name, name) {
				return variable
			}
		}
	}
	return nil
}

// expanded reads text, with its variables and a leading ~ replaced.
func (l *loader) expanded(n *document.Node) (string, error) {
	value, err := n.Scalar()
	if err != nil || n.Format == document.Env || !strings.Contains(value, "${") {
		return l.expandHome(value), err
	}
	value = reference().ReplaceAllStringFunc(l.expandHome(value), func(written string) string {
		if written == "$${" {
			return "${"
		}
		match := reference().FindStringSubmatch(written)
		name, variable := match[1], l.variable(match[1])
		switch fallback, hasFallback := strings.CutPrefix(match[2], ":-"); {
		case hasFallback && variable.String() == "":
			return fallback
		case variable != nil:
			l.noteVariable(name, variable.Text)
		case strings.HasPrefix(name, "input:"):
			err = unsetError{n.Errorf("%s uses ${%s}, which only an editor can ask for; use a variable, as in ${API_KEY}", n.Path(), name)}
		default:
			err = unsetError{n.Errorf("%s uses the variable %s, which is not set; set it where mcpconsole starts or in the --env file, or write ${%[2]s:-default}", n.Path(), name)}
		}
		return variable.String()
	})
	return value, err
}

func (l *loader) expandHome(path string) string {
	if rest, ok := strings.CutPrefix(path, "~"); ok && l.userHome != "" && (rest == "" || os.IsPathSeparator(rest[0])) {
		return l.userHome + rest
	}
	return path
}

// path reads a path, and makes it absolute from its file's directory.
func (l *loader) path(n *document.Node) (string, error) {
	path, err := l.pathText(n)
	if err != nil {
		return "", err
	}
	return resolve(n, path), nil
}

// program reads a name to look for on PATH, or a path.
func (l *loader) program(n *document.Node) (string, error) {
	path, err := l.pathText(n)
	return resolveProgram(n, path), err
}

func (l *loader) pathText(n *document.Node) (string, error) {
	path, err := l.expanded(n)
	switch path = strings.TrimSpace(path); {
	case err != nil:
		return "", err
	case n.Kind != document.String:
		return "", n.Mismatch(document.String)
	case path == "":
		return "", unsetError{n.Errorf("%s is empty; give a path, or remove it", n.Path())}
	case strings.ContainsFunc(path, unicode.IsControl):
		return "", n.Errorf("%s holds a control character, as a lone backslash between double quotes makes; use forward slashes, or double each backslash", n.Path())
	}
	return path, nil
}

func resolve(n *document.Node, path string) string {
	if !filepath.IsAbs(path) && !os.IsPathSeparator(path[0]) {
		path = filepath.Join(filepath.Dir(n.File), path)
	}
	if absolute, err := filepath.Abs(path); err == nil {
		return absolute
	}
	return path
}

func resolveProgram(n *document.Node, program string) string {
	if program == "" || filepath.Base(program) == program {
		return program
	}
	return resolve(n, program)
}

// arguments reads a program's arguments. They are never split, as no shell reads them.
func (l *loader) arguments(target *[]string) setter {
	return func(n *document.Node) error {
		if n.Format != document.Env && strings.ContainsFunc(n.Text, unicode.IsSpace) {
			return n.Errorf(`%s must be a list with one item for each word, as in ["-y", "some-server"]`, n.Path())
		}
		return replacing(target, l.expanded)(n)
	}
}
