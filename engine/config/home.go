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
	return UsualHome(user), nil
}

// UsualHome is the Home of a user who names no other.
func UsualHome(user string) Home {
	return Home{
		ConfigFile: filepath.Join(user, ".config", "mcpconsole", "config.toml"),
		State:      filepath.Join(user, ".local", "state", "mcpconsole"),
	}
}

// Path names a file in the state directory.
func (h Home) Path(name ...string) string {
	return filepath.Join(h.State, filepath.Join(name...))
}
