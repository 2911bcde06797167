package socket

import (
	"os"
	"path/filepath"
	"testing"

	"golang.org/x/sys/windows"
)

func TestFilesOfAPrivateDirectoryAdmitOnlyTheUserAndTheSystem(t *testing.T) {
	dir := t.TempDir()
	file := filepath.Join(dir, "older")
	if err := os.WriteFile(file, nil, 0o600); err != nil {
		t.Fatal(err)
	}
	if err := makePrivate(dir); err != nil {
		t.Fatal(err)
	}
	descriptor, err := windows.GetNamedSecurityInfo(file, windows.SE_FILE_OBJECT, windows.DACL_SECURITY_INFORMATION)
	if err != nil {
		t.Fatal(err)
	}
	if list, _, err := descriptor.DACL(); err != nil || list.AceCount != 2 {
		t.Errorf("the access list is %v, %v", descriptor, err)
	}
}

func TestOnlyThisUsersProcessesAreAccepted(t *testing.T) {
	const unknown, kernel = 0, 4
	for pid, want := range map[uint32]bool{uint32(os.Getpid()): true, unknown: false, kernel: false} {
		if runsAsThisUser(pid) != want {
			t.Errorf("runsAsThisUser(%d) is not %v", pid, want)
		}
	}
}
