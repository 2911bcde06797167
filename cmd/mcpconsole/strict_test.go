//go:build unix

package main

import (
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"mcpconsole/cmd/mcpconsole/internal/rig"
)

// In these definitions each «value» is sound, and may be swapped for an odd one. NAME stands for the entry's number.
const (
	soundCommon = `"title":«"T"»,"description":«"D"»,"_meta":«{"k":«1»}»,` +
		`"icons":«[«{"src":«"https://example.com/i.png"»,"mimeType":«"image/png"»,"sizes":«[«"48x48"»]»,"theme":«"dark"»}»]»`
	soundSchema = `«{"type":«"object"»,"$schema":«"http://json-schema.org/draft-07/schema#"»,` +
		`"$id":«"https://example.com/NAME"»,"required":«[«"a"»]»,` +
		`"$defs":«{"d":«{"enum":«[«1»]»,"minimum":«0»,"exclusiveMaximum":«9»}»}»,"additionalProperties":«false»,"properties":«{` +
		`"a":«{"type":«"string"»,"pattern":«"^(?!x)[a-z\\-]+$"»,"format":«"uri"»,"maxLength":«9»,"nullable":«true»}»,` +
		`"b":«{"$ref":«"#/$defs/d"»}»,"c":«{"anyOf":«[«{"type":«["array","null"]»,"items":«{}»,"uniqueItems":«true»}»]»}»}»}»`
	soundNotes = `"mimeType":«"text/plain"»,"annotations":«{"audience":«[«"user"»]»,"priority":«0.5»,` +
		`"lastModified":«"2025-01-12T15:00:58Z"»}»,`
	soundTool = `{"name":"NAME","inputSchema":` + soundSchema + `,"outputSchema":` + soundSchema +
		`,"execution":«{"taskSupport":«"optional"»}»,` +
		`"annotations":«{"title":«"T"»,"readOnlyHint":«false»,"destructiveHint":«true»,"idempotentHint":«true»,"openWorldHint":«true»}»,` +
		soundCommon + `}`
	soundPrompt   = `{"name":"NAME","arguments":«[«{"name":«"a"»,"title":«"T"»,"description":«"D"»,"required":«true»}»]»,` + soundCommon + `}`
	soundResource = `{"uri":"odd://NAME","name":«"NAME"»,"size":«10»,` + soundNotes + soundCommon + `}`
	soundTemplate = `{"uriTemplate":"odd://NAME/{a}","name":«"NAME"»,` + soundNotes + soundCommon + `}`
	soundInfo     = `{"protocolVersion":"2025-11-25","instructions":«"I"»,` +
		`"serverInfo":«{"name":«"odd"»,"version":«"1"»,"websiteUrl":«"https://example.com"»,` + soundCommon + `}»,"capabilities":{` +
		`"tools":«{"listChanged":«true»}»,"prompts":{"listChanged":«true»},"resources":{"subscribe":«true»},"logging":«{}»,` +
		`"completions":«{}»,"experimental":«{"x":«{}»}»,"extensions":«{"example.com/x":«{}»}»,"tasks":«{"list":«{}»}»}}`
)

var oddValues = []string{
	`null`, `"true"`, `1`, `-1.5`, `1e999`, `false`, `""`, `[]`, `{}`, `[null]`, `["a",1]`, `{"a":1,"a":2}`, `{"id":"x"}`,
	`"\ud83d"`, "\"\xff\"",
	`"2025-01-12"`, `"2025-01-12T15:00:58"`, `"#/$defs/gone"`, `"https://example.com/schema"`, `"(?P<n>x)"`,
	`"\\_[\\w-.]{"`, `"[z-a]"`, `"urn:x"`,
}

var innermostSlot = regexp.MustCompile(`«([^«»]*)»`)

// fill resolves the slots of a definition from the inside out. Pick gets each slot's number and sound value.
func fill(definition string, pick func(slot int, sound string) string) string {
	for slot := 0; strings.Contains(definition, "«"); {
		definition = innermostSlot.ReplaceAllStringFunc(definition, func(marked string) string {
			slot++
			return pick(slot-1, strings.Trim(marked, "«»"))
		})
	}
	return definition
}

func allSound(_ int, sound string) string { return sound }

// sometimesOdd makes about one in every so many slots odd.
func sometimesOdd(random *rand.Rand, every int) func(int, string) string {
	return func(_ int, sound string) string {
		if random.IntN(every) > 0 {
			return sound
		}
		return oddValues[random.IntN(len(oddValues))]
	}
}

// oddList has the sound definition, then one with each odd value in each slot, and then some with several.
// Most have no outputSchema unless that is the odd part, because the SDK is slow to compile one.
func oddList(field, definition string, random *rand.Rand) string {
	entries := []string{fill(definition, allSound)}
	for odd := range strings.Count(definition, "«") * len(oddValues) {
		entries = append(entries, fill(definition, func(slot int, sound string) string {
			if slot != odd/len(oddValues) {
				return sound
			}
			return oddValues[odd%len(oddValues)]
		}))
	}
	for range 100 {
		entries = append(entries, fill(definition, sometimesOdd(random, 8)))
	}
	soundOutput := `"outputSchema":` + fill(soundSchema, allSound) + ","
	for at := range entries {
		if at > 0 && at%10 != 0 {
			entries[at] = strings.Replace(entries[at], soundOutput, "", 1)
		}
		entries[at] = strings.ReplaceAll(entries[at], "NAME", fmt.Sprint(field, at))
	}
	return fmt.Sprintf(`{%q:[null,"x",{},%s]}`, field, strings.Join(entries, ","))
}

func readWithSDK(t *testing.T, h *rig.Home, version string, args ...string) (names string, err error) {
	modules := filepath.Join(rig.Toolchains(t), "../../npm")
	args = append([]string{listsFixture(t, "client.cjs"), modules, version}, args...)
	output, err := h.Program(rig.Program(t, "node"), args...).CombinedOutput()
	return string(output), err
}

func TestTheTypeScriptSDKReadsEveryOddList(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	h := rig.NewHome(t, "")
	h.Binary = rig.PlainBinary(t)
	h.Configure(cannedServer(t, h, "odd", map[string]string{
		"initialize":               fill(soundInfo, allSound),
		"tools/list":               oddList("tools", soundTool, random),
		"prompts/list":             oddList("prompts", soundPrompt, random),
		"resources/list":           oddList("resources", soundResource, random),
		"resources/templates/list": oddList("resourceTemplates", soundTemplate, random),
	}))
	if output, err := readWithSDK(t, h, "1", rig.Program(t, "node"), listsFixture(t, "server.cjs"), h.Path("odd")); err == nil {
		t.Fatalf("the SDK reads the lists without the console too:\n%.1000s", output)
	}
	h.Serve()
	h.Server("odd", "problems", `in its resourceTemplates is repaired`)
	for _, version := range []string{"1", "2", "2-modern"} {
		names, err := readWithSDK(t, h, version, h.Binary, "connect")
		if err != nil {
			t.Fatalf("client %s: %v\n%.3000s", version, err, names)
		}
		wantIn(t, names, "execute_command\n", "odd__tools0\n", "odd__prompts0\n", "resources0\n", "resourceTemplates0\n")
	}

	listed := h.Connect("--server", "odd").Request("tools/list", object{}).Get("result.tools")
	sound := strings.ReplaceAll(fill(soundTool, allSound), "NAME", "tools0")
	wantEqual(t, "the sound tool", listed.Get("0").Raw, sound)
	wantEqual(t, "the tools that count as read-only", listed.Get("#(annotations.readOnlyHint==true)#.name").Raw, "[]")
	if all := strings.Count(soundTool, "«") * len(oddValues); int(listed.Get("#").Int()) < all*3/4 {
		t.Errorf("only %d of over %d tools are listed", listed.Get("#").Int(), all)
	}
}

func TestTheTypeScriptSDKReadsOddHandshakes(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	h := rig.NewHome(t, "")
	h.Binary = rig.PlainBinary(t)
	var said strings.Builder
	for _, every := range []int{4, 5, 6, 7} {
		name := fmt.Sprint("odd", every)
		h.Configure(cannedServer(t, h, name, map[string]string{
			"initialize": fill(soundInfo, sometimesOdd(random, every)),
			"tools/list": `{"tools":[{"name":"fine","inputSchema":{"type":"object"}}]}`,
		}))
		output, err := readWithSDK(t, h, []string{"1", "2-modern"}[every%2], h.Binary, "stdio", "--server", name)
		if err != nil {
			t.Fatalf("%v\n%.3000s", err, output)
		}
		wantIn(t, output, "fine\n")
		said.WriteString(output)
	}
	wantIn(t, said.String(), "Its handshake is repaired")
}
