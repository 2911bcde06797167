package proc

import (
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

// SeesOpenFiles says whether this system tells which files a process holds open.
const SeesOpenFiles = true

// macOS cannot set the limits of another process.
func (Limits) advise() (restore func()) { return func() {} }
func (Limits) enforce(int)              {}

// pids lists the child's session, and whatever descends from it.
func (c *Child) pids() (pids []int) {
	ownsID := c.ownsID()
	for _, p := range withDescendants(processes(), func(p process) bool { return ownsID && p.session == c.pid }) {
		pids = append(pids, p.pid)
	}
	return pids
}

// Memory returns the physical footprint of the child's tree in bytes. Mapped files and reserved addresses do not count.
func (c *Child) Memory() (total int64) {
	for _, pid := range c.pids() {
		total += footprint(pid)
	}
	return total
}

// vnodeInfo is struct vnode_fdinfowithpath.
type vnodeInfo struct {
	openFlags   uint32
	_           [20]byte
	device      uint32
	mode, links uint16
	inode       uint64
	_           [80]byte
	blocks      int64
	_           [48]byte
	path        [1024]byte
}

// OpenFiles lists the regular files that one process holds open. It makes the system calls behind proc_pidinfo and
// proc_pidfdinfo, because the library functions need cgo.
func OpenFiles(pid int) (files []OpenFile) {
	const (
		callPIDInfo, listFDs         = 2, 1
		callPIDFDInfo, vnodePathInfo = 3, 2
		typeVnode, openedToWrite     = 1, 2
	)
	list := new([4096]struct{ fd, kind int32 }) // struct proc_fdinfo
	size, _, errno := syscall.Syscall6(syscall.SYS_PROC_INFO, callPIDInfo, uintptr(pid), listFDs, 0,
		uintptr(unsafe.Pointer(list)), unsafe.Sizeof(*list))
	if errno != 0 {
		return nil
	}
	for _, open := range list[:size/unsafe.Sizeof(list[0])] {
		if open.kind != typeVnode {
			continue
		}
		var info vnodeInfo
		_, _, errno := syscall.Syscall6(syscall.SYS_PROC_INFO, callPIDFDInfo, uintptr(pid), vnodePathInfo, uintptr(open.fd),
			uintptr(unsafe.Pointer(&info)), unsafe.Sizeof(info))
		if errno == 0 && info.mode&unix.S_IFMT == unix.S_IFREG {
			files = append(files, OpenFile{
				ID: FileID{uint64(info.device), info.inode}, Path: unix.ByteSliceToString(info.path[:]), Bytes: info.blocks * 512,
				Writable: info.openFlags&openedToWrite != 0, Unlinked: info.links == 0,
			})
		}
	}
	return files
}
