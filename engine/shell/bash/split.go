package bash

import (
	"slices"
	"strings"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"
)

// Split splits a value into fields at the characters of ifs. Unlike the interpreter, it keeps the empty field between two commas.
func Split(value, ifs string) []string {
	return ReadFields(value, ifs, -1, true)
}

// ReadFields splits a line as read does, into count fields or, if count is negative, into as many as it has.
func ReadFields(line, ifs string, count int, raw bool) []string {
	// The interpreter would replace bytes that are not UTF-8, so they pass through it as characters of a private use plane.
	const firstStandIn = 0x10ff00
	config := &expand.Config{Env: expand.ListEnviron("IFS=" + ifs)}
	if strings.ToValidUTF8(line, "") == line {
		return expand.ReadFields(config, line, count, raw)
	}
	var standIns []string
	for b := 0x80; b <= 0xff; b++ {
		standIns = append(standIns, string(rune(firstStandIn+b)), string([]byte{byte(b)}))
	}
	var valid strings.Builder
	for at, char := range line {
		if !strings.HasPrefix(line[at:], string(char)) {
			char = firstStandIn + rune(line[at])
		}
		valid.WriteRune(char)
	}
	fields := expand.ReadFields(config, valid.String(), count, raw)
	restore := strings.NewReplacer(standIns...)
	for i, field := range fields {
		fields[i] = restore.Replace(field)
	}
	return fields
}

// IFS returns the characters at which fields are split.
func IFS(env expand.Environ) string {
	if ifs := env.Get("IFS"); ifs.IsSet() {
		return ifs.String()
	}
	return " \t\n"
}

// IsSingleValue reports whether a word is one unquoted expansion of a single value, such as $name or $(…).
func IsSingleValue(word *syntax.Word) bool {
	if len(word.Parts) != 1 {
		return false
	}
	_, isCommand := word.Parts[0].(*syntax.CmdSubst)
	p, isParameter := word.Parts[0].(*syntax.ParamExp)
	return isCommand || isParameter && !IsList(p) && p.Names == 0 && p.Param.Value != BlankName
}

// MayChangeWhenSplit reports whether splitting, braces or a glob could make a word anything but the one field that it looks like.
func MayChangeWhenSplit(word *syntax.Word) bool {
	return slices.ContainsFunc(word.Parts, func(part syntax.WordPart) bool {
		switch part := part.(type) {
		case *syntax.Lit:
			return strings.ContainsAny(part.Value, "*?[{")
		case *syntax.ParamExp:
			return part.Param.Value != BlankName
		case *syntax.CmdSubst:
			return true
		}
		return false
	})
}
