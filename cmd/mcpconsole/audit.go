package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"reflect"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"mcpconsole/engine/audit"
	"mcpconsole/engine/operator"
	"mcpconsole/engine/record"
)

// auditView is what `audit` was asked to show.
type auditView struct {
	output
	query                  operator.CallQuery
	alerts, events, follow bool
}

func auditCommand(g *globals) *cobra.Command {
	var view auditView
	var since, until, outcome, session, server, tool string
	cmd := &cobra.Command{
		Use: "audit [FILTER...]", Short: "Show recorded calls or alerts; needs no running host",
		Example: "  mcpconsole audit --since 2h --outcome denied\n  mcpconsole audit server:files slower:500ms\n  mcpconsole audit --alerts --follow --json",
		RunE: func(cmd *cobra.Command, words []string) (err error) {
			now, filter := time.Now(), &view.query.Filter
			if *filter, err = record.ParseFilter(strings.Join(words, " "), now); err != nil {
				return err
			}
			filter.Session, filter.Server, filter.Tool = cmp.Or(session, filter.Session), cmp.Or(server, filter.Server), cmp.Or(tool, filter.Tool)
			var failures [3]error
			if since != "" {
				filter.Since, failures[0] = record.ParseTime(since, now)
			}
			if until != "" {
				filter.Until, failures[1] = record.ParseTime(until, now)
			}
			if outcome != "" {
				filter.Outcome, failures[2] = record.ParseOutcome(outcome)
			}
			home, err := g.home()
			if err = errors.Join(append(failures[:], err)...); err != nil {
				return err
			}
			// A script gets everything unless it says otherwise; a person gets a few screens.
			if !cmd.Flags().Changed("limit") && view.json && !view.follow {
				view.query.Limit = 0
			}
			if host, err := g.dial(); err == nil {
				// Any query makes a running host store its last batch. Without it, only the last 100 ms are missing.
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
			if err := view.show(ctx, log); ctx.Err() == nil {
				return err
			}
			return nil
		},
	}
	view.addFlag(cmd)
	view.query.Frames = true
	flags := cmd.Flags()
	flags.BoolVar(&view.alerts, "alerts", false, "show alerts in place of calls")
	flags.BoolVar(&view.events, "events", false, "show what happened to servers, and what the operator did")
	flags.BoolVarP(&view.follow, "follow", "f", false, "go on showing new records")
	flags.IntVarP(&view.query.Limit, "limit", "n", 200, "show the last `N`; 0 is all, which is the default with --json")
	flags.StringVar(&since, "since", "", "`TIME` ago (2h, 3d), a date, or an RFC 3339 time")
	flags.StringVar(&until, "until", "", "`TIME`, as for --since")
	flags.StringVar(&session, "session", "", "only this session's `ID`")
	flags.StringVar(&server, "server", "", "only this server's `NAME`")
	flags.StringVar(&tool, "tool", "", "only this tool's `NAME`")
	flags.StringVar(&outcome, "outcome", "", "ok, error, denied, refused, deferred, withheld, cancelled, interrupted, waiting or running")
	cmd.MarkFlagsMutuallyExclusive("events", "alerts")
	cmd.MarkFlagsMutuallyExclusive("events", "follow")
	return cmd
}

// decidedCall is a row of `audit`.
type decidedCall struct {
	record.Call
	Decisions []record.Decision `json:"decisions,omitempty"`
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
		return printTable(v.output, events, []string{"TIME", "SERVER", "KIND", "WHAT"}, func(e record.Event) []any { return []any{e.Time, e.Server, e.Kind, e.Message} })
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
	heading := []string{"TIME", "SESSION", "CLIENT", "SERVER", "TOOL", "OUTCOME", "TOOK", "DECISION", "ARGUMENTS"}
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
		query.Forward, query.Limit = true, pageSize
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
	ids, rows := make([]record.ID, len(calls)), make([]decidedCall, len(calls))
	for at, call := range calls {
		ids[at] = call.ID
	}
	decisions, err := log.Decisions(ids...)
	if err != nil {
		return err
	}
	for at, call := range calls {
		rows[at] = decidedCall{call, decisions[call.ID]}
	}
	return printTable(v.output, rows, heading, func(c decidedCall) []any {
		var decided []string
		for _, d := range c.Decisions {
			verb := map[bool]string{true: "allowed", false: "denied"}[d.Allow]
			decided = append(decided, strings.Join(strings.Fields(fmt.Sprint(verb, " ", d.Scope, " by ", d.By)), " "))
		}
		return []any{c.Time, c.Session, c.Client, c.Server, c.Tool, c.Outcome, c.Duration, strings.Join(decided, ", "), fmt.Sprintf("%.100s", c.Arguments)}
	})
}
