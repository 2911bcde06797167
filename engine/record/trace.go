package record

import (
	"regexp"
	"strings"
	"sync"
)

// traceparent matches version 00 of the W3C format, and the later versions, which may add fields.
var traceparent = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^([0-9a-f]{2})-([0-9a-f]{32})-([0-9a-f]{16})-[0-9a-f]{2}(-|$)`)
})

// ParseTraceparent returns the trace and the span that a W3C traceparent names, in hexadecimal. They are empty if it is not valid.
func ParseTraceparent(value string) (trace, span string) {
	if value == "" {
		return "", ""
	}
	match := traceparent().FindStringSubmatch(value)
	if match == nil {
		return "", ""
	}
	version, trace, span, more := match[1], match[2], match[3], match[4] != ""
	if version == "ff" || version == "00" && more || strings.Trim(trace, "0") == "" || strings.Trim(span, "0") == "" {
		return "", ""
	}
	return trace, span
}

// Traceparent returns a client's traceparent as a call's record keeps it, without the fields of later versions.
// It is empty if the value is not valid.
func Traceparent(value string) string {
	const length = 55
	if trace, _ := ParseTraceparent(value); trace == "" {
		return ""
	}
	return value[:length]
}
