package text

import (
	"strings"
	"testing"
	"unicode/utf8"
)

func TestVisible(t *testing.T) {
	for given, want := range map[string]string{
		"café 日本 \uFFFD":     "café 日本 \uFFFD",
		"\x1b[2Ja\r\n\t":     "␛[2Ja␍␊␉",
		"a\u202eb\u200bc":    "a‹U+202E›b‹U+200B›c",
		"\x7f\u009b\u00a0":   "‹U+007F›‹U+009B›‹U+00A0›",
		"\u3164\u2800\ufe0f": "‹U+3164›‹U+2800›‹U+FE0F›",
		"\U000e0041\u2028":   "‹U+E0041›‹U+2028›",
		"a\xff\xc3":          "a‹FF›‹C3›",
	} {
		if got := Visible(given); got != want {
			t.Errorf("Visible(%q) = %q, want %q", given, got, want)
		}
	}
}

func FuzzVisible(f *testing.F) {
	f.Add("\x1b]0;title\a\xc2\x9b\xc2")
	f.Fuzz(func(t *testing.T, given string) {
		if got := Visible(given); !utf8.ValidString(got) || strings.ContainsFunc(got, Hidden) || Visible(got) != got {
			t.Errorf("Visible(%q) = %q, which is not safe to draw", given, got)
		}
	})
}
