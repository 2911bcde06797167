package confine

import (
	"math"
	"slices"
	"unsafe"

	"golang.org/x/sys/unix"
)

// newestCall is the last system call that these lists were checked against. A later one seems not to exist, as on an older kernel.
const newestCall = unix.SYS_RSEQ_SLICE_YIELD

var (
	// neverAllowed lists the calls that reach into other processes or the user's keyrings, or would get round the filter.
	neverAllowed = []uint32{unix.SYS_PTRACE, unix.SYS_PROCESS_VM_READV, unix.SYS_PROCESS_VM_WRITEV, unix.SYS_PIDFD_GETFD,
		unix.SYS_PROCESS_MADVISE, unix.SYS_IO_URING_SETUP, unix.SYS_IO_URING_ENTER, unix.SYS_IO_URING_REGISTER,
		unix.SYS_KEYCTL, unix.SYS_ADD_KEY, unix.SYS_REQUEST_KEY}
	// metadataCalls lists the calls that change a file in ways that Landlock does not restrict.
	metadataCalls = []uint32{unix.SYS_FCHMOD, unix.SYS_FCHMODAT, unix.SYS_FCHMODAT2, unix.SYS_FCHOWN, unix.SYS_FCHOWNAT, unix.SYS_UTIMENSAT,
		unix.SYS_TRUNCATE, unix.SYS_SETXATTR, unix.SYS_LSETXATTR, unix.SYS_FSETXATTR, unix.SYS_SETXATTRAT,
		unix.SYS_REMOVEXATTR, unix.SYS_LREMOVEXATTR, unix.SYS_FREMOVEXATTR, unix.SYS_REMOVEXATTRAT, unix.SYS_FILE_SETATTR}
	// ipcCalls lists the calls of System V IPC and POSIX message queues, whose objects all of a user's processes share.
	ipcCalls = []uint32{unix.SYS_SHMGET, unix.SYS_SHMAT, unix.SYS_SHMCTL, unix.SYS_SEMGET, unix.SYS_SEMOP, unix.SYS_SEMTIMEDOP,
		unix.SYS_SEMCTL, unix.SYS_MSGGET, unix.SYS_MSGSND, unix.SYS_MSGRCV, unix.SYS_MSGCTL, unix.SYS_MQ_OPEN, unix.SYS_MQ_UNLINK}
	// kernelCalls lists the calls that watch other processes, make file systems, or hold memory that is not counted as the program's.
	kernelCalls = []uint32{unix.SYS_PERF_EVENT_OPEN, unix.SYS_BPF, unix.SYS_MIGRATE_PAGES, unix.SYS_MOVE_PAGES, unix.SYS_UNSHARE,
		unix.SYS_SETNS, unix.SYS_FSOPEN, unix.SYS_FSPICK, unix.SYS_MOUNT_SETATTR, unix.SYS_MEMFD_SECRET}
	// schedulingCalls lists the calls that change how the process in their first argument is scheduled.
	schedulingCalls = []uint32{unix.SYS_SCHED_SETAFFINITY, unix.SYS_SCHED_SETPARAM, unix.SYS_SCHED_SETSCHEDULER, unix.SYS_SCHED_SETATTR}
	// signalCalls lists the calls that signal the process or thread in their first argument, or prepare to.
	signalCalls = []uint32{unix.SYS_KILL, unix.SYS_TKILL, unix.SYS_TGKILL, unix.SYS_RT_SIGQUEUEINFO, unix.SYS_RT_TGSIGQUEUEINFO,
		unix.SYS_PIDFD_OPEN}
)

// These are the kernel's names in Go's spelling, for what package unix lacks.
const (
	fionbio          = 0x5421
	fionclex         = 0x5450
	fioclex          = 0x5451
	figetbsz         = 2
	fsIocGetversion  = 0x80087601
	fsIocFsgetxattr  = 0x801c581f
	fsIocFiemap      = 0xc020660b
	fSetdeleg        = 1040
	ioprioWhoProcess = 1
)

var (
	// readingIoctls lists the requests that only ask, or change only the descriptor. It names what is allowed because each file
	// system has requests of its own that change a file through a read-only descriptor, as chattr does.
	readingIoctls = []uint32{unix.TCGETS, unix.TCGETS2, unix.TIOCGWINSZ, unix.TIOCGPGRP, unix.TIOCINQ, unix.TIOCOUTQ,
		fionbio, fionclex, fioclex, figetbsz, unix.FS_IOC_GETFLAGS, fsIocGetversion, fsIocFsgetxattr, fsIocFiemap,
		unix.SIOCGIFNAME, unix.SIOCGIFCONF, unix.SIOCGIFFLAGS, unix.SIOCGIFADDR, unix.SIOCGIFDSTADDR, unix.SIOCGIFBRDADDR,
		unix.SIOCGIFNETMASK, unix.SIOCGIFMETRIC, unix.SIOCGIFMTU, unix.SIOCGIFHWADDR, unix.SIOCGIFINDEX, unix.SIOCGIFTXQLEN,
		unix.SIOCGIFMAP, unix.SIOCGSTAMP}
	// changingFcntls lists the commands that mark a file, hold up those who open it, or have the kernel signal another process.
	changingFcntls = []uint32{unix.F_SET_RW_HINT, unix.F_SETLEASE, fSetdeleg, unix.F_SETOWN, unix.F_SETOWN_EX}
)

var denied = fail(unix.EACCES)

// filterThread installs the seccomp filter on the calling thread.
func filterThread(rules Rules) error {
	program := slices.Concat(
		// The 32-bit entry points number their calls differently. Those of x32 lie far above newestCall.
		architecture.isNot(auditArch, denied),
		callNumber.above(newestCall, fail(unix.ENOSYS)),
		processFilter(),
		socketFilter(rules),
	)
	if !rules.Changes {
		program = append(program, readFilter()...)
	}
	if rules.Namespaced {
		program = append(program, namespaceFilter()...)
	}
	program = append(program, permit...)

	compiled := unix.SockFprog{Len: uint16(len(program)), Filter: &program[0]}
	_, _, errno := unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, unix.SECCOMP_FILTER_FLAG_SPEC_ALLOW,
		uintptr(unsafe.Pointer(&compiled)))
	if errno != 0 {
		return errno
	}
	return nil
}

// processFilter keeps any program from other processes.
func processFilter() filter {
	// Landlock lets a program signal the thread that started it, and a signal for -1 goes to every process.
	host := []uint32{uint32(unix.Getpid()), uint32(unix.Gettid()), math.MaxUint32}
	// A low limit on CPU time or descriptors ends a process as surely as a signal does.
	ownLimitsOnly := slices.Concat(argument(0).low().is(0, permit), argument(2).low().isNot(0, denied), argument(2).high().isNot(0, denied))
	return slices.Concat(
		callNumber.in(neverAllowed, denied),
		callNumber.in(signalCalls, argument(0).low().in(host, fail(unix.EPERM))),
		callNumber.is(unix.SYS_PRLIMIT64, ownLimitsOnly),
	)
}

// socketFilter allows only the sockets whose peers Landlock or the rules account for.
func socketFilter(rules Rules) filter {
	const typeWithoutFlags = 0xf
	family := argument(0).low()
	// These protocols talk to the kernel. With NETLINK_USERSOCK, a program could talk to another process.
	netlink := argument(2).low().in([]uint32{unix.NETLINK_ROUTE, unix.NETLINK_SOCK_DIAG, unix.NETLINK_GENERIC}, permit)
	var families []uint32
	if rules.Network {
		families = []uint32{unix.AF_INET, unix.AF_INET6}
	}
	pair := family.isNot(unix.AF_UNIX, denied)
	if abi() >= abiSockets || rules.Namespaced {
		families = append(families, unix.AF_UNIX)
	} else {
		// With an older Landlock, nothing else would keep a program from the console's own socket. A pair of streams stays
		// connected for good, but either end of a datagram pair can send to any address.
		connected := []uint32{unix.SOCK_STREAM, unix.SOCK_SEQPACKET}
		pair = append(pair, argument(1).bits(typeWithoutFlags).notIn(connected, denied)...)
	}
	return slices.Concat(
		callNumber.is(unix.SYS_SOCKET, family.is(unix.AF_NETLINK, netlink), family.notIn(families, denied)),
		callNumber.is(unix.SYS_SOCKETPAIR, pair),
	)
}

// namespaceFilter keeps a program from gaining capabilities in a user namespace of its own. Every other way to change a namespace
// or a mount needs one.
func namespaceFilter() filter {
	return slices.Concat(
		callNumber.in([]uint32{unix.SYS_UNSHARE, unix.SYS_CLONE}, argument(0).bits(unix.CLONE_NEWUSER).isNot(0, fail(unix.EPERM))),
		// The flags of clone3 are in memory, where a filter cannot look. Programs fall back on clone.
		callNumber.is(unix.SYS_CLONE3, fail(unix.ENOSYS)),
	)
}

// readFilter keeps a program that only reads from changing a file or another process in the ways that Landlock does not see.
func readFilter() filter {
	program := slices.Concat(
		callNumber.in(slices.Concat(metadataCalls, legacyMetadataCalls, ipcCalls, kernelCalls), denied),
		callNumber.is(unix.SYS_IOCTL, argument(1).low().notIn(readingIoctls, fail(unix.ENOTTY))),
		callNumber.is(unix.SYS_FCNTL, argument(1).low().in(changingFcntls, denied)),
		// One call could fill the disk. Programs write the file instead, at a pace that can be watched.
		callNumber.is(unix.SYS_FALLOCATE, fail(unix.EOPNOTSUPP)),
		// A directory of /proc serves as a pidfd. Programs fall back on kill, whose target the filter can see.
		callNumber.is(unix.SYS_PIDFD_SEND_SIGNAL, fail(unix.ENOSYS)),
		callNumber.in(schedulingCalls, argument(0).low().isNot(0, denied)),
		callNumber.is(unix.SYS_SETPRIORITY, argument(0).low().isNot(unix.PRIO_PROCESS, denied), argument(1).low().isNot(0, denied)),
		callNumber.is(unix.SYS_IOPRIO_SET, argument(0).low().isNot(ioprioWhoProcess, denied), argument(1).low().isNot(0, denied)),
	)
	// Landlock checks nothing for the access mode 3, which neither reads nor writes. Before ABI 3 it also lets O_TRUNC empty a
	// file that is opened to read.
	unchecked := []uint32{unix.O_ACCMODE, unix.O_ACCMODE | unix.O_TRUNC, unix.O_RDONLY | unix.O_TRUNC}
	for call, flags := range openCalls {
		program = append(program, callNumber.is(call, flags.bits(unix.O_ACCMODE|unix.O_TRUNC).in(unchecked, denied))...)
	}
	// The flags of openat2 are in memory, where a filter cannot look. Programs fall back on openat.
	return append(program, callNumber.is(unix.SYS_OPENAT2, fail(unix.ENOSYS))...)
}
