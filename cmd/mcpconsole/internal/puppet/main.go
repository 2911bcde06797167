// Command puppet is an MCP server for tests. Its flags and tools make it misbehave in the ways that real servers do.
package main

import (
	"bufio"
	"cmp"
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"sync"
	"time"

	"github.com/tidwall/gjson"
)

var (
	revision   = flag.String("revision", "2025-11-25", "the one revision that it speaks")
	onDiscover = flag.String("discover", "refuse", "what a legacy one does on server/discover: refuse, ignore or exit")
	delay      = flag.Duration("delay", 0, "how long it takes to start")
	crash      = flag.Bool("crash", false, "exit at start")
	noise      = flag.Bool("noise", false, "write other text to stdout, and end lines with CRLF")
	endless    = flag.Bool("endless", false, "always offer another page of tools")
	extraTools = flag.String("tools", "", "a file with a JSON array of further tools, read for each list")
	journal    = flag.String("journal", "", "a file that gets each line received")
	family     = flag.String("family", "", "a file that gets its pid and that of a grandchild which ignores stdin")
	unready    = flag.Int("unready", 0, "how many lists of tools fail")
	extension  = flag.String("extension", "", "an extension to declare")
	linger     = flag.Bool("linger", false, "be that grandchild")
)

type object = map[string]any

func modern() bool { return *revision == "2026-07-28" }

func main() {
	flag.Parse()
	if *linger {
		time.Sleep(10 * time.Minute)
		return
	}
	if *hasTasks {
		tools["task"] = beginTask
		tools["write_task"] = beginTask
	}
	time.Sleep(*delay)
	if *crash {
		appendTo(cmp.Or(*journal, os.DevNull), "started\n")
		fmt.Fprintln(os.Stderr, "fatal: the database is locked")
		os.Exit(3)
	}
	if *family != "" {
		grandchild := exec.Command(os.Args[0], "-linger")
		grandchild.Stdout, grandchild.Stderr = os.Stdout, os.Stderr
		check(grandchild.Start())
		appendTo(*family, fmt.Sprintln(os.Getpid(), grandchild.Process.Pid))
	}
	if *noise {
		writeLine("Puppet v1 is starting up!")
	}
	for lines := bufio.NewReader(os.Stdin); ; {
		line, err := lines.ReadString('\n')
		if err != nil {
			return
		}
		if *journal != "" {
			appendTo(*journal, line)
		}
		receive(gjson.Parse(line))
	}
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

func appendTo(path, text string) {
	file, err := os.OpenFile(path, os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o600)
	check(err)
	defer file.Close()
	_, err = file.WriteString(text)
	check(err)
}

var writing sync.Mutex

func writeLine(line string) {
	writing.Lock()
	defer writing.Unlock()
	if *noise {
		line += "\r\n\r"
	}
	fmt.Println(line)
}

func send(frame object) {
	frame["jsonrpc"] = "2.0"
	line, err := json.Marshal(frame)
	check(err)
	writeLine(string(line))
}

func raw(value gjson.Result) json.RawMessage { return json.RawMessage(value.Raw) }

func reply(request gjson.Result, result object) {
	if *noise {
		writeLine(`{"level":"info","msg":"replying","id":` + request.Get("id").Raw + `}`)
	}
	if modern() && result["resultType"] == nil {
		result["resultType"] = "complete"
	}
	send(object{"id": raw(request.Get("id")), "result": result})
}

func refuse(request gjson.Result, code int, message string) {
	send(object{"id": raw(request.Get("id")), "error": object{"code": code, "message": message}})
}

func notify(method string, params object) { send(object{"method": method, "params": params}) }

func receive(frame gjson.Result) {
	capabilities := object{"tools": object{"listChanged": true}, "resources": object{"subscribe": true}, "logging": object{}}
	if *hasTasks {
		offerTasks(capabilities)
	}
	if *extension != "" {
		capabilities["extensions"] = object{*extension: object{"by": "puppet"}}
	}
	method, hasMeta := frame.Get("method").Str, frame.Get(`params._meta.io\.modelcontextprotocol/protocolVersion`).Exists()
	switch {
	case method == "":
		if waiting, found := asked.Load(frame.Get("id").Str); found {
			waiting.(chan gjson.Result) <- frame
		}
	case !frame.Get("id").Exists(), method == "subscriptions/listen":
	case method == "server/discover" && modern():
		reply(frame, object{"supportedVersions": []string{*revision}, "capabilities": capabilities})
	case method == "server/discover" && *onDiscover == "exit":
		os.Exit(1)
	case method == "server/discover" && *onDiscover == "ignore":
	case hasMeta != modern():
		refuse(frame, -32601, "that is not of my era")
	case method == "initialize":
		reply(frame, object{"protocolVersion": *revision, "capabilities": capabilities, "serverInfo": object{"name": "puppet", "version": "1"}})
	case method == "tools/list" && *unready > 0:
		*unready--
		refuse(frame, -32603, "still warming up")
	case method == "tools/list":
		reply(frame, page(frame.Get("params.cursor").Str))
	case method == "tools/call":
		go call(frame)
	case strings.HasPrefix(method, "tasks/"):
		go manageTask(frame)
	case method == "resources/list":
		reply(frame, object{"resources": []object{{"uri": "puppet://note", "name": "note"}}})
	case method == "resources/read":
		reply(frame, object{"contents": []object{{"uri": frame.Get("params.uri").Str, "text": "a note"}}})
	case strings.HasSuffix(method, "subscribe"), method == "logging/setLevel":
		reply(frame, object{})
	default:
		refuse(frame, -32601, "no such method")
	}
}
