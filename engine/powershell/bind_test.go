package powershell

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"mcpconsole/engine/local"
	"mcpconsole/engine/protect"
	"mcpconsole/engine/text"
	"mcpconsole/engine/wire"
)

func TestArgumentsArriveUnchanged(t *testing.T) {
	needsPwsh(t)
	for arguments, want := range map[string]string{
		`{"name":"2025-01-02T03:04:05+09:00"}`:        `{"Name":"2025-01-02T03:04:05+09:00"}`,
		`{"anything":["/Date(1)/","2025-01-02"]}`:     `{"Anything":["/Date(1)/","2025-01-02"]}`,
		`{"table":{"at":"2025-01-02T03:04:05.000Z"}}`: `{"Table":{"at":"2025-01-02T03:04:05.000Z"}}`,
		`{"table":{"Keys":[[]]}}`:                     `{"Table":{"Keys":[[]]}}`,
		`{"name":"$(exit); é 😀"}`:                     `{"Name":"$(exit); é 😀"}`,
		`{"name":"-Force"}`:                           `{"Name":"-Force"}`,
		`{"id":9223372036854775807}`:                  `{"ID":9223372036854775807}`,
		`{"id":-9007199254740993}`:                    `{"ID":-9007199254740993}`,
		`{"huge":18446744073709551615}`:               `{"Huge":18446744073709551615}`,
		`{"price":12345678901234567890.12}`:           `{"Price":12345678901234567890.12}`,
		`{"count":2.0}`:                               `{"Count":2}`,
		`{"ratio":0.1}`:                               `{"Ratio":0.1}`,
		`{"enabled":false}`:                           `{"Enabled":false}`,
		`{"force":true}`:                              `{"Force":true}`,
		`{"force":false}`:                             `{}`,
		`{"careful":false}`:                           `{"Careful":false}`,
		`{"startDate":"2025-01-02"}`:                  `{"StartDate":"2025-01-02T00:00:00"}`,
		`{"wait":"1.02:03:04"}`:                       `{"Wait":"1.02:03:04"}`,
		`{"tags":"one"}`:                              `{"Tags":["one"]}`,
		`{"tags":"[\"x\", \"é\"]"}`:                   `{"Tags":["x","é"]}`,
		`{"tags":["[\"x\"]"]}`:                        `{"Tags":["[\"x\"]"]}`,
		`{"tags":"[12]"}`:                             `{"Tags":["[12]"]}`,
		`{"tags":"[a-c]*"}`:                           `{"Tags":["[a-c]*"]}`,
		`{"tags":"null"}`:                             `{"Tags":["null"]}`,
		`{"sizes":"[1,2]"}`:                           `{"Sizes":[1,2]}`,
		`{"access":"[\"Read\"]"}`:                     `{"Access":"Read"}`,
		`{"table":"{\"a\":[1]}"}`:                     `{"Table":{"a":[1]}}`,
		`{"name":"[\"x\"]"}`:                          `{"Name":"[\"x\"]"}`,
		`{"sizes":[1,2]}`:                             `{"Sizes":[1,2]}`,
		`{"limit":null}`:                              `{"Limit":null}`,
		`{"colour":"blue"}`:                           `{"Colour":"Blue"}`,
		`{"access":["Read","Write"]}`:                 `{"Access":"Read, Write"}`,
		`{"when":"now"}`:                              `{"When":"now"}`,
		`{"ipAddress":"127.0.0.1"}`:                   `{"IPAddress":"127.0.0.1"}`,
		`{"slug":"no no"}`:                            `error: …parameter 'Slug'…`,
	} {
		expect(t, arguments, common.call(t.Context(), "main", "getTyped", arguments), want)
	}
}

func TestArgumentsAreRefusedByName(t *testing.T) {
	needsPwsh(t)
	for arguments, want := range map[string]string{
		`{"nam":"x"}`:           `unknown argument "nam": getTyped takes name, count, …`,
		`{"Name":"x"}`:          `unknown argument "Name"…`,
		`{"outVariable":"x"}`:   `unknown argument "outVariable"…`,
		`{"action":"exit"}`:     `argument "action" cannot be given: it takes a script block…`,
		`{"writer":"made.txt"}`: `argument "writer" cannot be given…StreamWriter`,
		`{"credential":"me"}`:   `argument "credential" cannot be given…secret…`,
		`{"count":2.5}`:         `argument "count" must be a whole number, not 2.5`,
		`{"count":"2","name":1}`: `argument "name" must be of type string, not a number…` +
			`argument "count" must be of type integer, not a string`,
		`{"count":11}`:                  `argument "count" must be at most 10`,
		`{"id":9223372036854775808}`:    `argument "id" must be at most 9223372036854775807`,
		`{"id":1e999999999}`:            `argument "id" is too large…`,
		`{"ratio":0}`:                   `argument "ratio" must be above 0`,
		`{"anything":1e309}`:            `argument "anything" is too large…`,
		`{"force":"false"}`:             `argument "force" must be of type boolean, not a string`,
		`{"name":null}`:                 `argument "name" must be of type string, not null…`,
		`{"name":["a"]}`:                `argument "name" must be of type string, not an array`,
		`{"name":""}`:                   `argument "name" must be from 1 to 30 characters long`,
		`{"tags":["a",2]}`:              `argument "tags" (item 2) must be of type string…`,
		`{"tags":"['x', 'y']"}`:         `argument "tags" is a string that looks like a list…`,
		`{"tags":"@('x', 'y')"}`:        `argument "tags" is a string that looks like a list…`,
		`{"tags":"[1,2]"}`:              `argument "tags" is a string that looks like a list of numbers…`,
		`{"sizes":"[1.5]"}`:             `argument "sizes" (item 1) must be a whole number…`,
		`{"table":"null"}`:              `argument "table" must be of type object, not a string`,
		`{"tags":[]}`:                   `argument "tags" must have from 1 to 3 items, not 0`,
		`{"colour":"R"}`:                `argument "colour" must be one of: Red, Green, Blue`,
		`{"port":81}`:                   `argument "port" must be one of: 80, 443`,
		`{"startDate":"01/02/2025"}`:    `argument "startDate" must be an ISO 8601 date…`,
		`{"wait":"5"}`:                  `argument "wait" must be a duration…`,
		`{"wait":"25:00:00"}`:           `argument "wait" must be a duration…`,
		`{"table":{"x":{"a":1,"A":2}}}`: `argument "table" has the keys "A" and "a"…`,
		`{"anything":` + strings.Repeat("[", 40) + strings.Repeat("]", 40) + `}`: `argument "anything" is nested more than 32 deep`,
	} {
		expect(t, arguments, common.call(t.Context(), "main", "getTyped", arguments), "refused: "+want)
	}
	expect(t, "whatIf", common.call(t.Context(), "main", "setMarker", `{"path":"x","whatIf":false}`), `refused: unknown argument "whatIf"…`)
	expect(t, "unlisted", common.call(t.Context(), "main", "getUnlisted", `{}`), `refused: there is no tool named "getUnlisted"…`)
}

func TestCommandLine(t *testing.T) {
	needsPwsh(t)
	plan, err := common.judge("main", "getTyped", `{"tags":["a\nb"],"force":true,"name":"it's","id":-5,"table":{"k":null}}`)
	expect(t, "line", fmt.Sprint(common.readOnly("getTyped"), " ", plan.Command, " ", err),
		"true Get-Typed -Name 'it''s' -ID (-5) -Force -Tags @(\"a`nb\") -Table @{'k' = $null} <nil>")
}

// The line in the prompt, run by PowerShell itself, must bind what the call binds.
func TestCommandLineMeansWhatIsBound(t *testing.T) {
	needsPwsh(t)
	random := rand.New(rand.NewPCG(1, 2))
	for range 150 {
		arguments := string(wire.Encode(wire.Fields{"value": randomValue(random, 3)}))
		plan, err := common.judge("main", "getAnatomy", arguments)
		if err != nil {
			t.Fatal(arguments, err)
		}
		if text.Visible(plan.Command) != plan.Command {
			t.Errorf("something is hidden in %q", plan.Command)
		}
		bound := common.call(t.Context(), "main", "getAnatomy", arguments)
		expect(t, arguments, bound, `"…"`)
		expect(t, plan.Command, common.eval("main", plan.Command), bound)
	}
}

func randomValue(random *rand.Rand, depth int) any {
	word := func() string {
		letters := []rune("ab1 '‘’‚‛\"“”„`$(){};#@-–\\\n\r\t\x00\x1b\x7f\u0085\u202e\u200b\u00a0é😀")
		var word []rune
		for range random.IntN(6) {
			word = append(word, letters[random.IntN(len(letters))])
		}
		return string(word)
	}
	switch choice := random.IntN(4 + min(depth, 1)*3); choice {
	case 0:
		return []any{nil, true, false}[random.IntN(3)]
	case 1:
		numbers := strings.Fields(`0 -1 2147483647 2147483648 -2147483648 -2147483649 9223372036854775807 -9223372036854775808
			18446744073709551616 -18446744073709551616 2.0 -0.1 1e21 1E-7 5e-324`)
		return json.Number(numbers[random.IntN(len(numbers))])
	case 2, 3:
		return word()
	case 4:
		return map[string]any{word(): randomValue(random, depth-1), "Count": randomValue(random, depth-1)}
	default:
		items := make([]any, random.IntN(3))
		for i := range items {
			items[i] = randomValue(random, depth-1)
		}
		return items
	}
}

// Each of these does reach the file, so each must be seen to name it.
func TestPathsAsPowerShellReadsThem(t *testing.T) {
	needsPwsh(t)
	home := os.Getenv("HOME")
	write(t, filepath.Join(home, ".ssh", "marker"), "marker")
	write(t, filepath.Join(home, "a", "b", "file"), "")
	protected := protect.New(protect.Options{UserHome: home})
	check := func(path string) {
		arguments := wire.Encode(wire.Fields{"path": path})
		plan, err := common.judge("wanderer", "getContent", string(arguments))
		needs, _ := protected.Named(protect.Call{Arguments: plan.Names, Bases: []string{home}, Location: plan.Dir})
		if err != nil || needs == nil {
			t.Errorf("%s is not seen as protected (%s, %v)", path, plan.Names, err)
		}
		expect(t, path, common.call(t.Context(), "wanderer", "getContent", string(arguments)), `"marker"`)
	}
	for _, path := range []string{
		`.ssh\marker`, "FileSystem::" + home + "/.ssh/marker", `~\.ssh\marker`, "temp:/" + filepath.Base(home) + "/.ssh/marker",
	} {
		check(path)
	}
	waiting, _ := common.judge("wanderer", "getContent", `{"path":"../../.ssh/marker"}`)
	expect(t, "move", common.call(t.Context(), "wanderer", "setLocation", `{"path":"a/b"}`), "null")
	expect(t, "judged before the move", run(t.Context(), waiting, local.Permit{}), "failed: the session's location changed…")
	check("../../.ssh/marker")
	common.EndSession("wanderer")
}
