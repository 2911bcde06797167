package tui

import (
	"fmt"
	"slices"
	"strings"
	"time"
)

func count[N int | int64](n N, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprintf("%d %s", n, noun)
}

// only is s if it applies, and otherwise nothing.
func only(applies bool, s string) string {
	if applies {
		return s
	}
	return ""
}

func pick[T any](first bool, a, b T) T {
	if first {
		return a
	}
	return b
}

func clamp(n, low, high int) int { return max(low, min(n, high)) }

func clock(t time.Time) string { return t.Local().Format(time.TimeOnly) }

// elapsed takes six cells at most.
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

// age is elapsed for a clock that moves once a second.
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

func size[N int | int64](bytes N) string {
	n, unit := float64(bytes), 0
	for ; n >= 999.5 && unit < 3; unit++ {
		n /= 1000
	}
	return fmt.Sprintf("%.*f%s", pick(unit > 0 && n < 9.95, 1, 0), n, [...]string{"B", "kB", "MB", "GB"}[unit])
}

func sparkline(durations []time.Duration, width int) string {
	durations = durations[clamp(len(durations)-width, 0, len(durations)):]
	if len(durations) == 0 {
		return ""
	}
	bars, longest := []rune("▁▂▃▄▅▆▇█"), max(slices.Max(durations), 1)
	var out strings.Builder
	for _, d := range durations {
		out.WriteRune(bars[max(d, 0)*time.Duration(len(bars)-1)/longest])
	}
	return out.String()
}
