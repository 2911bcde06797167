package wire

import "syscall"

// quickWriter is never made on Windows, where any write may wait.
type quickWriter struct{}

func newQuickWriter(syscall.Conn) *quickWriter { return nil }

func (*quickWriter) write([]byte) int { return 0 }
