package tui

import (
	"fmt"
	"net"
	"strconv"

	"mcpconsole/engine/record"
)

// connectionLines describes a call's connections: a line for each host, and below it why that was not reached.
func connectionLines(connections []record.Connection, width int) (lines []string) {
	for _, c := range connections {
		destination := ifElse(c.Host == "", "other hosts", label(net.JoinHostPort(c.Host, strconv.Itoa(c.Port))))
		summary := dotted(
			ifElse(c.Outcome == record.ConnectionAllowed, green, red).render(label(c.Outcome))+" "+destination,
			label(c.Program),
			onlyIf(c.Count > 1, fmt.Sprint(c.Count, " times")),
			onlyIf(c.Failed > 0, red.render(fmt.Sprint(c.Failed, " failed"))),
			onlyIf(c.Sent+c.Received > 0, "sent "+byteSize(int(c.Sent))+", received "+byteSize(int(c.Received))),
		)
		lines = append(lines, wrap(summary, width)...)
		if c.Reason != "" {
			lines = append(lines, quotedLine(safe(c.Reason), width)...)
		}
	}
	return lines
}
