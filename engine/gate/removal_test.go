package gate

import (
	"slices"
	"testing"

	"mcpconsole/engine/config"
	"mcpconsole/engine/threat"
	"mcpconsole/engine/wire"
)

func TestAnOrdinaryRemovalInTheShellsLineRaisesNoAlert(t *testing.T) {
	scanner := threat.New(config.Threats{}, nil, nil)
	alerts := func(server string, arguments wire.Fields) bool {
		return slices.ContainsFunc(findInArguments(scanner, server == "shell", wire.Encode(arguments)), threat.Finding.IsChainedRemoval)
	}
	for line, want := range map[string]bool{
		"rm a; rm b": false, "make && rm -rf build/*": false, "cd é || rm -f *": false, "a\nrm -rf /tmp/b": false,
		"for f in a b; do echo; rm \"$f\"; done": false,

		"rm a; ssh h 'b; rm c'": true, "echo $(rm x)": true, "ls | xargs rm -f": true, "a; sudo rm b": true,
		"a; rm -rf /": true, "a; rm -rf ~/*": true, `a; rm -rf "$HOME"/`: true, "a; rm b '": true,
	} {
		if got := alerts(config.ShellServer, wire.Fields{"command": line}); got != want {
			t.Errorf("%q: alerted is %v", line, got)
		}
		if !alerts("other", wire.Fields{"command": line}) {
			t.Errorf("%q raises no alert for another server", line)
		}
	}
	if !alerts(config.ShellServer, wire.Fields{"command": "rm a; rm b", "cwd": "x; rm y"}) {
		t.Error("a removal in another argument raises no alert")
	}
}
