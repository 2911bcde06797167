package threat

// This file recognises a curl or wget that plainly stays on this machine, as one that tries a development server does.

import (
	"encoding/json"
	"regexp"
	"strings"
	"sync"

	"mcpconsole/engine/record"
)

// maxDownloadLength bounds the text that is read on each side of the program's name.
const maxDownloadLength = 1024

// Only options that cannot choose another host are listed, so any other keeps the alert.
var (
	curlOnLoopback = onLoopback(
		`-[46fgiIkLNsSv]+|--(?:silent|show-error|fail|fail-with-body|include|head|verbose|insecure|location|compressed|retry-connrefused)`,
		`-[46fgiIkLNsSv]*[AbcdDFHmouwX][ \t]*|`+
			`--(?:request|header|data|data-raw|data-binary|json|form|output|write-out|max-time|connect-timeout|retry|retry-delay)[ \t]+`)
	wgetOnLoopback = onLoopback(`-[qS]+|--(?:quiet|spider|server-response)`, `-[qS]*[OtT][ \t]*|--(?:timeout|tries|header|post-data)=`)
)

// onLoopback returns a pattern for the arguments of a command that has only these options, redirections, and addresses on loopback.
// No word may be one that the shell expands.
func onLoopback(flags, withValue string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp {
		const (
			bare     = `[^\s'"$\x60\\;&|<>(){*]`
			inDouble = `[^"$\x60\\]`
			value    = `(?:'[^']*'|"` + inDouble + `*"|` + bare + `)+`
			host     = `(?:https?://)?(?:localhost|127\.0\.0\.1|0\.0\.0\.0|\[::1\])(?::\d+)?`
			address  = `[ \t]+(?:` + host + `(?:/` + bare + `*)?|'` + host + `(?:/[^']*)?'|"` + host + `(?:/` + inDouble + `*)?")`
		)
		other := `[ \t]+(?:` + flags + `|(?:` + withValue + `|[12&]?>>?[ \t]*)` + value + `|2>&1)`
		return regexp.MustCompile(`^(?:` + other + `)*` + address + `(?:` + other + `|` + address + `)*[ \t]*(?:[;|)\n]|&[&\s])`)
	})
}

// download gives medium severity to a program that downloads, unless its arguments match the pattern and no proxy is named before it.
func download(staysLocal func() *regexp.Regexp) check {
	return func(_ *search, start, end cursor) record.Severity {
		if !isWord(start, end) {
			return none
		}
		before := start.text[max(0, start.at-maxDownloadLength):start.at]
		isLocal := blanks.has(end.next()) && staysLocal().MatchString(restOfString(end)) && !strings.Contains(strings.ToLower(before), "proxy")
		return severityIf(!isLocal, record.Medium)
	}
}

// restOfString decodes the JSON string from c on, and adds a newline if it has reached the string's end.
func restOfString(c cursor) (rest string) {
	raw := c.text[c.at:min(len(c.text), c.at+maxDownloadLength)]
	for at := 0; at < len(raw); at++ {
		switch raw[at] {
		case '\\':
			at++
		case '"':
			raw = raw[:at] + `\n`
		}
	}
	_ = json.Unmarshal([]byte(`"`+raw+`"`), &rest) // Text that cannot be decoded stays empty, and so keeps its alert.
	return rest
}
