package record

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"
)

// ParseFilter reads a query such as `server:files status:error slower:500ms "two words"`.
// A term with any other key, such as a URL, is a free word, and so is one that
// begins with a quote. A key with no value yet chooses everything, as it does
// while someone is typing.
func ParseFilter(query string, now time.Time) (Filter, error) {
	var filter Filter
	for query = strings.TrimSpace(query); query != ""; {
		quoted := query[0] == '"' || query[0] == '\''
		var term string
		term, query = cutTerm(query)
		key, value, _ := strings.Cut(term, ":")
		set := filterKeys(strings.ToLower(key))
		switch {
		case term == "":
		case quoted || set == nil || key == term:
			filter.Words = append(filter.Words, term)
		case value != "":
			if err := set(&filter, value, now); err != nil {
				return Filter{}, fmt.Errorf("%s: %w", key, err)
			}
		}
	}
	return filter, nil
}

// cutTerm returns the first term without its quotes. A quote opens only at the
// start of a word or a value, so that an apostrophe stays a letter.
func cutTerm(query string) (term, rest string) {
	start := 0
	if key, _, found := strings.Cut(query, ":"); found && filterKeys(strings.ToLower(key)) != nil {
		start = len(key) + 1
	}
	if start < len(query) && (query[start] == '"' || query[start] == '\'') {
		term, rest, _ = strings.Cut(query[start+1:], query[start:start+1])
		return query[:start] + term, strings.TrimSpace(rest)
	}
	if end := strings.IndexFunc(query, unicode.IsSpace); end >= 0 {
		return query[:end], strings.TrimSpace(query[end:])
	}
	return query, ""
}

type setter func(filter *Filter, value string, now time.Time) (err error)

func filterKeys(key string) setter {
	switch key {
	case "server":
		return func(f *Filter, value string, _ time.Time) error { f.Server = value; return nil }
	case "session":
		return func(f *Filter, value string, _ time.Time) error { f.Session = value; return nil }
	case "tool":
		return func(f *Filter, value string, _ time.Time) error { f.Tool = value; return nil }
	case "method":
		return func(f *Filter, value string, _ time.Time) error { f.Method = value; return nil }
	case "verdict":
		return func(f *Filter, value string, _ time.Time) error {
			f.Verdict = Verdict(strings.ToLower(value))
			return nil
		}
	case "status", "outcome":
		return func(f *Filter, value string, _ time.Time) (err error) { f.Outcome, err = ParseOutcome(value); return }
	case "slower":
		return func(f *Filter, value string, _ time.Time) (err error) { f.Slower, err = parseDuration(value); return }
	case "since":
		return func(f *Filter, value string, now time.Time) (err error) { f.Since, err = ParseTime(value, now); return }
	case "until":
		return func(f *Filter, value string, now time.Time) (err error) { f.Until, err = ParseTime(value, now); return }
	}
	return nil
}

// ParseOutcome reads an outcome's name, in any case.
func ParseOutcome(s string) (Outcome, error) {
	outcome := Outcome(strings.ToLower(strings.TrimSpace(s)))
	if outcome == "canceled" {
		return Cancelled, nil
	}
	if !slices.Contains([]Outcome{Waiting, Running, OK, Error, Denied, Refused, Deferred, Withheld, Cancelled, Interrupted}, outcome) {
		return "", fmt.Errorf("%q is not an outcome; use ok, error, denied, refused, deferred, withheld, cancelled, interrupted, waiting or running", s)
	}
	return outcome, nil
}

// ParseTime reads a time ago (90s, 2h, 3d, 1w), a time of today (14:30), a date
// with or without a time, or RFC 3339. Without a zone it is in that of now.
func ParseTime(s string, now time.Time) (time.Time, error) {
	s = strings.TrimSpace(s)
	if ago, err := parseDuration(s); err == nil {
		return now.Add(-ago), nil
	}
	stamp := strings.Replace(strings.ToUpper(s), " ", "T", 1)
	for _, text := range []string{stamp, now.Format(time.DateOnly) + "T" + stamp} {
		for _, layout := range []string{time.RFC3339, "2006-01-02T15:04:05", "2006-01-02T15:04", time.DateOnly} {
			if t, err := time.ParseInLocation(layout, text, now.Location()); err == nil {
				return t, nil
			}
		}
	}
	return time.Time{}, fmt.Errorf("%q is not a time; use one such as 2h, 3d, 14:30, 2026-01-31 or 2026-01-31T14:30:00Z", s)
}

// parseDuration adds days and weeks to Go's durations.
func parseDuration(s string) (time.Duration, error) {
	const longest = 100 * 365 * 24 // hours
	spelled := strings.ToLower(s)
	if i := strings.IndexAny(spelled, "dw"); i > 0 {
		hours, err := strconv.ParseFloat(spelled[:i], 64)
		if hours *= 24; spelled[i] == 'w' {
			hours *= 7
		}
		if err == nil {
			spelled = strconv.FormatFloat(min(hours, longest), 'f', -1, 64) + "h" + spelled[i+1:]
		}
	}
	duration, err := time.ParseDuration(spelled)
	if err != nil || duration < 0 {
		return 0, fmt.Errorf("%q is not a duration; use one such as 500ms, 2s or 1h", s)
	}
	return duration, nil
}

// Match reports whether the filter chooses a call. Names match whole and exactly.
func (f Filter) Match(call *Call) bool {
	return f.during(call.Time) && chosen(f.Session, call.Session) && chosen(f.Server, call.Server) &&
		chosen(f.Tool, call.Tool) && chosen(f.Method, call.Method) && chosen(f.Verdict, call.Verdict) &&
		chosen(f.Outcome, call.Outcome) && call.Duration >= f.Slower &&
		f.wordsIn(call.Session, call.Client, call.Server, call.Method, call.Tool, call.Arguments, call.Result)
}

// MatchAlert reports whether the filter chooses an alert. What only a call has,
// such as an outcome, plays no part.
func (f Filter) MatchAlert(alert *Alert) bool {
	return f.during(alert.Time) && chosen(f.Session, alert.Session) && chosen(f.Server, alert.Server) &&
		chosen(f.Tool, alert.Tool) &&
		f.wordsIn(alert.Session, alert.Server, alert.Tool, string(alert.Place), alert.Kind, alert.Pattern, string(alert.Severity), alert.Context)
}

func (f Filter) during(t time.Time) bool {
	return (f.Since.IsZero() || !t.Before(f.Since)) && (f.Until.IsZero() || !t.After(f.Until))
}

func chosen[T ~string](want, have T) bool { return want == "" || want == have }

func (f Filter) wordsIn(fields ...string) bool {
	for _, word := range f.Words {
		if !slices.ContainsFunc(fields, func(field string) bool { return ContainsFold(field, word) }) {
			return false
		}
	}
	return true
}

// ContainsFold reports whether word occurs in text, in any case. It allocates nothing.
func ContainsFold(text, word string) bool {
	if word == "" {
		return true
	}
	first, _ := utf8.DecodeRuneInString(word)
	for r := first; ; {
		for rest := text; ; {
			i := strings.IndexRune(rest, r)
			if i < 0 || len(rest)-i < len(word) {
				break
			}
			if found := rest[i : i+len(word)]; mayFold(found[len(word)-1], word[len(word)-1]) && strings.EqualFold(found, word) {
				return true
			}
			rest = rest[i+1:]
		}
		if r = unicode.SimpleFold(r); r == first {
			return false
		}
	}
}

func mayFold(a, b byte) bool { return a|0x20 == b|0x20 || b >= utf8.RuneSelf }
