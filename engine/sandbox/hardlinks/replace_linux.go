package hardlinks

import (
	"crypto/rand"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sys/unix"
)

// copiers is how many files are copied at once.
const copiers = 4

var errInUse = errors.New("a program has it open for writing")

func replaceAll(paths []string) (failures []Failure) {
	var mu sync.Mutex
	var copying sync.WaitGroup
	for share := range slices.Chunk(paths, len(paths)/copiers+1) {
		copying.Go(func() {
			for _, path := range share {
				if err := replace(path); err != nil && !errors.Is(err, unix.ENOENT) {
					mu.Lock()
					failures = append(failures, Failure{Path: path, Err: err})
					mu.Unlock()
				}
			}
		})
	}
	copying.Wait()
	return failures
}

// replace puts a copy in a file's place. It follows no link, since a background job could plant one at any moment.
func replace(path string) error {
	how := unix.OpenHow{Flags: unix.O_PATH | unix.O_DIRECTORY | unix.O_CLOEXEC, Resolve: unix.RESOLVE_NO_SYMLINKS}
	dir, err := unix.Openat2(unix.AT_FDCWD, filepath.Dir(path), &how)
	if err != nil {
		return err
	}
	defer unix.Close(dir)
	name := filepath.Base(path)
	var stat unix.Stat_t
	if err := unix.Fstatat(dir, name, &stat, unix.AT_SYMLINK_NOFOLLOW); err != nil || !isShared(&stat) {
		return err
	}
	if int(stat.Uid) != os.Geteuid() && unix.Faccessat(dir, name, unix.W_OK, 0) != nil { // No program of the user's can change it.
		return nil
	}
	original, err := openAt(dir, name, unix.O_RDONLY|unix.O_NONBLOCK)
	if err != nil {
		return err
	}
	defer original.Close()
	if err := unix.Fstat(int(original.Fd()), &stat); err != nil || !isShared(&stat) {
		return err
	}
	if isOpenForWriting(original) { // What that program writes from now on would be missing here.
		return errInUse
	}
	temporary := ".mcpconsole-" + rand.Text()
	copied, err := openAt(dir, temporary, unix.O_WRONLY|unix.O_CREAT|unix.O_EXCL)
	if err != nil {
		return err
	}
	_, err = io.Copy(copied, original) // Where the file system can, the two then share their blocks.
	err = errors.Join(err, copyAttributes(int(copied.Fd()), int(original.Fd()), &stat), copied.Close())
	if err == nil {
		err = unix.UtimesNanoAt(dir, temporary, []unix.Timespec{stat.Atim, stat.Mtim}, unix.AT_SYMLINK_NOFOLLOW)
	}
	if err == nil {
		err = unix.Renameat(dir, temporary, dir, name)
	}
	if err != nil {
		_ = unix.Unlinkat(dir, temporary, 0) // The first error is the one to report.
	}
	return err
}

func isShared(stat *unix.Stat_t) bool { return stat.Mode&unix.S_IFMT == unix.S_IFREG && stat.Nlink > 1 }

func openAt(dir int, name string, flags int) (*os.File, error) {
	fd, err := unix.Openat(dir, name, flags|unix.O_NOFOLLOW|unix.O_CLOEXEC|unix.O_NOCTTY, 0o600)
	if err != nil {
		return nil, err
	}
	return os.NewFile(uintptr(fd), name), nil
}

// isOpenForWriting asks for a read lease, which the kernel refuses while any process has the file open for writing.
func isOpenForWriting(file *os.File) bool {
	_, err := unix.FcntlInt(file.Fd(), unix.F_SETLEASE, unix.F_RDLCK)
	if err == nil {
		_, _ = unix.FcntlInt(file.Fd(), unix.F_SETLEASE, unix.F_UNLCK) // Closing the file releases it too.
	}
	return errors.Is(err, unix.EAGAIN)
}

// copyAttributes copies the mode, and the owner and extended attributes as far as the user may set them.
func copyAttributes(to, from int, stat *unix.Stat_t) error {
	mode := stat.Mode &^ unix.S_IFMT
	if unix.Fchown(to, int(stat.Uid), int(stat.Gid)) != nil {
		mode &^= unix.S_ISUID | unix.S_ISGID
	}
	if size, err := unix.Flistxattr(from, nil); err == nil && size > 0 {
		const maxAttributeSize = 64 << 10
		buffer := make([]byte, maxAttributeSize)
		size, _ = unix.Flistxattr(from, buffer)
		for name := range strings.SplitSeq(string(buffer[:max(size, 0)]), "\x00") {
			if size, err := unix.Fgetxattr(from, name, buffer); err == nil {
				_ = unix.Fsetxattr(to, name, buffer[:size], 0)
			}
		}
	}
	return unix.Fchmod(to, mode)
}
