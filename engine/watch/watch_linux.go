package watch

import (
	"bytes"
	"encoding/binary"
	"errors"
	"path/filepath"
	"slices"

	"golang.org/x/sys/unix"
)

// A Watcher tells which paths in some directories have changed. It uses inotify itself, because the kernel queues an event before
// the change returns, so that reading the queue to its end misses nothing. fsnotify passes events on later, from a goroutine.
type Watcher struct {
	fd   int
	mask uint32
	dirs map[int32]string
}

// localFileSystems are those that only this machine's kernel changes. On a network or FUSE mount, events would be missing.
var localFileSystems = []uint32{
	unix.EXT4_SUPER_MAGIC, unix.XFS_SUPER_MAGIC, unix.BTRFS_SUPER_MAGIC, unix.TMPFS_MAGIC, unix.F2FS_SUPER_MAGIC,
	unix.OVERLAYFS_SUPER_MAGIC, unix.BCACHEFS_SUPER_MAGIC, zfsMagic,
}

const zfsMagic = 0x2fc12fc1

// New returns nil if the system has no watcher to spare.
func New(events Events) *Watcher {
	fd, err := unix.InotifyInit1(unix.IN_NONBLOCK | unix.IN_CLOEXEC)
	if err != nil {
		return nil
	}
	var mask uint32 = unix.IN_CREATE | unix.IN_MOVED_TO
	if events == AllChanges {
		mask |= unix.IN_DELETE | unix.IN_MODIFY | unix.IN_CLOSE_WRITE | unix.IN_ATTRIB | unix.IN_MOVED_FROM
	}
	return &Watcher{fd: fd, mask: mask, dirs: map[int32]string{}}
}

// Add watches one directory, and reports whether every change in it will be seen. A directory that has moved gets its new path.
func (w *Watcher) Add(dir string) bool {
	id, err := unix.InotifyAddWatch(w.fd, dir, w.mask|unix.IN_ONLYDIR|unix.IN_DONT_FOLLOW|unix.IN_EXCL_UNLINK)
	if err != nil {
		return isAbsent(err) || errors.Is(err, unix.EACCES) // The watch on its parent tells when that changes.
	}
	w.dirs[int32(id)] = dir
	var system unix.Statfs_t
	err = unix.Statfs(dir, &system)
	return isAbsent(err) || err == nil && slices.Contains(localFileSystems, uint32(system.Type))
}

func isAbsent(err error) bool { return errors.Is(err, unix.ENOENT) || errors.Is(err, unix.ENOTDIR) }

// Drain calls changed with each path that has changed since the last call. Complete is false if there may be others.
func (w *Watcher) Drain(changed func(path string)) (complete bool) {
	var buffer [16 << 10]byte
	complete = true
	for {
		length, err := unix.Read(w.fd, buffer[:])
		if errors.Is(err, unix.EINTR) {
			continue
		} else if err != nil {
			return complete && errors.Is(err, unix.EAGAIN)
		}
		for events := buffer[:length]; len(events) > 0; {
			id, mask := int32(binary.NativeEndian.Uint32(events)), binary.NativeEndian.Uint32(events[4:])
			end := unix.SizeofInotifyEvent + binary.NativeEndian.Uint32(events[12:])
			dir, known := w.dirs[id]
			if mask&(unix.IN_Q_OVERFLOW|unix.IN_UNMOUNT) != 0 {
				complete = false
			} else if known {
				changed(filepath.Join(dir, string(bytes.TrimRight(events[unix.SizeofInotifyEvent:end], "\x00"))))
			}
			if mask&unix.IN_IGNORED != 0 {
				delete(w.dirs, id)
			}
			events = events[end:]
		}
	}
}

// Close ends all watches.
func (w *Watcher) Close() { unix.Close(w.fd) }
