//go:build unix

package powershell

import (
	"os"
	"os/exec"
)

// pass lets cmd inherit two pipes, and returns the numbers that it will know them by.
func pass(cmd *exec.Cmd, requests, replies *os.File) (string, error) {
	cmd.ExtraFiles = []*os.File{requests, replies}
	return "3 4", nil
}
