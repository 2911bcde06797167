package config

import (
	"math"
	"strconv"
	"strings"
	"time"
	"unicode"

	"mcpconsole/engine/config/document"
)

// quantity reads a number and a unit, and multiplies them. scale returns the size of a unit, or zero if it is unknown.
func quantity(value string, scale func(unit string) float64) (int64, bool) {
	value = strings.ToLower(strings.TrimSpace(value))
	digits := strings.TrimRightFunc(value, unicode.IsLetter)
	number, err := strconv.ParseFloat(strings.TrimSpace(digits), 64)
	unit := scale(value[len(digits):])
	return int64(number * unit), err == nil && unit > 0 && number >= 0 && number*unit < math.MaxInt64/2
}

func timeUnit(unit string) float64 {
	switch unit {
	case "ms":
		return float64(time.Millisecond)
	case "", "s", "sec", "secs", "second", "seconds":
		return float64(time.Second)
	case "m", "min", "mins", "minute", "minutes":
		return float64(time.Minute)
	case "h", "hour", "hours":
		return float64(time.Hour)
	case "d", "day", "days":
		return float64(24 * time.Hour)
	}
	return 0
}

func durationOrZero(n *document.Node) (time.Duration, error) {
	if nanoseconds, ok := quantity(n.Text, timeUnit); ok {
		return time.Duration(nanoseconds), nil
	}
	if value, err := time.ParseDuration(strings.ReplaceAll(n.Text, " ", "")); err == nil && value >= 0 {
		return value, nil
	}
	return 0, n.Errorf(`%s is not a length of time; write seconds, as in 90, or a unit, as in "90s", "10m", "1h30m" or "30d"`, n.Path())
}

func duration(n *document.Node) (time.Duration, error) {
	value, err := durationOrZero(n)
	if err == nil && value == 0 {
		err = n.Errorf(`%s must be more than zero; for a generous limit write "24h"`, n.Path())
	}
	return value, err
}

var sizeUnits = map[string]float64{
	"": 1, "b": 1, "bytes": 1, "kb": 1e3, "mb": 1e6, "gb": 1e9,
	"k": 1 << 10, "m": 1 << 20, "g": 1 << 30, "kib": 1 << 10, "mib": 1 << 20, "gib": 1 << 30,
}

func sizeUnit(unit string) float64 { return sizeUnits[unit] }

func size[T int | int64](n *document.Node) (T, error) {
	if bytes, ok := quantity(n.Text, sizeUnit); ok && bytes > 0 {
		return T(bytes), nil
	}
	return 0, n.Errorf(`%s is not a size above zero; write bytes, as in 102400, or a unit, as in "100KiB" or "1GB"`, n.Path())
}
