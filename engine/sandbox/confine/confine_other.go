//go:build !linux

package confine

import (
	"errors"
	"os/exec"
	"runtime"
)

type threads struct{}

// Status reports whether this system can confine programs, and describes how, or why not.
func Status() (on bool, description string) { return false, runtime.GOOS + " has no Landlock" }

// Do fails, since nothing can be confined here.
func (p *Pool) Do(Rules, func()) error { return errors.ErrUnsupported }

// IsolateSignals does nothing, since no program is confined here.
func IsolateSignals(*exec.Cmd) {}

// Close does nothing, since there are no threads.
func (p *Pool) Close() {}
