package tui

import (
	"image/color"
	"regexp"
	"strings"
	"sync"

	tea "charm.land/bubbletea/v2"
	"charm.land/lipgloss/v2"
	"github.com/charmbracelet/colorprofile"
	"github.com/charmbracelet/x/ansi"
)

// A style is a Lip Gloss style for text. The hues are the terminal's own, so they suit its theme.
// No style is the only sign of anything, because colour may be off.
type style struct {
	lipgloss.Style
	// start returns the escape sequence that Lip Gloss puts before text in this style. It is nil in the zero style, which is plain.
	start func() string
}

// newStyle renders nothing until the style is used, because every start of the binary runs it, the bridge's too.
func newStyle(st lipgloss.Style) style {
	return style{st, sync.OnceValue(func() string { return strings.TrimSuffix(st.Render(""), reset) })}
}

var (
	plain   = newStyle(lipgloss.NewStyle())
	bold    = newStyle(plain.Bold(true))
	faint   = newStyle(plain.Faint(true))
	inverse = newStyle(plain.Reverse(true))
	red     = newStyle(plain.Foreground(lipgloss.Red))
	green   = newStyle(plain.Foreground(lipgloss.Green))
	yellow  = newStyle(plain.Foreground(lipgloss.Yellow))
	blue    = newStyle(plain.Foreground(lipgloss.BrightBlue))
	magenta = newStyle(plain.Foreground(lipgloss.Magenta))
	accent  = newStyle(plain.Foreground(lipgloss.Cyan))
	// grey is for borders, which Lip Gloss cannot make faint. It shows on both light and dark backgrounds.
	grey = newStyle(plain.Foreground(lipgloss.ANSIColor(243)))
)

const reset = ansi.ResetStyle

func (st style) bold() style { return newStyle(st.Bold(true)) }

// badge returns the style of a label that has st's hue as its background.
func (st style) badge() style { return newStyle(st.Bold(true).Reverse(true)) }

// render styles one line, and leaves empty text empty, so that dotted, fact and the borders can leave it out.
// It does not call Render, which measures its text and would double the time until a long prompt shows.
func (st style) render(s string) string {
	if s == "" || st.start == nil || st.start() == "" {
		return s
	}
	return st.start() + s + reset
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

// paleHue matches the escape sequence of a style whose hue most terminals leave too pale for a light background.
// The codes around the hue turn attributes such as bold on or off.
var paleHue = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\x1b\[(2?\d;)*(32|33|36|94)(;2?\d)*m`) })

// apply joins the lines into a frame, and darkens the pale hues on a light background. It changes the finished
// frame, not the styles, because the terminal may report its background after a page or a prompt has been laid out.
func (p palette) apply(lines []string) string {
	frame := strings.Join(lines, "\n")
	if !p.light() {
		return frame
	}
	darken := strings.NewReplacer("32", "38;5;28", "33", "38;5;130", "36", "38;5;24", "94", "38;5;26")
	return paleHue().ReplaceAllStringFunc(frame, darken.Replace)
}

// highlight marks the selected row.
func (p palette) highlight(row string) string {
	if !p.known() {
		return inverse.render(ansi.Strip(row))
	}
	shade := lipgloss.LightDark(!p.light())(lipgloss.Darken(p.background, 0.09), lipgloss.Lighten(p.background, 0.1))
	if p.profile < colorprofile.TrueColor {
		shade = color.GrayModel.Convert(shade) // The nearest of 256 colours to a tinted shade would be too bright.
	}
	// A Lip Gloss background would end at the first styled word of the row.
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

// choice is like row, for a list whose selection decides what another box shows. It keeps a mark there without the focus.
func (a area) choice(text string, selected bool) string {
	if selected && !a.focused {
		return accent.render("›") + text
	}
	return a.row(text, selected)
}
