package config

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"sync"
	"unicode"

	"mcpconsole/engine/config/document"
	"mcpconsole/engine/homedir"
)

// reference matches ${NAME} and ${NAME:-default}, the forms that are pasted
// from editors' files, and $${, which stands for a literal ${.
var reference = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`\$\$\{|\$\{(?:env:)?([A-Za-z_]\w*|input:[\w.-]+)(:-[^}]*)?\}`)
})

// Literal returns the text that the configuration reads as s, with no variable expanded.
func Literal(s string) string { return strings.ReplaceAll(s, "${", "$${") }

// Expand returns text with a leading ~ and references to environment variables replaced.
func (s Source) Expand(text string) (string, error) {
	l := loader{Config: &Config{}, userHome: s.UserHome, variables: []*document.Node{document.Environment(s.Environ)}}
	value, unset := l.substitute(text)
	if unset != "" {
		return "", fmt.Errorf("the variable %s is not set", unset)
	}
	return value, nil
}

// unsetError reports a variable that is not set, or a path that is empty. In a server's table it fails only that server.
type unsetError struct{ error }

const notSet = ", which is not set; "

// LacksVariable reports whether the server's Fault is a variable with no value, which another environment may have.
func (s *Server) LacksVariable() bool { return strings.Contains(s.Fault, notSet) }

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
	if err != nil || n.Format == document.Env {
		return l.expandHome(value), err
	}
	value, unset := l.substitute(value)
	if strings.HasPrefix(unset, "input:") {
		err = unsetError{n.Errorf("%s uses ${%s}, which only an editor can ask for; use a variable, as in ${API_KEY}", n.Path(), unset)}
	} else if unset == ProjectVariable {
		err = unsetError{n.Errorf("%s uses ${%s}, which works only in a server's cwd, args, env and sandbox", n.Path(), unset)}
	} else if unset != "" {
		err = unsetError{n.Errorf("%s uses the variable %s"+notSet+
			"set it where mcpconsole starts or in the --env file, or write ${%[2]s:-default}", n.Path(), unset)}
	}
	return value, err
}

// substitute replaces a leading ~ and the variables in text. unset names the first variable that has no value.
func (l *loader) substitute(text string) (value, unset string) {
	text = l.expandHome(text)
	if !strings.Contains(text, "${") {
		return text, ""
	}
	value = reference().ReplaceAllStringFunc(text, func(written string) string {
		match := reference().FindStringSubmatch(written)
		switch {
		case written == "$${":
			return l.verbatim("${")
		case match[1] == ProjectVariable && !l.readsTemplate:
			unset = cmp.Or(unset, ProjectVariable)
			return ""
		case match[1] == ProjectVariable && match[2] != "":
			return "${" + ProjectVariable + ":-" + l.expandHome(match[2][len(":-"):]) + "}"
		case match[1] == ProjectVariable:
			return written
		}
		variable := l.variable(match[1])
		if fallback, ok := strings.CutPrefix(match[2], ":-"); ok && variable.String() == "" {
			return l.verbatim(l.expandHome(fallback))
		}
		if variable == nil {
			unset = cmp.Or(unset, match[1])
		}
		l.noteVariable(match[1], variable.String())
		return l.verbatim(variable.String())
	})
	return value, unset
}

// verbatim returns text in the form in which it stands for itself in the value being read.
func (l *loader) verbatim(text string) string {
	if l.readsTemplate {
		return Literal(text)
	}
	return text
}

func (l *loader) expandHome(path string) string { return homedir.Expand(path, l.userHome) }

// path reads a path. A relative one starts at the directory of the file that gives it.
func (l *loader) path(n *document.Node) (string, error) {
	path, err := l.pathText(n)
	if err != nil {
		return "", err
	}
	if projectUseIn(n).used {
		return path, nil // Server.InProject resolves it.
	}
	return resolve(n, path), nil
}

// directory reads a path of the whitelist. It looks for common mistakes, because a missing directory causes no error later.
func (l *loader) directory(n *document.Node) (string, error) {
	switch {
	case shellVariable().MatchString(n.Text) && n.Format != document.Env:
		return "", n.Errorf("%s has a variable that would not be expanded; write ~ or ${NAME}", n.Path())
	case secondPath().MatchString(n.Text):
		return "", n.Errorf(`%s has several directories in one item; write a list, as in ["~/a", "~/b"]`, n.Path())
	}
	return l.path(n)
}

var (
	shellVariable = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^(?:\$\w|%\w+%)`) })
	secondPath    = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`[,;] *(?:~?/|[A-Za-z]:[/\\])`) })
)

// program reads a name to look for on PATH, or a path.
func (l *loader) program(n *document.Node) (string, error) {
	path, err := l.pathText(n)
	return resolveProgram(n, path), err
}

func (l *loader) pathText(n *document.Node) (string, error) {
	path, err := l.expanded(n)
	path = strings.TrimSpace(path)
	switch {
	case err != nil:
		return "", err
	case n.Kind != document.String:
		return "", n.Mismatch(document.String)
	case path == "":
		return "", unsetError{n.Errorf("%s is empty; give a path, or remove it", n.Path())}
	case strings.ContainsFunc(path, unicode.IsControl):
		return "", n.Errorf("%s holds a control character, as a lone backslash between double quotes makes; "+
			"use forward slashes, or double each backslash", n.Path())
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
