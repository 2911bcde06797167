package judge

// This file judges trap. What it sets for EXIT runs as the text of eval once the line's foreground has ended.

import (
	"slices"
	"strings"
)

// A Trap is what a trap command asks for.
type Trap struct {
	// Text holds the commands, and is empty if the trap is removed.
	Text string
	// OnExit is false if it names only signals. None is ever sent to the line's own shell.
	OnExit bool
}

var trapSignals = strings.Fields("HUP INT QUIT ABRT PIPE TERM 1 2 3 6 13 15")

// ParseTrap reads a trap command, and reports whether it has a form that is supported.
func ParseTrap(args []string) (trap Trap, ok bool) {
	words := args[1:]
	if len(words) > 0 && words[0] == "--" {
		words = words[1:]
	}
	if len(words) < 2 || words[0] != "-" && strings.HasPrefix(words[0], "-") {
		return Trap{}, false
	}
	trap.Text = strings.TrimPrefix(words[0], "-")
	for _, event := range words[1:] {
		switch event = strings.ToUpper(event); {
		case event == "EXIT", event == "0":
			trap.OnExit = true
		case !slices.Contains(trapSignals, strings.TrimPrefix(event, "SIG")):
			return Trap{}, false
		}
	}
	return trap, true
}

// trap notes commands that may run at the end of the line. They are judged there, where their variables have been set.
func (s *simulation) trap(args []string) {
	trap, _ := ParseTrap(args)
	switch {
	case s.inOtherShell, !trap.OnExit, trap.Text == "":
	case s.inSubshell:
		s.refuse("A trap on EXIT is not supported in a subshell, pipeline or background job. Set it in the line itself.")
	default:
		s.exitTraps = append(slices.Clip(s.exitTraps), trap.Text)
	}
}

// exit judges each trap that the line may have left set.
func (s *simulation) exit() {
	for _, text := range s.exitTraps {
		s.actor = "trap"
		s.stage.Command = commandLine([]string{"trap", text, "EXIT"})
		s.load([]string{"eval", text})
		s.endStage()
	}
}
