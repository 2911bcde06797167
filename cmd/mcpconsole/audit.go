package main

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"mcpconsole/engine/audit"
	"mcpconsole/engine/config"
	"mcpconsole/engine/homedir"
	"mcpconsole/engine/operator"
	"mcpconsole/engine/record"
	"mcpconsole/engine/text"
)

// auditView is what the audit command was asked to show.
type auditView struct {
	output
	query                  operator.CallQuery
	alerts, events, follow bool
}

// filterFlags are the flags that set a part of a filter.
type filterFlags struct{ since, until, outcome, session, project, server, tool string }

// addTo adds the flags that audit and changes share.
func (f *filterFlags) addTo(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringVar(&f.since, "since", "", "from this `TIME`: 2h, \"3 days ago\", yesterday, monday, 9am, 14:30, \"jan 31\" or 2026-01-31")
	flags.StringVar(&f.until, "until", "", "up to this `TIME`, as for --since; a day alone means its start")
	flags.StringVar(&f.session, "session", "", "only this session's `ID`")
	flags.StringVar(&f.project, "project", "", "only this project: its `DIR`, or that directory's name")
	flags.StringVar(&f.server, "server", "", "only this server's `NAME`")
	flags.StringVar(&f.tool, "tool", "", "only this tool's `NAME`")
}

// filter parses the words of a filter, and lets each flag that is set override its part.
func (f filterFlags) filter(words []string, now time.Time) (record.Filter, error) {
	filter, err := record.ParseFilter(strings.Join(words, " "), now)
	if err != nil {
		return filter, err
	}
	filter.Session = cmp.Or(f.session, filter.Session)
	filter.Server = cmp.Or(f.server, filter.Server)
	filter.Tool = cmp.Or(f.tool, filter.Tool)
	var failures [4]error
	if f.project != "" {
		filter.Project = record.ParseProject(f.project)
	}
	// One name alone matches every project of that name. Any other path starts at the working directory.
	if project := filter.Project; project == "." || project == ".." || strings.ContainsAny(cmp.Or(f.project, project), `/\`) {
		project, failures[3] = filepath.Abs(project)
		filter.Project = record.ParseProject(project)
	}
	if f.since != "" {
		filter.Since, failures[0] = record.ParseTime(f.since, now)
	}
	if f.until != "" {
		filter.Until, failures[1] = record.ParseTime(f.until, now)
	}
	if f.outcome != "" {
		filter.Outcome, failures[2] = record.ParseOutcome(f.outcome)
	}
	return filter, errors.Join(failures[:]...)
}

func auditCommand(g *globals) *cobra.Command {
	var view auditView
	var only filterFlags
	cmd := &cobra.Command{
		Use: "audit [FILTER...]", Short: "Show recorded calls or alerts; needs no running host",
		Example: "  mcpconsole audit --since 2h --outcome denied\n" +
			"  mcpconsole audit server:files slower:500ms\n" +
			"  mcpconsole audit --alerts --follow --json",
		RunE: func(cmd *cobra.Command, words []string) (err error) {
			if view.query.Filter, err = only.filter(words, time.Now()); err != nil {
				return err
			}
			// Without --limit, a script gets every record and a person gets a few screens.
			if !cmd.Flags().Changed("limit") && view.json && !view.follow {
				view.query.Limit = 0
			}
			return view.run(g)
		},
	}
	view.addFlag(cmd)
	view.query.Frames = true
	flags := cmd.Flags()
	flags.BoolVar(&view.alerts, "alerts", false, "show alerts in place of calls")
	flags.BoolVar(&view.events, "events", false, "show what happened to servers, and what the operator did")
	flags.BoolVarP(&view.follow, "follow", "f", false, "go on showing new records")
	flags.IntVarP(&view.query.Limit, "limit", "n", 200, "show the last `N`; 0 is all, which is the default with --json")
	only.addTo(cmd)
	flags.StringVar(&only.outcome, "outcome", "", record.OutcomeNames)
	cmd.MarkFlagsMutuallyExclusive("events", "alerts")
	cmd.MarkFlagsMutuallyExclusive("events", "follow")
	return cmd
}

// run opens the audit and prints what was asked for. Being stopped by a signal is not an error.
func (v auditView) run(g *globals) error {
	home, err := config.FindHome(g.homeDir)
	if err == nil {
		err = becomeOwner(home) // Even a reader makes SQLite create files beside the audit.
	}
	if err != nil {
		return err
	}
	if host, err := g.dial(); err == nil {
		// Any query makes a running host store its last batch. If this one fails, only the last 100 ms are missing.
		_, _ = host.Calls(operator.CallQuery{Audit: true, Frames: true, Limit: 1})
		host.Close()
	}
	log, err := audit.OpenReadOnly(home.Path("audit.db"))
	if err != nil {
		return err
	}
	defer log.Close()
	ctx, stop := untilSignal()
	defer stop()
	err = v.show(ctx, log)
	if ctx.Err() != nil {
		return nil
	}
	return err
}

// A decidedCall is a call with the decisions on it and its connections, which is one row of the output.
type decidedCall struct {
	record.Call
	Decisions   []record.Decision   `json:"decisions,omitempty"`
	Connections []record.Connection `json:"connections,omitempty"`
}

func (v auditView) show(ctx context.Context, log *audit.Log) error {
	if v.events {
		if f := v.query.Filter; !reflect.DeepEqual(f, record.Filter{Since: f.Since, Until: f.Until, Server: f.Server}) {
			return errors.New("events can be chosen only by time and server")
		}
		events, err := log.Events(v.query.Filter, v.query.Limit)
		if err != nil {
			return err
		}
		t := &table{titles: []string{"TIME", "WHAT HAPPENED"}, main: 1, kept: 2, wraps: true}
		return printRows(v.output, t, events, func(e record.Event) []any {
			return []any{recentTime(e.Time), homedir.AbbreviateAll(operator.EventSentence(e), userHome())}
		})
	}
	if v.alerts {
		titles := []string{"TIME", "SEVERITY", "MATCH", "KIND", "SERVER", "TOOL", "IN"}
		t := &table{titles: titles, main: 2, kept: 4, wraps: true, grows: v.follow}
		return showRecords(ctx, v, log.Alerts, log.TailAlerts, func(a record.Alert) record.ID { return a.ID },
			func(alerts []record.Alert) error {
				return printRows(v.output, t, alerts, func(a record.Alert) []any {
					return []any{recentTime(a.Time), a.Severity, a.Context, a.Kind, a.Server, a.Tool, a.Place}
				})
			})
	}
	titles := []string{"TIME", "CALL", "OUTCOME", "TOOK", "PROJECT", "CLIENT", "DECISION", "SERVER", "SESSION", "TOOL"}
	t := &table{titles: titles, main: 1, kept: 4, grows: v.follow}
	return showRecords(ctx, v, log.Calls, log.Tail, func(c record.Call) record.ID { return c.ID },
		func(calls []record.Call) error { return v.printCalls(log, calls, t) })
}

// showRecords prints the last records, or all of them a page at a time, or follows them.
func showRecords[T any](ctx context.Context, v auditView,
	list func(operator.CallQuery) ([]T, error), tail func(context.Context, operator.CallQuery, func(T)) error,
	id func(T) record.ID, show func(page []T) error,
) error {
	const pageSize = 5000
	if v.follow {
		ctx, stop := context.WithCancelCause(ctx)
		defer stop(nil)
		err := tail(ctx, v.query, func(one T) {
			if err := show([]T{one}); err != nil {
				stop(err)
			}
		})
		return cmp.Or(context.Cause(ctx), err)
	}
	query := v.query
	if query.Limit <= 0 {
		query.Forward = true
		query.Limit = pageSize
	}
	for ctx.Err() == nil {
		page, err := list(query)
		if err == nil {
			err = show(page)
		}
		if err != nil || !query.Forward || len(page) < pageSize {
			return err
		}
		query.After = id(page[len(page)-1])
	}
	return nil
}

func (v auditView) printCalls(log *audit.Log, calls []record.Call, t *table) error {
	ids := make([]record.ID, len(calls))
	for at, call := range calls {
		ids[at] = call.ID
	}
	decisions, err := log.Decisions(ids...)
	if err != nil {
		return err
	}
	connections, err := log.Connections(ids...)
	if err != nil {
		return err
	}
	rows := make([]decidedCall, len(calls))
	for at, call := range calls {
		rows[at] = decidedCall{call, decisions[call.ID], connections[call.ID]}
	}
	if !v.json {
		defer printViolations(calls)
	}
	const maxTitle = 400
	home := userHome()
	return printRows(v.output, t, rows, func(c decidedCall) []any {
		return []any{
			recentTime(c.Time), oneLine(text.Ends(c.Title(home), maxTitle)), c.Outcome, c.Duration, homedir.Abbreviate(c.Project, home),
			c.Client, describeDecisions(c.Decisions), record.ServerBeside(c.Client, c.Server), c.Session, c.Tool,
		}
	})
}

// printViolations says on standard error, once for each fault, how results broke the protocol or their schema.
func printViolations(calls []record.Call) {
	told := map[string]bool{}
	for _, call := range calls {
		if words := call.Server + " " + call.Tool + ": " + call.Violation; call.Violation != "" && !told[words] {
			told[words] = true
			printLines(os.Stderr, words)
		}
	}
}

func describeDecisions(decisions []record.Decision) string {
	described := make([]string, len(decisions))
	for at, d := range decisions {
		described[at] = d.Answer() + " by " + string(d.By)
	}
	return strings.Join(described, ", ")
}
