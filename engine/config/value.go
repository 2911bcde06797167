package config

import (
	"maps"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"
	"unicode"

	"github.com/agnivade/levenshtein"

	"mcpconsole/engine/config/document"
	"mcpconsole/engine/text"
)

// A setter checks one value and stores it.
type setter func(*document.Node) error

// keys are what one table may hold.
type keys map[string]setter

// read is the setter of a whole table.
func (k keys) read(table *document.Node) error {
	return entries(func(entry *document.Node) error {
		if set, ok := k[entry.Name]; ok {
			return set(entry)
		}
		names := k.names()
		if name, near := nearest(entry.Name, names); near {
			return entry.Errorf("unknown key %s; did you mean %s?", entry.Path(), name)
		}
		if home := homeOf(entry.Name); home != "" {
			return entry.Errorf("unknown key %s; move it under [%s]", entry.Path(), home)
		}
		return entry.Errorf("unknown key %s; remove it, or use one of: %s", entry.Path(), strings.Join(names, ", "))
	})(table)
}

func (k keys) names() []string { return slices.Sorted(maps.Keys(k)) }

// nearest returns the name most like word, and whether word could be a slip for it.
func nearest(word string, names []string) (best string, near bool) {
	fold := func(s string) string { return strings.NewReplacer("_", "", "-", "").Replace(strings.ToLower(s)) }
	letters := func(s string) string { return string(slices.Sorted(slices.Values([]rune(s)))) }
	word = fold(word[:min(len(word), 100)])
	least := math.MaxInt
	for _, name := range names {
		folded := fold(name)
		distance := levenshtein.ComputeDistance(word, folded)
		if distance == 2 && letters(word) == letters(folded) {
			distance = 1 // two letters swapped
		}
		if distance < least {
			best, least = name, distance
		}
	}
	return best, least <= max(1, len(best)/3)
}

// entries calls set for each entry of a table, apart from JSON's nulls and comment keys.
func entries(set setter) setter {
	return func(table *document.Node) error {
		if table.Kind != document.Table {
			return table.Mismatch(document.Table)
		}
		for _, entry := range table.Children {
			if entry.Kind == document.Null || entry.IsComment() {
				continue
			}
			if err := set(entry); err != nil {
				return err
			}
		}
		return nil
	}
}

// items calls set for each item of a list. A lone value stands for a list of one.
func items(set setter) setter {
	return func(list *document.Node) error {
		if list.Format == document.Env {
			for _, part := range splitCommas(list.Text) {
				item := *list
				item.Text = part
				if err := set(&item); err != nil {
					return err
				}
			}
			return nil
		}
		if list.Kind != document.List {
			return set(list)
		}
		for _, item := range list.Children {
			if item.Kind == document.Null {
				return item.Mismatch(document.String)
			}
			if err := set(item); err != nil {
				return err
			}
		}
		return nil
	}
}

// splitCommas splits a variable's list, leaving whole a pattern's {1,3} and [,;].
func splitCommas(list string) []string {
	var parts []string
	for _, part := range listItem().FindAllString(list, -1) {
		if part = strings.TrimSpace(part); part != "" {
			parts = append(parts, part)
		}
	}
	return parts
}

var listItem = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?:\\[^,]|\{\d*,\d*\}|\[[^\]]*\]|[^,])+`)
})

// A reader turns one value into a T.
type reader[T any] func(*document.Node) (T, error)

func into[T any](target *T, read reader[T]) setter {
	return func(n *document.Node) (err error) {
		*target, err = read(n)
		return err
	}
}

// adding appends a list's items to target.
func adding[T any](target *[]T, read reader[T]) setter {
	return items(func(n *document.Node) error {
		value, err := read(n)
		*target = append(*target, value)
		return err
	})
}

// replacing is adding, with what lower layers gave dropped first.
func replacing[T any](target *[]T, read reader[T]) setter {
	return func(n *document.Node) error {
		*target = nil
		return adding(target, read)(n)
	}
}

// mapping stores a table whose keys are the user's own.
func mapping[T any](target *map[string]T, read reader[T]) setter {
	return entries(func(n *document.Node) (err error) {
		if *target == nil {
			*target = map[string]T{}
		}
		(*target)[n.Name], err = read(n)
		return err
	})
}

func plain(n *document.Node) (string, error) { return n.Scalar() }

// word reads a name, such as a program's or a cmdlet's.
func word(n *document.Node) (string, error) {
	value, err := n.Scalar()
	value = strings.TrimSpace(value)
	if err == nil && (value == "" || strings.ContainsFunc(value, func(r rune) bool { return r == ',' || text.Hidden(r) })) {
		err = n.Errorf(`%s has a name that is empty, or holds a comma or an invisible character; write a list, as in ["a", "b"]`, n.Path())
	}
	return value, err
}

func ignored(*document.Node) error { return nil }

func oneOf[T ~string](choices ...T) reader[T] {
	return func(n *document.Node) (T, error) {
		var quoted []string
		for _, choice := range choices {
			if strings.EqualFold(strings.TrimSpace(n.Text), string(choice)) {
				return choice, nil
			}
			quoted = append(quoted, strconv.Quote(string(choice)))
		}
		return "", n.Errorf("%s must be one of %s", n.Path(), strings.Join(quoted, ", "))
	}
}

// either reads one of two words as false or true.
func either(no, yes string) reader[bool] {
	return func(n *document.Node) (bool, error) {
		choice, err := oneOf(no, yes)(n)
		return choice == yes, err
	}
}

func boolean(n *document.Node) (bool, error) {
	switch strings.ToLower(strings.TrimSpace(n.Text)) {
	case "true", "yes", "on", "1":
		return true, nil
	case "false", "no", "off", "0":
		return false, nil
	}
	return false, n.Errorf("%s must be true or false", n.Path())
}

// quantity reads a number and a unit, whose worth scale gives, or zero for an unknown unit.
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

func sizeUnit(unit string) float64 {
	return map[string]float64{
		"": 1, "b": 1, "bytes": 1, "kb": 1e3, "mb": 1e6, "gb": 1e9,
		"k": 1 << 10, "m": 1 << 20, "g": 1 << 30, "kib": 1 << 10, "mib": 1 << 20, "gib": 1 << 30,
	}[unit]
}

func size[T int | int64](n *document.Node) (T, error) {
	if bytes, ok := quantity(n.Text, sizeUnit); ok && bytes > 0 {
		return T(bytes), nil
	}
	return 0, n.Errorf(`%s is not a size above zero; write bytes, as in 102400, or a unit, as in "100KiB" or "1GB"`, n.Path())
}
