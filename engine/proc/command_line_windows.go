package proc

import (
	"fmt"
	"os/exec"
	"path/filepath"

	"golang.org/x/sys/windows"
)

// setCommandLine writes the command line of a program that would misread the one that Go writes.
func setCommandLine(cmd *exec.Cmd) error {
	switch {
	case IsBatchFile(cmd.Path):
		system, err := windows.GetSystemDirectory()
		if err != nil {
			return fmt.Errorf("cannot find cmd.exe to run %s: %w", cmd.Path, err)
		}
		cmd.SysProcAttr.CmdLine, err = batchCommandLine(cmd.Path, cmd.Args[1:])
		cmd.Path = filepath.Join(system, "cmd.exe")
		return err
	case UsesCygwin(cmd.Path):
		cmd.SysProcAttr.CmdLine = cygwinCommandLine(cmd.Path, cmd.Args[1:])
	}
	return nil
}
