package engine

import (
	"fmt"

	"mcpconsole/engine/bridge"
	"mcpconsole/engine/servers"
	"mcpconsole/engine/wire"
)

// listChanged tells the clients, and the bridges that may later find no host.
func (e *Engine) listChanged(i *servers.Instance, kind wire.ListKind) {
	e.Sessions.ListChanged(i, kind)
	if kind == wire.Tools && i == i.Server().Main() && !e.options.Guest {
		go e.saveTools(i)
	}
}

// saveTools leaves a server's tools where a bridge finds them when no host runs.
func (e *Engine) saveTools(i *servers.Instance) {
	e.saving.Lock()
	defer e.saving.Unlock()
	if e.ctx.Err() != nil {
		return
	}
	masked := func(ownNames bool) []byte {
		return []byte(e.mask(string(wire.Array(servers.Definitions([]*servers.Instance{i}, wire.Tools, ownNames, false)))))
	}
	known := bridge.KnownTools{Server: i.Server().Name(), Own: masked(true), Exposed: masked(false)}
	if err := known.Save(e.options.Source.Home); err != nil {
		e.report(fmt.Sprintf("%s: its tools could not be saved for when no host runs: %v", known.Server, err))
	}
}
