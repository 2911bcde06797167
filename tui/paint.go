package tui

import (
	"image/color"
	"strings"

	tea "charm.land/bubbletea/v2"
	"charm.land/lipgloss/v2"
	"github.com/charmbracelet/colorprofile"
	"github.com/charmbracelet/x/ansi"
)

// An ink is an escape sequence that styles text. The hues are the terminal's
// own, so they suit its theme without a query. None carries meaning alone.
type ink string

const (
	plain   ink = ""
	bold    ink = "\x1b[1m"
	faint   ink = "\x1b[2m"
	inverse ink = "\x1b[7m"
	red     ink = "\x1b[31m"
	green   ink = "\x1b[32m"
	yellow  ink = "\x1b[33m"
	blue    ink = "\x1b[94m"
	magenta ink = "\x1b[35m"
	accent  ink = "\x1b[36m"

	reset = ansi.ResetStyle
)

func (i ink) on(s string) string {
	if i == plain || s == "" {
		return s
	}
	return string(i) + s + reset
}

// A palette is what the terminal has said about its colours, which may be nothing.
type palette struct {
	profile    colorprofile.Profile
	background color.Color
}

func (p palette) known() bool { return p.background != nil && p.profile >= colorprofile.ANSI256 }

func (p palette) light() bool {
	return p.known() && !tea.BackgroundColorMsg{Color: p.background}.IsDark()
}

// apply darkens the hues that most terminals leave too pale for a light background.
func (p palette) apply(lines []string) string {
	frame := strings.Join(lines, "\n")
	if p.light() {
		return strings.NewReplacer(string(yellow), "\x1b[38;5;130m", string(green), "\x1b[38;5;28m",
			string(accent), "\x1b[38;5;24m", string(blue), "\x1b[38;5;26m").Replace(frame)
	}
	return frame
}

// highlight marks the selected row.
func (p palette) highlight(row string) string {
	if !p.known() {
		return inverse.on(ansi.Strip(row))
	}
	shade := lipgloss.Lighten(p.background, 0.1)
	if p.light() {
		shade = lipgloss.Darken(p.background, 0.09)
	}
	if p.profile < colorprofile.TrueColor {
		shade = color.GrayModel.Convert(shade) // the nearest of 256 colours to a tinted shade is garish
	}
	back := ansi.Style{}.BackgroundColor(shade).String()
	return back + strings.ReplaceAll(row, reset, reset+back) + reset
}

// row fits a list's row to its box, with a mark before it if it is selected.
func (p palette) row(text string, a area, selected bool) string {
	if selected && a.focused {
		return p.highlight(fit(accent.on("›")+text, a.width-2))
	}
	return " " + text
}
