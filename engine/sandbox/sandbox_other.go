//go:build !linux

package sandbox

import (
	"errors"
	"runtime"

	"mcpconsole/engine/proc"
)

func probe() (works bool, description string) { return false, runtime.GOOS + " has no namespaces" }

// A Sandbox cannot start anything here.
type Sandbox struct{}

// New returns a sandbox that cannot start anything.
func New(Options) *Sandbox { return &Sandbox{} }

// Start fails, since there are no namespaces.
func (*Sandbox) Start(Command) (*Program, error) { return nil, errors.ErrUnsupported }

// Resolver fails likewise.
func (*Sandbox) Resolver() (func(string) string, error) { return nil, errors.ErrUnsupported }

// SeparateLinks does nothing, since no program is sandboxed.
func (*Sandbox) SeparateLinks(Access, []string) ([]string, error) { return nil, nil }

// OnlyInside returns nothing.
func (*Sandbox) OnlyInside(string, string) []string { return nil }

// Activity returns nothing.
func (*Sandbox) Activity() string { return "" }

// Close does nothing.
func (*Sandbox) Close() {}

// A Program never exists here.
type Program struct{ *proc.Child }

// Exited is the same as Done.
func (p *Program) Exited() <-chan struct{} { return p.Done() }

// Leftovers returns none.
func (*Program) Leftovers() Leftovers { return NoLeftovers }

// Denials returns nothing.
func (*Program) Denials(string) []Denial { return nil }

// Hides reports false.
func (*Program) Hides(string) bool { return false }

// StandsIn reports false.
func (*Program) StandsIn(string) bool { return false }

// RemoveUnused does nothing, since no sandbox has kept anything.
func RemoveUnused([]string) {}

// Remedy is empty, since no setting gives this system namespaces.
func Remedy() []string { return nil }
