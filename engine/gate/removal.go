package gate

import (
	"slices"
	"strings"

	"github.com/tidwall/gjson"
	"mvdan.cc/sh/v3/syntax"

	"mcpconsole/engine/threat"
	"mcpconsole/engine/wire"
)

// findInArguments scans the arguments of a call to a server. An rm after a separator is a sign of injection in most arguments,
// but it is ordinary in the shell's own line, where the shell judges each command.
func findInArguments(scanner *threat.Scanner, takesLine bool, arguments []byte) []threat.Finding {
	findings := scanner.Arguments(arguments)
	if !takesLine || !slices.ContainsFunc(findings, threat.Finding.IsChainedRemoval) {
		return findings
	}
	command := gjson.GetBytes(arguments, "command")
	if command.Type != gjson.String {
		return findings
	}
	line := wire.Quote(withoutOrdinaryRemovals(command.Str))
	rest := slices.Concat(arguments[:command.Index], line, arguments[command.Index+len(command.Raw):])
	if slices.ContainsFunc(scanner.Arguments(rest), threat.Finding.IsChainedRemoval) {
		return findings
	}
	return slices.DeleteFunc(findings, threat.Finding.IsChainedRemoval)
}

// withoutOrdinaryRemovals renames each rm that is a command of the line itself, unless it is aimed at the root or the home directory.
// One in quoted text, in a substitution or behind another program keeps its name.
func withoutOrdinaryRemovals(line string) string {
	file := parseLine(line)
	if file == nil {
		return line
	}
	isEverything := func(word *syntax.Word) bool {
		path := strings.Trim(line[word.Pos().Offset():word.End().Offset()], `"'`)
		return slices.Contains([]string{"", "~", "$HOME", "${HOME}"}, strings.TrimRight(path, `/*"`)) && path != "*"
	}
	renamed := []byte(line)
	syntax.Walk(file, func(node syntax.Node) bool {
		call, isCall := node.(*syntax.CallExpr)
		if isCall && len(call.Args) > 0 && call.Args[0].Lit() == "rm" && !slices.ContainsFunc(call.Args, isEverything) {
			renamed[call.Args[0].Pos().Offset()] = '_'
		}
		_, isSubstitution := node.(*syntax.CmdSubst)
		return !isSubstitution
	})
	return string(renamed)
}

// parseLine returns nil if a line is long or has a syntax error.
func parseLine(line string) *syntax.File {
	// The parser recurses, and the line may be one that the shell has refused for being nested too deeply.
	const maxLength = 16 << 10
	if len(line) > maxLength {
		return nil
	}
	file, err := syntax.NewParser().Parse(strings.NewReader(line), "")
	if err != nil {
		return nil
	}
	return file
}
