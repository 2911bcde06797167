package wire

// This file checks JSON strings, which are nearly all of a large result.

import (
	"encoding/binary"
	"math/bits"
	"strings"
	"sync"
)

// A stringState says where in a string the next byte is. Its value is a bit offset into the rows of [stringSteps].
type stringState uint64

const (
	inText stringState = stateBits * iota
	afterBackslash
	fourDigitsLeft // of a \u escape
	threeDigitsLeft
	twoDigitsLeft
	oneDigitLeft
	// No byte leads out of these.
	ended
	controlCharacter
	badEscape
)

const (
	stateBits = 6
	stateMask = 1<<stateBits - 1
)

func (state stringState) after(c byte) stringState {
	switch {
	case state >= ended:
		return state
	case state == inText && c == '"':
		return ended
	case state == inText && c == '\\':
		return afterBackslash
	case state == inText && c < ' ':
		return controlCharacter
	case state == inText, state == afterBackslash && strings.IndexByte(`"\/bfnrt`, c) >= 0:
		return inText
	case state == afterBackslash && c == 'u':
		return fourDigitsLeft
	case state == afterBackslash, strings.IndexByte("0123456789abcdefABCDEF", c) < 0:
		return badEscape
	case state == oneDigitLeft:
		return inText
	}
	return state + stateBits
}

// stringSteps has a row for each byte, with the state that follows each state. A step is then one shift, and has no branch
// for the processor to mispredict, as it would at each escape of source code.
var stringSteps = sync.OnceValue(func() *[256]stringState {
	var rows [256]stringState
	for c := range rows {
		for state := inText; state <= badEscape; state += stateBits {
			rows[c] |= state.after(byte(c)) << state
		}
	}
	return &rows
})

// text scans a string.
func (s *scanner) text() bool {
	data, at, state := s.data, s.at+1, inText
	for state < ended && at < len(data) {
		if state == inText {
			at += plainPrefix(data[at:])
		}
		if state == inText && at < len(data) && data[at] == '"' {
			s.at = at + 1
			return true
		}
		var n int
		n, state = stepThrough(data[at:], state)
		at += n
	}
	s.at = at
	switch state {
	case ended:
		return true
	case controlCharacter:
		s.at--
		return s.fail("a string holds a control character")
	case badEscape:
		s.at--
	}
	return s.fail("a string holds a bad escape")
}

// plainPrefix counts the bytes before the first quote, backslash or control character, eight at a time. It may leave out the last seven.
func plainPrefix(data []byte) (n int) {
	const ones, highs = 0x0101010101010101, 0x8080808080808080
	for ; n+8 <= len(data); n += 8 {
		word := binary.LittleEndian.Uint64(data[n:])
		// This sets the high bit of the first such byte.
		if special := ((word ^ ones*'"' - ones) | (word ^ ones*'\\' - ones) | (word - ones*' ')) &^ word & highs; special != 0 {
			return n + bits.TrailingZeros64(special)/8
		}
	}
	return n
}

// stepThrough follows up to a few hundred bytes, since one escape is usually followed by more, and stops after a final state.
func stepThrough(data []byte, state stringState) (n int, _ stringState) {
	const run = 512
	steps := stringSteps()
	data = data[:min(len(data), run)]
	for ; n+8 <= len(data); n += 8 {
		b := (*[8]byte)(data[n:])
		next := steps[b[0]] >> (state & stateMask)
		next = steps[b[1]] >> (next & stateMask)
		next = steps[b[2]] >> (next & stateMask)
		next = steps[b[3]] >> (next & stateMask)
		next = steps[b[4]] >> (next & stateMask)
		next = steps[b[5]] >> (next & stateMask)
		next = steps[b[6]] >> (next & stateMask)
		next = steps[b[7]] >> (next & stateMask) & stateMask
		if next >= ended {
			break
		}
		state = next
	}
	for ; n < len(data) && state < ended; n++ {
		state = steps[data[n]] >> state & stateMask
	}
	return n, state
}
