package mcphttp

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"mcpconsole/engine/wire"
)

// describe reads a whole stream, with a limit of 2000 bytes.
func describe(source io.Reader) (seen []string) {
	events := NewEventReader(source)
	events.limit = 2000
	for {
		event, err := events.Next()
		if tooLarge, ok := errors.AsType[*wire.TooLargeError](err); ok {
			seen = append(seen, "too large "+string(tooLarge.ID))
		} else if err != nil {
			return append(seen, fmt.Sprintf("end %q %s", events.LastID, events.Retry))
		} else {
			seen = append(seen, event.Type+" "+string(event.Data))
		}
	}
}

func TestEvents(t *testing.T) {
	fill := func(n int) string { return strings.Repeat("x", n) }
	const end = `end "" 0s`
	for stream, want := range map[string][]string{
		"data: a\n\ndata:b\ndata:  c\n\n":                      {"message a", "message b\n c", end},
		"\uFEFFevent: endpoint\ndata: /x\n\ndata: y\n\n":       {"endpoint /x", "message y", end},
		": ping\n\nevent: lost\n\nother: 1\ndata: a:b\n\n":     {"message a:b", end},
		"id: 1\nretry: 250\ndata:\n\nretry: soon\n\n":          {`end "1" 250ms`},
		"id: 1\ndata: a\n\nid: 2\ndata: unfinished\n":          {"message a", `end "1" 0s`},
		"data: " + fill(2000) + "\nid: 3\n\n":                  {"message " + fill(2000), `end "3" 0s`},
		"data: " + fill(2001) + "\n\ndata: a\n\n":              {"too large ", "message a", end},
		strings.Repeat("data: "+fill(99)+"\n", 50) + "\n":      {"too large ", end},
		": " + fill(50000) + "\ndata: a\n\n":                   {"message a", end},
		`data: {"id":7,"result":"` + fill(50000) + "\"}\n\n":   {"too large 7", end},
		`data: {"result":"` + fill(50000) + "\",\"id\":8}\n\n": {"too large 8", end},
	} {
		for _, ending := range []string{"\n", "\r\n", "\r"} {
			stream := strings.ReplaceAll(stream, "\n", ending)
			for _, source := range []io.Reader{strings.NewReader(stream), iotest.OneByteReader(strings.NewReader(stream))} {
				if got := describe(source); !slices.Equal(got, want) {
					t.Errorf("%.60q: got %.60q", stream, got)
				}
			}
		}
	}
}

func FuzzEventsDoNotDependOnHowTheyArrive(f *testing.F) {
	f.Add("id: 1\r\ndata: a\rdata\n\r\n:x\nretry: 5\n\n")
	f.Fuzz(func(t *testing.T, stream string) {
		whole, slow := describe(strings.NewReader(stream)), describe(iotest.OneByteReader(strings.NewReader(stream)))
		if !slices.Equal(whole, slow) {
			t.Errorf("%q, but a byte at a time %q", whole, slow)
		}
	})
}

func BenchmarkEvents(b *testing.B) {
	for _, size := range []int{200, 5 << 20} {
		stream := "event: message\ndata: " + strings.Repeat("x", size) + "\n\n"
		b.Run(fmt.Sprint(size), func(b *testing.B) {
			b.SetBytes(int64(size))
			for b.Loop() {
				_, _ = NewEventReader(strings.NewReader(stream)).Next()
			}
		})
	}
}
