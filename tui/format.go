package tui

import (
	"fmt"
	"slices"
	"strings"
	"time"
)

// unbounded is a limit that is never reached, or a move that reaches the end of anything.
const unbounded = 1 << 30

// onlyIf returns s if it applies, and otherwise "".
func onlyIf(applies bool, s string) string {
	if applies {
		return s
	}
	return ""
}

// ifElse returns a if first is true, and otherwise b. Both are evaluated.
func ifElse[T any](first bool, a, b T) T {
	if first {
		return a
	}
	return b
}

// clamp limits n to the range from low to high. If the two conflict, low wins.
func clamp(n, low, high int) int { return max(low, min(n, high)) }

// cycle moves an index by a step of -1 or 1 among n items, and wraps around at the ends.
func cycle(index, by, n int) int { return (index + by + n) % n }

func clock(t time.Time) string { return t.Local().Format(time.TimeOnly) }

func dateAndTime(t time.Time) string { return t.Local().Format("2006-01-02 15:04") }

// maxDayWidth is the most cells that dayName takes.
const maxDayWidth = 10

// dayName returns "Today", "Yesterday" or a date, which has its year in place of its weekday if it is over six months ago.
func dayName(t, now time.Time) string {
	t, now = t.Local(), now.Local()
	switch date := t.Format(time.DateOnly); {
	case date == now.Format(time.DateOnly):
		return "Today"
	case date == now.AddDate(0, 0, -1).Format(time.DateOnly):
		return "Yesterday"
	case t.Before(now.AddDate(0, -6, 0)):
		return date
	}
	return t.Format("Mon 2 Jan")
}

// elapsed formats a duration in at most six cells.
func elapsed(d time.Duration) string {
	switch {
	case d < time.Millisecond:
		return fmt.Sprintf("%dµs", max(d.Microseconds(), 0))
	case d < time.Second:
		return fmt.Sprintf("%dms", d.Milliseconds())
	case d < 10*time.Second:
		return fmt.Sprintf("%.1fs", d.Seconds())
	}
	return age(d)
}

// age formats a duration to the second, for a clock that moves once a second.
func age(d time.Duration) string {
	switch s := max(int(d.Seconds()), 0); {
	case s < 60:
		return fmt.Sprintf("%ds", s)
	case s < 3600:
		return fmt.Sprintf("%dm%02ds", s/60, s%60)
	case s < 86400:
		return fmt.Sprintf("%dh%02dm", s/3600, s/60%60)
	default:
		return fmt.Sprintf("%dd%02dh", s/86400, s/3600%24)
	}
}

func byteSize[N int | int64](bytes N) string {
	n := float64(bytes)
	unit := 0
	for ; n >= 999.5 && unit < 3; unit++ {
		n /= 1000
	}
	return fmt.Sprintf("%.*f%s", ifElse(unit > 0 && n < 9.95, 1, 0), n, [...]string{"B", "kB", "MB", "GB"}[unit])
}

func sparkline(durations []time.Duration, width int) string {
	durations = durations[clamp(len(durations)-width, 0, len(durations)):]
	if len(durations) == 0 {
		return ""
	}
	bars := []rune("▁▂▃▄▅▆▇█")
	longest := max(slices.Max(durations), 1)
	var out strings.Builder
	for _, d := range durations {
		out.WriteRune(bars[max(d, 0)*time.Duration(len(bars)-1)/longest])
	}
	return out.String()
}
