package main

import (
	"fmt"
	"os"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/charmbracelet/x/term"
	"github.com/spf13/cobra"

	"mcpconsole/engine/text"
	"mcpconsole/engine/wire"
)

// output says whether a command prints a table or JSON.
type output struct{ json bool }

func (o *output) addFlag(cmd *cobra.Command) {
	cmd.Flags().BoolVar(&o.json, "json", false, "print one JSON object a line")
}

// printTable prints rows as a table or as JSON lines. A nil heading is left out.
func printTable[T any](o output, rows []T, heading []string, cells func(T) []any) error {
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	if !o.json && heading != nil {
		fmt.Fprintln(table, strings.Join(heading, "\t"))
	}
	for _, row := range rows {
		if o.json {
			if err := printJSON(wire.Encode(row)); err != nil {
				return err
			}
			continue
		}
		fmt.Fprintln(table, strings.Join(cellTexts(cells(row)), "\t"))
	}
	return table.Flush()
}

// A recentTime is the time of a record in a table.
type recentTime time.Time

// oneLine marks where the lines of a command end.
func oneLine(s string) string { return strings.ReplaceAll(s, "\n", "↵") }

// cell formats one value of a table. It rounds a duration to three digits, and shows an empty value as a dash.
func cell(value any) string {
	switch value := value.(type) {
	case time.Time:
		if value.IsZero() {
			return "-"
		}
		return value.Local().Format(time.DateTime)
	case recentTime:
		// A terminal has no room for the year, which a reader of recent records knows.
		if t := time.Time(value).Local(); term.IsTerminal(os.Stdout.Fd()) && t.After(time.Now().AddDate(0, -10, 0)) {
			return t.Format("Jan 02 15:04:05")
		}
		return cell(time.Time(value))
	case time.Duration:
		unit := time.Microsecond
		for value > 1000*unit {
			unit *= 10
		}
		return value.Round(unit).String()
	}
	if words := text.Visible(fmt.Sprint(value)); words != "" {
		return words
	}
	return "-"
}

// printJSON prints a JSON value on one line. Hidden characters become \u escapes, which keep the value
// the same and cannot control a terminal.
func printJSON(value []byte) error {
	oneLine := strings.NewReplacer("\n", " ", "\r", " ", "\t", " ")
	_, err := fmt.Println(oneLine.Replace(text.VisibleJSON(string(value))))
	return err
}
