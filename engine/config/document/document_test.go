package document

import (
	"fmt"
	"strings"
	"testing"
)

func TestNestingIsBounded(t *testing.T) {
	// Each form has depth tables and lists inside one another, the file's own included.
	for name, form := range map[string]func(depth int) string{
		"JSON lists":   func(d int) string { return "{\n\"a\": " + strings.Repeat("[", d-1) + strings.Repeat("]", d-1) + "}" },
		"JSON objects": func(d int) string { return "\n" + strings.Repeat(`{"\"}": /*/ } */`, d) + "1" + strings.Repeat("}", d) },
		"TOML lists":   func(d int) string { return "\na = " + strings.Repeat("[", d-1) + strings.Repeat("]", d-1) },
		"TOML tables":  func(d int) string { return "\na = " + strings.Repeat("{a=", d-1) + "1" + strings.Repeat("}", d-1) },
		"dotted keys":  func(d int) string { return "\n" + strings.Repeat("a.", d-1) + "a = 1" },
		"a header":     func(d int) string { return "\n[" + strings.Repeat("a.", d-1) + "a]" },
	} {
		if _, err := Parse("file", []byte(form(maxDepth))); err != nil {
			t.Errorf("%s at the limit: %.200v", name, err)
		}
		for _, depth := range []int{maxDepth + 1, 100_000} {
			_, err := Parse("file", []byte(form(depth)))
			if want := fmt.Sprintf("file, line 2: values are nested more than %d deep", maxDepth); !strings.HasPrefix(fmt.Sprint(err), want) {
				t.Errorf("%s, %d deep: %.200v", name, depth, err)
			}
		}
	}
}

func TestBracketsInTextAndCommentsAreNotNesting(t *testing.T) {
	many := strings.Repeat("[{", maxDepth)
	if _, err := Parse("file", fmt.Appendf(nil, `{"a": "\\", "b": "%s", /* " %[1]s */} // %[1]s`, many)); err != nil {
		t.Error(err)
	}
}

func FuzzParse(f *testing.F) {
	f.Add("a = []\n[a.b]\n[[a]]\na = 1\na.b = { c = [{}] }")
	f.Add(`{"a": [1, {"b": null},], /* c */}`)
	f.Fuzz(func(t *testing.T, content string) {
		if _, err := Parse("file", []byte(content)); err != nil && !strings.HasPrefix(err.Error(), "file") {
			t.Errorf("the error has no place: %v", err)
		}
	})
}
