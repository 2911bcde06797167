package powershell

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math/big"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"
	"unicode/utf16"

	"mcpconsole/engine/wire"
)

// A bound value is nil, a bool, a string, a json.Number, a []any or a
// map[string]any. A number is an integer unless it has a point or an exponent.

// maxArgumentDepth is well within what the worker's JSON reader accepts.
const maxArgumentDepth = 32

var (
	// The limits on digits keep exact arithmetic cheap.
	numberSyntax = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`^-?(0|[1-9]\d{0,299})(\.\d{1,300})?([eE][-+]?\d{1,3})?$`)
	})
	durationSyntax = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`^-?(\d+\.)?([01]?\d|2[0-3]):[0-5]\d:[0-5]\d(\.\d{1,7})?$`)
	})
	// quotedListSyntax matches a list of strings as Python or PowerShell writes it, and a JSON one with a mistake.
	quotedListSyntax = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(?s)^\s*(\[|@\()\s*['"].+['"][\s,]*[\])]\s*$`)
	})
	dateLayouts = []string{time.RFC3339, "2006-01-02T15:04:05", "2006-01-02T15:04Z07:00", "2006-01-02T15:04", time.DateOnly}
)

func decodeExactly(raw []byte, into any) error {
	decoder := json.NewDecoder(bytes.NewReader(raw))
	decoder.UseNumber()
	return decoder.Decode(into)
}

// bind checks an argument, and returns the value to give the worker. It refuses whatever PowerShell's binder would silently
// round or reinterpret.
func (s shape) bind(value any) (any, error) {
	if !s.list || value == nil {
		return s.bindOne(value)
	}
	items, isList := value.([]any)
	if written, isText := value.(string); isText {
		var err error
		if items, isList, err = s.spelledList(written); err != nil {
			return nil, err
		}
	}
	if !isList {
		items = []any{value}
	}
	if !s.count.contains(len(items)) {
		return nil, fmt.Errorf("must have from %d to %d items, not %d", s.count.min, s.count.max, len(items))
	}
	bound := make([]any, len(items))
	var flags []string
	for i, item := range items {
		var err error
		if bound[i], err = s.bindOne(item); err != nil {
			return nil, fmt.Errorf("(item %d) %w", i+1, err)
		}
		if flag, ok := bound[i].(string); ok && s.flags {
			flags = append(flags, flag)
		}
	}
	if s.flags && len(flags) == 0 {
		return nil, errors.New("must have at least one item")
	} else if s.flags {
		return strings.Join(flags, ", "), nil
	}
	return bound, nil
}

// spelledList returns the items of a JSON array that came as a string, as models and clients often send one.
func (s shape) spelledList(written string) (items []any, isList bool, err error) {
	const advice = "Send a JSON array. To give this very text as one item, put it in an array"
	if !decodeSpelled(written, &items) || items == nil {
		if quotedListSyntax().MatchString(written) {
			return nil, false, errors.New("is a string that looks like a list. " + advice)
		}
		return nil, false, nil
	}
	for _, item := range items {
		if _, isNumber := item.(json.Number); isNumber && s.kind == textKind {
			if len(items) == 1 {
				return nil, false, nil // This is a wildcard, such as [12].
			}
			return nil, false, errors.New("is a string that looks like a list of numbers. " + advice)
		}
	}
	return items, true, nil
}

// decodeSpelled reports whether all of a string is JSON of the type of into.
func decodeSpelled(written string, into any) bool {
	return json.Valid([]byte(written)) && decodeExactly([]byte(written), into) == nil
}

func (s shape) bindOne(value any) (any, error) {
	got := "an array"
	switch value := value.(type) {
	case nil:
		if s.nullable {
			return nil, nil
		}
		got = "null (to give no value, leave the argument out)"
	case bool:
		got = "a boolean"
		if s.kind == booleanKind || s.kind == switchKind {
			return value, nil
		}
	case string:
		got = "a string"
		if s.kind == textKind || s.kind == dateKind || s.kind == durationKind {
			return s.bindText(value)
		}
		if table := map[string]any(nil); s.kind == tableKind && decodeSpelled(value, &table) && table != nil {
			return bindUntyped(table, 0)
		}
	case json.Number:
		got = "a number"
		if s.kind.isNumber() {
			return s.bindNumber(value)
		}
	case map[string]any:
		got = "an object"
		if s.kind == tableKind {
			return bindUntyped(value, 0)
		}
	}
	if s.kind == anyKind {
		return bindUntyped(value, 0)
	}
	return nil, fmt.Errorf("must be of type %s, not %s", s.kind.jsonType(), got)
}

func (s shape) bindText(value string) (any, error) {
	switch {
	case s.kind == dateKind && !slices.ContainsFunc(dateLayouts, func(layout string) bool {
		_, err := time.Parse(layout, strings.Replace(value, " ", "T", 1))
		return err == nil
	}):
		return nil, errors.New("must be an ISO 8601 date, such as 2025-01-31 or 2025-01-31T09:00:00Z")
	case s.kind == durationKind && !durationSyntax().MatchString(value):
		return nil, errors.New("must be a duration, such as 00:05:00 or 1.12:00:00")
	case s.length != span{} && !s.length.contains(len(utf16.Encode([]rune(value)))):
		return nil, fmt.Errorf("must be from %d to %d characters long", s.length.min, s.length.max)
	case s.choices == nil || slices.Contains(s.choices, value):
		return value, nil
	}
	for _, choice := range s.choices {
		if !s.matchCase && strings.EqualFold(choice, value) {
			return choice, nil
		}
	}
	return nil, s.notAChoice()
}

func (s shape) notAChoice() error {
	return fmt.Errorf("must be one of: %s", strings.Join(s.choices, ", "))
}

func parseNumber(literal string) (*big.Rat, bool) {
	if !numberSyntax().MatchString(literal) {
		return nil, false
	}
	return new(big.Rat).SetString(literal)
}

func (s shape) bindNumber(literal json.Number) (any, error) {
	n, ok := parseNumber(string(literal))
	if !ok || n.Num().BitLen() > 1100 {
		return nil, errors.New("is too large a number, or has too many digits")
	}
	if s.kind == integerKind && !n.IsInt() {
		return nil, fmt.Errorf("must be a whole number, not %s", literal)
	}
	for _, limits := range []interval{s.declared, s.typeRange} {
		if err := limits.check(n); err != nil {
			return nil, err
		}
	}
	if s.choices != nil && !slices.ContainsFunc(s.choices, func(choice string) bool {
		allowed, ok := parseNumber(choice)
		return ok && allowed.Cmp(n) == 0
	}) {
		return nil, s.notAChoice()
	}
	switch s.kind {
	case integerKind:
		return json.Number(n.Num().String()), nil
	case decimalKind: // It goes as the text of a decimal literal, since a double would lose digits.
		digits, _ := n.FloatPrec()
		return n.FloatString(digits) + "d", nil
	}
	float, err := literal.Float64()
	if err != nil {
		return nil, errors.New("is too large a number")
	}
	exact := strconv.FormatFloat(float, 'g', -1, 64)
	if !strings.ContainsAny(exact, ".e") {
		exact += ".0"
	}
	return json.Number(exact), nil
}

func (i interval) check(n *big.Rat) error {
	above, below := "at least", "at most"
	if i.exclusive {
		above, below = "above", "below"
	}
	if low, ok := parseNumber(string(i.min)); ok && (n.Cmp(low) < 0 || i.exclusive && n.Cmp(low) == 0) {
		return fmt.Errorf("must be %s %s", above, i.min)
	}
	if high, ok := parseNumber(string(i.max)); ok && (n.Cmp(high) > 0 || i.exclusive && n.Cmp(high) == 0) {
		return fmt.Errorf("must be %s %s", below, i.max)
	}
	return nil
}

// bindUntyped checks, in place, a value for which the parameter names no type.
func bindUntyped(value any, depth int) (_ any, err error) {
	if depth > maxArgumentDepth {
		return nil, fmt.Errorf("is nested more than %d deep", maxArgumentDepth)
	}
	switch value := value.(type) {
	case json.Number:
		if strings.ContainsAny(string(value), ".eE") {
			return shape{kind: floatKind}.bindNumber(value)
		}
		return shape{kind: integerKind}.bindNumber(value)
	case []any:
		for i, item := range value {
			if value[i], err = bindUntyped(item, depth+1); err != nil {
				return nil, err
			}
		}
	case map[string]any:
		seen := map[string]string{}
		for _, key := range slices.Sorted(maps.Keys(value)) {
			if other, ok := seen[strings.ToUpper(key)]; ok {
				return nil, fmt.Errorf("has the keys %q and %q, which a hashtable cannot tell apart", other, key)
			}
			seen[strings.ToUpper(key)] = key
			if value[key], err = bindUntyped(value[key], depth+1); err != nil {
				return nil, err
			}
		}
	}
	return value, nil
}

// asDefault returns a constant default as the schema should state it, or nil if
// a client could not send it back.
func (s shape) asDefault(raw json.RawMessage) json.RawMessage {
	var value any
	if decodeExactly(raw, &value) != nil || value == nil {
		return nil
	}
	if _, isList := value.([]any); s.list && !isList {
		value = []any{value}
	}
	bound, err := s.bind(value)
	if err != nil {
		return nil
	}
	if s.kind == textKind && !s.flags {
		value = bound // This is spelled as in the enum.
	}
	return wire.Encode(value)
}
