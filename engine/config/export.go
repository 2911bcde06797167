package config

import (
	"cmp"
	"errors"
	"strings"

	"golang.org/x/net/http/httpguts"

	"mcpconsole/engine/config/document"
)

// Export says where the audit is sent, and how much of it.
type Export struct {
	// OTLP is the base URL of an OpenTelemetry collector. Empty is off.
	OTLP    string
	Headers map[string]string
	Content ExportContent
	// Fault says which variable has no value. Nothing is sent then, and the records wait for a process that has the variable.
	Fault string
}

// ExportContent says which texts of a call leave the machine.
type ExportContent string

// The values of `content`. Each includes the one before.
const (
	ExportMetadata  ExportContent = "metadata"
	ExportArguments ExportContent = "arguments"
	ExportResults   ExportContent = "results"
)

// No change to where the audit goes is harmless: turning the export off ends a record that others may rely on.
var exportSettings = []anySetting[Config]{
	setting[Config, string]{
		key: "otlp", field: func(c *Config) *string { return &c.Export.OTLP },
		format: expandedText((*loader).collectorAddress, urlSecrets),
	},
	setting[Config, map[string]string]{
		key: "headers", field: func(c *Config) *map[string]string { return &c.Export.Headers },
		format: collectorHeaders,
	},
	setting[Config, ExportContent]{
		key: "content", field: func(c *Config) *ExportContent { return &c.Export.Content },
		format: choice(ExportMetadata, ExportArguments, ExportResults), initial: ExportMetadata,
		harmless: func(old, next ExportContent) bool { return next == ExportMetadata || old == ExportResults },
	},
}

// collectorHeaders shows no value, because a collector's key may be in a header of any name.
var collectorHeaders = format[map[string]string]{
	read: func(l *loader, target *map[string]string) setter { return mapping(target, l.collectorHeader) },
	show: func(key string, values map[string]string, masks *secretLabels) []string {
		return linesPerName(key, values, func(dottedKey, name string) []string {
			return []string{dottedKey + " = " + document.TOMLValue(masks.hide(values[name], []string{values[name]}))}
		})
	},
}

// exportValue reads a string with variables. One that has no value fails the export alone, and not the whole file,
// because AI clients start `stdio` with few of the user's variables. The string is then returned as it is written.
func (l *loader) exportValue(n *document.Node) (value string, usable bool, err error) {
	value, err = l.expanded(n)
	value = strings.TrimSpace(value)
	if err == nil && value == "" && strings.TrimSpace(n.Text) != "" {
		err = unsetError{n.Errorf("%s uses a variable that is empty; set it where mcpconsole starts or in the --env file", n.Path())}
	}
	if _, unset := errors.AsType[unsetError](err); unset {
		l.Export.Fault = cmp.Or(l.Export.Fault, err.Error())
		return n.Text, false, nil
	}
	return value, err == nil, err
}

func (l *loader) collectorAddress(n *document.Node) (string, error) {
	address, usable, err := l.exportValue(n)
	if !usable || address == "" {
		return address, err
	}
	l.noteSecrets("", address)
	return address, checkWebAddress(n, address)
}

func (l *loader) collectorHeader(n *document.Node) (string, error) {
	value, usable, err := l.exportValue(n)
	if !usable {
		return value, err
	}
	if !httpguts.ValidHeaderFieldName(n.Name) || !httpguts.ValidHeaderFieldValue(value) {
		return "", n.Errorf(`export.headers has a name with a colon or a space, or a value with a line break; write Name = "value"`)
	}
	l.noteSecrets(n.Name, value)
	if len(value) >= minCredentialLength && !ordinaryValue().MatchString(value) && !guessableValue().MatchString(value) {
		l.noteSecrets("token", value)
	}
	return value, nil
}
