package homedir

import "testing"

func TestExpand(t *testing.T) {
	for _, c := range []struct{ path, home, want string }{
		{"~", "/home/u", "/home/u"},
		{"~/", "/home/u", "/home/u/"},
		{"~/a/~", "/home/u", "/home/u/a/~"},
		{"~other/a", "/home/u", "~other/a"},
		{"a/~/b", "/home/u", "a/~/b"},
		{"", "/home/u", ""},
		{"~/a", "", "~/a"},
	} {
		if got := Expand(c.path, c.home); got != c.want {
			t.Errorf("Expand(%q, %q) = %q, want %q", c.path, c.home, got, c.want)
		}
	}
}
