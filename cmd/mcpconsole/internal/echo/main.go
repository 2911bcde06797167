// Command echo is an MCP server that costs next to nothing, for benchmarks.
package main

import (
	"bufio"
	"bytes"
	"flag"
	"fmt"
	"log"
	"os"
	"strings"
	"time"

	"github.com/tidwall/gjson"
)

var (
	source = flag.String("source", "", "a file of JSON-escaped lines, from which large results are cut")
	filler = flag.Int("tools", 0, "how many further tools to list")
	flood  = flag.Int("flood", 0, "lines a second to write to stderr")
)

func main() {
	flag.Parse()
	text, _ := os.ReadFile(*source) // Without the file, results are small.
	if *flood > 0 {
		go floodStderr()
	}
	in, out := bufio.NewReaderSize(os.Stdin, 1<<20), bufio.NewWriterSize(os.Stdout, 64<<10)
	for {
		line, err := in.ReadSlice('\n')
		if err != nil {
			return
		}
		request := gjson.ParseBytes(line)
		id, arguments := request.Get("id").Raw, request.Get("params.arguments")
		reply := func(result ...string) {
			_, _ = out.WriteString(`{"jsonrpc":"2.0","id":` + id + `,"result":` + strings.Join(result, "")) // Flush reports an error.
		}
		switch method := request.Get("method").Str; {
		case id == "", arguments.Get("hang").Bool():
			id = ""
		case arguments.Get("crash").Bool():
			os.Exit(9)
		case method == "tools/call":
			if path := arguments.Get("path").Str; path != "" {
				if err := os.WriteFile(path, []byte(arguments.Get("content").Str), 0o644); err != nil {
					log.Fatal(err)
				}
			}
			reply(`{"content":[{"type":"text","text":"`, arguments.Get("text").Str)
			if arguments.Get("image").Bool() {
				_, _ = out.WriteString(`"},{"type":"image","mimeType":"image/png","data":"`)
			}
			_, _ = out.Write(text[arguments.Get("from").Int():][:arguments.Get("size").Int()])
			_, _ = out.WriteString(`"}]}`)
		case method == "initialize":
			reply(`{"protocolVersion":"2025-11-25","capabilities":{"tools":{}},"serverInfo":{"name":"echo","version":"1"}}`)
		case method == "tools/list":
			reply(`{"tools":[`, tools(), `]}`)
		default:
			fmt.Fprintf(out, `{"jsonrpc":"2.0","id":%s,"error":{"code":-32601,"message":"no such method"}`, id)
		}
		if id != "" {
			_, _ = out.WriteString("}\n")
		}
		if in.Buffered() == 0 && out.Flush() != nil {
			return
		}
	}
}

func tools() string {
	const tool = `{"name":%q,"description":"Returns the text that it is given, followed by as much source code as is asked for.",` +
		`"inputSchema":{"type":"object","properties":{"text":{"type":"string","description":"What to return"},"size":{"type":"integer"}}},` +
		`"annotations":{"readOnlyHint":%v}}`
	all := []string{fmt.Sprintf(tool, "echo", true), fmt.Sprintf(tool, "write", false)}
	for n := range *filler {
		all = append(all, fmt.Sprintf(tool, fmt.Sprint("filler", n), true))
	}
	return strings.Join(all, ",")
}

// floodStderr writes log lines at the rate of -flood. Each one states the longest time for which a write has blocked.
func floodStderr() {
	const batches = 100
	var worst time.Duration
	var lines bytes.Buffer
	for due, n := time.Now(), 0; ; due = due.Add(time.Second / batches) {
		time.Sleep(time.Until(due))
		lines.Reset()
		for range *flood / batches {
			n++
			fmt.Fprintf(&lines, "INFO request %d handled path=/api/items status=200 stall=%dms\n", n, worst.Milliseconds())
		}
		started := time.Now()
		_, _ = os.Stderr.Write(lines.Bytes()) // There is nowhere to report a failure.
		worst = max(worst, time.Since(started))
	}
}
