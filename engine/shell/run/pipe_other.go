//go:build !linux

package run

import "os"

type pipeReader = os.File

func newPipe(int) (*pipeReader, *os.File, error) { return os.Pipe() }

// isDrained reports true. Only the leftovers of a sandboxed program need to know.
func isDrained(*pipeReader) bool { return true }
