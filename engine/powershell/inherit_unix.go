//go:build unix

package powershell

import (
	"os"
	"os/exec"
)

// inheritPipes lets cmd inherit two pipes, and returns the numbers that it will know them by.
func inheritPipes(cmd *exec.Cmd, requests, replies *os.File) (string, error) {
	cmd.ExtraFiles = []*os.File{requests, replies}
	return "3 4", nil
}
