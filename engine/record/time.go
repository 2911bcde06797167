package record

// This file reads times and durations as people type them.

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"
)

// ParseTime reads a time ago (2h, "3 days ago", "last week"), a day (yesterday, monday, "jan 31", 2026-01-31), a time of day
// (14:30, 9am, noon), a day with a time, or RFC 3339. A day alone means its start, and a time with no zone is in now's zone.
func ParseTime(s string, now time.Time) (time.Time, error) {
	words := strings.Fields(strings.ToLower(strings.ReplaceAll(s, ",", " ")))
	typed := strings.Join(words, " ")
	if typed == "now" {
		return now, nil
	}
	if ago, err := parseDuration(withoutAgo(typed)); err == nil {
		return now.Add(-ago), nil
	}
	stamp := strings.Replace(strings.ToUpper(typed), " ", "T", 1)
	layouts := []string{time.RFC3339, "2006-01-02T15:04Z07:00", "2006-01-02T15:04:05 -0700", "2006-01-02T15:04:05", "2006-01-02T15:04"}
	for _, layout := range layouts {
		for _, text := range []string{stamp, now.Format(time.DateOnly) + "T" + stamp} {
			if t, err := time.ParseInLocation(layout, text, now.Location()); err == nil {
				return t, nil
			}
		}
	}
	words = slices.DeleteFunc(words, func(word string) bool { return word == "at" })
	for split := 0; split <= len(words) && len(words) > 0; split++ {
		first, second := strings.Join(words[:split], " "), strings.Join(words[split:], " ")
		for _, order := range [][2]string{{first, second}, {second, first}} {
			day, isDay := parseDay(order[0], now)
			if clock, isClock := parseClock(order[1]); isDay && isClock {
				return time.Date(day.Year(), day.Month(), day.Day(), clock.Hour(), clock.Minute(), clock.Second(), 0, now.Location()), nil
			}
		}
	}
	if ambiguousDate().MatchString(typed) {
		return time.Time{}, fmt.Errorf("%q could start with the day or with the month; write it as 2026-01-31 or \"jan 31\"", s)
	}
	return time.Time{}, fmt.Errorf("%q is not a time; use one such as 2h, \"3 days ago\", yesterday, monday, 14:30 or 2026-01-31", s)
}

var ambiguousDate = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^\d\d?[/.-]\d\d?([/.-]\d+)?( |$)`) })

// withoutAgo returns the duration in such words as "2 hours ago", "an hour ago", "last week" and "-2h".
func withoutAgo(typed string) string {
	typed = strings.TrimSuffix(strings.TrimPrefix(typed, "-"), "ago")
	for _, one := range []string{"a ", "an ", "last ", "past "} {
		if rest, ok := strings.CutPrefix(typed, one); ok && rest != "" {
			if rest[0] > '9' {
				return "1" + rest
			}
			return rest
		}
	}
	return typed
}

// parseDay reads a day. A weekday or a date with no year is the latest such day, and no words at all are today.
func parseDay(typed string, now time.Time) (day time.Time, ok bool) {
	switch typed {
	case "", "today":
		return now, true
	case "yesterday":
		return now.AddDate(0, 0, -1), true
	}
	weekday, notToday := strings.CutPrefix(typed, "last ")
	for back := range 8 {
		day = now.AddDate(0, 0, -back)
		if len(weekday) >= len("mon") && strings.HasPrefix(strings.ToLower(day.Weekday().String()), weekday) && (back > 0 || !notToday) {
			return day, true
		}
	}
	typed = ordinal().ReplaceAllString(typed, "$1")
	dates := []string{"Jan 2", "January 2", "2 Jan", "2 January"}
	for _, layout := range []string{"2006-1-2", "2006/1/2", "2006.1.2", "20060102", "2006-01"} {
		if day, err := time.Parse(layout, typed); err == nil {
			return day, true
		}
	}
	for _, layout := range dates {
		if day, err := time.Parse(layout+" 2006", typed); err == nil {
			return day, true
		}
		for year := now.Year(); year >= now.Year()-1; year-- {
			if day, err := time.ParseInLocation(layout+" 2006", fmt.Sprint(typed, " ", year), now.Location()); err == nil && !day.After(now) {
				return day, true
			}
		}
	}
	return day, false
}

var ordinal = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(\d)(?:st|nd|rd|th)\b`) })

// parseClock reads a time of day. No words at all are midnight.
func parseClock(typed string) (clock time.Time, ok bool) {
	switch typed {
	case "", "midnight":
		return time.Time{}, true
	case "noon":
		typed = "12:00"
	}
	for _, layout := range []string{"15:04", "15:04:05", "3pm", "3:04pm", "3:04:05pm"} {
		if clock, err := time.Parse(layout, strings.ReplaceAll(typed, " ", "")); err == nil {
			return clock, true
		}
	}
	return clock, false
}

// quantity matches a number with its unit, at the start of a duration.
var quantity = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^(\d*\.?\d+)\s*([a-zµμ]+)\s*(?:and\s+)?`) })

// unitOf returns the length of a unit of time, or 0 if there is no such unit.
func unitOf(name string) time.Duration {
	const day = 24 * time.Hour
	for unit, names := range map[time.Duration]string{
		time.Nanosecond: "ns", time.Microsecond: "us µs μs", time.Millisecond: "ms msec millisecond", time.Second: "s sec second",
		time.Minute: "m min minute", time.Hour: "h hr hour", day: "d day", 7 * day: "w wk week", 30 * day: "mo month", 365 * day: "y yr year",
	} {
		isNamed := func(known string) bool { return name == known || len(known) > 1 && name == known+"s" }
		if slices.ContainsFunc(strings.Fields(names), isNamed) {
			return unit
		}
	}
	return 0
}

// parseDuration reads one or more numbers with units, such as 500ms, 1h30m or "2 days".
func parseDuration(s string) (time.Duration, error) {
	const longest = 100 * 365 * 24 * time.Hour
	rest := strings.ToLower(strings.TrimSpace(s))
	if rest == "0" {
		return 0, nil
	}
	var total float64
	for more := true; more; more = rest != "" {
		match := quantity().FindStringSubmatch(rest)
		if match == nil || unitOf(match[2]) == 0 {
			return 0, fmt.Errorf("%q is not a duration; use one such as 500ms, 2s or 1h", s)
		}
		count, _ := strconv.ParseFloat(match[1], 64) // A number that is too large becomes infinity.
		total += count * float64(unitOf(match[2]))
		rest = rest[len(match[0]):]
	}
	return time.Duration(min(total, float64(longest))), nil
}
