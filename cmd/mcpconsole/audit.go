package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"reflect"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"mcpconsole/engine/audit"
	"mcpconsole/engine/config"
	"mcpconsole/engine/operator"
	"mcpconsole/engine/record"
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
	flags.StringVar(&f.since, "since", "", "`TIME` ago (2h, 3d), a date, or an RFC 3339 time")
	flags.StringVar(&f.until, "until", "", "`TIME`, as for --since")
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
	flags.StringVar(&only.outcome, "outcome", "", "ok, error, denied, refused, deferred, withheld, cancelled, interrupted, waiting or running")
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
		return printTable(v.output, events, []string{"TIME", "SERVER", "KIND", "WHAT"}, func(e record.Event) []any {
			return []any{e.Time, e.Server, e.Kind, e.Message}
		})
	}
	if v.alerts {
		heading := []string{"TIME", "SEVERITY", "KIND", "SERVER", "TOOL", "IN", "MATCH"}
		return showRecords(ctx, v, heading, log.Alerts, log.TailAlerts, func(a record.Alert) record.ID { return a.ID },
			func(alerts []record.Alert, heading []string) error {
				return printTable(v.output, alerts, heading, func(a record.Alert) []any {
					return []any{a.Time, a.Severity, a.Kind, a.Server, a.Tool, a.Place, a.Context}
				})
			})
	}
	heading := []string{"TIME", "SESSION", "CLIENT", "PROJECT", "SERVER", "TOOL", "OUTCOME", "TOOK", "DECISION", "ARGUMENTS"}
	return showRecords(ctx, v, heading, log.Calls, log.Tail, func(c record.Call) record.ID { return c.ID },
		func(calls []record.Call, heading []string) error { return v.printCalls(log, calls, heading) })
}

// showRecords prints the last records, or all of them a page at a time, or follows them.
func showRecords[T any](ctx context.Context, v auditView, heading []string,
	list func(operator.CallQuery) ([]T, error), tail func(context.Context, operator.CallQuery, func(T)) error,
	id func(T) record.ID, show func(page []T, heading []string) error,
) error {
	const pageSize = 5000
	if v.follow {
		ctx, stop := context.WithCancelCause(ctx)
		defer stop(nil)
		err := tail(ctx, v.query, func(one T) {
			if err := show([]T{one}, nil); err != nil {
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
	for ; ctx.Err() == nil; heading = nil {
		page, err := list(query)
		if err == nil {
			err = show(page, heading)
		}
		if err != nil || !query.Forward || len(page) < pageSize {
			return err
		}
		query.After = id(page[len(page)-1])
	}
	return nil
}

func (v auditView) printCalls(log *audit.Log, calls []record.Call, heading []string) error {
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
	return printTable(v.output, rows, heading, func(c decidedCall) []any {
		arguments := fmt.Sprintf("%.100s", c.Arguments)
		return []any{c.Time, c.Session, c.Client, c.Project, c.Server, c.Tool, c.Outcome, c.Duration, describeDecisions(c.Decisions), arguments}
	})
}

// describeDecisions puts decisions in a few words each: the verdict, its scope if it has one, and who decided.
func describeDecisions(decisions []record.Decision) string {
	var described []string
	for _, d := range decisions {
		verdict := "denied"
		if d.Allow {
			verdict = "allowed"
		}
		words := strings.Fields(fmt.Sprint(verdict, " ", d.Scope, " by ", d.By))
		described = append(described, strings.Join(words, " "))
	}
	return strings.Join(described, ", ")
}
