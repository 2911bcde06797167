//go:build linux

package bench

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"mcpconsole/cmd/mcpconsole/internal/rig"
	"mcpconsole/engine/wire"
)

// text returns whole files that come to size bytes, the last cut at the end of a line.
func (c *sampler) text(size int) string {
	var text strings.Builder
	for text.Len() < size {
		text.WriteString(c.files[c.IntN(len(c.files))])
	}
	return text.String()[:strings.LastIndexByte(text.String()[:size], '\n')+1]
}

// BenchmarkLargePrompt times a call with much source text in it, from the client's write to the prompt on screen, and then keys there.
func BenchmarkLargePrompt(b *testing.B) {
	c := newSampler(b)
	h := rig.NewHome(b, rig.Table("files", rig.Program(b, "mcp-server-filesystem"), "@ROOT/work")+rig.Table("e", echoProgram(b)))
	console := h.Console(160, 45)
	h.Server("files", "state", "ready")
	client := openStdio(h, h.Command("connect"))
	path := h.Path("work/large.go")
	write := func(content string) rig.Object { return rig.Object{"path": path, "content": content} }
	for _, size := range []int{100_000, 1_000_000} {
		for _, kind := range []struct {
			what, tool string
			arguments  func(old string) rig.Object
		}{
			{"an argument", "e__write", func(old string) rig.Object { return rig.Object{"text": old} }},
			{"an argument on one line", "e__write", func(old string) rig.Object { return rig.Object{"text": strings.ReplaceAll(old, "\n", " ")} }},
			{"a file with one line changed", "files__write_file", func(old string) rig.Object { return write("// New.\n" + old) }},
			{"a file with a name changed", "files__write_file", func(old string) rig.Object { return write(strings.ReplaceAll(old, "re", "er")) }},
			{"a file written anew", "files__write_file", func(string) rig.Object { return write(c.text(size)) }},
			{"a here-document", "execute_command", func(old string) rig.Object {
				return rig.Object{"command": "cat > new.go <<'END_OF_FILE'\n" + old + "END_OF_FILE"}
			}},
		} {
			var prompts, pages, details []time.Duration
			for range 5 {
				old := c.text(size)
				h.Write(path, old)
				body := wire.Fields{"name": kind.tool, "arguments": kind.arguments(old)}.Object()
				request := wire.Frame{ID: []byte("1"), Method: "tools/call", Body: body}.Line()
				prompts = append(prompts, timed(1, func() {
					_, err := client.in.Write(request)
					must(b, err)
					console.Shows("wants to")
				}))
				details = append(details, timed(1, func() {
					console.Type("d")
					console.Shows("Needs to", " 1–")
				}))
				pages = append(pages, timed(1, func() {
					console.Type(" ")
					console.Hides(" 1–")
				}))
				console.Type("n")
				_, err := client.exchange(nil)
				must(b, err)
				console.Hides("wants to")
			}
			row(fmt.Sprintf("%s, %d KB", kind.what, size/1000), "the prompt %s; its details %s; a page down %s",
				ms(quantile(prompts, 0.5)), ms(quantile(details, 0.5)), ms(quantile(pages, 0.5)))
		}
	}
}
