package gate

// This file ranks what the scanner finds in a call's arguments by what the call is known to do.

import (
	"cmp"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"mcpconsole/approvals"
	"mcpconsole/engine/homedir"
	"mcpconsole/engine/policy"
	"mcpconsole/engine/record"
	"mcpconsole/engine/threat"
)

// The patterns of the alerts that a verdict raises, however the line is spelled.
const (
	dangerousLine  = "refused as dangerous"
	removalOutside = "deletes outside the project"
)

// findInCall scans a call's arguments. Effect is what the built-in shell's judge has worked out, and is incomplete for a hosted
// tool, whose findings therefore stay as they are.
func findInCall(p *policy.Policy, project string, effect policy.Effect, arguments []byte) []threat.Finding {
	findings := findInArguments(p.Scanner, effect.Complete && effect.Command != "", arguments)
	if len(findings) > 0 && onlySearches(effect) {
		for at, finding := range findings {
			if finding.NamesCode() {
				findings[at].Severity = record.Low
			}
		}
	}
	pattern, words := dangerIn(effect, project, p.Source.UserHome)
	isHigh := func(f threat.Finding) bool { return f.Severity == record.High && f.NamesCode() }
	if pattern == "" || slices.ContainsFunc(findings, isHigh) {
		return findings
	}
	context := p.Mask(homedir.AbbreviateAll(words, p.Source.UserHome))
	return append(findings, threat.Finding{Kind: threat.Destructive, Pattern: pattern, Severity: record.High, Context: context})
}

// dangerIn returns the pattern and the words of the alert that an effect deserves. They are empty if it deserves none.
func dangerIn(effect policy.Effect, project, home string) (pattern, words string) {
	if effect.Danger != "" {
		return dangerousLine, effect.Danger
	}
	for _, need := range effect.Needs {
		if need.Kind != approvals.WriteDir {
			continue
		}
		for _, use := range effect.Paths {
			// The project itself needs the right only if it is not permitted yet.
			isOutside := approvals.Within(need.Subject, use.Path) && !approvals.Within(project, use.Path)
			if use.Destroys && use.Tree && isOutside && !isScratch(use.Path, home) {
				return removalOutside, cmp.Or(need.Why, "the command removes "+use.Path)
			}
		}
	}
	return "", ""
}

// isScratch reports whether a resolved path lies in a temporary directory, which agents clear up all day.
func isScratch(path, home string) bool {
	holds := func(dir string) bool { return strings.HasPrefix(path, dir) }
	return slices.ContainsFunc([]string{"/tmp/", "/private/tmp/"}, holds) && !approvals.Within(home, path)
}

// searchPrograms only look at text, and run none of it. The judge refuses, or asks about, their options that start other programs.
var searchPrograms = []string{"grep", "egrep", "fgrep", "rg", "cat", "head", "tail", "sort", "uniq", "wc", "ls", "cd"}

// onlySearches reports whether a call reads permitted files and does nothing else, so that any code in its arguments is what it looks for.
// That the line is on the read list is not enough, because a configuration may put an interpreter there.
func onlySearches(effect policy.Effect) bool {
	if !effect.Complete || effect.Verdict != record.VerdictRead || len(effect.Needs) > 0 || effect.ReadsSecrets {
		return false
	}
	file := parseLine(effect.Command)
	if file == nil {
		return false
	}
	for node := range syntax.Preorder(file) {
		call, isCall := node.(*syntax.CallExpr)
		if isCall && (len(call.Assigns) > 0 || !slices.Contains(searchPrograms, call.Args[0].Lit())) {
			return false
		}
	}
	return true
}
