package proc

// Limits are what the system itself is asked to hold a child to. Each system keeps only some of them, so a caller that needs a
// bound must also watch [Child.Memory] and [Child.OpenFiles]. Zero is no limit.
type Limits struct {
	// Memory bounds the bytes that the child's tree commits, on Windows. Linux and macOS can only bound address space, of which
	// programs rightly reserve far more than they use.
	Memory int64
	// AdvisedMemory is not enforced. On Linux, programs such as GNU sort size their buffers by it.
	AdvisedMemory int64
	// FileSize bounds each file that the child writes, on Linux. A program that passes it ends with [FileSizeSignal].
	FileSize int64
}

// FileSizeSignal is the [Exit.Signal] of a program that passed [Limits.FileSize].
const FileSizeSignal = "SIGXFSZ"

// An OpenFile is a regular file that a process holds open.
type OpenFile struct {
	ID FileID
	// Path is the file's name, or begins with its last name if it is Unlinked.
	Path string
	// Bytes is the space that it takes up.
	Bytes              int64
	Writable, Unlinked bool
}

// A FileID tells files apart.
type FileID struct{ Device, Inode uint64 }

// OpenFiles lists the files that the child's tree holds open, if [SeesOpenFiles].
func (c *Child) OpenFiles() (files []OpenFile) {
	for _, pid := range c.pids() {
		files = append(files, OpenFiles(pid)...)
	}
	return files
}
