//go:build !linux

package login

// Only Linux has a sandbox, so no login is ever opened here.

import (
	"errors"
	"net"
	"os"
)

func processOf(int) (process, bool) { return process{}, false }

func (process) executable() (os.FileInfo, error) { return nil, errors.ErrUnsupported }

func changeTime(os.FileInfo) int64 { return 0 }

func connectedPair() (one, other net.Conn, err error) { return nil, nil, errors.ErrUnsupported }
