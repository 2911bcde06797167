package tui

// This file decides which arguments the main view of a prompt need not repeat.

import (
	"slices"
	"strings"

	"mcpconsole/approvals"
	"mcpconsole/engine/text"
)

// patchTool is the tool with which Codex edits files.
const patchTool = "apply_patch"

// editShapes are the sets of arguments in which file tools take new text.
var editShapes = [][]string{{"content"}, {"edits"}, {"old_string", "new_string"}}

// editPlacers are the arguments in which an agent's own tools say where an edit applies. The diff shows that too.
var editPlacers = []string{"file_path", "replace_all", "allow_multiple"}

// abridge removes the arguments that the command or the diff shows. What a hosted tool does with its arguments is only
// inferred, so of those it just replaces the edit's text by its size.
func (w wording) abridge(arguments *node) {
	if w.Command != "" {
		arguments.children = slices.DeleteFunc(arguments.children, func(n *node) bool { return n.key == "command" && n.text == w.Command })
		return
	}
	hasWholeDiff := func(effect approvals.Effect) bool {
		return effect.Diff != "" && !effect.DiffCut
	}
	if !slices.ContainsFunc(w.Effects, hasWholeDiff) {
		return
	}
	shown := append(editArguments(arguments), w.shownPatch(arguments)...)
	if w.OwnTool && len(shown) > 0 {
		isShown := func(n *node) bool { return slices.Contains(shown, n) || slices.Contains(editPlacers, n.key) }
		arguments.children = slices.DeleteFunc(arguments.children, isShown)
		return
	}
	for _, argument := range shown {
		size := text.Plural(len(argument.children), "edit")
		if argument.kind == stringNode {
			size = text.Plural(len(splitLines(argument.text)), "line")
		}
		*argument = node{key: argument.key, text: size + ", shown as the diff"}
	}
}

// shownPatch returns the one argument of an agent's patch, if each file that the patch writes has its whole diff among the effects.
func (w wording) shownPatch(arguments *node) []*node {
	if !w.OwnTool || w.Tool != patchTool || !areStrings(arguments.children, "command") {
		return nil
	}
	patch := arguments.children[0].text
	unshown := strings.Count(patch, "*** Add File:") + strings.Count(patch, "*** Update File:")
	for _, effect := range w.Effects {
		if effect.DiffCut {
			return nil
		}
		unshown -= ifElse(effect.Diff != "", 1, 0)
	}
	if unshown != 0 {
		return nil
	}
	return arguments.children
}

// editArguments returns the arguments that hold an edit's text. It returns none unless they have
// exactly one of the known shapes, because the diff might then leave out some of what they say.
func editArguments(arguments *node) []*node {
	known := slices.Concat(editShapes...)
	found := slices.DeleteFunc(slices.Clone(arguments.children), func(n *node) bool { return !slices.Contains(known, strings.ToLower(n.key)) })
	if len(found) == 1 && found[0].key == "edits" && found[0].kind == arrayNode {
		otherShape := func(edit *node) bool { return !areStrings(edit.children, "oldText", "newText") }
		return ifElse(slices.ContainsFunc(found[0].children, otherShape), nil, found)
	}
	return ifElse(slices.ContainsFunc(editShapes, func(keys []string) bool { return areStrings(found, keys...) }), found, nil)
}

// areStrings reports whether the members are one string for each of the keys, and nothing else.
func areStrings(members []*node, keys ...string) bool {
	missing := func(key string) bool {
		return !slices.ContainsFunc(members, func(n *node) bool { return n.key == key && n.kind == stringNode })
	}
	return len(members) == len(keys) && !slices.ContainsFunc(keys, missing)
}
