package text

import (
	"slices"
	"strings"
	"testing"
)

func TestDiff(t *testing.T) {
	for _, c := range []struct {
		before, after string
		want          []string
	}{
		{"a\n", "a\n", nil},
		{"a", "a\n", nil},
		{"", "a\nb", []string{"+ a", "+ b"}},
		{"a\n", "", []string{"- a"}},
		{"a", "a\nb", []string{"  a", "+ b"}},
		{"a\nb\nc\n", "a\nB\nc\n", []string{"  a", "- b", "+ B", "  c"}},
		{
			strings.ReplaceAll("a123456789z", "", "\n")[1:], strings.ReplaceAll("A123456789Z", "", "\n")[1:],
			[]string{"- a", "+ A", "  1", "  2", "  3", Gap, "  7", "  8", "  9", "- z", "+ Z"},
		},
	} {
		if got := Diff(c.before, c.after); !slices.Equal(got, c.want) {
			t.Errorf("Diff(%q, %q) = %q, want %q", c.before, c.after, got, c.want)
		}
	}
}
