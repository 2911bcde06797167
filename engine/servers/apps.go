package servers

// An MCP App is a page, with a ui:// URI, that a client shows for a tool's result. Two servers may use the same URI for
// different pages. The first in the configuration keeps it, and the other's gets that server's prefix after the scheme.

import (
	"slices"
	"strings"

	"mcpconsole/engine/catalog"
	"mcpconsole/engine/wire"
)

// AppScheme begins the URI of every App.
const AppScheme = "ui://"

// hasApp also looks at the tools, since a server need not list its Apps as resources.
func (i *Instance) hasApp(uri string) bool {
	namesIt := func(tool *catalog.Entry) bool { return tool.App == uri }
	return i.List(wire.Resources).Find(uri, true) != nil || slices.ContainsFunc(i.List(wire.Tools).Entries(), namesIt)
}

// OffersToApps reports whether the server has an App, and a tool with this name of its own that the App may call.
func (i *Instance) OffersToApps(name string) bool {
	tools := i.List(wire.Tools)
	tool := tools.Find(name, true)
	return tool != nil && !tool.ModelOnly && slices.ContainsFunc(tools.Entries(), func(tool *catalog.Entry) bool { return tool.App != "" })
}

// OwnURI returns the server's URI for an App that was given its prefix. It returns any other URI unchanged.
func (i *Instance) OwnURI(exposed string) string {
	if rest, ok := strings.CutPrefix(exposed, AppScheme+i.server.Settings().Prefix); ok && i.hasApp(AppScheme+rest) {
		return AppScheme + rest
	}
	return exposed
}

// FindApp returns the instance whose App a client of these instances knows by this URI, or nil if there is none.
func FindApp(instances []*Instance, exposed string) *Instance {
	if !strings.HasPrefix(exposed, AppScheme) {
		return nil
	}
	at := slices.IndexFunc(instances, func(i *Instance) bool { return i.OwnURI(exposed) != exposed })
	if at < 0 {
		at = slices.IndexFunc(instances, func(i *Instance) bool { return i.hasApp(exposed) })
	}
	if at < 0 {
		return nil
	}
	return instances[at]
}

// exposedURI is what a client of these instances knows one of this instance's URIs as.
func (i *Instance) exposedURI(instances []*Instance, uri string) string {
	if holder := FindApp(instances, uri); holder == nil || holder == i || !i.hasApp(uri) {
		return uri
	}
	return AppScheme + i.server.Settings().Prefix + strings.TrimPrefix(uri, AppScheme)
}

// withExposedApp changes the App's URI in the definition of a resource or a tool, if another server holds that URI.
func (i *Instance) withExposedApp(instances []*Instance, kind wire.ListKind, entry *catalog.Entry, definition []byte) []byte {
	own := entry.App
	if kind == wire.Resources {
		own = entry.Name
	}
	exposed := i.exposedURI(instances, own)
	if exposed == own {
		return definition
	}
	fields := wire.Members(definition)
	if kind == wire.Resources {
		return fields.With("uri", wire.Quote(exposed)).JSON()
	}
	meta := replaceText(fields.Object("_meta"), own, exposed)
	if ui := meta.Object("ui"); ui != nil {
		meta = meta.With("ui", replaceText(ui, own, exposed).JSON())
	}
	return fields.With("_meta", meta.JSON()).JSON()
}

func replaceText(object wire.Object, old, replacement string) wire.Object {
	for _, member := range object {
		if wire.Text(member.Value) == old {
			object = object.With(string(member.Key), wire.Quote(replacement))
		}
	}
	return object
}
