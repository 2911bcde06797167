package bash

// The interpreter lets *.env and ?* match names that start with a dot, and drops a slash of dir//*. It does not show its patterns to a
// handler, so [Fields] expands a word without globs first, and then matches each pattern on its own.

import (
	"io"
	"io/fs"
	"iter"
	"path/filepath"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/pattern"
	"mvdan.cc/sh/v3/syntax"
)

// MayGlob reports whether a word could give a pattern for file names.
func MayGlob(word *syntax.Word) bool {
	return word.Lit() != "[" && slices.ContainsFunc(word.Parts, func(part syntax.WordPart) bool {
		switch part := part.(type) {
		case *syntax.Lit:
			return strings.ContainsAny(part.Value, "*?[")
		case *syntax.ParamExp:
			return !part.Length && (part.Param.Value != BlankName || part.Exp != nil)
		case *syntax.CmdSubst, *syntax.ExtGlob:
			return true
		}
		return false
	})
}

// Fields expands words as the arguments of a command. The environment of config must be writable.
func Fields(config *expand.Config, words ...*syntax.Word) iter.Seq2[string, error] {
	return func(yield func(string, error) bool) {
		for _, word := range words {
			for field, err := range markedFields(config, word) {
				var names []string
				if err == nil {
					names, err = glob(config, field)
				}
				if err != nil {
					yield("", err)
					return
				}
				for _, name := range names {
					if !yield(name, nil) {
						return
					}
				}
			}
		}
	}
}

// markedFields expands a word without globs, and marks what was quoted.
func markedFields(config *expand.Config, word *syntax.Word) iter.Seq2[string, error] {
	plain := *config
	plain.ReadDir2 = nil
	if config.ReadDir2 == nil {
		return expand.FieldsSeq(&plain, word)
	}
	quotedParts := map[*syntax.CmdSubst]syntax.WordPart{}
	computed := func(part syntax.WordPart) syntax.WordPart {
		trigger := &syntax.CmdSubst{}
		quotedParts[trigger] = part
		return Quoted(trigger, ComputedFields())
	}
	var parts []syntax.WordPart
	for i, part := range QuoteEscapes(word.Parts) {
		switch written := part.(type) {
		case *syntax.SglQuoted:
			part = &syntax.SglQuoted{Value: markQuoted(written.Value)}
		case *syntax.DblQuoted:
			part = computed(written)
		case *syntax.Lit:
			if i == 0 && strings.HasPrefix(written.Value, "~/") {
				parts = append(parts, computed(Text("~")))
				part = Text(written.Value[1:])
			}
		}
		parts = append(parts, part)
	}
	env := &Computed{WriteEnviron: config.Env.(expand.WriteEnviron)}
	marking := plain
	marking.Env = env
	marking.CmdSubst = func(w io.Writer, substitution *syntax.CmdSubst) (err error) {
		part, ok := quotedParts[substitution]
		if !ok {
			return config.CmdSubst(w, substitution)
		}
		env.Fields, err = expand.Fields(&plain, Word(part))
		for i, field := range env.Fields {
			env.Fields[i] = markQuoted(field)
		}
		return err
	}
	return expand.FieldsSeq(&marking, Word(parts...))
}

// glob returns the names that a marked field matches, or else its text.
func glob(config *expand.Config, field string) ([]string, error) {
	text := unmark(field)
	if config.ReadDir2 == nil || !strings.ContainsAny(field, "*?[") || !pattern.HasMeta(escapeMarked(field), 0) {
		return []string{text}, nil
	}
	source := escapeMarked(field)
	if config.NoCaseGlob && (strings.Contains(source, "[:upper:]") || strings.Contains(source, "[:lower:]")) {
		return nil, Difference{"[:upper:] or [:lower:] while nocaseglob is on", "Use find"}
	}
	levels := strings.Split(source, "/")
	hasDotPattern := slices.ContainsFunc(levels, func(level string) bool { return startsWithDot(level) && pattern.HasMeta(level, 0) })
	mustFilter := hasDotPattern && !config.DotGlob && slices.ContainsFunc(levels, mayMistakeDot)
	if mustFilter && config.GlobStar && slices.Contains(levels, "**") {
		return nil, Difference{"** together with patterns for both dot files and other files", "Use find"}
	}
	widened := WidenClasses(source)
	matching := *config
	matching.NullGlob = true
	matching.Env = expand.ListEnviron("IFS=", "PWD="+config.Env.Get("PWD").String(), "glob="+widened)
	if !hasDotPattern && !config.DotGlob {
		matching.ReadDir2 = withoutDotFiles(config.ReadDir2)
	}
	names, err := expand.Fields(&matching, Word(Parameter("glob")))
	if slices.Equal(names, []string{widened}) { // The pattern is not valid.
		return []string{text}, nil
	}
	if mustFilter {
		names = slices.DeleteFunc(names, func(name string) bool { return hasMistakenDot(levels, name) })
	}
	if len(names) == 0 && !config.NullGlob {
		return []string{text}, err
	}
	restoreSlashes(names, text, levels)
	return names, err
}

// startsWithDot reports whether the pattern for one level of a path asks for a leading dot, as .* and @(.a|b*) do.
func startsWithDot(level string) bool {
	return strings.HasPrefix(strings.TrimPrefix(level, `\`), ".") || strings.Index(level, "(") == 1 &&
		(strings.Contains(level, "(.") || strings.Contains(level, "|."))
}

// mayMistakeDot reports whether the interpreter could let the pattern for one level match a leading dot that it does not ask for.
func mayMistakeDot(level string) bool {
	return pattern.HasMeta(level, 0) && !startsWithDot(level) && strings.Trim(level, "*") != ""
}

func hasMistakenDot(levels []string, path string) bool {
	levels = slices.DeleteFunc(slices.Clone(levels), func(level string) bool { return level == "" })
	for i, name := range strings.FieldsFunc(filepath.ToSlash(path), func(char rune) bool { return char == '/' }) {
		if i < len(levels) && name[0] == '.' && mayMistakeDot(levels[i]) {
			return true
		}
	}
	return false
}

// An Unlisted entry stands for a whole directory that may not be listed. Asking for its name counts as listing the directory.
type Unlisted interface{ IsUnlisted() }

func withoutDotFiles(readDir func(string) ([]fs.DirEntry, error)) func(string) ([]fs.DirEntry, error) {
	return func(path string) ([]fs.DirEntry, error) {
		entries, err := readDir(path)
		return slices.DeleteFunc(entries, func(entry fs.DirEntry) bool {
			_, isUnlisted := entry.(Unlisted)
			return !isUnlisted && strings.HasPrefix(entry.Name(), ".")
		}), err
	}
}

// restoreSlashes spells the directories before the first pattern as they were written. Bash drops repeated slashes only after that.
func restoreSlashes(names []string, text string, levels []string) {
	first := slices.IndexFunc(levels, func(level string) bool { return pattern.HasMeta(level, 0) })
	written := strings.Join(strings.SplitAfter(text, "/")[:max(first, 0)], "")
	shortened := written
	for strings.Contains(shortened, "//") {
		shortened = strings.ReplaceAll(shortened, "//", "/")
	}
	for i, name := range names {
		if rest, ok := strings.CutPrefix(name, shortened); ok && shortened != written {
			names[i] = written + rest
		}
	}
}
