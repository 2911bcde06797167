package tui

import (
	"image/color"
	"regexp"
	"strconv"
	"strings"
	"sync"

	"github.com/charmbracelet/x/ansi"
)

var colourCode = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\x1b\[[0-9;]{0,40}m`) })

// logText is like safe, for a line of a log. It keeps bold and the six hues other than black and white.
// It drops all other colour codes, because they could make text invisible against the background.
func logText(s string) string {
	s = expandTabs(s)
	if !strings.Contains(s, "\x1b[") {
		return safe(s)
	}
	var out strings.Builder
	var current style
	last := 0
	for _, code := range colourCode().FindAllStringIndex(s, -1) {
		out.WriteString(current.render(safe(s[last:code[0]])))
		current = restyle(current, s[code[0]+2:code[1]-1])
		last = code[1]
	}
	return out.String() + current.render(safe(s[last:]))
}

func expandTabs(s string) string { return strings.ReplaceAll(s, "\t", "    ") }

// restyle applies the parameters of one SGR escape sequence to a style.
func restyle(st style, parameters string) style {
	var codes []int
	for field := range strings.SplitSeq(parameters, ";") {
		code, _ := strconv.Atoi(field) // An empty parameter means 0.
		codes = append(codes, code)
	}
	for len(codes) > 0 {
		code := codes[0]
		used := 1
		switch {
		case code == 0:
			st = plain
		case code == 1, code == 22:
			st = newStyle(st.Bold(code == 1))
		case code >= 30 && code <= 37, code >= 90 && code <= 97, code == 39:
			st = withHue(st, code%10)
		case code == 38, code == 48, code == 58:
			var chosen color.Color
			chosen, used = extendedColour(codes)
			if code == 38 && chosen != nil {
				st = withHue(st, int(ansi.Convert16(chosen))%8)
			}
		}
		codes = codes[used:]
	}
	return st
}

// extendedColour reads 38;5;N or 38;2;R;G;B, and returns how many codes that took.
func extendedColour(codes []int) (color.Color, int) {
	switch {
	case len(codes) >= 3 && codes[1] == 5:
		return ansi.IndexedColor(codes[2]), 3
	case len(codes) >= 5 && codes[1] == 2:
		return ansi.RGBColor{R: uint8(codes[2]), G: uint8(codes[3]), B: uint8(codes[4])}, 5
	}
	return nil, len(codes)
}

// withHue gives a style the nth of the basic colours, or no colour if that is black, white or the default.
func withHue(st style, n int) style {
	hues := [10]style{1: red, 2: green, 3: yellow, 4: blue, 5: magenta, 6: accent}
	return newStyle(hues[n].Bold(st.GetBold()))
}
