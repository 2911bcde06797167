package effects

import (
	"fmt"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"mcpconsole/engine/text"
)

// editFile follows edit_file of server-filesystem, which applies its edits in order to the text with LF line endings.
func (r *toolReport) editFile() {
	path := r.path("path")
	if r.arguments["dryRun"] == true {
		r.say("Only tries out an edit of %s (a dry run)", r.name(path))
		return
	}
	list, isList := r.arguments["edits"].([]any)
	r.edit(path, func(text string) (file, string) {
		text = withLF(text)
		for i, item := range list {
			edit, _ := item.(map[string]any)
			if !object(edit).has("oldText newText", "") || r.ctx.Err() != nil || len(text) > maxFileSize {
				return unknownFile, ""
			}
			old, replacement := withLF(object(edit).text("oldText")), withLF(object(edit).text("newText"))
			if strings.Contains(text, old) {
				text = strings.Replace(text, old, replacement, 1)
				continue
			}
			edited, found := replaceLines(text, old, replacement)
			if !found {
				return file{}, fmt.Sprintf("edit %d matches nothing in it", i+1)
			} else if !edited.hasText() {
				return edited, ""
			}
			text = edited.text
		}
		if !isList {
			return unknownFile, ""
		}
		return textFile(text), ""
	})
}

// replaceLines replaces the first lines that equal those of old but for the space around them. The new lines take their
// indentation from the first line that matched.
func replaceLines(text, old, replacement string) (edited file, found bool) {
	lines, oldLines := strings.Split(text, "\n"), strings.Split(old, "\n")
	haystack := trimmedLines(lines)
	at := strings.Index(haystack, trimmedLines(oldLines))
	if at < 0 {
		return file{}, false
	}
	first := strings.Count(haystack[:at], "\n")
	base := indentation(lines[first])
	newLines := strings.Split(replacement, "\n")
	if len(base)*len(oldLines) > maxFileSize {
		return file{exists: true, withheld: tooLarge}, true
	}
	for i, line := range newLines {
		own := indentation(line)
		switch {
		case i == 0:
			newLines[i] = base + line[len(own):]
		case i < len(oldLines) && own != "" && indentation(oldLines[i]) != "":
			deeper := utf8.RuneCountInString(own) - utf8.RuneCountInString(indentation(oldLines[i]))
			newLines[i] = base + strings.Repeat(" ", max(deeper, 0)) + line[len(own):]
		}
	}
	return textFile(strings.Join(slices.Replace(lines, first, first+len(oldLines), newLines...), "\n")), true
}

// trimmedLines puts a newline on both sides of each trimmed line, so that a search for text finds only whole lines.
func trimmedLines(lines []string) string {
	var joined strings.Builder
	for _, line := range lines {
		joined.WriteString("\n" + strings.TrimFunc(line, isJavaScriptSpace))
	}
	return joined.String() + "\n"
}

func indentation(line string) string {
	return line[:len(line)-len(strings.TrimLeftFunc(line, isJavaScriptSpace))]
}

func isJavaScriptSpace(char rune) bool {
	return char == '\ufeff' || char != '\u0085' && unicode.IsSpace(char)
}

// editBlock follows edit_block of desktop-commander, which gives the edit the file's first line ending, and replaces the
// text only if it occurs as often as expected.
func (r *toolReport) editBlock() {
	expected, given := r.arguments["expected_replacements"].(float64)
	if !given {
		expected = 1
	}
	r.edit(r.path("file_path"), func(content string) (file, string) {
		ending := "\n"
		if at := strings.IndexAny(content, "\r\n"); at >= 0 && strings.HasPrefix(content[at:], "\r\n") {
			ending = "\r\n"
		} else if at >= 0 {
			ending = content[at : at+1]
		}
		convert := strings.NewReplacer("\r\n", ending, "\r", ending, "\n", ending).Replace
		old, replacement := convert(r.arguments.text("old_string")), convert(r.arguments.text("new_string"))
		if old == "" {
			return file{}, "the text to replace is empty"
		}
		count := 0
		for rest := content; strings.Contains(rest, old); count++ { // The server counts matches that overlap.
			if r.ctx.Err() != nil {
				return unknownFile, ""
			}
			rest = rest[strings.Index(rest, old)+1:]
		}
		switch {
		case count == 0 || float64(count) != expected:
			return file{}, fmt.Sprintf("the text occurs %s, not %v", text.Plural(count, "time"), expected)
		case count*len(replacement) > maxFileSize:
			return file{exists: true, withheld: tooLarge}, ""
		}
		return textFile(strings.ReplaceAll(content, old, replacement)), ""
	})
}
