package bash

import (
	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"
)

// HiddenPrefix starts the names of the variables that rewritten statements use. No program is given them.
const HiddenPrefix = "__shell_"

const computedName = "@computed"

// Computed is an environment through which Go code hands fields to the expander. The code runs as the handler of a $(…) that prints
// nothing, and [ComputedFields] follows that.
type Computed struct {
	expand.WriteEnviron
	Fields []string
}

// Get returns a variable.
func (c *Computed) Get(name string) expand.Variable {
	if name != computedName {
		return c.WriteEnviron.Get(name)
	}
	fields := append([]string{}, c.Fields...) // The expander takes a nil list for one empty field.
	return expand.Variable{Set: true, Kind: expand.Indexed, List: fields}
}

// ComputedFields returns an expansion of the fields of a [Computed].
func ComputedFields() *syntax.ParamExp {
	return &syntax.ParamExp{Param: Text(computedName), Index: Word(Text("@"))}
}
