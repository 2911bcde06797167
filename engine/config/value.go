package config

import (
	"maps"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/agnivade/levenshtein"

	"mcpconsole/engine/config/document"
	"mcpconsole/engine/text"
)

// A setter checks one value and stores it.
type setter func(*document.Node) error

// keys maps each key that one table may hold to its setter.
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
		if owner := tableOf(entry.Name); owner != "" {
			return entry.Errorf("unknown key %s; move it under [%s]", entry.Path(), owner)
		}
		return entry.Errorf("unknown key %s; remove it, or use one of: %s", entry.Path(), strings.Join(names, ", "))
	})(table)
}

func (k keys) names() []string { return slices.Sorted(maps.Keys(k)) }

// nearest returns the name most like word, and whether word could be a typo for it.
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

// splitCommas splits the list in an environment variable. It does not split at the commas of a pattern's {1,3} or [,;].
func splitCommas(list string) []string {
	var parts []string
	for _, part := range listItem().FindAllString(list, -1) {
		if trimmed := strings.TrimSpace(part); trimmed != "" {
			parts = append(parts, trimmed)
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

// replacing stores a list's items in target, in place of the default and of what earlier files gave.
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

func boolean(n *document.Node) (bool, error) {
	switch strings.ToLower(strings.TrimSpace(n.Text)) {
	case "true", "yes", "on", "1":
		return true, nil
	case "false", "no", "off", "0":
		return false, nil
	}
	return false, n.Errorf("%s must be true or false", n.Path())
}
