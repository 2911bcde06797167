//go:build !linux

package bridge

import "io"

func (*bridge) newHandover(io.Reader, io.Writer) io.Reader { return nil }

func (*Client) takeOver() (first []byte, err error) { return nil, nil }
