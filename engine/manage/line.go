package manage

// This file reads a line as a README prints it: a command, a URL, or a client's `mcp add`.

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"

	"github.com/spf13/pflag"
	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"

	"mcpconsole/engine/operator"
	"mcpconsole/engine/platform"
)

// AddFlags defines the options of `mcpconsole add`.
func AddFlags(flags *pflag.FlagSet, given *operator.NewServer) {
	flags.StringVar(&given.URL, "url", "", "the `URL` of a remote server")
	flags.StringArrayVar(&given.Variables, "var", nil, "give the server a variable, as `NAME=VALUE`, or pass on the host's NAME; repeatable")
	flags.StringVar(&given.EnvFile, "env-file", "", "give the server the variables in this `FILE`")
	flags.StringArrayVarP(&given.Headers, "header", "H", nil, "send a `HEADER` to the URL, as \"Name: value\"; repeatable")
	flags.StringVar(&given.Cwd, "cwd", "", "start the server in this `DIR`")
	flags.BoolVar(&given.Sandbox, "sandbox", false, "run the server in a sandbox")
}

// A line is what a line says beyond a command or a URL and its options.
type line struct{ name, snippet string }

// readLine adds what a line says to given.
func readLine(text string, given *operator.NewServer, system platform.System) (line, error) {
	text = strings.TrimPrefix(text, "$ ")
	if IsURL(text) && len(strings.Fields(text)) == 1 {
		given.URL = text // A shell would stumble over its & and ?.
		return line{}, nil
	}
	if system.Is(platform.Windows) {
		text = strings.ReplaceAll(text, `\`, "/")
	}
	variables, words, err := splitLine(text)
	if err != nil {
		return line{}, err
	}
	given.Variables = append(variables, given.Variables...)
	switch {
	case len(words) > 2 && words[1] == "mcp" && words[2] == "add" && slices.Contains([]string{"claude", "codex", "gemini"}, words[0]):
		return readAdd(words[3:], given, words[0] == "gemini")
	case len(words) > 1 && words[0] == "mcpconsole" && words[1] == "add":
		return readAdd(words[2:], given, false)
	case len(words) > 4 && slices.Equal(words[:3], []string{"claude", "mcp", "add-json"}):
		words = slices.DeleteFunc(words[3:], func(word string) bool {
			return strings.HasPrefix(word, "-") || slices.Contains([]string{"user", "local", "project"}, word)
		})
		if len(words) != 2 {
			return line{}, errors.New("add-json takes a name and then the server's JSON in quotes")
		}
		return line{name: words[0], snippet: words[1]}, nil
	case len(words) == 3 && slices.Contains([]string{"code", "code-insiders"}, words[0]) && words[1] == "--add-mcp":
		return line{snippet: words[2]}, nil
	case IsURL(words[0]):
		return readAdd(append([]string{""}, words...), given, false)
	}
	given.Command = words
	return line{}, nil
}

// readAdd reads the words after `mcp add`. With unknownAreArgs, an option that it does not know belongs to the server's command.
func readAdd(words []string, given *operator.NewServer, unknownAreArgs bool) (line, error) {
	var read operator.NewServer
	var variables []string
	flags := pflag.NewFlagSet("add", pflag.ContinueOnError)
	flags.SetOutput(io.Discard)
	AddFlags(flags, &read)
	flags.StringArrayVarP(&variables, "env", "e", nil, "")
	tokenVariable := flags.String("bearer-token-env-var", "", "")
	flags.StringP("transport", "t", "", "")
	flags.StringP("scope", "s", "", "")
	if at := slices.IndexFunc(words, func(word string) bool { return isUnknownFlag(flags, word) }); at >= 0 && unknownAreArgs &&
		!slices.Contains(words[:at], "--") {
		words = slices.Insert(words, at, "--")
	}
	if err := flags.Parse(words); err != nil {
		return line{}, fmt.Errorf("%w; put -- before the server's own command", err)
	}
	words = flags.Args()
	// Claude Code's --env takes several variables in a row.
	for len(variables) > 0 {
		at := slices.IndexFunc(words[:min(len(words), 2)], regexp.MustCompile(`^[A-Za-z_]\w*=`).MatchString)
		if at < 0 {
			break
		}
		variables = append(variables, words[at])
		words = slices.Delete(words, at, at+1)
	}
	switch {
	case len(words) == 2 && IsURL(words[1]):
		given.URL = words[1]
	case len(words) > 1 && !IsURL(words[1]) && read.URL == "":
		given.Command = words[1:]
	case len(words) == 1 && read.URL != "":
		given.URL = read.URL
	default:
		return line{}, errors.New("the line needs a name, and then either a command or a URL")
	}
	if *tokenVariable != "" {
		read.Headers = append(read.Headers, "Authorization: Bearer ${"+*tokenVariable+"}")
	}
	given.Variables = slices.Concat(variables, read.Variables, given.Variables)
	given.Headers = append(read.Headers, given.Headers...)
	given.EnvFile = cmp.Or(given.EnvFile, read.EnvFile)
	given.Cwd = cmp.Or(given.Cwd, read.Cwd)
	given.Sandbox = given.Sandbox || read.Sandbox
	return line{name: words[0]}, nil
}

func isUnknownFlag(flags *pflag.FlagSet, word string) bool {
	if long, isLong := strings.CutPrefix(word, "--"); isLong {
		name, _, _ := strings.Cut(long, "=")
		return name != "" && flags.Lookup(name) == nil
	}
	return len(word) > 1 && word[0] == '-' && flags.ShorthandLookup(word[1:2]) == nil
}

var errNotOneCommand = errors.New("a server is one command with its arguments; " +
	"if it needs a pipe, a redirection, $(…) or a second command, put those in a script")

// splitLine returns the variables before a command, and its words. It runs nothing, and leaves each $NAME for the host to expand.
func splitLine(text string) (variables, words []string, err error) {
	file, err := syntax.NewParser().Parse(strings.NewReader(text), "")
	if placeholder := regexp.MustCompile(`<[A-Za-z][\w -]*>`).FindString(text); placeholder != "" && (err != nil || !isPlainCall(file)) {
		return nil, nil, fmt.Errorf("put your own value in the place of %s", placeholder)
	} else if err != nil {
		return nil, nil, fmt.Errorf("the command line cannot be read: %w", err)
	} else if !isPlainCall(file) {
		return nil, nil, errNotOneCommand
	}
	call := file.Stmts[0].Cmd.(*syntax.CallExpr)
	for _, assign := range call.Assigns {
		value, err := wordText(assign.Value)
		if err != nil {
			return nil, nil, err
		}
		variables = append(variables, assign.Name.Value+"="+value)
	}
	for _, word := range call.Args {
		value, err := wordText(word)
		if err != nil {
			return nil, nil, err
		}
		words = append(words, value)
	}
	return variables, words, nil
}

func isPlainCall(file *syntax.File) bool {
	if len(file.Stmts) != 1 {
		return false
	}
	statement := file.Stmts[0]
	call, isCall := statement.Cmd.(*syntax.CallExpr)
	return isCall && len(call.Args) > 0 && len(statement.Redirs) == 0 && !statement.Background && !statement.Negated
}

// wordText takes the quotes off a word, and writes its variables as the configuration does.
func wordText(word *syntax.Word) (string, error) {
	if word == nil {
		return "", nil
	}
	var text strings.Builder
	var write func(parts []syntax.WordPart, quoted bool) error
	write = func(parts []syntax.WordPart, quoted bool) (err error) {
		for _, part := range parts {
			value := ""
			switch part := part.(type) {
			case *syntax.DblQuoted:
				err = write(part.Parts, true)
			case *syntax.SglQuoted:
				value, err = expand.Literal(nil, &syntax.Word{Parts: []syntax.WordPart{part}})
			case *syntax.Lit:
				escape := regexp.MustCompile(`\\(.)`)
				if quoted {
					escape = regexp.MustCompile("\\\\([\"$`\\\\])")
				}
				value = escape.ReplaceAllString(part.Value, "$1")
			case *syntax.ParamExp:
				value = "${" + part.Param.Value + "}"
				if !part.Short {
					err = syntax.NewPrinter().Print(&text, part)
					value = ""
				}
			default:
				err = errNotOneCommand
			}
			if err != nil {
				return err
			}
			text.WriteString(value)
		}
		return nil
	}
	err := write(word.Parts, false)
	return text.String(), err
}
