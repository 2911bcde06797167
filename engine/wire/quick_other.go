//go:build !linux

package wire

import "io"

func quickWriter(io.Writer) func([]byte) int { return nil }

// QuickReader reads source in the cheapest way that is safe.
func QuickReader(source io.Reader) io.Reader { return source }
