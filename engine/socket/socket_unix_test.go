//go:build unix

package socket

import (
	"io/fs"
	"os"
	"testing"

	"mcpconsole/engine/config"
)

func TestOnlyTheUserHasAccess(t *testing.T) {
	home := config.Home{State: t.TempDir()}
	if err := os.Chmod(home.State, 0o777); err != nil {
		t.Fatal(err)
	}
	claim(t, home)
	for name, want := range map[string]fs.FileMode{"": 0o700, clientsFile: 0o600, operatorFile: 0o600, lockFile: 0o600} {
		if info, err := os.Stat(home.Path(name)); err != nil || info.Mode().Perm() != want {
			t.Errorf("%q: %v, %v", name, info, err)
		}
	}
}
