package config

import (
	"maps"
	"reflect"
	"slices"

	"mcpconsole/engine/config/document"
)

// A setting describes one key of the configuration. Its value has type V, and is kept in a field of Owner: a Config or a Server.
type setting[Owner, V any] struct {
	key    string
	field  func(*Owner) *V
	format format[V]
	// initial is the default.
	initial V
	// harmless reports whether a change grants nothing new, so that a reload may apply it without asking.
	// If it is nil, every change counts as widening.
	harmless func(old, next V) bool
}

// anySetting lets settings with different types of value share a list.
// Its methods are exported only because the linter takes the unexported methods of a generic interface for unused.
type anySetting[Owner any] interface {
	Name() string
	SetDefault(owner *Owner)
	Setter(l *loader, owner *Owner) setter
	Lines(owner *Owner, masks *secretLabels) []string
	Written(owner *Owner) any
	Widens(old, next *Owner) bool
	CopyValue(to, from *Owner)
}

func (s setting[Owner, V]) Name() string { return s.key }

func (s setting[Owner, V]) SetDefault(owner *Owner) { *s.field(owner) = s.initial }

func (s setting[Owner, V]) Setter(l *loader, owner *Owner) setter {
	return func(n *document.Node) error { return s.format.read(l, s.field(owner))(n) }
}

func (s setting[Owner, V]) Lines(owner *Owner, masks *secretLabels) []string {
	return s.format.show(s.key, *s.field(owner), masks)
}

func (s setting[Owner, V]) Written(owner *Owner) any {
	if s.format.write == nil {
		return *s.field(owner)
	}
	return s.format.write(*s.field(owner))
}

func (s setting[Owner, V]) Widens(old, next *Owner) bool {
	before, after := *s.field(old), *s.field(next)
	if reflect.DeepEqual(before, after) {
		return false
	}
	return s.harmless == nil || !s.harmless(before, after)
}

func (s setting[Owner, V]) CopyValue(to, from *Owner) { *s.field(to) = *s.field(from) }

// The functions below are the usual values of a setting's harmless.

func anyChange[V any](_, _ V) bool { return true }

func turnedOn(_, next bool) bool { return next }

func turnedOff(_, next bool) bool { return !next }

func raised[V ~int64](old, next V) bool { return next > old }

func lowered[V ~int64](old, next V) bool { return next < old }

func itemsRemoved[T comparable](old, next []T) bool {
	return !slices.ContainsFunc(next, func(item T) bool { return !slices.Contains(old, item) })
}

func itemsAdded[T comparable](old, next []T) bool { return itemsRemoved(next, old) }

func itemsRemovedFromEach(old, next map[string][]string) bool {
	return !slices.ContainsFunc(slices.Collect(maps.Keys(next)), func(name string) bool { return !itemsRemoved(old[name], next[name]) })
}
