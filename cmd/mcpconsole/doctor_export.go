package main

import (
	"context"
	"net/netip"
	"net/url"
	"time"

	"mcpconsole/engine/config"
	"mcpconsole/engine/export"
	"mcpconsole/engine/policy"
)

// export says whether the audit reaches its collector. A host that runs the configuration has asked the collector itself,
// and its faults are printed with the host's others. The saved settings may not have been accepted there, so they are not tried.
func (d *diagnosis) export(ctx context.Context, source config.Source, cfg *config.Config, hosted bool, timeout time.Duration) {
	if cfg.Export.OTLP == "" {
		return
	}
	for _, gap := range export.Gaps(source.Home, cfg) {
		d.note("export", gap)
	}
	address, err := url.Parse(cfg.Export.OTLP)
	if err != nil {
		address = &url.URL{} // It has a variable with no value, which is reported below.
	}
	ip, _ := netip.ParseAddr(address.Hostname()) // A name is not loopback, unless it is localhost.
	if address.Scheme == "http" && !ip.IsLoopback() && address.Hostname() != config.Localhost {
		d.note("export", "the records and the headers travel unencrypted; use https:// if the collector has it")
	}
	if hosted {
		d.note("export", "the host sends it; a failure would be among the host's faults below")
		return
	}
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	if err := export.Check(ctx, cfg.Export, source, buildVersion()); err != nil {
		d.fault("export", policy.New(cfg, source).Mask(err.Error()))
	} else {
		d.say("ok", "export", address.Host+" takes spans and logs")
	}
}
