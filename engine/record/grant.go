package record

// This file words grants for the lists that group them by project.

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"

	"mcpconsole/approvals"
	"mcpconsole/engine/homedir"
)

// RightWords says what a right allows, to a reader who knows its project. The project itself is "here", and a path in it starts with ./.
func RightWords(right approvals.Need, project, home string) string {
	const itself = "this project"
	short := func(path string) string {
		switch {
		case path == project && filepath.IsAbs(path):
			return itself
		case filepath.IsAbs(path) && approvals.Within(project, path):
			return "." + path[len(project):]
		}
		return homedir.Abbreviate(path, home)
	}
	right.Dir = short(right.Dir)
	switch right.Kind {
	case approvals.ReadDir, approvals.WriteDir, approvals.SecretFile, approvals.Project:
		right.Subject = short(right.Subject)
	case approvals.EachTime:
		right.Subject = homedir.AbbreviateAll(right.Subject, home)
	default:
	}
	if right.Dir == itself {
		return strings.Replace(right.String(), " in "+itself, " here", 1)
	}
	return right.String()
}

// RuleWords says what a saved rule allows or refuses, as [RightWords] does.
func RuleWords(rule approvals.Grant, home string) string {
	if rule.Deny {
		return "never " + RightWords(rule.Need, rule.Project, home)
	}
	return "always " + RightWords(rule.Need, rule.Project, home)
}

// ProjectTitle names the project of a saved rule, as the heading of its group.
func ProjectTitle(project, home string) string {
	if project == approvals.NoProject {
		return "Sessions with no project"
	}
	return cmp.Or(homedir.Abbreviate(project, home), "Every project")
}

// CompareProjects orders the groups of grants: projects by their paths, then sessions with no project, then every project.
func CompareProjects(a, b string) int {
	rank := func(project string) int { return slices.Index([]string{approvals.NoProject, ""}, project) }
	return cmp.Or(cmp.Compare(rank(a), rank(b)), cmp.Compare(a, b))
}
