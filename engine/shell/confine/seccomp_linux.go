package confine

import (
	"slices"
	"unsafe"

	"golang.org/x/sys/unix"
)

var (
	// neverAllowed lists the calls that reach into other processes or would get round the filter.
	neverAllowed = []uint32{unix.SYS_PTRACE, unix.SYS_PROCESS_VM_READV, unix.SYS_PROCESS_VM_WRITEV, unix.SYS_PIDFD_GETFD,
		unix.SYS_IO_URING_SETUP, unix.SYS_KEYCTL}
	// metadataCalls lists the calls that change a file in ways that Landlock does not restrict.
	metadataCalls = []uint32{unix.SYS_FCHMOD, unix.SYS_FCHMODAT, unix.SYS_FCHMODAT2, unix.SYS_FCHOWN, unix.SYS_FCHOWNAT, unix.SYS_UTIMENSAT,
		unix.SYS_TRUNCATE, unix.SYS_SETXATTR, unix.SYS_LSETXATTR, unix.SYS_FSETXATTR, unix.SYS_SETXATTRAT,
		unix.SYS_REMOVEXATTR, unix.SYS_LREMOVEXATTR, unix.SYS_FREMOVEXATTR, unix.SYS_REMOVEXATTRAT}
)

// These are offsets in struct seccomp_data, on a little-endian processor.
const (
	callNumber    = 0
	architecture  = 4
	firstArgument = 16
)

// filterThread installs the seccomp filter on the calling thread.
func filterThread(rules Rules) error {
	const x32Calls = 0x40000000
	load := func(offset uint32) unix.SockFilter {
		return unix.SockFilter{Code: unix.BPF_LD | unix.BPF_W | unix.BPF_ABS, K: offset}
	}
	answer := func(action uint32) unix.SockFilter {
		return unix.SockFilter{Code: unix.BPF_RET | unix.BPF_K, K: action}
	}
	// when runs the next instruction only if the comparison holds; unless, only if it does not.
	when := func(comparison uint16, value uint32) unix.SockFilter {
		return unix.SockFilter{Code: unix.BPF_JMP | comparison | unix.BPF_K, K: value, Jf: 1}
	}
	unless := func(value uint32) unix.SockFilter {
		return unix.SockFilter{Code: unix.BPF_JMP | unix.BPF_JEQ | unix.BPF_K, K: value, Jt: 1}
	}
	allowed, denied := answer(unix.SECCOMP_RET_ALLOW), answer(unix.SECCOMP_RET_ERRNO|uint32(unix.EACCES))

	program := []unix.SockFilter{load(architecture), unless(auditArch), denied, load(callNumber), when(unix.BPF_JGE, x32Calls), denied}
	calls := neverAllowed
	if !rules.Changes {
		calls = slices.Concat(calls, metadataCalls, legacyMetadataCalls)
	}
	for _, call := range calls {
		program = append(program, when(unix.BPF_JEQ, call), denied)
	}
	program = append(program, unless(unix.SYS_SOCKET), allowed, load(firstArgument))
	families := []uint32{unix.AF_NETLINK}
	if abi() >= abiSockets { // With an older Landlock, nothing else would keep a program from the console's own socket.
		families = append(families, unix.AF_UNIX)
	}
	if rules.Network {
		families = append(families, unix.AF_INET, unix.AF_INET6)
	}
	for _, family := range families {
		program = append(program, when(unix.BPF_JEQ, family), allowed)
	}
	program = append(program, denied)

	filter := unix.SockFprog{Len: uint16(len(program)), Filter: &program[0]}
	_, _, errno := unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, unix.SECCOMP_FILTER_FLAG_SPEC_ALLOW,
		uintptr(unsafe.Pointer(&filter)))
	if errno != 0 {
		return errno
	}
	return nil
}
