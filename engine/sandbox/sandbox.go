// Package sandbox runs programs on a private copy of the machine, in which only chosen directories are the real ones.
//
// Start with [New] and [Sandbox.Start]. A sandbox is this program, run again as the first process ("init") of new user, mount,
// process, IPC and network namespaces. For each program the host works out a layout, which is a list of mounts. Init builds a view,
// which is a mount namespace with that layout, and starts the program there under the rules of package confine. Programs with the
// same layout share a view. Package network is their only way out.
package sandbox

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"

	"mcpconsole/engine/proc"
	"mcpconsole/engine/sandbox/network"
)

// Status reports whether this system can make a sandbox, and describes how, or why not. The first call tries to make one.
func Status() (works bool, description string) { return status() }

var status = sync.OnceValues(probe)

// ErrNotFound is the error for a program that was looked up in the sandbox, and is not there.
var ErrNotFound = errors.New("command not found")

// Options describe a sandbox.
type Options struct {
	// Environ is the user's own environment, which says where the home directory, toolchains and caches are. It must never be one
	// that a program or a model has changed.
	Environ []string
	// Getenv reads the variables that name the machine's proxy.
	Getenv func(name string) string
	// Project, if set, is the resolved directory for which the private home and the caches are kept from one sandbox to the next.
	Project string
	// Home, if set, is a resolved directory in which the private home is kept for good. A project's is removed after an idle month.
	Home string
	// Scratch is a directory of the sandbox's own, which holds its /tmp. The caller removes it after [Sandbox.Close].
	Scratch string
}

// TmpIn returns the directory that a sandbox with this Scratch shows as /tmp.
func TmpIn(scratch string) string { return filepath.Join(scratch, "tmp") }

// Access says which of the user's files one program finds. Paths are resolved; those that do not exist are left out.
type Access struct {
	// Read lists the files and directories that may be read, and Write those that may also be changed.
	Read, Write []string
	// Closed lists the paths that stay hidden although they lie below one of those, and Frozen the paths that stay read-only.
	Closed, Frozen []string
	// Bare lists directories that are there without their entries, unless they are shown otherwise.
	Bare []string
	// Pipes is a directory whose named pipes may be opened for reading and writing.
	Pipes string
}

// A Command is a program to start in a sandbox.
type Command struct {
	// If Path is empty, the first of Args is looked up in the sandbox, where a program may have installed it.
	Path, Dir string
	Args, Env []string
	// A stream that is nil is the null device.
	Stdin, Stdout, Stderr *os.File
	Access                Access
	Limits                proc.Limits
	// Connect decides each connection that would leave the sandbox, and may wait for a person. If it is nil, all are refused.
	Connect func(ctx context.Context, hostPort string) (done func(sent, received int64, err error), refusal error)
	// Listening, if set, has each port on which the program listens opened on the host's loopback too, and is told of that.
	Listening func(port, hostPort int, open bool)
	// KeepLeftovers lets the processes that the program leaves behind go on until they are stopped. Otherwise they end with it.
	KeepLeftovers bool
	// Awaited has the numbers of the streams, such as 1 for Stdout, whose end somebody waits for.
	Awaited []int
	// Mediator, if set, follows the program's processes, and may stand in their connections.
	Mediator network.Mediator
}

// Leftovers says whether processes of a program still run after it has exited.
type Leftovers int

const (
	// NoLeftovers means that none does.
	NoLeftovers Leftovers = iota
	// Detached leftovers hold no awaited stream open.
	Detached
	// Blocking leftovers do.
	Blocking
)

// A Denial is a path that the sandbox kept from a program.
type Denial struct {
	Path string
	// ReadOnly is true if the program could read the path, and false if the path was hidden.
	ReadOnly bool
}

// maxFrozenLinks bounds the files that get a read-only mount each, because they could not be copied.
const maxFrozenLinks = 100

// FreezeLinks calls [Sandbox.SeparateLinks], and makes the files that are still linked read-only in access.
func (s *Sandbox) FreezeLinks(access *Access, named []string) error {
	stillLinked, cause := s.SeparateLinks(*access, named)
	if len(stillLinked) > maxFrozenLinks {
		return fmt.Errorf("%w, and nor can %d others", cause, len(stillLinked)-1)
	}
	access.Frozen = append(access.Frozen, stillLinked...)
	return nil
}
