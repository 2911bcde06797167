package agent

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// An object holds JSON members under their exact keys. A struct would also take "Command" for "command", which an agent does not.
type object map[string]any

// decodeObject returns nil unless the text is a JSON object.
func decodeObject(text []byte) (o object) {
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	if decoder.Decode(&o) != nil {
		return nil
	}
	return o
}

func (o object) with(key string, value any) object {
	if o == nil {
		o = object{}
	}
	o[key] = value
	return o
}

// text returns the first of these members that is a string and not empty.
func (o object) text(keys ...string) string {
	for _, key := range keys {
		if text, _ := o[key].(string); text != "" {
			return text
		}
	}
	return ""
}

// texts returns the strings of a member that is a string or a list.
func (o object) texts(key string) (texts []string) {
	list, _ := o[key].([]any)
	for _, item := range append(list, o[key]) {
		if text, _ := item.(string); text != "" {
			texts = append(texts, text)
		}
	}
	return texts
}

func (o object) flag(key string) bool { return o[key] == true || o[key] == "true" }

func (o object) object(key string) object {
	inner, _ := o[key].(map[string]any)
	return inner
}

// require returns an error unless each of these members is a string.
func (o object) require(keys ...string) error {
	for _, key := range keys {
		if _, ok := o[key].(string); !ok {
			return fmt.Errorf("its argument %s is missing, or is not a string", key)
		}
	}
	return nil
}

// allText joins the strings in a JSON value, a line for each, and leaves out the members with these keys.
func allText(value any, except ...string) string {
	var texts []string
	mapStrings(value, except, func(text string) string {
		if text != "" {
			texts = append(texts, text)
		}
		return text
	})
	return strings.Join(texts, "\n")
}

// mapStrings replaces each string in a JSON value, in the order of the keys, except under the members with these keys.
func mapStrings(value any, except []string, replace func(string) string) any {
	switch value := value.(type) {
	case string:
		return replace(value)
	case []any:
		for i, item := range value {
			value[i] = mapStrings(item, except, replace)
		}
	case map[string]any:
		for _, key := range slices.Sorted(maps.Keys(value)) {
			if !slices.Contains(except, key) {
				value[key] = mapStrings(value[key], except, replace)
			}
		}
	}
	return value
}
