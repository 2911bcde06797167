package main

import (
	"errors"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"mcpconsole/engine/bridge"
	"mcpconsole/engine/homedir"
	"mcpconsole/engine/project"
)

const sessionProjectHelp = "the session's project `DIR` (default: the git work tree around this directory, or else the directory)"

// projectFlag is the value of --project, as an absolute path. It expands ~ itself, since a client starts its servers with no shell.
type projectFlag string

func (p *projectFlag) String() string { return string(*p) }

func (*projectFlag) Type() string { return "string" }

func (p *projectFlag) Set(dir string) error {
	if dir == "" {
		return errors.New("name a directory")
	}
	dir, err := filepath.Abs(homedir.Expand(dir, userHome()))
	*p = projectFlag(dir)
	return err
}

func (p *projectFlag) addTo(cmd *cobra.Command, help string) { cmd.Flags().Var(p, "project", help) }

// locate says where this process was started and, from that and the flag, where its session works.
func (p *projectFlag) locate() (bridge.Start, project.Place, error) {
	start := bridge.Start{Project: string(*p)}
	start.Directory, _ = os.Getwd() // Without a working directory, only the flag can give a project.
	place, err := start.Place(userHome())
	return start, place, err
}

// userHome is empty if the user has no home directory, which --home makes possible.
func userHome() string {
	home, _ := os.UserHomeDir()
	return home
}
