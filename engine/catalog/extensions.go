package catalog

// This file reads what a tool's definition says about tasks and MCP Apps.

import (
	"cmp"
	"slices"

	"mcpconsole/engine/wire"
)

// TaskSupport says whether a legacy server runs a tool as a task.
type TaskSupport string

// The values of TaskSupport.
const (
	NoTasks      TaskSupport = ""
	TaskOptional TaskSupport = "optional"
	TaskRequired TaskSupport = "required"
)

// Extensions are the parts of a tool's definition that decide how calls reach it.
type Extensions struct {
	TaskSupport TaskSupport
	// App is the URI of the page that shows the tool's results, if it has one.
	App string
	// ModelOnly is true if no App may call the tool.
	ModelOnly bool
}

func extensionsOf(tool wire.Object) (e Extensions) {
	if support := TaskSupport(tool.Object("execution").Text("taskSupport")); support == TaskOptional || support == TaskRequired {
		e.TaskSupport = support
	}
	meta := tool.Object("_meta")
	ui := meta.Object("ui")
	e.App = cmp.Or(ui.Text("resourceUri"), meta.Text("ui/resourceUri"), meta.Text("openai/outputTemplate"))
	if visibility := ui.Get("visibility"); visibility != nil && visibility[0] == '[' {
		e.ModelOnly = !slices.ContainsFunc(wire.Elements(visibility), func(to []byte) bool { return wire.Text(to) == "app" })
	}
	return e
}
