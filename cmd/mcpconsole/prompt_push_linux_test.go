package main

import (
	"strings"
	"testing"
)

func TestThePromptForACommitAndAPushTakesNineLines(t *testing.T) {
	t.Parallel()
	p := serveTwoProjects(t, "")
	// The line is never approved, so nothing connects to this address.
	runAsUser(t, p.Home, "git remote add origin https://gh.invalid/owner/repository.git")
	console := p.Console(80, 24)
	beginLine(p.clientIn("alpha"), "git add -A && git commit -m x && git push")
	console.Shows(armed, "Pushes 2 commits", "3 more effects", "your login, this session")
	screen := console.Screen()
	if lines := strings.Count(screen[strings.Index(screen, "┏"):strings.Index(screen, "┗")], "\n") + 1; lines > 9 {
		t.Errorf("the prompt takes %d lines:\n%s", lines, screen)
	}
}
