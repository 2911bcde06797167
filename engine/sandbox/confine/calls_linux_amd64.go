package confine

import "golang.org/x/sys/unix"

const auditArch uint32 = unix.AUDIT_ARCH_X86_64

var legacyMetadataCalls = []uint32{unix.SYS_CHMOD, unix.SYS_CHOWN, unix.SYS_LCHOWN, unix.SYS_UTIME, unix.SYS_UTIMES, unix.SYS_FUTIMESAT}

// openCalls maps each call that opens a file to the position of its flags.
var openCalls = map[uint32]argument{unix.SYS_OPEN: 1, unix.SYS_OPENAT: 2}
