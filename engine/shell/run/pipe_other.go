//go:build !linux

package run

import "os"

type pipeReader = os.File

func newPipe(int) (*pipeReader, *os.File, error) { return os.Pipe() }
