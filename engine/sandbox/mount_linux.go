package sandbox

// This file holds init's work with single mounts.

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"mcpconsole/engine/sandbox/network"
	"mcpconsole/engine/tempdir"
)

// Init keeps the mounts that all views share on a stage. It lies in /proc, which no grant reaches, and needs no directory on disk.
const (
	stage       = "/proc/fs"
	stageRoot   = stage + "/root"
	stageDev    = stage + "/dev"
	stageFiles  = stage + "/files"
	stageCaches = stage + "/caches"
)

const (
	writable = unix.MOUNT_ATTR_NOSUID | unix.MOUNT_ATTR_NODEV
	readOnly = writable | unix.MOUNT_ATTR_RDONLY
)

func mountNew(filesystem, path string, flags uintptr, options string) error {
	if err := os.MkdirAll(path, 0o755); err != nil {
		return err
	}
	if err := unix.Mount(filesystem, path, filesystem, flags|unix.MS_NOSUID, options); err != nil {
		return fmt.Errorf("cannot mount %s: %w", filesystem, err)
	}
	return nil
}

func makeStage() error {
	if err := unix.Mount("", "/", "", unix.MS_REC|unix.MS_SLAVE, ""); err != nil {
		return fmt.Errorf("cannot change mounts: %w", err)
	}
	if err := mountNew("proc", "/proc", unix.MS_NODEV|unix.MS_NOEXEC, ""); err != nil {
		return err
	}
	if err := mountNew("tmpfs", stage, 0, "mode=700"); err != nil {
		return err
	}
	for path, content := range network.Files() {
		if err := writeFile(stageFiles+path, content); err != nil {
			return err
		}
	}
	return errors.Join(os.Mkdir(stageRoot, 0o755), makeDevices())
}

func writeFile(path, content string) error {
	return errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(content), 0o644))
}

func makeDevices() (err error) {
	for _, name := range []string{"null", "zero", "full", "random", "urandom", "tty"} {
		if _, missing := os.Stat("/dev/" + name); missing == nil {
			err = errors.Join(err, writeFile(stageDev+"/"+name, ""), unix.Mount("/dev/"+name, stageDev+"/"+name, "", unix.MS_BIND, ""))
		}
	}
	for name, target := range map[string]string{
		"fd": "/proc/self/fd", "stdin": "/proc/self/fd/0", "stdout": "/proc/self/fd/1", "stderr": "/proc/self/fd/2", "ptmx": "pts/ptmx",
	} {
		err = errors.Join(err, os.Symlink(target, stageDev+"/"+name))
	}
	return errors.Join(err,
		mountNew("devpts", stageDev+"/pts", unix.MS_NOEXEC, "newinstance,ptmxmode=0666,mode=620"),
		mountNew("tmpfs", stageDev+"/shm", unix.MS_NODEV, "mode=1777"))
}

// openPath opens a resolved path, and fails if a link has appeared on it, since a sandboxed program could have planted that.
func openPath(dir int, path string) (int, error) {
	return unix.Openat2(dir, path, &unix.OpenHow{Flags: unix.O_PATH | unix.O_CLOEXEC, Resolve: unix.RESOLVE_NO_SYMLINKS})
}

func isGone(err error) bool {
	return errors.Is(err, unix.ENOENT) || errors.Is(err, unix.ENOTDIR) || errors.Is(err, unix.ELOOP) || errors.Is(err, unix.EACCES)
}

func pathOf(fd int) string { return "/proc/self/fd/" + strconv.Itoa(fd) }

// cloneTree returns a copy of the mounts at and below a resolved path, which is attached nowhere yet.
func cloneTree(path string, attributes uint64) (int, error) {
	source, err := openPath(unix.AT_FDCWD, path)
	if err != nil {
		return 0, err
	}
	defer unix.Close(source)
	var flags uint = unix.AT_EMPTY_PATH | unix.AT_RECURSIVE
	if path == "/proc" { // The stage stays behind.
		flags = unix.AT_EMPTY_PATH
	}
	tree, err := unix.OpenTree(source, "", flags|unix.OPEN_TREE_CLONE|unix.OPEN_TREE_CLOEXEC)
	if err != nil {
		return 0, err
	}
	// What the host mounts later must not appear, since it would not be read-only.
	if err := unix.MountSetattr(tree, "", flags, &unix.MountAttr{Attr_set: attributes, Propagation: unix.MS_PRIVATE}); err != nil {
		unix.Close(tree)
		return 0, err
	}
	return tree, nil
}

// newTmpfs returns an empty file system that is attached nowhere yet.
func newTmpfs() (int, error) {
	context, err := unix.Fsopen("tmpfs", unix.FSOPEN_CLOEXEC)
	if err != nil {
		return 0, err
	}
	defer unix.Close(context)
	if err := errors.Join(unix.FsconfigSetString(context, "mode", "755"), unix.FsconfigCreate(context)); err != nil {
		return 0, err
	}
	return unix.Fsmount(context, unix.FSMOUNT_CLOEXEC, writable)
}

// reopenReadOnly opens a file so that its descriptor cannot be used to change its mode, times or attributes.
func reopenReadOnly(path string) (*os.File, error) {
	tree, err := cloneTree(path, unix.MOUNT_ATTR_RDONLY)
	if err != nil {
		return nil, err
	}
	defer unix.Close(tree)
	return os.OpenFile(pathOf(tree), os.O_RDONLY|unix.O_NONBLOCK|unix.O_NOCTTY, 0)
}

// stageCache mounts a cache on the stage, and returns where. That is an overlay, with the user's cache below and the layer above.
// If there is nothing to put below, or the file system cannot hold an overlay, it returns a plain directory in the layer.
func stageCache(cache, layer string) (string, error) {
	staged := filepath.Join(stageCaches, filepath.Base(layer))
	if cache != "" && mountOverlay(cache, layer, staged) == nil {
		return staged, nil
	}
	plain := filepath.Join(layer, "plain")
	return plain, os.MkdirAll(plain, 0o700)
}

func mountOverlay(cache, layer, target string) error {
	upper, work := filepath.Join(layer, "upper"), filepath.Join(layer, "work")
	// A volatile overlay does not flush the whole disk when the sandbox ends, and leaves a mark in its work directory instead.
	if err := errors.Join(tempdir.RemoveAll(work), os.MkdirAll(upper, 0o700), os.MkdirAll(work, 0o700)); err != nil {
		return err
	}
	options := []string{"userxattr", "volatile"}
	for option, path := range map[string]string{"lowerdir": cache, "upperdir": upper, "workdir": work} {
		fd, err := openPath(unix.AT_FDCWD, path)
		if err != nil {
			return err
		}
		defer unix.Close(fd)
		options = append(options, option+"="+pathOf(fd))
	}
	return mountNew("overlay", target, unix.MS_NODEV, strings.Join(options, ","))
}
