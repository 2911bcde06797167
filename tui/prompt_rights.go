package tui

// This file names, in few words, what each answer to a request would keep.

import (
	"slices"
	"strings"

	"mcpconsole/approvals"
)

// sessionWords names what an approval for the session grants. It is empty if that is no more than an approval of one call grants.
func (w wording) sessionWords() string {
	rights, _ := w.Grants(approvals.Session)
	words := listed(w.actions(rights), w.placesAfterActions(rights))
	return onlyIf(words != "" && w.sessionGoesOn(), words+", this session")
}

// sessionGoesOn reports whether a grant for the session could still be used. That of a call by hand ends with the call.
func (w wording) sessionGoesOn() bool { return !w.ByHand || w.Running }

// projectWords names what the answer p grants. It is empty if the request does not offer that.
func (w wording) projectWords() string {
	rights, _ := w.Grants(approvals.ProjectSession)
	words := onlyIf(len(placeRights(rights)) > 0, "all files and ") + "any sandboxed work " + w.where(w.Project)
	return onlyIf(w.OffersProject, words+", this session")
}

// alwaysWords names what an approval for always keeps. It is empty if that would save no rule.
func (w wording) alwaysWords() string {
	forSession, rules := w.Grants(approvals.Always)
	if len(rules) == 0 {
		return ""
	}
	ofSession, _ := w.Grants(approvals.Session)
	// Beside p and P there is no room to repeat the answer for the session, which stands just before this one and grants no less.
	if w.OffersProject && (approvals.Uncovered(ofSession, slices.Concat(rules, forSession)) == nil || w.places(rules) != "") {
		return "always"
	}
	actions, places := w.actions(rules), w.placesAfterActions(rules)
	// The answer for the session is on screen too, so a list that it spells out need not be repeated.
	if w.sessionGoesOn() && actions != "" && len(placeRights(rules)) > 1 && w.places(rules) == w.places(ofSession) {
		places = "and the same paths"
	}
	rest := listed(w.actions(forSession), w.placesAfterActions(forSession))
	return "always " + listed(actions, places) + onlyIf(rest != "", "; and "+rest+", this session")
}

// neverWords names what a denial for always refuses. It is empty if that would save no rule.
func (w wording) neverWords() string {
	var names []string
	refusals := w.Refusals()
	for _, refusal := range refusals {
		switch refusal.Kind {
		case approvals.Tool:
			names = append(names, w.toolName(refusal.Subject))
		case approvals.Program, approvals.Category:
			names = withNew(names, programName(refusal)+onlyIf(refusal.Irreversible, " where it cannot be undone"))
		}
	}
	words := listed(append(names, w.places(refusals))...)
	return onlyIf(words != "", "never "+words)
}

// actions names the programs, categories and tools among the rights, each with the directory in which it holds.
func (w wording) actions(rights []approvals.Need) string {
	var dirs, phrases []string
	byDir := map[string][]approvals.Need{}
	for _, right := range rights {
		switch right.Kind {
		case approvals.Tool:
			phrases = append(phrases, w.toolWords(right))
		case approvals.Program, approvals.Category:
			dirs = withNew(dirs, right.Dir)
			byDir[right.Dir] = append(byDir[right.Dir], right)
		}
	}
	for _, dir := range dirs {
		words := joined(append(programWords(byDir[dir]), categoryWords(byDir[dir], hasLogin(rights))...))
		// Programs that inspect the system do so from anywhere.
		placeless := dir == "" && !slices.ContainsFunc(byDir[dir], func(n approvals.Need) bool { return n.Subject != approvals.System })
		phrases = append(phrases, words+onlyIf(!placeless, " "+w.where(dir)))
	}
	return listed(phrases...)
}

func (w wording) where(dir string) string {
	switch {
	case dir == "":
		return "in any permitted directory"
	case dir == w.Project && !w.startsElsewhere():
		return "here"
	}
	return "in " + w.path(dir)
}

func (w wording) toolWords(right approvals.Need) string {
	name := w.toolName(right.Subject)
	switch right.Dir {
	case "":
		return name + " with any arguments"
	case approvals.NoPaths:
		return name + " with any arguments but paths"
	}
	return name + " on paths " + w.where(right.Dir)
}

// programName returns the program that a right is for, or "" if it is for a whole category.
func programName(right approvals.Need) string {
	name := ifElse(right.Kind == approvals.Program, right.Subject, right.Program)
	return onlyIf(name != "", "`"+safe(name)+"`")
}

// programWords names the programs among the rights, and says which of them may delete or use the network.
func programWords(rights []approvals.Need) (phrases []string) {
	var deleting, online, other []string
	for _, right := range rights {
		switch name := programName(right); {
		case name == "":
		case right.Kind == approvals.Category && right.Subject == approvals.Delete:
			deleting = withNew(deleting, name)
		case right.Kind == approvals.Category && right.Subject == approvals.Network:
			online = withNew(online, name)
		default:
			other = withNew(other, name)
		}
	}
	phrases = slices.DeleteFunc(other, func(name string) bool { return slices.Contains(deleting, name) || slices.Contains(online, name) })
	if online != nil {
		phrases = append(phrases, joined(online)+" with the network")
	}
	if deleting != nil {
		phrases = append(phrases, "deleting with "+joined(deleting))
	}
	return phrases
}

func hasLogin(rights []approvals.Need) bool {
	return slices.ContainsFunc(rights, func(right approvals.Need) bool { return right.Kind == approvals.Login })
}

// categoryWords names the whole categories among the rights. Brief is for an answer whose row must hold a host and a login too.
func categoryWords(rights []approvals.Need, brief bool) (phrases []string) {
	names := map[string]string{
		approvals.Write:  ifElse(brief, "writing", "changing files"),
		approvals.Delete: "deleting", approvals.System: "system programs", approvals.Network: "the network",
		approvals.NoUndo: "changes that cannot be undone",
	}
	for _, right := range rights {
		if right.Kind == approvals.Category && right.Program == "" {
			phrases = append(phrases, names[right.Subject])
		}
	}
	return phrases
}

// placeKinds are the kinds of right that are about a path or a host, each with the words that come before those.
var placeKinds = []struct {
	kind  approvals.Kind
	words string
}{{approvals.SecretFile, "the secrets in "}, {approvals.WriteDir, "writing to "}, {approvals.ReadDir, "reading "}, {approvals.Host, ""}}

func placeRights(rights []approvals.Need) []approvals.Need {
	return slices.DeleteFunc(slices.Clone(rights), func(n approvals.Need) bool {
		return n.Kind != approvals.ReadDir && n.Kind != approvals.WriteDir && n.Kind != approvals.SecretFile
	})
}

// places names the directories, files of secrets, hosts and logins among the rights.
func (w wording) places(rights []approvals.Need) string {
	var phrases []string
	for _, group := range placeKinds {
		var paths []string
		for _, right := range rights {
			if right.Kind == group.kind {
				paths = withNew(paths, w.placeName(right))
			}
		}
		phrases = append(phrases, onlyIf(paths != nil, group.words+joined(paths)))
	}
	return listed(append(phrases, onlyIf(hasLogin(rights), "your login"))...)
}

// placesAfterActions is like places, but does not repeat a directory in which the actions among the rights write.
func (w wording) placesAfterActions(rights []approvals.Need) string {
	var dirs, changed []string
	for _, right := range rights {
		if right.Kind == approvals.Tool || right.Kind == approvals.Program || right.Kind == approvals.Category {
			dirs = withNew(dirs, right.Dir)
		}
		if right.Kind == approvals.Category && right.Subject == approvals.Write && right.Program == "" {
			changed = append(changed, right.Dir)
		}
	}
	var there string
	var others []approvals.Need
	for _, right := range rights {
		switch {
		case right.Kind == approvals.WriteDir && slices.Contains(changed, right.Subject):
		case right.Kind == approvals.WriteDir && slices.Equal(dirs, []string{right.Subject}):
			there = "writing there"
		default:
			others = append(others, right)
		}
	}
	return listed(there, w.places(others))
}

// placeName returns the path or the host of a right. The usual port of the web is left out.
func (w wording) placeName(right approvals.Need) string {
	if right.Kind == approvals.Host {
		return quotedPath(strings.TrimSuffix(right.Subject, ":443"))
	}
	return w.path(right.Subject)
}

// withNew appends a word to a list that does not have it yet.
func withNew(list []string, word string) []string {
	if slices.Contains(list, word) {
		return list
	}
	return append(list, word)
}

// listed joins the phrases that are not empty with commas.
func listed(phrases ...string) string {
	return strings.Join(slices.DeleteFunc(phrases, func(phrase string) bool { return phrase == "" }), ", ")
}

// joined returns words as in "a, b and c".
func joined(words []string) string {
	if len(words) < 2 {
		return strings.Join(words, "")
	}
	return strings.Join(words[:len(words)-1], ", ") + " and " + words[len(words)-1]
}
