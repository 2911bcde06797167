package proc

// SeesOpenFiles says whether this system tells which files a process holds open. Windows has no documented call for that.
const SeesOpenFiles = false

// OpenFiles lists nothing on Windows.
func OpenFiles(int) []OpenFile { return nil }

func (c *Child) pids() (pids []int) {
	for _, pid := range c.tree.members() {
		pids = append(pids, int(pid))
	}
	return pids
}

// Memory returns the bytes that the child's tree has committed. Mapped files and reserved addresses do not count.
func (c *Child) Memory() int64 { return Memory(c.pid) }
