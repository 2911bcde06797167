package tui

import (
	"image/color"
	"strings"

	tea "charm.land/bubbletea/v2"
	"charm.land/lipgloss/v2"
	"github.com/charmbracelet/colorprofile"
	"github.com/charmbracelet/x/ansi"
)

// A style is an escape sequence that styles text. Styles combine with +. The hues are the terminal's
// own, so they suit its theme. No style is the only sign of anything, because colour may be off.
type style string

const (
	plain   style = ""
	bold    style = "\x1b[1m"
	faint   style = "\x1b[2m"
	inverse style = "\x1b[7m"
	red     style = "\x1b[31m"
	green   style = "\x1b[32m"
	yellow  style = "\x1b[33m"
	blue    style = "\x1b[94m"
	magenta style = "\x1b[35m"
	accent  style = "\x1b[36m"

	reset = ansi.ResetStyle
)

func (st style) render(s string) string {
	if st == plain || s == "" {
		return s
	}
	return string(st) + s + reset
}

// A palette is what the terminal has reported about its colours, which may be nothing.
type palette struct {
	profile    colorprofile.Profile
	background color.Color
}

func (p palette) known() bool { return p.background != nil && p.profile >= colorprofile.ANSI256 }

func (p palette) light() bool {
	return p.known() && !tea.BackgroundColorMsg{Color: p.background}.IsDark()
}

// apply joins the lines into a frame. On a light background it darkens the hues that most terminals leave too pale.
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
		return inverse.render(ansi.Strip(row))
	}
	shade := lipgloss.Lighten(p.background, 0.1)
	if p.light() {
		shade = lipgloss.Darken(p.background, 0.09)
	}
	if p.profile < colorprofile.TrueColor {
		shade = color.GrayModel.Convert(shade) // The nearest of 256 colours to a tinted shade would be too bright.
	}
	back := ansi.Style{}.BackgroundColor(shade).String()
	return back + strings.ReplaceAll(row, reset, reset+back) + reset
}

// row returns text as a row of a box in this area. It is marked if it is selected and the area has the focus.
func (a area) row(text string, selected bool) string {
	if selected && a.focused {
		return a.palette.highlight(fit(accent.render("›")+text, a.width-2))
	}
	return " " + text
}
