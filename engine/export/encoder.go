package export

// This file writes the pieces of OTLP's JSON. Package json would take several times as long as a small call does.

import (
	"crypto/sha256"
	"encoding/hex"
	"strconv"
	"time"

	"mcpconsole/engine/record"
	"mcpconsole/engine/wire"
)

// An encoder writes the items of one page. Each field and attribute ends with a comma, which closing its list removes.
type encoder struct {
	mask   func(string) string
	origin string
	out    []byte
	// quoted holds the names that have been masked and quoted, since most repeat from record to record.
	quoted map[string][]byte
}

// take returns what has been written since the last call, as an object.
func (e *encoder) take() []byte {
	e.close('}')
	item := append(append(make([]byte, 0, len(e.out)), '{'), e.out[:len(e.out)-1]...)
	e.out = e.out[:0]
	return item
}

func (e *encoder) raw(parts ...string) {
	for _, part := range parts {
		e.out = append(e.out, part...)
	}
}

func (e *encoder) close(bracket byte) {
	if last := len(e.out) - 1; e.out[last] == ',' {
		e.out = e.out[:last]
	}
	e.out = append(e.out, bracket, ',')
}

// masked writes a text that came from outside this program.
func (e *encoder) masked(value string) {
	const maxNameLength = 256
	quoted, known := e.quoted[value]
	if !known {
		quoted = wire.Quote(e.mask(value))
	}
	if !known && len(value) <= maxNameLength {
		e.quoted[value] = quoted
	}
	e.out = append(e.out, quoted...)
}

func (e *encoder) time(field string, t time.Time) {
	e.raw(`"`, field, `":"`)
	e.out = strconv.AppendInt(e.out, max(0, t.UnixNano()), 10)
	e.raw(`",`)
}

// text adds an attribute that is masked, unless it is empty.
func (e *encoder) text(key, value string) {
	if value != "" {
		e.raw(`{"key":"`, key, `","value":{"stringValue":`)
		e.masked(value)
		e.raw(`}},`)
	}
}

// word adds an attribute that this program has chosen, unless it is empty.
func (e *encoder) word(key, value string) {
	if value != "" {
		e.raw(`{"key":"`, key, `","value":{"stringValue":`, string(wire.Quote(value)), `}},`)
	}
}

// texts adds a list of masked strings, unless it is empty.
func (e *encoder) texts(key string, values []string) {
	if len(values) == 0 {
		return
	}
	e.raw(`{"key":"`, key, `","value":{"arrayValue":{"values":[`)
	for _, value := range values {
		e.raw(`{"stringValue":`)
		e.masked(value)
		e.raw(`},`)
	}
	e.out = append(e.out[:len(e.out)-1], "]}}},"...)
}

func (e *encoder) number(key string, value int64) {
	e.raw(`{"key":"`, key, `","value":{"intValue":"`)
	e.out = strconv.AppendInt(e.out, value, 10)
	e.raw(`"}},`)
}

func (e *encoder) flag(key string, value bool) {
	e.raw(`{"key":"`, key, `","value":{"boolValue":`, strconv.FormatBool(value), `}},`)
}

// id returns 48 hexadecimal digits that are always the same for one record of one state directory.
func (e *encoder) id(kind string, numbers ...int64) string {
	name := append(append(make([]byte, 0, 128), e.origin...), kind...)
	for _, number := range numbers {
		name = strconv.AppendInt(append(name, ' '), number, 10)
	}
	sum := sha256.Sum256(name)
	return hex.EncodeToString(sum[:24])
}

// span writes the IDs of a call's trace and span. It returns the client's span, if the call has one for a parent.
func (e *encoder) span(call record.Call) (parent string) {
	own := e.id("call", int64(call.ID))
	trace, parent := record.ParseTraceparent(call.Traceparent)
	if trace == "" {
		trace = own[:32]
	}
	e.raw(`"traceId":"`, trace, `","spanId":"`, own[32:], `",`)
	return parent
}
