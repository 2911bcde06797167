package effects

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"mcpconsole/engine/protect"
	"mcpconsole/engine/shell/judge"
	"mcpconsole/engine/shell/programs"
	"mcpconsole/engine/text"
)

const noFile = "/dev/null"

var hunkHeader = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^@@ -\d+(?:,(\d+))? \+\d+(?:,(\d+))? @@`) })

// A filePatch is the part of a unified diff that concerns one file.
type filePatch struct{ from, to, hunks string }

// newText returns the lines that the hunks keep or add.
func (p filePatch) newText() string {
	var out strings.Builder
	for line := range strings.Lines(p.hunks) {
		if line[0] == ' ' || line[0] == '+' {
			out.WriteString(line[1:])
		}
	}
	return out.String()
}

// patch reports what the program patch changes, and whether it could.
func (r *lineReport) patch(stage judge.Stage) bool {
	options := programs.Parse("-p|--strip= -i|--input= -u|--unified -s|--silent -N|--forward -t|--batch", stage.Run.Args[1:], false)
	if !isKnown(stage.Run) || len(options.Unknown) > 0 || len(options.Operands) > 2 {
		return false
	}
	operands := append(slices.Clone(options.Operands), "", "")
	return r.showPatch(stage, stage.Run.Dir, cmp.Or(options.Value("-i"), operands[1]), operands[0], options.Value("-p"))
}

// showPatch shows the hunks of the patch in the file named source, or else on the stage's input, and reports whether it understood them.
// Target, if set, is the one file to change. Strip is how many directories to take off a name, or empty for all of them.
// It does not check that the hunks apply.
func (r *lineReport) showPatch(stage judge.Stage, dir, source, target, strip string) bool {
	input := unknownFile
	redirected := slices.IndexFunc(stage.Paths, func(use judge.Use) bool { return use.Redirected && use.Mode == programs.Read })
	switch {
	case source != "" && source != "-":
		input = r.source(stage, source)
	case stage.Input != nil:
		input = textFile(*stage.Input)
	case redirected >= 0:
		input = r.read(stage.Paths[redirected].Path)
	}
	patches := parsePatch(withLF(input.text))
	for i := range patches {
		p := &patches[i]
		p.from = cmp.Or(target, stripName(p.from, strip))
		p.to = cmp.Or(target, stripName(p.to, strip))
		if p.from == "" || p.to == "" || p.from != p.to && p.from != noFile && p.to != noFile {
			return false // The program would choose between the names.
		}
	}
	for _, p := range patches {
		if p.to == noFile {
			r.remove(deletes, protect.ResolveIn(dir, p.from))
			continue
		}
		path := protect.ResolveIn(dir, p.to)
		if stage.Input == nil { // The patch is a file too, and may hold secrets of its own.
			r.secrets.Learn(p.newText())
		}
		r.showHunks(path, p)
		r.plan(path, unknownFile)
	}
	return len(patches) > 0
}

// showHunks shows what a patch does to one file. Without the file's text, its secrets could not be found in the hunks.
func (r *report) showHunks(path string, p filePatch) {
	if r.isSecret(path) || r.isFull() {
		r.write(edits, path, unknownFile)
		return
	}
	before := r.read(path)
	if before.withheld != "" {
		r.write(edits, path, before)
		return
	}
	r.secrets.Learn(before.text)
	hunks := r.secrets.Mask(p.hunks, p.newText())
	if before.exists {
		r.showDiff(edits, path, hunks, "if the patch applies")
	} else {
		r.showDiff(creates, path, hunks)
	}
}

func stripName(name, strip string) string {
	parts := strings.Split(name, "/")
	count, err := strconv.Atoi(cmp.Or(strip, strconv.Itoa(len(parts)-1)))
	switch {
	case name == noFile:
		return name
	case err != nil || count < 0 || count >= len(parts) || strings.HasPrefix(name, `"`):
		return ""
	}
	return strings.Join(parts[count:], "/")
}

// parsePatch returns nothing unless it understands every line, since another kind of diff may stand between unified ones.
func parsePatch(patch string) (patches []filePatch) {
	lines := slices.Collect(strings.Lines(text.PlainLines(patch)))
	name := func(line string) string {
		name, _, _ := strings.Cut(strings.TrimSpace(line[len("--- "):]), "\t")
		return name
	}
	headers := 0
	for len(lines) > 0 {
		starts := func(prefix string) bool { return strings.HasPrefix(lines[0], prefix) }
		switch {
		case starts("--- ") && len(lines) > 1 && strings.HasPrefix(lines[1], "+++ "):
			p := filePatch{from: name(lines[0]), to: name(lines[1])}
			if p.hunks, lines = parseHunks(lines[2:]); p.hunks == "" {
				return nil
			}
			patches = append(patches, p)
			continue
		case starts("diff "):
			headers++
		case !slices.ContainsFunc([]string{"index ", "new file mode 100", "deleted file mode ", `\`, "\n"}, starts):
			return nil
		}
		lines = lines[1:]
	}
	if headers > len(patches) { // An empty file is created or deleted with no hunks.
		return nil
	}
	return patches
}

func parseHunks(lines []string) (string, []string) {
	var hunks strings.Builder
	var removed, added int // the lines that the current hunk still has of the old and the new text
	for ; len(lines) > 0; lines = lines[1:] {
		line := lines[0]
		if line == "\n" {
			line = " \n"
		}
		switch {
		case line[0] == '\\':
			continue
		case removed == 0 && added == 0:
			header := hunkHeader().FindStringSubmatch(line)
			if header == nil {
				return hunks.String(), lines
			}
			removed, _ = strconv.Atoi(cmp.Or(header[1], "1"))
			added, _ = strconv.Atoi(cmp.Or(header[2], "1"))
		case line[0] == ' ':
			removed--
			added--
		case line[0] == '-':
			removed--
		case line[0] == '+':
			added--
		default:
			return "", nil
		}
		hunks.WriteString(line)
	}
	if removed != 0 || added != 0 {
		return "", nil
	}
	return hunks.String(), nil
}
