package engine

// This file runs the export that the configuration asks for.

import (
	"reflect"
	"slices"

	"mcpconsole/engine/config"
	"mcpconsole/engine/export"
	"mcpconsole/engine/record"
	"mcpconsole/engine/undo"
)

func (e *Engine) startExport(cfg *config.Config) {
	home := e.options.Source.Home
	e.exporter.Store(export.Start(export.Options{
		Config: cfg, Source: e.options.Source, Version: e.options.Version, Guest: e.options.Guest,
		AuditFile: home.Path(auditFile), UndoDir: home.Path(undo.DirName), Mask: e.mask, Changed: e.exportChanged,
		Hosts: func(server string) bool { return e.Policy().For(server) != nil },
		Recent: func(id record.ID) record.Call {
			if exchange := e.exchange(id); exchange != nil {
				return exchange.Call
			}
			return record.Call{}
		},
	}))
}

// stopExport sends what has been recorded so far, if the collector takes it quickly.
func (e *Engine) stopExport() {
	if exporter := e.exporter.Swap(nil); exporter != nil {
		_ = e.audit.Flush() // A failure shows in auditFault.
		exporter.Close()
	}
}

// applyToExport is called with e.reloading held.
func (e *Engine) applyToExport(old, next *config.Config) {
	if !reflect.DeepEqual(old.Export, next.Export) {
		e.stopExport()
		_ = e.audit.Flush() // What is queued is from before the export was turned on.
		e.startExport(next)
	}
}

func (e *Engine) exportChanged(old, next export.Status) {
	for _, words := range next.Faults {
		if !slices.Contains(old.Faults, words) {
			e.report(words)
		}
	}
	if old.Failing && !next.Failing {
		e.report("the export is being sent again")
	}
	e.changes.Now()
}

// exportStatus is empty in a guest, since the host's console shows the host's export.
func (e *Engine) exportStatus() export.Status {
	if e.options.Guest {
		return export.Status{}
	}
	return e.exporter.Load().Status()
}
