package gate

import (
	"slices"

	"mcpconsole/engine/policy"
	"mcpconsole/engine/record"
	"mcpconsole/engine/text"
	"mcpconsole/engine/wire"
)

// maxSummary is how many bytes of a call's one line are stored.
const maxSummary = 300

// Headline is the call in a line, as it may be stored: its command, or else its tool with its files or the start of its arguments.
func (c *Call) Headline() string {
	return text.Ends(c.Record().Title(c.gate.options.Policy().Source.UserHome), maxSummary)
}

// summaryOf returns the [record.Call.Summary] of a call with this effect. Nearly all calls need none.
func (c *Call) summaryOf(effect policy.Effect) string {
	isCmdlet := effect.Command != "" && !effect.Complete
	if !isCmdlet && len(c.arguments) <= maxReadArguments {
		return ""
	}
	p := c.gate.options.Policy()
	switch {
	case isCmdlet && c.storedArguments(p.Scanner, maxReadArguments) == string(c.arguments):
		// Masking knows a secret by its argument's name, so the command is stored only if the arguments have none.
		return text.Ends(p.Mask(effect.Command), maxSummary)
	case effect.Command != "":
		return ""
	}
	// The path may come after the file's content, of which only the start is stored.
	paths := slices.DeleteFunc(wire.Members(c.arguments), func(m wire.Member) bool { return !record.HoldsPaths(string(m.Key)) })
	about := c.snapshot()
	about.Arguments = p.Scanner.Preview(paths.JSON(), maxReadArguments)
	if len(paths) == 0 {
		return ""
	}
	return text.Ends(about.Title(p.Source.UserHome), maxSummary)
}
