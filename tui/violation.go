package tui

import "mcpconsole/engine/record"

// violationLines says how a call's result breaks the protocol or its schema, if it does.
func violationLines(call record.Call, width int) []string {
	if call.Violation == "" {
		return nil
	}
	return titled("Invalid", wrapText(call.Violation, yellow, width-titleWidth)...)
}
