package export

import (
	"context"
	"strings"
	"testing"
	"time"

	"mcpconsole/engine/audit"
	"mcpconsole/engine/config"
	"mcpconsole/engine/export/exporttest"
	"mcpconsole/engine/record"
)

// A machine has a state directory with an audit, and a collector. Its exporters send only when a test tells them to.
type machine struct {
	testing.TB
	*exporttest.Collector
	source   config.Source
	settings config.Export
	log      *audit.Log
}

func newMachine(t testing.TB) *machine {
	m := &machine{TB: t, Collector: exporttest.New(t), source: config.Source{Home: config.Home{State: t.TempDir()}}}
	m.settings = config.Export{OTLP: m.URL, Content: config.ExportMetadata}
	m.openAudit(config.Audit{})
	t.Cleanup(func() { m.log.Close() })
	return m
}

func (m *machine) must(err error) {
	m.Helper()
	if err != nil {
		m.Fatal(err)
	}
}

func (m *machine) auditFile() string { return m.source.Home.Path("audit.db") }

// openAudit ends the process that writes, as far as a reader can tell, and begins another.
func (m *machine) openAudit(limits config.Audit) {
	if m.log != nil {
		m.must(m.log.Close())
	}
	var err error
	m.log, err = audit.Open(m.auditFile(), limits)
	m.must(err)
}

func (m *machine) options(guest bool) Options {
	return Options{
		Config: &config.Config{Path: "config.toml", Export: m.settings}, Source: m.source, Version: "1.2", Guest: guest,
		AuditFile: m.auditFile(), UndoDir: m.source.Home.Path("undo"), Mask: strings.NewReplacer("hunter2", "***").Replace,
		Hosts: func(server string) bool { return server == "files" }, Changed: func(_, _ Status) {},
		Recent: func(record.ID) record.Call { return record.Call{} },
	}
}

func (m *machine) start(guest bool) *Exporter {
	m.must(m.log.Flush())
	e := newExporter(m.options(guest))
	if e != nil {
		m.Cleanup(e.release)
	}
	return e
}

func (m *machine) host() *Exporter  { return m.start(false) }
func (m *machine) guest() *Exporter { return m.start(true) }

// send runs a round as if a host's pause were over.
func (m *machine) send(e *Exporter) {
	m.must(m.log.Flush())
	e.cursor.Failure.Retry = time.Time{}
	e.round(context.Background())
}

func newCall(tool string, outcome record.Outcome) record.Call {
	return record.Call{
		ID: record.NewID(), Time: time.Now(), Session: "s1", Client: "editor", Project: "/work", Server: "files",
		Method: "tools/call", Tool: tool, Verdict: record.VerdictRead, Outcome: outcome,
	}
}

// call stores a successful call of each tool.
func (m *machine) call(tools ...string) {
	for _, tool := range tools {
		m.log.Call(newCall(tool, record.OK))
	}
}

// wantTools checks the tools of all the spans that a collector has, in order.
func (m *machine) wantTools(c *exporttest.Collector, want string) {
	m.Helper()
	var tools []string
	for _, span := range c.Spans() {
		tools = append(tools, span.Get("gen_ai.tool.name"))
	}
	wantEqual(m, "the exported calls", strings.Join(tools, " "), want)
}

func wantEqual[T comparable](t testing.TB, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}

func wantFault(t testing.TB, e *Exporter, part string) {
	t.Helper()
	if faults := strings.Join(e.Status().Faults, "\n"); !strings.Contains(faults, part) || part == "" && faults != "" {
		t.Errorf("the faults are %q, want %q", faults, part)
	}
}

func wantAttributes(t testing.TB, item exporttest.Item, want map[string]string) {
	t.Helper()
	for key, value := range want {
		wantEqual(t, key, item.Get(key), value)
	}
}
