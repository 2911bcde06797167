package confine

import (
	"slices"

	"golang.org/x/sys/unix"
)

// A filter is a seccomp program, or a part of one. A part either returns an answer, or lets the next part go on.
type filter []unix.SockFilter

// A field is a 32-bit word of struct seccomp_data, on a little-endian processor.
type field struct{ offset, mask uint32 }

var (
	callNumber   = field{offset: 0}
	architecture = field{offset: 4}
)

// An argument is the position of a system call's argument, from 0.
type argument uint32

// low is all that the kernel looks at in an argument of type int.
func (a argument) low() field  { return field{offset: 16 + 8*uint32(a)} }
func (a argument) high() field { return field{offset: a.low().offset + 4} }

// bits selects some bits of an argument.
func (a argument) bits(mask uint32) field { return field{offset: a.low().offset, mask: mask} }

var permit = filter{{Code: unix.BPF_RET | unix.BPF_K, K: unix.SECCOMP_RET_ALLOW}}

func fail(errno unix.Errno) filter {
	return filter{{Code: unix.BPF_RET | unix.BPF_K, K: unix.SECCOMP_RET_ERRNO | uint32(errno)}}
}

// in runs then if the field has one of the values.
func (f field) in(values []uint32, then ...filter) filter {
	body := slices.Concat(then...)
	return slices.Concat(f.compare(values, 1), skip(len(body)), body)
}

// is runs then if the field has the value.
func (f field) is(value uint32, then ...filter) filter { return f.in([]uint32{value}, then...) }

// notIn runs then if the field has none of the values.
func (f field) notIn(values []uint32, then filter) filter {
	return slices.Concat(f.compare(values, len(then)), then)
}

// isNot runs then unless the field has the value.
func (f field) isNot(value uint32, then filter) filter { return f.notIn([]uint32{value}, then) }

// above runs then if the field is greater than the value.
func (f field) above(value uint32, then filter) filter {
	return slices.Concat(f.load(), filter{{Code: unix.BPF_JMP | unix.BPF_JGT | unix.BPF_K, K: value, Jt: 1}}, skip(len(then)), then)
}

// compare skips that many instructions after its own if the field has one of the values.
func (f field) compare(values []uint32, skipped int) filter {
	program := f.load()
	for i, value := range values {
		distance := len(values) - 1 - i + skipped
		if distance > 255 {
			panic("a conditional jump of BPF cannot reach that far")
		}
		program = append(program, unix.SockFilter{Code: unix.BPF_JMP | unix.BPF_JEQ | unix.BPF_K, K: value, Jt: uint8(distance)})
	}
	return program
}

func (f field) load() filter {
	program := filter{{Code: unix.BPF_LD | unix.BPF_W | unix.BPF_ABS, K: f.offset}}
	if f.mask != 0 {
		program = append(program, unix.SockFilter{Code: unix.BPF_ALU | unix.BPF_AND | unix.BPF_K, K: f.mask})
	}
	return program
}

func skip(instructions int) filter {
	return filter{{Code: unix.BPF_JMP | unix.BPF_JA, K: uint32(instructions)}}
}
