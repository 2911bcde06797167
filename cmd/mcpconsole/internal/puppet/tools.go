package main

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tidwall/gjson"
)

// A tool returns its result, or nil if it has replied by itself or never will.
type tool func(request, arguments gjson.Result) object

func text(words string) object { return object{"content": []object{{"type": "text", "text": words}}} }

// The tools whose names begin with "write" are not marked read-only.
var tools = map[string]tool{
	"echo":    func(_, a gjson.Result) object { return text(a.Get("text").Str) },
	"request": func(r, _ gjson.Result) object { return text(r.Raw) },
	"pid":     func(_, _ gjson.Result) object { return text(fmt.Sprint(os.Getpid())) },
	"env":     func(_, a gjson.Result) object { return text(os.Getenv(a.Get("name").Str)) },
	"big":     func(_, a gjson.Result) object { return text(strings.Repeat("x", int(a.Get("size").Int()))) },
	"hang":    func(_, _ gjson.Result) object { return nil },
	"ask":     ask, "write_after_asking": ask,
	"write": func(r, a gjson.Result) object {
		progress(r, 0, "writing")
		appendTo(a.Get("path").Str, a.Get("text").Str)
		return text("written")
	},
	"crash": func(_, _ gjson.Result) object {
		fmt.Fprintln(os.Stderr, "panic: index out of range")
		os.Exit(7)
		return nil
	},
	"stderr": func(_, a gjson.Result) object {
		fmt.Fprint(os.Stderr, strings.Repeat(os.ExpandEnv(a.Get("text").Str), int(max(1, a.Get("times").Int()))))
		return text("logged")
	},
	// raw writes the given lines, with @ID standing for the request's id.
	"raw": func(r, a gjson.Result) object {
		for _, line := range a.Get("lines").Array() {
			writeLine(strings.ReplaceAll(line.Str, "@ID", r.Get("id").Raw))
		}
		return nil
	},
	"notify": func(_, a gjson.Result) object {
		send(object{"method": a.Get("method").Str, "params": raw(a.Get("params"))})
		return text("sent")
	},
	"slow": func(r, a gjson.Result) object {
		for step := range 3 {
			progress(r, step, a.Get("text").Str)
			notify("notifications/message", object{"level": "info", "data": a.Get("text").Str})
			time.Sleep(time.Duration(a.Get("ms").Int()) * time.Millisecond / 3)
		}
		return text(a.Get("text").Str)
	},
}

func progress(request gjson.Result, step int, message string) {
	if token := request.Get("params._meta.progressToken"); token.Exists() {
		notify("notifications/progress", object{"progressToken": raw(token), "progress": step, "total": 3, "message": message})
	}
}

// call runs a tool. An argument called result is sent back as the result, whatever the tool.
func call(request gjson.Result) {
	name := request.Get("params.name").Str
	if result := request.Get("params.arguments.result"); result.Exists() {
		send(object{"id": raw(request.Get("id")), "result": raw(result)})
	} else if run := tools[name]; run == nil {
		reply(request, text("called "+name))
	} else if result := run(request, request.Get("params.arguments")); result != nil {
		reply(request, result)
	}
}

// page has the built-in tools first, and the further ones on a second page.
func page(cursor string) object {
	listed := []any{}
	if cursor == "" {
		for _, name := range slices.Sorted(maps.Keys(tools)) {
			definition := object{
				"name": name, "inputSchema": object{"type": "object"}, "annotations": object{"readOnlyHint": !strings.HasPrefix(name, "write")},
			}
			if strings.HasSuffix(name, "task") && !modern() {
				definition["execution"] = object{"taskSupport": "required"}
			}
			listed = append(listed, definition)
		}
	} else if further, err := os.ReadFile(*extraTools); err == nil {
		for _, definition := range gjson.ParseBytes(further).Array() {
			listed = append(listed, raw(definition))
		}
	}
	if cursor == "" || *endless {
		return object{"tools": listed, "nextCursor": cursor + "+"}
	}
	return object{"tools": listed}
}

var (
	asked   sync.Map
	lastAsk atomic.Int64
)

// ask puts a request to the client in the way of its era, and returns the answer or the error as text.
func ask(request, arguments gjson.Result) object {
	time.Sleep(time.Duration(arguments.Get("ms").Int()) * time.Millisecond)
	method := "elicitation/create"
	if given := arguments.Get("method"); given.Exists() {
		method = given.Str
	}
	question := object{"method": method, "params": object{
		"message": arguments.Get("text").Str, "requestedSchema": json.RawMessage(`{"type":"object","properties":{"name":{"type":"string"}}}`),
	}}
	if modern() && request.Get("params.requestState").Str == "asked" {
		return text(request.Get("params.inputResponses.q").Raw)
	} else if modern() {
		return object{"resultType": "input_required", "requestState": "asked", "inputRequests": object{"q": question}}
	}
	id, answered := fmt.Sprint("ask-", lastAsk.Add(1)), make(chan gjson.Result, 1)
	asked.Store(id, answered)
	question["id"] = id
	send(question)
	answer := <-answered
	return text(answer.Get("result").Raw + answer.Get("error.message").Str)
}
