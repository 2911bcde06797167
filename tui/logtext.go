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
	var weight, hue style
	last := 0
	for _, code := range colourCode().FindAllStringIndex(s, -1) {
		out.WriteString((weight + hue).render(safe(s[last:code[0]])))
		weight, hue = restyle(weight, hue, s[code[0]+2:code[1]-1])
		last = code[1]
	}
	return out.String() + (weight + hue).render(safe(s[last:]))
}

func expandTabs(s string) string { return strings.ReplaceAll(s, "\t", "    ") }

// restyle applies the parameters of one SGR escape sequence to a weight and a hue.
func restyle(weight, hue style, parameters string) (style, style) {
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
			weight, hue = plain, plain
		case code == 1:
			weight = bold
		case code == 22:
			weight = plain
		case code >= 30 && code <= 37, code >= 90 && code <= 97, code == 39:
			hue = basicHue(code % 10)
		case code == 38, code == 48, code == 58:
			var chosen color.Color
			chosen, used = extendedColour(codes)
			if code == 38 && chosen != nil {
				hue = basicHue(int(ansi.Convert16(chosen)) % 8)
			}
		}
		codes = codes[used:]
	}
	return weight, hue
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

func basicHue(n int) style {
	return [10]style{1: red, 2: green, 3: yellow, 4: blue, 5: magenta, 6: accent}[n]
}
