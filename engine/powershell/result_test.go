package powershell

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"unicode/utf8"

	"mcpconsole/engine/local"
	"mcpconsole/engine/wire"
)

func TestResults(t *testing.T) {
	needsPwsh(t)
	for script, want := range map[string]string{
		``:                     `null`,
		`1; 'a'; $null; $true`: `[1,"a",null,true]`,
		`$d = [Collections.Generic.Dictionary[int, long]]::new(); $d[1] = 2; $d`: `{"1":2}`,

		`'a', 'a' | Group-Object`:                                 `{"Values":["a"],"Count":2,"Group":["a","a"],"Name":"a"}`,
		`[pscustomobject]@{ GetType = 1; Count = 2; Length = 3 }`: `{"GetType":1,"Count":2,"Length":3}`,

		`@{ l = @('x' | Write-Output) + (3 | Write-Output) }`:                                                 `{"l":["x",3]}`,
		`$t = [Data.DataTable]::new(); $null = $t.Columns.Add('A'); $null = $t.Rows.Add([DBNull]::Value); $t`: `{…"A":null…}`,
		`, @(1)`:                                         `[1]`,
		`@{ one = @(1) }`:                                `{"one":[1]}`,
		`@{ 1 = @() }`:                                   `{"1":[]}`,
		`[ordered]@{ 5 = 'x'; Keys = 'y' }`:              `{"5":"x","Keys":"y"}`,
		`[pscustomobject]@{ C = [Colour]2 }`:             `{"C":"Blue"}`,
		`[Point]@{ X = 1; Next = @{ X = 2 } }`:           `{"X":1,"Next":{"X":2,"Next":null}}`,
		`[double]::NaN; [byte]7; [char]'c'`:              `["NaN",7,"c"]`,
		`[xml]'<a b="c"/>'`:                              `"<a b=\"c\" />"`,
		`$t = @{}; $t.t = $t; $t`:                        `{"t":"(cycle)"}`,
		`$o = [pscustomobject]@{ o = 1 }; $o.o = $o; $o`: `{"o":"(cycle)"}`,
		`[pscustomobject]@{ a = [pscustomobject]@{ b = [pscustomobject]@{ c = 1 } } }`:                        `{"a":{"b":{"c":1}}}`,
		`[pscustomobject]@{} | Add-Member ScriptProperty P { throw 'no' } -PassThru`:                          `{"P":null}`,
		`Update-TypeData -TypeName T -DefaultDisplayPropertySet B; [pscustomobject]@{PSTypeName='T';A=1;B=2}`: `{"B":2}`,
		`[cultureinfo]'fr-FR'`:                           `{"Parent":"fr",…}`,
		`[pscustomobject]@{ Host = 'a' } | Format-Table`: `"Host\n----\na"`,
		`'a' + [char]0xD83D`:                             "\"a\ufffd\"",
		`throw 'a' + [char]0xD83D`:                       "error: a\ufffd",
		`throw 'It broke.'`:                              `error: It broke.`,
		`1; Write-Error 'One failed.'; 2`:                "error: One failed.\n[1,2]",
		`try { throw 'handled' } catch { 'fine' }`:       `"fine"`,
		`Get-Item nothing -ErrorAction Ignore; 1`:        `1`,
		`Read-Host 'Name'`:                               `error: PowerShell is in NonInteractive mode…`,
		`Get-Either`:                                     `error: …`,
		`'before'; exit 3`:                               "error: Invoke-Code called exit with status 3.\n\"before\"",
		`'done'; exit 0`:                                 `"done"`,
		`Write-Error ''`:                                 `error: …`,
		`1..25 | ForEach-Object { Write-Error "e$_" }`:   "error: e1\n…e10\n… 5 errors left out …\ne16\n…e25",
		`break`:                        `error: Invoke-Code ended early…`,
		`"$env:GIVEN$env:HOST_SECRET"`: `"yes"`,
		`[Console]::In.ReadToEnd()`:    `""`,
	} {
		expect(t, script, common.eval("main", script), want)
	}
	for count, want := range []string{`[]`, `["n0"]`, `["n0","n1"]`} {
		expect(t, "an array by OutputType", common.call(t.Context(), "main", "getNames", fmt.Sprintf(`{"count":%d}`, count)), want)
	}
}

func TestAFaultInTheWorkerEndsTheCall(t *testing.T) {
	needsPwsh(t)
	f := start(t, scriptServer())
	w, err := f.pool.first(t.Context())
	if err == nil {
		err = w.settle(t.Context())
	}
	if err != nil {
		t.Fatal(err)
	}
	w.send(t.Context(), callCommand, "", "no number", "", "{}")
	_, err = w.receive(t.Context(), nil)
	expect(t, "error", fmt.Sprint(err), "PowerShell ended with exit code 70")
}

func TestBuiltInCmdlets(t *testing.T) {
	needsPwsh(t)
	file := write(t, filepath.Join(t.TempDir(), "é.txt"), "one\ntwo\n")
	path := func(path string) string { return string(wire.Encode(wire.Fields{"path": path})) }
	for _, c := range [][3]string{
		{"getItem", path(file), `{"Name":"é.txt","FullName":"…","Mode":"…","Length":8,"LastWriteTime":"20…"}`},
		{"getItem", path(filepath.Dir(file)), `{"Name":"001","FullName":"…","Mode":"d…","LastWriteTime":"20…"}`},
		{"getItem", path(file + "x"), `error: Cannot find path '…' because it does not exist.`},
		{"getContent", path(file), `["one","two"]`},
		{"getProcess", fmt.Sprintf(`{"id":%d}`, os.Getpid()), fmt.Sprintf(`{"Id":%d,"Handles":…,"Name":"powershell…"}`, os.Getpid())},
		{"getDate", `{"date":"2025-01-02T03:04:05"}`, `"2025-01-02T03:04:05"`},
		{"getDate", `{"date":"2025-01-02T03:04:05+02:00","asUTC":true}`, `"2025-01-02T01:04:05Z"`},
	} {
		expect(t, c[0]+c[1], common.call(t.Context(), "main", c[0], c[1]), c[2])
	}
}

func TestResultsAreBounded(t *testing.T) {
	needsPwsh(t)
	for script, want := range map[string]string{
		`'x' * 5mb`: `The output was cut…`,
		`1..300 | ForEach-Object { 'x' * 998 }; $global:finished = $true`: `The output was cut…`,
		`@{ all = [Linq.Enumerable]::Repeat('x' * 100, 2e9) }`:            `The output was cut…`,
		`$t = 1; 1..100 | ForEach-Object { $t = @{ t = $t } }; $t`:        `The output was cut…`,
		`@{ ('k' * 1mb) = 1 }`: `The output was cut…`,
	} {
		output, note, _ := strings.Cut(common.eval("main", script), "\n")
		if !json.Valid([]byte(output)) || len(output) > maxResultLength+1000 {
			t.Errorf("%s: got %d bytes: %.200s", script, len(output), output)
		}
		expect(t, script, note, want)
	}
	expect(t, "a cut call still finishes", common.eval("main", `$global:finished`), "true")
	if got := common.eval("main", `1..500 | ForEach-Object { Write-Error ('e' * 9000) }`); len(got) > maxResultLength {
		t.Errorf("got %d bytes of errors", len(got))
	}
}

func TestCutOutputKeepsItsStartAndItsEnd(t *testing.T) {
	needsPwsh(t)
	const lines = `1..12000 | ForEach-Object { "line $_" }`
	for script, want := range map[string]string{
		lines + `; 'FAIL'`: `["line 1",…items left out…"line 12000","FAIL"]…`,
		lines + `; throw 'It broke.'`: "error: It broke.\n" +
			`["line 1",…items left out…"line 12000"]…`,
		`(` + lines + `) -join "` + "`n" + `"`: `"line 1\n…characters left out…\nline 12000"…`,
		`[ordered]@{ log = ` + lines + `; verdict = 'FAIL' }`: `{"log":["line 1",…items left out…` +
			`"line 12000"],"verdict":"FAIL"}…`,
		`1..9 | ForEach-Object { 'x' * 1mb + $_ }`:                                     `["x…x1","… 7 items left out …","x…x9"]…`,
		`'first'; '😀' * 200000 + 'end'`:                                                `["first","😀…😀\n…characters left out…\n😀…😀end"]…`,
		`1..11000 | Select-Object @{ n = "Row"; e = { $_ } } | Format-Table -AutoSize`: `"Row…11000"…1004 rows were left out…`,
	} {
		got := common.eval("main", script)
		expect(t, script, got, want)
		if strings.ContainsRune(got, utf8.RuneError) {
			t.Errorf("%s: a character was split", script)
		}
	}
	var kept []string
	if err := json.NewDecoder(strings.NewReader(common.eval("main", lines))).Decode(&kept); err != nil {
		t.Fatal(err)
	}
	counted := 0
	for _, item := range kept {
		counted += max(1, gapSize(item))
	}
	expect(t, "the items that are kept or counted", fmt.Sprint(counted), "12000")
}

func TestAResultSuitsItsClient(t *testing.T) {
	long := reply{Finished: true, Output: strings.Repeat(`"日本語" `, 9000)}
	if result := wire.Members((&tool{}).result(long, local.DisplayOf(""))); result.Get("structuredContent") != nil ||
		len(wire.Elements(result.Get("content"))) != 1 {
		t.Errorf("a program got %.300s", result.JSON())
	}
	result := wire.Members((&tool{}).result(long, local.DisplayOf("gemini-cli-mcp-client")))
	expect(t, "the structured content", string(result.Get("structuredContent")), "{}")
	if shown := wire.Members(wire.Elements(result.Get("content"))[0]).Text("text"); len(shown) > 39_000 || !json.Valid([]byte(shown)) {
		t.Errorf("a model got %d bytes: %.300s", len(shown), shown)
	}
}

func TestShortenedJSONIsValidAndFits(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	var value func(depth int) any
	value = func(depth int) any {
		count := []int{0, 1, 3, 12, 150}[random.IntN(3+min(depth, 2))]
		switch choice := random.IntN(3); {
		case depth >= 2 || choice == 0:
			return strings.Repeat([]string{"é\"\x01", "line\n", "日"}[random.IntN(3)], count*random.IntN(30))
		case choice == 1:
			list := make([]any, count*5)
			for at := range list {
				list[at] = value(depth + 1)
			}
			return list
		}
		members := map[string]any{}
		for at := range count * 5 {
			members[fmt.Sprint("key", at)] = value(depth + 1)
		}
		return members
	}
	for range 100 {
		raw, room := wire.Encode(value(0)), 2000+random.IntN(8000)
		short := shortener{countsBytes: true}
		got := short.value(raw, room)
		if !json.Valid(got) || len(got) > room || short.cut != (len(raw) > room) || short.cut && !bytes.Contains(got, []byte("left out")) {
			t.Fatalf("%d bytes became %d, in room for %d: %.300s", len(raw), len(got), room, got)
		}
	}
}

func TestPrintedTextGoesToTheLog(t *testing.T) {
	needsPwsh(t)
	got := common.eval("main", `Write-Host 'hôte'; Write-Warning 'careful'; Write-Verbose 'detail'; Write-Information 'note'
		[Console]::WriteLine('{"finished":true}'); [Console]::Error.WriteLine('aside'); 'result'`)
	expect(t, "result", got, `"result"`)
	for _, line := range []string{"hôte\n", "WARNING: careful\n", "VERBOSE: detail\n", "note\n", `{"finished":true}`, "aside\n"} {
		common.awaitLog(t, line)
	}
}

func TestProgressRisesAndArrivesDuringTheCall(t *testing.T) {
	needsPwsh(t)
	seen := filepath.Join(t.TempDir(), "seen")
	plan, _ := common.judge("main", "invokeCode", code(`Write-Progress Copying first -PercentComplete 40
		while (-not (Test-Path '`+seen+`')) { Start-Sleep -Milliseconds 10 }
		Write-Progress Copying again -PercentComplete 10; Write-Progress Waiting; Write-Progress Copying last -PercentComplete 100
		Write-Progress Copying -Completed`))
	var reports []string
	run(t.Context(), plan, local.Permit{Progress: func(done, total float64, message string) {
		reports = append(reports, fmt.Sprint(done, "/", total, " ", message))
		write(t, seen, "")
	}})
	expect(t, "progress", strings.Join(reports, ", "),
		"40/100 Copying: first, 40.01/100 Copying: again, 40.02/0 Waiting, 100/100 Copying: last")
}

func TestPreviewAndConfirmation(t *testing.T) {
	needsPwsh(t)
	marker := filepath.Join(t.TempDir(), "marker")
	arguments := string(wire.Encode(wire.Fields{"path": marker}))
	for _, c := range []struct {
		tool, command, preview string
		existsAfter            bool
	}{
		{"setMarker", "Set-Marker -Path '…' -Confirm:$false", `What if: Performing the operation "Mark" on target "` + marker + `".`, true},
		{"removeItem", "Remove-Item -Path @('…') -Confirm:$false",
			`What if: Performing the operation "Remove File" on target "` + marker + `".`, false},
	} {
		plan, err := common.judge("main", c.tool, arguments)
		if err != nil || common.readOnly(c.tool) {
			t.Fatalf("%s is read-only, or cannot be called: %v", c.tool, err)
		}
		expect(t, "command", plan.Command, c.command)
		preview, err := plan.Preview(t.Context())
		expect(t, "preview", preview, c.preview)
		if err != nil || exists(marker) == c.existsAfter {
			t.Errorf("the preview of %s failed or took effect: %v", c.tool, err)
		}
		expect(t, "result", run(t.Context(), plan, local.Permit{}), "null")
		if exists(marker) != c.existsAfter {
			t.Errorf("%s had no effect", c.tool)
		}
	}
	if plan, _ := common.judge("main", "invokeCode", `{}`); plan.Preview != nil {
		t.Error("a preview is offered for a function that would ignore -WhatIf")
	}
}
