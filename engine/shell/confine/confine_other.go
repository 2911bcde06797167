//go:build !linux

package confine

import (
	"errors"
	"os/exec"
	"runtime"
)

type threads struct{}

// Status says whether this system can confine, and in words how, or why not.
func Status() (on bool, words string) { return false, runtime.GOOS + " has no Landlock" }

// Do fails, as nothing can be confined here.
func (p *Pool) Do(Rules, func()) error { return errors.ErrUnsupported }

// IsolateSignals has nothing to keep apart.
func IsolateSignals(*exec.Cmd) {}

// Close has nothing to end.
func (p *Pool) Close() {}
