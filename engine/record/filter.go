package record

import (
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode"
)

// ParseFilter reads a query such as `server:files status:error slower:500ms "two words"`.
// A term with any other key, such as a URL, is a free word, and so is one that
// begins with a quote. A key with no value matches everything, so that
// a query stays valid while someone is typing it.
func ParseFilter(query string, now time.Time) (Filter, error) {
	var filter Filter
	for query = strings.TrimSpace(query); query != ""; {
		quoted := query[0] == '"' || query[0] == '\''
		var term string
		term, query = cutTerm(query)
		key, value, _ := strings.Cut(term, ":")
		set := setterFor(key)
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
	if key, _, found := strings.Cut(query, ":"); found && setterFor(key) != nil {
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

// A setter puts the value of a term such as server:files in a filter.
type setter func(filter *Filter, value string, now time.Time) error

// setterFor returns the setter of a key in any case, or nil if the key is not one of a filter's.
func setterFor(key string) setter {
	switch strings.ToLower(key) {
	case "server":
		return setText(func(f *Filter, value string) { f.Server = value })
	case "session":
		return setText(func(f *Filter, value string) { f.Session = value })
	case "project":
		return setText(func(f *Filter, value string) { f.Project = ParseProject(value) })
	case "tool":
		return setText(func(f *Filter, value string) { f.Tool = value })
	case "method":
		return setText(func(f *Filter, value string) { f.Method = value })
	case "verdict":
		return setText(func(f *Filter, value string) { f.Verdict = Verdict(strings.ToLower(value)) })
	case "status", "outcome":
		return func(f *Filter, value string, _ time.Time) (err error) {
			f.Outcome, err = ParseOutcome(value)
			return err
		}
	case "slower":
		return func(f *Filter, value string, _ time.Time) (err error) {
			f.Slower, err = parseDuration(value)
			return err
		}
	case "since":
		return func(f *Filter, value string, now time.Time) (err error) {
			f.Since, err = ParseTime(value, now)
			return err
		}
	case "until":
		return func(f *Filter, value string, now time.Time) (err error) {
			f.Until, err = ParseTime(value, now)
			return err
		}
	}
	return nil
}

// setText makes a setter for a key that accepts any value.
func setText(set func(*Filter, string)) setter {
	return func(f *Filter, value string, _ time.Time) error {
		set(f, value)
		return nil
	}
}

// OutcomeNames lists the outcomes for a person.
const OutcomeNames = "ok, error, invalid, denied, refused, deferred, withheld, cancelled, interrupted, waiting or running"

// ParseOutcome reads an outcome's name, in any case.
func ParseOutcome(s string) (Outcome, error) {
	outcome := Outcome(strings.ToLower(strings.TrimSpace(s)))
	if outcome == "canceled" {
		return Cancelled, nil
	}
	outcomes := []Outcome{Waiting, Running, OK, Error, Invalid, Denied, Refused, Deferred, Withheld, Cancelled, Interrupted}
	if !slices.Contains(outcomes, outcome) {
		return "", fmt.Errorf("%q is not an outcome; use %s", s, OutcomeNames)
	}
	return outcome, nil
}

// Match reports whether a call matches the filter. Names match whole and exactly.
func (f Filter) Match(call *Call) bool {
	return f.during(call.Time) && emptyOrEqual(f.Session, call.Session) && emptyOrEqual(f.Server, call.Server) &&
		emptyOrEqual(f.Tool, call.Tool) && emptyOrEqual(f.Method, call.Method) && emptyOrEqual(f.Verdict, call.Verdict) &&
		emptyOrEqual(f.Outcome, call.Outcome) && call.Duration >= f.Slower && f.MatchProject(call.Project) &&
		f.everyWord(func(word string) bool {
			return anyContains(word, call.Session, call.Client, call.Server, call.Method, call.Tool) ||
				JSONContainsFold(call.Arguments, word) || JSONContainsFold(call.Result, word)
		})
}

// MatchAlert reports whether an alert matches the filter. It ignores the terms
// that apply only to calls, such as an outcome. An alert does not name its project, so the audit matches that by the session.
func (f Filter) MatchAlert(alert *Alert) bool {
	return f.during(alert.Time) && emptyOrEqual(f.Session, alert.Session) && emptyOrEqual(f.Server, alert.Server) &&
		emptyOrEqual(f.Tool, alert.Tool) &&
		f.everyWord(func(word string) bool {
			return anyContains(word, alert.Session, alert.Server, alert.Tool, string(alert.Place), alert.Kind, alert.Pattern,
				string(alert.Severity), alert.Context)
		})
}

func (f Filter) during(t time.Time) bool {
	return (f.Since.IsZero() || !t.Before(f.Since)) && (f.Until.IsZero() || !t.After(f.Until))
}

func emptyOrEqual[T ~string](want, have T) bool { return want == "" || want == have }

func (f Filter) everyWord(isFound func(word string) bool) bool {
	return !slices.ContainsFunc(f.Words, func(word string) bool { return !isFound(word) })
}

func anyContains(word string, fields ...string) bool {
	return slices.ContainsFunc(fields, func(field string) bool { return ContainsFold(field, word) })
}
