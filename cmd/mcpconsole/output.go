package main

import (
	"fmt"
	"os"
	"strings"
	"text/tabwriter"
	"time"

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
		var words []string
		for _, value := range cells(row) {
			words = append(words, cell(value))
		}
		fmt.Fprintln(table, strings.Join(words, "\t"))
	}
	return table.Flush()
}

// cell formats one value of a table. It rounds a duration to three digits, and shows an empty value as a dash.
func cell(value any) string {
	switch value := value.(type) {
	case time.Time:
		if value.IsZero() {
			return "-"
		}
		return value.Local().Format(time.DateTime)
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
