package config

import (
	"maps"
	"reflect"
	"slices"
	"time"

	"mcpconsole/engine/config/document"
)

// A format says how one type of setting is read from a file, and how it is shown.
type format[V any] struct {
	read func(l *loader, target *V) setter
	// show returns the setting's lines in a reload's diff, with secrets masked.
	show func(key string, value V, masks *secretLabels) []string
	// write returns the value as [Config.Written] does. It is nil if the value needs no conversion.
	write func(V) any
}

// line shows a value, unless it is an empty string or list. It quotes text, so that text cannot forge another line.
func line(key string, value any) []string {
	if v := reflect.ValueOf(value); (v.Kind() == reflect.String || v.Kind() == reflect.Slice) && v.Len() == 0 {
		return nil
	}
	return []string{key + " = " + document.TOMLValue(value)}
}

// linePerItem shows each item on its own line, so that a diff picks out the one that changed.
func linePerItem(key string, items []string) (lines []string) {
	for _, item := range items {
		lines = append(lines, key+" += "+document.TOMLValue(item))
	}
	return lines
}

// linesPerName shows each entry of a table whose keys the user chooses.
func linesPerName[V any](key string, values map[string]V, show func(dottedKey, name string) []string) (lines []string) {
	for _, name := range slices.Sorted(maps.Keys(values)) {
		lines = append(lines, show(key+"."+document.TOMLKey(name), name)...)
	}
	return lines
}

// scalar is the format of a single value that holds no secret.
func scalar[V any](read reader[V]) format[V] {
	return format[V]{
		read: func(_ *loader, target *V) setter { return into(target, read) },
		show: func(key string, value V, _ *secretLabels) []string { return line(key, value) },
	}
}

func timeSpan(read reader[time.Duration]) format[time.Duration] {
	f := scalar(read)
	f.write = func(value time.Duration) any { return value.String() }
	return f
}

// spelled is the format of a value that a file gives as one of a few words.
func spelled[V any](read reader[V], spell func(V) string) format[V] {
	f := scalar(read)
	f.show = func(key string, value V, _ *secretLabels) []string { return line(key, spell(value)) }
	f.write = func(value V) any { return spell(value) }
	return f
}

func choice[V ~string](choices ...V) format[V] {
	return spelled(oneOf(choices...), func(value V) string { return string(value) })
}

// either is the format of a bool that a file gives as one of two words.
func either(no, yes string) format[bool] {
	read := func(n *document.Node) (bool, error) {
		chosen, err := oneOf(no, yes)(n)
		return chosen == yes, err
	}
	return spelled(read, func(value bool) string {
		if value {
			return yes
		}
		return no
	})
}

// negated is the format of a bool whose key says the opposite of its field.
var negated = unlessZero(format[bool]{
	read: func(_ *loader, target *bool) setter {
		return into(target, func(n *document.Node) (bool, error) {
			value, err := boolean(n)
			return !value, err
		})
	},
	show: func(key string, value bool, _ *secretLabels) []string { return line(key, !value) },
})

// unlessZero returns a format that leaves the zero value out of a diff.
func unlessZero[V comparable](f format[V]) format[V] {
	show := f.show
	f.show = func(key string, value V, masks *secretLabels) []string {
		if value == *new(V) {
			return nil
		}
		return show(key, value, masks)
	}
	return f
}

// stringList is the format of a list. store is adding or replacing, and decides what becomes of the items of earlier files.
func stringList(store func(*[]string, reader[string]) setter, read reader[string]) format[[]string] {
	return format[[]string]{
		read: func(_ *loader, target *[]string) setter { return store(target, read) },
		show: func(key string, items []string, _ *secretLabels) []string { return linePerItem(key, items) },
	}
}

// expandedText is the format of a string that may refer to variables. secrets picks what to mask in it, besides their values.
func expandedText(read func(*loader, *document.Node) (string, error), secrets func(value string) []string) format[string] {
	return format[string]{
		read: func(l *loader, target *string) setter {
			return into(target, func(n *document.Node) (string, error) { return read(l, n) })
		},
		show: func(key, value string, masks *secretLabels) []string {
			return line(key, masks.hide(value, secrets(value)))
		},
	}
}

func noSecrets(string) []string { return nil }

func urlSecrets(url string) []string { return SecretsIn("", url) }

var directoryList = format[[]string]{
	read: func(l *loader, target *[]string) setter { return replacing(target, l.directory) },
	show: func(key string, dirs []string, _ *secretLabels) []string { return linePerItem(key, dirs) },
	write: func(dirs []string) any {
		var literals []string
		for _, dir := range dirs {
			literals = append(literals, Literal(dir))
		}
		return literals
	},
}

var commandList = format[CommandList]{
	read: func(_ *loader, target *CommandList) setter { return target.set },
	show: func(key string, list CommandList, _ *secretLabels) (lines []string) {
		if list.Replaces {
			lines = []string{key + " = []  # in place of the built-in list"}
		}
		return append(lines, linePerItem(key, list.Programs)...)
	},
	write: func(list CommandList) any { return list.Programs },
}

var threatPatterns = format[[]ThreatPattern]{
	read: func(_ *loader, target *[]ThreatPattern) setter { return adding(target, threatPattern) },
	show: func(key string, patterns []ThreatPattern, _ *secretLabels) (lines []string) {
		for _, p := range patterns {
			lines = append(lines, line(key+"."+document.TOMLKey(p.Name), []string{p.Regexp, string(p.Severity), string(p.scanned())})...)
		}
		return lines
	},
}

var namedLists = format[map[string][]string]{
	read: func(_ *loader, target *map[string][]string) setter { return mapping(target, words) },
	show: func(key string, lists map[string][]string, _ *secretLabels) []string {
		return linesPerName(key, lists, func(dottedKey, name string) []string { return linePerItem(dottedKey, lists[name]) })
	},
}

// namedValues is the format of environment variables and of headers.
var namedValues = format[map[string]string]{
	read: func(l *loader, target *map[string]string) setter { return mapping(target, l.expanded) },
	show: func(key string, values map[string]string, masks *secretLabels) []string {
		return linesPerName(key, values, func(dottedKey, name string) []string {
			// An empty value is shown too, because it differs from an absent one.
			return []string{dottedKey + " = " + document.TOMLValue(masks.hide(values[name], SecretsAt(name, values[name])))}
		})
	},
}

var toolRules = format[map[string]ToolRule]{
	read: func(_ *loader, target *map[string]ToolRule) setter { return mapping(target, toolRule) },
	show: func(key string, rules map[string]ToolRule, _ *secretLabels) []string {
		return linesPerName(key, rules, func(dottedKey, tool string) []string { return line(dottedKey, string(rules[tool])) })
	},
}

var argumentList = format[[]string]{
	read: (*loader).arguments,
	show: func(key string, args []string, masks *secretLabels) []string {
		return line(key, masks.hideArguments(args))
	},
}

// commandLine is the format of a program and its arguments in one list.
var commandLine = format[[]string]{read: (*loader).commandLine, show: argumentList.show}

var cmdletSources = format[[]CmdletSource]{
	read: func(l *loader, target *[]CmdletSource) setter { return adding(target, l.cmdletSource) },
	show: func(key string, sources []CmdletSource, _ *secretLabels) (lines []string) {
		for _, source := range sources {
			nameAndPath := slices.DeleteFunc([]string{source.Name, source.Path}, func(part string) bool { return part == "" })
			lines = append(lines, key+" += "+document.TOMLValue(nameAndPath))
			lines = append(lines, linePerItem("cmdlets", source.Cmdlets)...)
		}
		return lines
	},
}
