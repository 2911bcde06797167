//go:build !linux

package bridge

import "io"

func (*bridge) handingOver(io.Reader, io.Writer) io.Reader { return nil }

func (*Client) takeOver() (first []byte, err error) { return nil, nil }
