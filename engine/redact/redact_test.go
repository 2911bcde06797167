package redact

import (
	"strings"
	"testing"
)

func TestALineKeepsItsShapeAndLosesItsValues(t *testing.T) {
	for line, want := range map[string]string{
		"echo A=one >> .env; rm -r x; echo done":       "echo A=# >> .env; rm -r x; echo done",
		`cd g && echo -n "A=one $(id) two" >>.env`:     `cd g && echo -n "A=#$(id)#" >>.env`,
		"cat >>.env <<EOF\nA=one two\nthree\nEOF\nls":  "cat >>.env <<EOF\nA=#\n#\nEOF\nls",
		"cat >.env <<'END'\nA=$one\nEND":               "cat >.env <<'END'\nA=#\nEND",
		`printf '%s\n' one | tee -a g/.env`:            `printf '#' # | tee -a g/.env`,
		`echo "x A='"; rm x; echo "'" >>.env`:          `echo "x A='"; rm x; echo "#" >>.env`,
		"cat >.env <<EOF\nEOF":                         "cat >.env <<EOF\nEOF",
		"cat >.env <<-EOF\n\tA=$a one\n\tEOF":          "cat >.env <<-EOF\n\tA=$a#\n\tEOF",
		"tee .env <<<one":                              "tee .env <<<#",
		"sed -i 's/one/two/' .env":                     "sed -i '#' .env",
		`v='one two'; { echo "A=$v"; echo b; } >>.env`: `v='#'; { echo "A=$v"; echo #; } >>.env`,
		"sh -c 'echo A=one >>.env'":                    "sh -c 'echo A=# >>.env'",
		"echo 'rm -r x' | sh >>.env":                   "echo 'rm -r x' | sh >>.env",
		"echo 'one >>.env":                             "echo #",
		"echo A=one >>.env.example":                    "echo A=one >>.env.example",
	} {
		if got := strings.ReplaceAll(Line(line), "[masked]", "#"); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestArgumentsKeepTheirPlaces(t *testing.T) {
	arguments := []byte(`{"edits":[{"oldText":"a\"","newText" : "b"}],"path":"g/.env","dryRun":false}`)
	const want = `{"edits":[{"oldText":"[masked]","newText" : "[masked]"}],"path":"g/.env","dryRun":false}`
	if got, _ := Arguments(arguments); string(got) != want || !MayWriteSecrets(arguments) {
		t.Errorf("got %s", got)
	}
}
