package tui

import (
	"image/color"
	"regexp"
	"strings"
	"testing"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/colorprofile"
)

func TestLightBackgroundDarkensHuesButNotText(t *testing.T) {
	const lookalike = "[1;33m;36m"
	host := newFakeHost()
	host.populate("")
	host.log("files", lookalike)
	m := loadedModel(t, host)
	runToIdle(m, tea.WindowSizeMsg{Width: 160, Height: 50})
	pale := regexp.MustCompile(`\x1b\[([0-9;]*;)?(32|33|36|94)[;m]`)
	if !pale.MatchString(m.frame) {
		t.Fatal("the frame has no pale hue to darken")
	}
	runToIdle(m, tea.ColorProfileMsg{Profile: colorprofile.ANSI256})
	runToIdle(m, tea.BackgroundColorMsg{Color: color.White})
	if pale.MatchString(m.frame) || !strings.Contains(m.frame, lookalike) {
		t.Errorf("a pale hue is left, or the log's text has changed: %q", m.frame)
	}
	runToIdle(m, tea.KeyPressMsg{Code: 'q', Text: "q"})
	if pale.MatchString(m.frame) || !strings.Contains(m.frame, "Quit?") {
		t.Errorf("the dialog is missing, or has a pale hue: %q", m.frame)
	}
}
