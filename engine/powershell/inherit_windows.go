package powershell

import (
	"fmt"
	"os"
	"os/exec"
	"syscall"
)

// inheritPipes lets cmd inherit two pipes, and returns the numbers that it will know them by.
func inheritPipes(cmd *exec.Cmd, requests, replies *os.File) (string, error) {
	handles := []syscall.Handle{syscall.Handle(requests.Fd()), syscall.Handle(replies.Fd())}
	for _, handle := range handles {
		if err := syscall.SetHandleInformation(handle, syscall.HANDLE_FLAG_INHERIT, syscall.HANDLE_FLAG_INHERIT); err != nil {
			return "", err
		}
	}
	cmd.SysProcAttr = &syscall.SysProcAttr{AdditionalInheritedHandles: handles}
	return fmt.Sprint(handles[0], handles[1]), nil
}
