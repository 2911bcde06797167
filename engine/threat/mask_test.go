package threat

import (
	"encoding/json"
	"math/rand/v2"
	"net/url"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"pgregory.net/rapid"

	"mcpconsole/engine/config"
)

// random returns letters and digits that are the same for the same length.
func random(n int) string {
	source := rand.New(rand.NewPCG(uint64(n), 1))
	out := []byte("Q7")
	for len(out) < n {
		out = append(out, alnumChars[source.IntN(len(alnumChars))])
	}
	return string(out)
}

func marker(word, kind string) string { return "-----" + word + " " + kind + "PRIVATE" + " KEY-----" }

func pem(kind, lineEnd string) string {
	return strings.Join([]string{marker("BEGIN", kind), random(64), random(63) + "/", random(10) + "==", marker("END", kind)}, lineEnd)
}

// shapes holds texts in which ‹…› marks what must be masked.
func shapes() []string {
	return []string{
		"‹sk-" + random(48) + "›", "key=‹sk-" + "proj-" + random(60) + "_x›.", "q=%22‹sk-" + random(30) + "›",
		"‹ghp_" + random(36) + "›", "‹gho_" + random(36) + "›", "‹github_" + "pat_" + random(22) + "_" + random(59) + "›",
		"\x1b[36mtoken\x1b[0m=\x1b[32m‹" + random(20) + "›\x1b[0m", "{ apiKey: \x1b[32m'‹" + random(12) + "›'\x1b[39m }",
		"\x1b[01;31m\x1b[K‹sk-\x1b[m\x1b[K" + random(30) + "› and ‹g\x1b[1mhp_" + random(36) + "›\x1b[0m",
		"‹glpat-" + random(20) + "›", "‹xoxb-" + "1234567890-" + random(24) + "›", "‹sk_" + "live_" + random(24) + "›",
		"‹npm_" + random(36) + "›", "‹hf_" + strings.Repeat("aB", 17) + "›", "id ‹AKIA" + strings.ToUpper(random(16)) + "›,",
		"‹AIza" + random(35) + "›", "/bot‹123456789:AA" + "F" + random(32) + "›/send",
		"‹eyJ" + "h" + random(32) + ".eyJ" + random(80) + "." + random(43) + "› ok",
		"postgres://app:‹" + random(14) + "›@db/x", "redis://:‹" + random(14) + "›@db",
		"Authorization: Bearer ‹" + random(30) + "›", "authorization: Basic ‹" + random(22) + "==›",
		"DB_PASSWORD=‹letmein› ./run", "x?api_key=‹" + random(20) + "›&y=1", "--token ‹" + random(20) + "› -v",
		"client_secret: ‹" + random(40) + "›", `{"password": "‹correct horse staple›", "a": 1}`, `passwd = '‹p@$$w;rd›'`,
		"AWS_SECRET_ACCESS_KEY=‹" + random(20) + "/+" + random(18) + "›", `{"accessToken":"‹` + random(50) + `›"}`,
		"MAPS_KEY=‹" + random(20) + "›", `secret="‹` + marker("BEGIN", "") + "›\n‹" + random(64) + "›",
		marker("BEGIN", "") + "\n‹" + random(64) + "\n" + random(64) + "\n" + random(8) + "›\n" + marker("END", ""),
		marker("BEGIN", "EC ") + "\r\nProc-Type: 4,ENCRYPTED\r\n\r\n‹" + random(64) + "›\r\n" + marker("END", "EC "),
		"1: " + marker("BEGIN", "") + "\n2: ‹" + random(64) + "›\n3: ‹" + random(7) + "=›\n4: " + marker("END", ""),
		marker("BEGIN", "") + " ‹" + random(64) + "›; rm -r build; ‹" + random(64) + "›",
	}
}

func split(shape string) (text, masked string, secrets []string) {
	for {
		before, rest, found := strings.Cut(shape, "‹")
		if !found {
			return text + before, masked + before, secrets
		}
		var secret string
		secret, shape, _ = strings.Cut(rest, "›")
		text += before + secret
		masked += before + Masked
		secrets = append(secrets, secret)
	}
}

func decodeText(t interface{ Fatalf(string, ...any) }, data string) string {
	var object map[string]string
	if err := json.Unmarshal([]byte(data), &object); err != nil {
		t.Fatalf("%v: %s", err, data)
	}
	return object["text"]
}

func TestShapesAreMaskedInEveryEncoding(t *testing.T) {
	scanner := plainScanner()
	for _, shape := range shapes() {
		text, want, _ := split(shape)
		if got := scanner.Mask(text); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
		if got := scanner.Mask(" " + text); got != " "+want { // The prefilter looks at every second byte.
			t.Errorf("shifted: got %q, want %q", got, want)
		}
		if got := scanner.Mask(want); got != want {
			t.Errorf("masked twice: got %q, want %q", got, want)
		}
		for name, data := range encodings(text) {
			got := decodeText(t, scanner.Mask(string(data)))
			if strings.HasPrefix(name, "nested") {
				got = decodeText(t, got)
			}
			if !strings.HasSuffix(got, want) {
				t.Errorf("%s: got %q, want %q", name, got[max(0, len(got)-200):], want)
			}
		}
	}
}

func TestConfiguredSecretsAreMaskedHoweverTheyAreEscaped(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		alphabet := rapid.RuneFrom([]rune("ABCXYZ789nrtu\"\\/<&+ \n\tä密😀"))
		secret := "K" + rapid.StringOfN(alphabet, 4, 24, -1).Draw(t, "secret") + "Z"
		before := rapid.SampledFrom([]string{"", "x", "xy", "a\n", `"`, "é", `a\`}).Draw(t, "before")
		after := rapid.SampledFrom([]string{"", "n", "\n", `"`, `\`}).Draw(t, "after")
		scanner := New(config.Threats{}, []string{secret}, nil)
		text := before + secret + after
		want := before + Masked + after
		if got := scanner.Mask(text); got != want {
			t.Fatalf("got %q, want %q", got, want)
		}
		if got := decodeText(t, scanner.Mask(string(payload(text)))); got != want {
			t.Fatalf("in JSON: got %q, want %q", got, want)
		}
		if got := decodeText(t, decodeText(t, scanner.Mask(string(payload(string(payload(text))))))); got != want {
			t.Fatalf("nested: got %q, want %q", got, want)
		}
		if got := scanner.Mask("?k=" + url.QueryEscape(secret)); got != "?k="+Masked {
			t.Fatalf("in a URL: got %q", got)
		}
		if !strings.Contains(text, `\`) {
			if got := decodeText(t, scanner.Mask(string(allEscaped(text)))); got != want {
				t.Fatalf("spelled out: got %q, want %q", got, want)
			}
		}
	})
}

func TestMaskKeepsJSONValid(t *testing.T) {
	scanner := New(config.Threats{}, []string{"12345678", `{"k":"value"}`, "null", "next-line", "0041xyz"}, nil)
	for text, want := range map[string]string{
		`{"pin":912345678.5,"n":1}`: `{"pin":"[masked]","n":1}`,
		`[{"k":"value"},null]`:      `[{"[masked]":"[masked]"},"[masked]"]`,
		`["a\next-line"]`:           `["a[masked]"]`,
		`["a\u0041xyz"]`:            `["a[masked]"]`,
		`12345678`:                  `"[masked]"`,
		`"12345678"`:                `"[masked]"`,
	} {
		if got := scanner.Mask(text); got != want {
			t.Errorf("Mask(%s) = %s, want %s", text, got, want)
		}
	}
}

func TestNoCutLeaksPartOfASecret(t *testing.T) {
	long := random(700)
	scanner := New(config.Threats{}, []string{long}, nil)
	for _, shape := range append(shapes(), "‹"+long+"›") {
		text, _, secrets := split(shape)
		// The key in front shrinks when it is masked, so the preview reaches the end of what Preview has read.
		data := payload("ghp_" + strings.Repeat("z", 200) + " " + text + " " + strings.Repeat("é", 200))
		for limit := range len(data) + 1 {
			preview := scanner.Preview(data, limit)
			if len(preview) > limit || !utf8.ValidString(preview) {
				t.Fatalf("limit %d: %q", limit, preview)
			}
			for _, secret := range secrets {
				const leakLen = 14 // longer than any well-known prefix
				if strings.Contains(preview, secret[:min(len(secret), leakLen)]) {
					t.Fatalf("limit %d leaks: %q", limit, preview)
				}
			}
		}
	}
	if got := scanner.Preview([]byte(`{"a":"0123456789"}`), 12); got != `{"a":"012…` {
		t.Errorf("got %q", got)
	}
	if got := scanner.MaskUnfinished("using " + long[:9]); got != "using "+Masked {
		t.Errorf("got %q", got)
	}
}

func TestPromptHidesOnlyCredentials(t *testing.T) {
	key := "ghp_" + random(36)
	word := random(24)
	scanner := New(config.Threats{}, []string{word, "/srv/data", "db.example.com", "reboot"}, nil)
	for _, shape := range []string{
		`curl -H "Authorization: Bearer ‹` + key + `›" https://example.com`,
		"GITHUB_TOKEN=‹" + key + "› make", "tool --api-key ‹" + word + "›", `{"api_key":"‹` + word + `›","n":1}`,
		"https://example.com/?token=‹" + word + "›&a=b",

		key, "rm " + key, "rm token " + key, "cat dir/" + word, "curl https://" + word + ".example.com", "dd of=" + key,
		`{"path":"` + key + `"}`, `{"command":"` + word + `"}`, "TOKEN= " + key, "TOKEN=" + key + "; rm $TOKEN",
		"TOKEN=" + key + "/x y", `--token "` + key + `"/x`, "PASSWORD=" + random(20) + " make", "rm -r /srv/data", "ssh db.example.com",
		`{"password":"/srv/data"}`, "x; reboot", "echo token: ; reboot", pem("", "\n"),
	} {
		text, want, _ := split(shape)
		if got := scanner.MaskPrompt(text); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
		if got := decodeText(t, scanner.MaskPrompt(string(payload(text)))); got != want {
			t.Errorf("in JSON: got %q, want %q", got, want)
		}
	}
}

func FuzzScanner(f *testing.F) {
	for _, shape := range append(shapes(), settings...) {
		text, _, _ := split(shape)
		f.Add(text)
		f.Add(string(payload(text)))
	}
	f.Add(`{"a":"x|sh \ud83d\ude00 \\u0063url; rm 1234","b":[1234,true]}`)
	scanner := New(config.Threats{Patterns: []config.ThreatPattern{{Regexp: `a.?b`, Results: true}}}, []string{"1234", "密😀", `a"},{"b`}, nil)
	f.Fuzz(func(t *testing.T, text string) {
		data := []byte(text)
		for _, found := range slices.Concat(scanner.Arguments(data), scanner.Result(data), scanner.Definition(data)) {
			if match := found.Match; match.From < 0 || match.From > match.To || match.To > len(found.Context) {
				t.Errorf("the match %v is not within %q", match, found.Context)
			}
		}
		if preview := scanner.Preview(data, len(data)/4); len(preview) > len(data)/4 {
			t.Errorf("the preview is too long: %q", preview)
		}
		for _, masked := range []string{scanner.Mask(text), scanner.MaskPrompt(text)} {
			if json.Valid(data) && !json.Valid([]byte(masked)) {
				t.Errorf("no longer valid: %q", masked)
			}
		}
	})
}

func TestAnyMixOfEscapesIsMasked(t *testing.T) {
	scanner := plainScanner()
	rapid.Check(t, func(t *rapid.T) {
		prefix := rapid.SampledFrom([]string{"", " ", "é", "<", "密>"}).Draw(t, "prefix")
		text, want, _ := split(prefix + " " + rapid.SampledFrom(shapes()).Draw(t, "shape"))
		escaped := rapid.SliceOfN(rapid.IntRange(0, 40), 0, 6).Draw(t, "escaped")
		var spelled strings.Builder
		for i, r := range []rune(text) {
			encode := payload
			if slices.Contains(escaped, i) {
				encode = allEscaped
			}
			spelled.WriteString(strings.TrimSuffix(strings.TrimPrefix(string(encode(string(r))), `{"text":"`), `"}`))
		}
		data := `{"text":"` + spelled.String() + `"}`
		if got := decodeText(t, scanner.Mask(data)); got != want {
			t.Fatalf("%s: got %q, want %q", data, got, want)
		}
	})
}
