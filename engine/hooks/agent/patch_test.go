package agent

import (
	"path/filepath"
	"strings"
	"testing"
)

func patchOf(body string) string { return "*** Begin Patch\n" + body + "\n*** End Patch\n" }

func TestAPatchNamesEveryFileThatItChanges(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "project")
	for patch, want := range map[string]string{
		patchOf("*** Add File: a\n+x\n*** Delete File: b\n*** Update File: c\n*** Move to: d\n@@\n-x\n+y"): "a b c>d",
		patchOf("*** Add File: a\n+x\n \t*** Delete File: b \u00a0"):                                       "a b",
		patchOf("*** Update File: a\n-x\n *** Delete File: b"):                                             "a",
		patchOf("*** Add File: a\n+*** Delete File: b"):                                                    "a",
		patchOf("*** Add File:  a: b"):                                                                     " a: b",
		patchOf("*** Add File: ~/a"):                                                                       "~/a",
		patchOf("*** Add File: link/../../a"):                                                              "../a",
		patchOf("*** Environment ID: local\n*** Delete File: a"):                                           "a",
		patchOf("*** Delete File: a") + patchOf("*** Delete File: b"):                                      "a b",
		strings.ReplaceAll(patchOf("*** Delete File: a"), "\n", "\r\n"):                                    "a",
		"<<'EOF'\n" + patchOf("*** Delete File: a") + "EOF\n":                                              "a",
		patchOf(""):                                         "refused",
		patchOf("*** Copy File: a"):                         "refused",
		patchOf("*** Add File: a\nx"):                       "refused",
		patchOf("*** Delete File: a\n*** Move to: b"):       "refused",
		patchOf("*** Update File: a\n-x\n*** Move to: b"):   "refused",
		patchOf("*** Update File: a\n-x\n\t*** Move to: b"): "refused",
	} {
		action, err := parsePatch(dir, patch)
		var names []string
		for _, edit := range action.Edits {
			name, _ := filepath.Rel(dir, edit.Path)
			if edit.MoveTo != "" {
				name += ">" + filepath.Base(edit.MoveTo)
			}
			names = append(names, filepath.ToSlash(name))
		}
		if err != nil {
			names = append(names, "refused")
		}
		if got := strings.Join(names, " "); got != want {
			t.Errorf("%q changes %q, want %q", patch, got, want)
		}
	}
}

// patchedFiles gives what Codex makes of each file.
var patchedFiles = []struct{ before, hunks, after string }{
	{"a\nb\na\n", "@@\n-a\n+x", "x\nb\na\n"},
	{"a\nb\na\n", "@@ b\n-a\n+x", "a\nb\nx\n"},
	{"a\nb\na\n", "-a\n+x\n*** End of File", "a\nb\nx\n"},
	{"a\nb\na\n", "@@\n-a\n+x\n@@\n-a\n+y", "x\nb\ny\n"},
	{"a\nb\n", "@@ a\n+x", "a\nb\nx\n"},
	{"a\nb\n", "@@\n+x\n@@\n-a", "b\nx\n"},
	{"a\nb\n", " a\n+x\n", "a\nx\nb\n"},
	{"a\n\nb\n", " a\n\n-b", "a\n\n"},
	{" a\na \na\n", "-a\n+x", " a\na \nx\n"},
	{" a\na \n", "-a\n+x", " a\nx\n"},
	{"\ta\nb\n", " a\n-b\n+x", "\ta\nx\n"},
	{"  b\n1\nb\n1\n", "@@ b\n-1\n+2", "  b\n1\nb\n2\n"},
	{"a\r\nb\r\n", " a\n-b\n+x", "a\r\nx\r\n"},
	{"a\nb", "-a\n+x", "x\nb\n"},
	{"", "+x", "x\n"},
	{"*** End Patch\nb\n", " *** End Patch\n-b\n+x", "*** End Patch\nx\n"},
	{"a\n", "-b\n+x", "no match"},
	{"a\n", "@@ b\n+x", "no match"},
}

func TestAPatchIsAppliedAsCodexAppliesIt(t *testing.T) {
	for _, test := range patchedFiles {
		action, err := parsePatch("/", patchOf("*** Update File: f\n"+test.hunks))
		if err != nil {
			t.Fatal(err)
		}
		after, ok := action.Edits[0].Apply(test.before)
		if !ok {
			after = "no match"
		}
		if after != test.after {
			t.Errorf("%q makes %q of %q, want %q", test.hunks, after, test.before, test.after)
		}
	}
}

func TestOnlyALineThatDoesNothingElseIsTakenForAPatch(t *testing.T) {
	for line, want := range map[string]string{
		"apply_patch <<'EOF'\n$(x)\nEOF":            "in ",
		"applypatch <<EOF\nx\nEOF\n":                "in ",
		"cd sub && apply_patch <<\"END\"\nx\nEND":   "in sub",
		"cd 'a b' && apply_patch <<'EOF'\nx\nEOF":   "in a b",
		"apply_patch <<EOF\n$(x)\nEOF":              "a command",
		"apply_patch <<'EOF'\nx\nEOF\nls\nEOF":      "a command",
		"apply_patch <<'EOF'\nEOF\nls\nEOF":         "a command",
		"apply_patch <<'EOF' && ls\nx\nEOF":         "a command",
		"apply_patch <<'EOF' > file\nx\nEOF":        "a command",
		"apply_patch <<-'EOF'\nx\nEOF":              "a command",
		"apply_patch <<'EOF'\nx":                    "a command",
		"cd ~ && apply_patch <<'EOF'\nx\nEOF":       "a command",
		"cd \"$x\" && apply_patch <<'EOF'\nx\nEOF":  "a command",
		"PATH=. apply_patch <<'EOF'\nx\nEOF":        "a command",
		"./apply_patch <<'EOF'\nx\nEOF":             "a command",
		"ls; cd sub && apply_patch <<'EOF'\nx\nEOF": "a command",
	} {
		got := "a command"
		if _, dir, ok := patchIn(line); ok {
			got = "in " + dir
		}
		if got != want {
			t.Errorf("%q is %q, want %q", line, got, want)
		}
	}
}
