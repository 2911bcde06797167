package wire

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
)

func TestStringsAreCheckedAsEncodingJSONChecksThem(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	sound := []string{"a", "é", "u", "0", "plain words of some length", `\n`, `\\`, `\"`, `\/`, `\u00e9`, `\uABCD`, "\x7f", "\xff"}
	faulty := []string{`"`, `\`, `\x`, `\u`, `\u12`, `\u123g`, "\n", "\x00", "\x1f"}
	for range 20_000 {
		parts := make([]string, 1+random.IntN(1<<random.IntN(10)))
		for at := range parts {
			parts[at] = sound[random.IntN(len(sound))]
		}
		if random.IntN(2) == 0 {
			parts[random.IntN(len(parts))] = faulty[random.IntN(len(faulty))]
		}
		text := `"` + strings.Join(parts, "") + `"`
		for _, document := range []string{text, text[:len(text)-1], "[" + text + `,"and another string after it"]`} {
			if err := (&scanner{data: []byte(document)}).document(nil); (err == nil) != json.Valid([]byte(document)) {
				t.Fatalf("%q: %v", document, err)
			}
		}
	}
}

func TestFaultInAStringIsPlaced(t *testing.T) {
	for fault, want := range map[string]string{"\t": "a control character at byte 701", `\q`: "a bad escape at byte 702"} {
		_, err := Parse([]byte(`"` + strings.Repeat(`line\n `, 100) + fault + strings.Repeat("more", 20) + `"`))
		if !strings.HasSuffix(fmt.Sprint(err), want) {
			t.Errorf("%q: %v", fault, err)
		}
	}
}

func TestOutlineLeavesOutOnlyLongTexts(t *testing.T) {
	long := `"` + strings.Repeat(`line\n`, longString) + `"`
	const body = `{"content":[{"text":%[1]s,"a":null},{"text":"short"},{"data":%[2]s},{"text":[%[2]s]},{"in":{"text" : %[1]s}}],"text":%[1]s}`
	frame, err := Parse(fmt.Appendf(nil, `{"extra":{"text":%s},"jsonrpc":"2.0","id":1,"result":%s}`, long, fmt.Sprintf(body, long, long)))
	if got := frame.Outline("text").JSON(); err != nil || string(got) != fmt.Sprintf(body, `""`, long) {
		t.Errorf("%s: %v", strings.ReplaceAll(string(got), long, "LONG"), err)
	}
	frame.Body = frame.Body.Without("content").With("text", []byte(strings.ToUpper(long)))
	if got := frame.Outline("text").JSON(); string(got) != string(frame.Body.JSON()) {
		t.Errorf("a replaced member has the outline %.80s", got)
	}
}
