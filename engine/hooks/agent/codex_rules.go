package agent

// This file finds the user's rules for Codex's commands, and says which of them could apply to a line.

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"
)

// A ruleDecision is what a rule does to a command. One that is allowed runs outside the sandbox, and Codex asks nobody.
type ruleDecision string

const (
	allowRule  ruleDecision = "allow"
	promptRule ruleDecision = "prompt"
	forbidRule ruleDecision = "forbidden"
)

// A prefixRule applies to a command that starts with its pattern, which has the alternatives for each word.
type prefixRule struct {
	pattern  [][]string
	decision ruleDecision
}

type ruleSet []prefixRule

// anyRule stands for a file that cannot be understood. Its patterns match every command.
var anyRule = ruleSet{{decision: allowRule}, {decision: promptRule}, {decision: forbidRule}}

// MayHaveRuleOn looks for a rule that asks about a command, or for a setting that asks about the tool of some MCP server.
func (codex) MayHaveRuleOn(event *Event) bool {
	dir := directoryOfTurn(event)
	if event.Tool == codexShell {
		return rulesFor(event, dir).mayDecide(commandsIn(decodeObject(event.Input).text("command")), promptRule)
	}
	return event.Server != "" && slices.ContainsFunc(codexDirectories(event, dir), func(settings string) bool {
		text, _ := os.ReadFile(filepath.Join(settings, "config.toml")) // Codex does not start if it cannot read this.
		return regexp.MustCompile(`approval_mode["']?\s*=\s*["'](prompt|writes)`).Match(text)
	})
}

const codexSystemDirectory = "/etc/codex"

// codexDirectories lists those from which a conversation in dir may take settings.
func codexDirectories(event *Event, dir string) []string {
	dirs := []string{codexSystemDirectory, event.path(cmp.Or(event.Getenv("CODEX_HOME"), "~/.codex"))}
	for last := ""; filepath.IsAbs(dir) && dir != last; dir = filepath.Dir(dir) {
		last = dir
		if settings := filepath.Join(dir, ".codex"); settings != dirs[1] {
			dirs = append(dirs, settings)
		}
	}
	return dirs
}

func rulesFor(event *Event, dir string) (rules ruleSet) {
	// An administrator's requirements can hold rules that ask or forbid.
	if text, _ := os.ReadFile(filepath.Join(codexSystemDirectory, "requirements.toml")); strings.Contains(string(text), "prefix_rules") {
		rules = ruleSet{{decision: promptRule}}
	}
	for _, settings := range codexDirectories(event, dir) {
		files, err := os.ReadDir(filepath.Join(settings, "rules"))
		if errors.Is(err, fs.ErrPermission) {
			return anyRule
		}
		for _, file := range files {
			if filepath.Ext(file.Name()) != ".rules" || !file.Type().IsRegular() && file.Type() != fs.ModeSymlink {
				continue
			}
			text, err := os.ReadFile(filepath.Join(settings, "rules", file.Name()))
			if err != nil {
				return anyRule
			}
			rules = append(rules, parseRules(string(text))...)
		}
	}
	return rules
}

// mayDecide reports whether a rule with one of these decisions could apply to one of the commands.
func (s ruleSet) mayDecide(commands [][]string, decisions ...ruleDecision) bool {
	return slices.ContainsFunc(s, func(rule prefixRule) bool {
		return slices.Contains(decisions, rule.decision) && slices.ContainsFunc(commands, rule.matches)
	})
}

func (r prefixRule) matches(words []string) bool {
	if len(words) < len(r.pattern) {
		return false
	}
	for i, alternatives := range r.pattern {
		isWord := func(word string) bool {
			return word == words[i] || i == 0 && filepath.Base(word) == filepath.Base(words[0])
		}
		if !slices.ContainsFunc(alternatives, isWord) {
			return false
		}
	}
	return true
}

// commandsIn lists all that Codex could compare with a rule: the shell with the whole line, and each simple command in the line.
func commandsIn(line string) (commands [][]string) {
	for _, shell := range []string{"bash", "zsh", "sh"} {
		commands = append(commands, []string{shell, "-lc", line}, []string{shell, "-c", line})
	}
	return append(commands, simpleCommands(line)...)
}

func simpleCommands(line string) (commands [][]string) {
	file, err := syntax.NewParser().Parse(strings.NewReader(line), "")
	if err != nil {
		return nil // The judge refuses it.
	}
	syntax.Walk(file, func(node syntax.Node) bool {
		if call, ok := node.(*syntax.CallExpr); ok && call.Args != nil {
			commands = append(commands, unquoted(line, call.Args))
		}
		return true
	})
	return commands
}

// unquoted takes the quotes from words. It leaves a word with an expansion as it is written.
func unquoted(line string, args []*syntax.Word) (words []string) {
	for _, word := range args {
		text := line[word.Pos().Offset():word.End().Offset()]
		if !slices.ContainsFunc(word.Parts, isExpansion) {
			text, _ = expand.Literal(&expand.Config{}, word) // It has nothing to expand.
		}
		words = append(words, text)
	}
	return words
}

func isExpansion(part syntax.WordPart) bool {
	switch part := part.(type) {
	case *syntax.Lit, *syntax.SglQuoted:
		return false
	case *syntax.DblQuoted:
		return slices.ContainsFunc(part.Parts, isExpansion)
	}
	return true
}
