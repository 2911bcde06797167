package sandbox

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sys/unix"

	"mcpconsole/engine/sandbox/confine"
	"mcpconsole/engine/sandbox/network"
)

// maxViews bounds the views that are kept for later programs.
const maxViews = 8

// A view is a mount namespace whose root has a layout, and the confinement that goes with it.
type view struct {
	layout    string
	namespace *os.File
	ruleset   *confine.Ruleset
	// found is what each mount's path named when the view was new.
	found map[string]identity
}

// views are init's views, the last used first.
type views struct {
	mu   sync.Mutex
	kept []*view
	// caches maps each layer to where its cache is staged. A layer can be mounted only once.
	caches map[verbatim]string
}

var errDamaged = errors.New("a mount of the sandbox was removed")

// enter calls work on a thread that is confined to the view for an encoded layout.
func (vs *views) enter(encoded json.RawMessage, work func() error) error {
	vs.mu.Lock()
	defer vs.mu.Unlock()
	if i := slices.IndexFunc(vs.kept, func(v *view) bool { return v.layout == string(encoded) }); i >= 0 {
		v := vs.kept[i]
		vs.kept = slices.Delete(vs.kept, i, i+1)
		if err := v.enter(work); !errors.Is(err, errDamaged) {
			vs.keep(v)
			return err
		}
		v.close()
	}
	v, err := vs.build(encoded)
	if err != nil {
		return fmt.Errorf("cannot lay out the sandbox: %w", err)
	}
	vs.keep(v)
	return v.enter(work)
}

func (vs *views) keep(v *view) {
	vs.kept = slices.Insert(vs.kept, 0, v)
	if len(vs.kept) > maxViews {
		vs.kept[maxViews].close()
		vs.kept = vs.kept[:maxViews]
	}
}

// close forgets a view. Its programs keep it for as long as they run.
func (v *view) close() {
	v.namespace.Close()
	v.ruleset.Close()
}

// onDisposableThread runs work on a thread that ends afterwards.
func onDisposableThread(work func() error) error {
	done := make(chan error)
	go func() {
		runtime.LockOSThread()
		done <- work()
	}()
	return <-done
}

func (v *view) enter(work func() error) error {
	return onDisposableThread(func() error {
		if err := errors.Join(unix.Unshare(unix.CLONE_FS), unix.Setns(int(v.namespace.Fd()), unix.CLONE_NEWNS)); err != nil {
			return fmt.Errorf("cannot enter the sandbox: %w", err)
		}
		// A mount goes when its mount point is removed or replaced, by the host or by a program in another view.
		for path, found := range v.found {
			if identify(path) != found {
				return errDamaged
			}
		}
		if err := v.ruleset.RestrictThread(); err != nil {
			return fmt.Errorf("cannot confine the program, so it was not started: %w", err)
		}
		return work()
	})
}

func (vs *views) build(encoded json.RawMessage) (*view, error) {
	var l layout
	if err := json.Unmarshal(encoded, &l); err != nil {
		return nil, err
	}
	if vs.caches == nil {
		vs.caches = map[verbatim]string{}
	}
	for i, m := range l.Mounts {
		if m.Kind != cacheMount {
			continue
		}
		if vs.caches[m.Layer] == "" {
			staged, err := stageCache(string(m.Source), string(m.Layer))
			if err != nil {
				return nil, err
			}
			vs.caches[m.Layer] = staged
		}
		l.Mounts[i].Source = verbatim(vs.caches[m.Layer])
	}
	v := &view{layout: string(encoded), found: map[string]identity{}}
	return v, onDisposableThread(func() (err error) {
		if err := unix.Unshare(unix.CLONE_NEWNS); err != nil {
			return err
		}
		if err := changeRoot(l.Mounts); err != nil {
			return err
		}
		for _, m := range l.Mounts {
			v.found[string(m.Path)] = identify(string(m.Path))
		}
		if v.namespace, err = os.Open("/proc/thread-self/ns/mnt"); err != nil {
			return err
		}
		if v.ruleset, err = confine.Compile(l.rules()); err != nil {
			v.namespace.Close()
		}
		return err
	})
}

// changeRoot gives the calling thread's mount namespace a root that has only these mounts.
func changeRoot(mounts []mount) error {
	if err := mountNew("tmpfs", stageRoot, unix.MS_NODEV, "mode=755"); err != nil {
		return err
	}
	root, err := openPath(unix.AT_FDCWD, stageRoot)
	if err != nil {
		return err
	}
	defer unix.Close(root)
	sealed := []string{"/"}
	for _, m := range slices.Concat(mounts, ownMounts()) {
		if err := m.apply(root); err != nil {
			return fmt.Errorf("%s: %w", m.Path, err)
		}
		if m.Kind == sealedDirectory {
			sealed = append(sealed, string(m.Path))
		}
	}
	// The old root comes to lie on top of the new one, from where it is detached.
	if err := errors.Join(unix.Fchdir(root), unix.PivotRoot(".", "."), unix.Unmount(".", unix.MNT_DETACH), unix.Chdir("/")); err != nil {
		return fmt.Errorf("cannot change the root: %w", err)
	}
	for _, path := range sealed {
		if err := unix.MountSetattr(unix.AT_FDCWD, path, unix.AT_SYMLINK_NOFOLLOW, &unix.MountAttr{Attr_set: readOnly}); err != nil {
			return fmt.Errorf("%s: %w", path, err)
		}
	}
	return nil
}

// ownMounts are those that every view has.
func ownMounts() []mount {
	mounts := []mount{
		// A writable /proc would let root change the kernel's settings, even without capabilities.
		{Kind: readMount, Path: "/proc", Source: "/proc", Make: true},
		{Kind: deviceMount, Path: "/dev", Source: stageDev, Make: true},
		{Kind: privateMount, Path: "/dev/shm", Source: stageDev + "/shm"},
		{Kind: terminalMount, Path: "/dev/pts", Source: stageDev + "/pts"},
	}
	for path := range network.Files() {
		mounts = append(mounts, mount{Kind: readMount, Path: verbatim(path), Source: verbatim(stageFiles + path)})
	}
	return mounts
}

// apply makes one mount below root. It does nothing if its source, or a mount point that is not to be made, has gone.
func (m mount) apply(root int) error {
	tree, err := m.tree()
	if isGone(err) {
		return nil
	} else if err != nil {
		return err
	}
	defer unix.Close(tree)
	parent, err := openDirectory(root, filepath.Dir(string(m.Path)), m.Make)
	if !m.Make && isGone(err) {
		return nil
	} else if err != nil {
		return err
	}
	defer unix.Close(parent)
	name := filepath.Base(string(m.Path))
	var source unix.Stat_t
	switch {
	case m.Kind == symbolicLink:
		makeLink(parent, name, string(m.Source))
		return nil
	case m.Kind == plainDirectory:
		return makeMountPoint(parent, name, unix.S_IFDIR)
	case m.Make && unix.Fstat(tree, &source) == nil && source.Mode&unix.S_IFMT == unix.S_IFDIR:
		err = makeMountPoint(parent, name, unix.S_IFDIR)
	case m.Make:
		err = makeMountPoint(parent, name, unix.S_IFREG)
	}
	if err == nil {
		err = unix.MoveMount(tree, "", parent, name, unix.MOVE_MOUNT_F_EMPTY_PATH)
	}
	// A directory with files in it stands where a file should be shown, which only its own sandbox can have caused.
	if errors.Is(err, unix.ENOTEMPTY) || !m.Make && isGone(err) {
		return nil
	}
	return err
}

// tree returns what is to be mounted, or -1 for the kinds that mount nothing.
func (m mount) tree() (int, error) {
	source := string(m.Source)
	switch m.Kind {
	case readMount:
		return cloneTree(source, readOnly)
	case writeMount, privateMount, cacheMount:
		return cloneTree(source, writable)
	case deviceMount:
		return cloneTree(source, unix.MOUNT_ATTR_RDONLY)
	case terminalMount:
		return cloneTree(source, 0)
	case maskMount:
		return cloneTree(stageDev+"/null", readOnly)
	case sealedDirectory:
		return newTmpfs()
	default:
		return -1, nil
	}
}

// openDirectory opens a directory below root, and follows no link on the way. If it may, it makes what is missing.
func openDirectory(root int, path string, mayMake bool) (int, error) {
	dir, err := openPath(root, "."+strings.TrimSuffix(path, "/")+"/")
	if err == nil || !mayMake || path == "/" {
		return dir, err
	}
	parent, err := openDirectory(root, filepath.Dir(path), true)
	if err != nil {
		return 0, err
	}
	defer unix.Close(parent)
	if err := makeMountPoint(parent, filepath.Base(path), unix.S_IFDIR); err != nil {
		return 0, err
	}
	return openPath(parent, filepath.Base(path))
}

// makeMountPoint makes a directory or a file. It replaces anything else that a program has left under that name.
func makeMountPoint(parent int, name string, fileType uint32) error {
	var stat unix.Stat_t
	if unix.Fstatat(parent, name, &stat, unix.AT_SYMLINK_NOFOLLOW) == nil {
		if stat.Mode&unix.S_IFMT == fileType {
			return nil
		}
		if err := remove(parent, name); err != nil {
			return err
		}
	}
	var err error
	if fileType == unix.S_IFDIR {
		err = unix.Mkdirat(parent, name, 0o755)
	} else {
		err = unix.Mknodat(parent, name, unix.S_IFREG|0o644, 0)
	}
	if errors.Is(err, unix.EEXIST) { // Another sandbox of the project shares the home, and was quicker.
		return nil
	}
	return err
}

// makeLink makes a link, unless a directory with files in it stands in the way.
func makeLink(parent int, name, target string) {
	buffer := make([]byte, unix.PathMax)
	if length, err := unix.Readlinkat(parent, name, buffer); err != nil || string(buffer[:length]) != target {
		_ = remove(parent, name)
		_ = unix.Symlinkat(target, parent, name)
	}
}

// remove removes a file, a link or an empty directory.
func remove(parent int, name string) error {
	err := unix.Unlinkat(parent, name, 0)
	if errors.Is(err, unix.EISDIR) {
		return unix.Unlinkat(parent, name, unix.AT_REMOVEDIR)
	}
	return err
}
