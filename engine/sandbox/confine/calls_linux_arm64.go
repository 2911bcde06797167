package confine

import "golang.org/x/sys/unix"

const auditArch uint32 = unix.AUDIT_ARCH_AARCH64

var legacyMetadataCalls []uint32

// openCalls maps each call that opens a file to the position of its flags.
var openCalls = map[uint32]argument{unix.SYS_OPENAT: 2}
