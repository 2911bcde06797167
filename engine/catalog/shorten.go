package catalog

// This file fits a long name into maxNameLength. A model picks a tool by its name, and tools often differ in one word
// only, so every word keeps its start. The result depends on the one name alone, and so stays as other tools come and go.

import (
	"slices"
	"strings"
	"unicode"
)

const (
	// A prefix of up to maxWholePrefix stays as it is in a shortened name. A longer one is abbreviated to shortPrefixLength.
	maxWholePrefix, shortPrefixLength = 22, 18
	// minWordLength is how many letters an abbreviated word keeps.
	minWordLength = 3
)

// actions are abbreviated last, because taking one of them for another does the most harm.
var actions = []string{
	"list", "read", "search", "create", "insert", "write", "update", "delete", "remove", "enable", "disable",
	"start", "stop", "approve", "reject", "cancel", "import", "export",
}

// shortTag keeps apart the names whose abbreviations are the same.
func shortTag(seed string) string { return tagged("", seed)[:len("-0000")] }

func shortPrefix(prefix string) string {
	if len(prefix) <= maxWholePrefix {
		return prefix
	}
	words := without(wordsOf(prefix), []string{"mcp", "server"})
	ending := shortTag(prefix) + separator
	return abbreviate(words, "-", shortPrefixLength-len(ending)) + ending
}

// shortName is for a name that is too long, or that another has taken. With the first seed it need not have a tag.
func shortName(prefix, name, seed string) string {
	start := shortPrefix(prefix)
	if whole := start + name; len(whole) <= maxNameLength && plain(name) == name && seed == name {
		return whole
	}
	tag := shortTag(seed)
	room := maxNameLength - len(start) - len(tag)
	// Many servers begin each name with their own, which the prefix says already.
	words := without(wordsOf(plain(name)), wordsOf(prefix))
	if len(strings.Join(words, "_")) > room {
		words = without(words, []string{"a", "an", "the", "of", "for", "and"})
	}
	return start + abbreviate(words, "_", room) + tag
}

// without returns the words that are not among the others, or all of them if none would be left.
func without(words, others []string) []string {
	left := slices.DeleteFunc(slices.Clone(words), func(word string) bool { return isAmong(word, others) })
	if len(left) == 0 {
		return words
	}
	return left
}

func isAmong(word string, words []string) bool {
	return slices.ContainsFunc(words, func(other string) bool { return strings.EqualFold(word, other) })
}

// wordsOf splits a name at its underscores and hyphens, and before the capitals of camel case.
func wordsOf(name string) (words []string) {
	for part := range strings.FieldsFuncSeq(name, func(r rune) bool { return r == '_' || r == '-' }) {
		start := 0
		for at := 1; at < len(part); at++ {
			if unicode.IsUpper(rune(part[at])) && !unicode.IsUpper(rune(part[at-1])) {
				words = append(words, part[start:at])
				start = at
			}
		}
		words = append(words, part[start:])
	}
	return words
}

// abbreviate joins words within limit. It takes letters from the ends of the longest words. The actions and the last
// word, which most often tell tools apart, lose letters only when the others are short. If that fails, words go from the middle.
func abbreviate(words []string, joint string, limit int) string {
	// No more than this can be kept, and it bounds the work.
	if len(words) > limit {
		words = slices.Concat(words[:limit/2], words[len(words)-limit/2:])
	}
	for at, word := range words {
		if len(word) > limit {
			words[at] = word[:limit/2] + word[len(word)-limit/2:]
		}
	}
	for len(strings.Join(words, joint)) > limit {
		at := longestWord(words[:len(words)-1], actions)
		if at < 0 {
			at = longestWord(words, actions)
		}
		if at < 0 {
			at = longestWord(words, nil)
		}
		switch {
		case at >= 0:
			words[at] = withoutOneLetter(words[at], len(words) == 1)
		case len(words) > 2:
			words = slices.Delete(words, (len(words)-1)/2, (len(words)+1)/2)
		default:
			whole := strings.Join(words, joint)
			return whole[:limit/2] + whole[len(whole)-limit/2:]
		}
	}
	return strings.Join(words, joint)
}

// longestWord returns the index of the word from which a letter is best taken, or -1.
func longestWord(words, except []string) int {
	longest := -1
	most := minWordLength
	for at, word := range words {
		if letters := len(stemOf(word)); letters > most && !isAmong(word, except) {
			longest = at
			most = letters
		}
	}
	return longest
}

// stemOf leaves out a word's final digits, which are never removed.
func stemOf(word string) string { return strings.TrimRight(word, "0123456789") }

// withoutOneLetter takes the last letter or, if the word is a whole name and so must keep its end, the middle one.
func withoutOneLetter(word string, isWholeName bool) string {
	at := len(stemOf(word)) - 1
	if isWholeName {
		at /= 2
	}
	return word[:at] + word[at+1:]
}
