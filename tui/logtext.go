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

// logText is safe for a line of a log. It honours bold and the six hues that no
// background shares. Other colour codes, which could conceal, are dropped.
func logText(s string) string {
	s = strings.ReplaceAll(s, "\t", "    ")
	if !strings.Contains(s, "\x1b[") {
		return safe(s)
	}
	var out strings.Builder
	var weight, hue ink
	last := 0
	for _, code := range colourCode().FindAllStringIndex(s, -1) {
		out.WriteString((weight + hue).on(safe(s[last:code[0]])))
		weight, hue = restyle(weight, hue, s[code[0]+2:code[1]-1])
		last = code[1]
	}
	return out.String() + (weight + hue).on(safe(s[last:]))
}

func restyle(weight, hue ink, parameters string) (ink, ink) {
	var codes []int
	for field := range strings.SplitSeq(parameters, ";") {
		code, _ := strconv.Atoi(field) // an empty one means 0
		codes = append(codes, code)
	}
	for len(codes) > 0 {
		code, used := codes[0], 1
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
			if chosen, used = extendedColour(codes); code == 38 && chosen != nil {
				hue = basicHue(int(ansi.Convert16(chosen)) % 8)
			}
		}
		codes = codes[used:]
	}
	return weight, hue
}

// extendedColour reads 38;5;N or 38;2;R;G;B, and says how many codes that took.
func extendedColour(codes []int) (color.Color, int) {
	switch {
	case len(codes) >= 3 && codes[1] == 5:
		return ansi.IndexedColor(codes[2]), 3
	case len(codes) >= 5 && codes[1] == 2:
		return ansi.RGBColor{R: uint8(codes[2]), G: uint8(codes[3]), B: uint8(codes[4])}, 5
	}
	return nil, len(codes)
}

func basicHue(n int) ink {
	return [10]ink{1: red, 2: green, 3: yellow, 4: blue, 5: magenta, 6: accent}[n]
}
