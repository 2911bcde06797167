//go:build !unix

package wire

import "io"

// nonblockingWriter returns nil, because on this system any write could block.
func nonblockingWriter(io.Writer) func([]byte) int { return nil }
