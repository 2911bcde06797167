package document

import (
	"fmt"
	"runtime"
	"strings"
	"testing"
)

// outline lists each scalar with its line, its path and its text.
func outline(n *Node) (lines []string) {
	if n.Kind != Table && n.Kind != List {
		return []string{fmt.Sprintf("%d %s %s", n.lineAt(n.offset), n.Path(), n.Text)}
	}
	for _, child := range n.Children {
		lines = append(lines, outline(child)...)
	}
	return lines
}

func TestTOMLValuesKeepTheirLineAndSpelling(t *testing.T) {
	root, err := Parse("file", []byte(`# a "comment [
numbers = [1.10, 0x1F, 1_000, -inf] # ]
"a.b" . 'c' = 1979-05-27 07:32:00.50Z
text = ["\u00e9\"#", '\', """
[one]\
   two"""", '''
x = 1''''', # '
  ""]
[t.u]
inline = { z = true, y.x = [{ w = 1 }, { w = 2 }],
  v = "}" }
[t]
[[list]]
k = [1]
[[list]]
k.a = 2
k.b = 3
[list.sub]
k = 4`))
	if err != nil {
		t.Fatal(err)
	}
	want := `2 numbers 1.10|2 numbers 0x1F|2 numbers 1000|2 numbers -inf|3 a.b.c 1979-05-27 07:32:00.50Z|` +
		`4 text é"#|4 text \|4 text [one]two"|6 text x = 1''|8 text |` +
		`10 t.u.inline.z true|10 t.u.inline.y.x.w 1|10 t.u.inline.y.x.w 2|11 t.u.inline.v }|` +
		`14 list.k 1|16 list.k.a 2|17 list.k.b 3|19 list.sub.k 4`
	if got := strings.Join(outline(root), "|"); got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}

func TestNothingIsDefinedTwice(t *testing.T) {
	for _, content := range []string{
		"a = 1\na = 2", "a.b = 1\na = { c = 2 }", "a = { b = 1 }\na.c = 2", "a = {}\n[a.b]", "a = []\n[[a]]", "a.b = 1\n[a]",
		"[a]\n[a]", "[a]\n[[a]]", "[[a]]\n[a]", "[a.b]\n[[a]]", "a = { b.c = 1,\nb = 2 }", "[a.b]\n[a]\nb.c = 1",
	} {
		want := fmt.Sprintf("file, line %d: ", 1+strings.Count(content, "\n"))
		_, err := Parse("file", []byte(content))
		if message := fmt.Sprint(err); !strings.HasPrefix(message, want) || !strings.Contains(message, "is already given on line 1") {
			t.Errorf("%q gave %v", content, err)
		}
	}
}

func TestSyntaxErrorsGiveTheLineAndCauseButNoValue(t *testing.T) {
	// Every value holds one of the two secrets, or a part of it.
	const word, number = "qzqz", "7357"
	for _, c := range []struct {
		statement string
		line      int
		cause     string
	}{
		{"a = qzqz", 1, "text without quotes"},
		{"a =", 1, "a value is missing"},
		{"a = 7357qzqz", 1, "the line goes on"},
		{"a = 07357", 1, "not a valid number"},
		{"a = 7357_", 1, "not a valid number"},
		{"a = 7357.e", 1, "not a valid number"},
		{"a = 735773577357735773577357", 1, "not a valid number"},
		{"a = 7357-73-57", 1, "not a valid date"},
		{`a = "qzqz\u7"`, 1, "backslash"},
		{`a = "qzqz\xqz"`, 1, "backslash"},
		{`a = "qzqz`, 1, "quotation mark is not closed"},
		{"a = 'qzqz\x01'", 1, "control character"},
		{"a = [\n'qzqz'\n'qzqz']", 3, "lacks a comma"},
		{"a = ['qzqz',,]", 1, "a comma too many"},
		{"a = { b = 'qzqz' c = 1 }", 1, "lacks a comma"},
		{"a = { b = 'qzqz', b = 1 }", 1, "given twice"},
		{"qzqz", 1, "not followed by ="},
		{"= 'qzqz'", 1, "a key, or a part of one, is missing"},
		{"[a", 1, "bracket is not closed"},
		{"\ufeff[a]", 1, "invisible"},
	} {
		for _, newline := range []string{"\n", "\r\n"} {
			content := strings.ReplaceAll("x = '''\n'''\n# note\n"+c.statement+"\nz = 1\n", "\n", newline)
			_, err := Parse("file", []byte(content))
			message := fmt.Sprint(err)
			if !strings.HasPrefix(message, fmt.Sprintf("file, line %d: ", 3+c.line)) || !strings.Contains(message, c.cause) ||
				strings.Contains(message, word) || strings.Contains(message, number) {
				t.Errorf("%q gave %v", content, err)
			}
		}
	}
}

func TestAKeysLengthIsBounded(t *testing.T) {
	half := strings.Repeat("k", maxKeyLength/2)
	if _, err := Parse("file", []byte(half+" = { "+half+" = 1, "+half[1:]+" = 2 }")); err != nil {
		t.Errorf("at the limit: %v", err)
	}
	_, err := Parse("file", []byte(half+" = { k"+half+" = 1 }"))
	if !strings.Contains(fmt.Sprint(err), "line 1: a key is longer than 1024 bytes") {
		t.Errorf("past the limit: %v", err)
	}
}

// largeTOML has a way to write a file of n parts for each shape that could make reading it quadratic.
var largeTOML = map[string]func(n int) string{
	"tables":       func(n int) string { return numbered("[t%d]\nk = 'v'\n", n) },
	"list":         func(n int) string { return "a = [\n" + numbered("'%d', # ]\n", n) + "]" },
	"string":       func(n int) string { return `a = """` + numbered("[t%d]\\\n", n) + `"""` },
	"inline table": func(n int) string { return "a = {" + numbered("k%d = 1,\n", n) + "}" },
	"long header":  func(n int) string { return "[" + strings.Repeat("t", 10*n) + "]\n" + numbered("k%d = 1\n", n) },
}

func numbered(format string, n int) string {
	var out strings.Builder
	for i := range n {
		fmt.Fprintf(&out, format, i)
	}
	return out.String()
}

// Memory stands in for time here, because it does not depend on the machine's load.
func TestReadingTOMLIsLinear(t *testing.T) {
	allocated := func(content string) uint64 {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		if _, err := Parse("file", []byte(content)); err != nil {
			t.Fatal(err)
		}
		runtime.ReadMemStats(&after)
		return after.TotalAlloc - before.TotalAlloc
	}
	for name, write := range largeTOML {
		if small, large := allocated(write(1000)), allocated(write(8000)); large > 16*small {
			t.Errorf("%s: 8 times the text took %d times the memory", name, large/small)
		}
	}
}

func BenchmarkParseTOML(b *testing.B) {
	for name, write := range largeTOML {
		for _, n := range []int{1000, 100_000} {
			b.Run(fmt.Sprint(name, "/", n), func(b *testing.B) {
				content := []byte(write(n))
				b.SetBytes(int64(len(content)))
				for b.Loop() {
					if _, err := Parse("file", content); err != nil {
						b.Fatal(err)
					}
				}
			})
		}
	}
}
