package config

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
)

// Home says where the configuration and the state are kept.
type Home struct {
	ConfigFile string
	State      string
}

// FindHome uses dir, else MCPCONSOLE_HOME, else the user's home directory. It
// ignores the XDG variables, which clients do not pass on to the bridge.
func FindHome(dir string) (Home, error) {
	if dir = cmp.Or(dir, os.Getenv("MCPCONSOLE_HOME")); dir != "" {
		dir, err := filepath.Abs(dir)
		return Home{ConfigFile: filepath.Join(dir, "config.toml"), State: dir}, err
	}
	user, err := os.UserHomeDir()
	if err != nil {
		return Home{}, fmt.Errorf("cannot find the home directory: %w; pass --home DIR", err)
	}
	return Home{
		ConfigFile: filepath.Join(user, ".config", "mcpconsole", "config.toml"),
		State:      filepath.Join(user, ".local", "state", "mcpconsole"),
	}, nil
}

// Path names a file in the state directory.
func (h Home) Path(name ...string) string {
	return filepath.Join(h.State, filepath.Join(name...))
}
