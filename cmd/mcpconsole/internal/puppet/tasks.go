package main

import (
	"cmp"
	"flag"
	"fmt"
	"maps"
	"os"
	"sync"
	"time"

	"github.com/tidwall/gjson"
)

var hasTasks = flag.Bool("tasks", false, "offer the tools task and write_task, which run only as tasks")

const relatedTask = "io.modelcontextprotocol/related-task"

// A task waits until the file `until` exists, asks its client if `ask` is set, appends `text` to `path`, and ends as `end` says.
type task struct {
	id       string
	answered chan gjson.Result
	ended    chan struct{}

	mu sync.Mutex
	// state also holds what only a modern server shows: the questions, the result and the error.
	state object
}

var (
	tasksMu sync.Mutex
	tasks   = map[string]*task{}
)

func offerTasks(capabilities object) {
	if modern() {
		capabilities["extensions"] = object{"io.modelcontextprotocol/tasks": object{}}
	} else {
		capabilities["tasks"] = object{"cancel": object{}, "requests": object{"tools": object{"call": object{}}}}
	}
}

func beginTask(request, arguments gjson.Result) object {
	const extension = `params._meta.io\.modelcontextprotocol/clientCapabilities.extensions.io\.modelcontextprotocol/tasks`
	switch {
	case modern() && !request.Get(extension).Exists():
		required := object{}
		offerTasks(required)
		failure := object{"code": -32021, "message": "it needs tasks", "data": object{"requiredCapabilities": required}}
		send(object{"id": raw(request.Get("id")), "error": failure})
		return nil
	case !modern() && !request.Get("params.task").Exists():
		refuse(request, -32601, "it needs a task")
		return nil
	case arguments.Get("at_once").Bool():
		return text("at once")
	}
	tasksMu.Lock()
	t := &task{id: fmt.Sprint("puppet-task-", len(tasks)), answered: make(chan gjson.Result, 1), ended: make(chan struct{})}
	tasks[t.id] = t
	tasksMu.Unlock()
	now := time.Now().Format(time.RFC3339)
	t.state = object{"taskId": t.id, "status": "working", "createdAt": now, "lastUpdatedAt": now}
	if modern() {
		t.update(object{"ttlMs": 60000, "pollIntervalMs": 50})
		result := t.describe()
		result["resultType"] = "task"
		reply(request, result)
	} else {
		t.update(object{"ttl": 60000, "pollInterval": 50})
		reply(request, object{"task": t.describe()})
	}
	t.run(arguments)
	return nil
}

func (t *task) update(changes object) {
	t.mu.Lock()
	defer t.mu.Unlock()
	maps.Copy(t.state, changes)
}

func (t *task) describe() object {
	t.mu.Lock()
	defer t.mu.Unlock()
	return maps.Clone(t.state)
}

func (t *task) run(arguments gjson.Result) {
	defer close(t.ended)
	t.update(object{"statusMessage": cmp.Or(os.ExpandEnv(arguments.Get("status").Str), "at work")})
	for until := arguments.Get("until").Str; until != ""; time.Sleep(10 * time.Millisecond) {
		if _, err := os.Stat(until); err == nil {
			break
		}
	}
	words := os.ExpandEnv(arguments.Get("text").Str)
	if arguments.Get("ask").Bool() {
		words += t.ask(words)
	}
	if path := arguments.Get("path").Str; path != "" {
		appendTo(path, words)
	}
	result := text(words)
	switch arguments.Get("end").Str {
	case "error":
		t.update(object{"status": "failed", "statusMessage": "the disk is full", "error": object{"code": -32603, "message": "no result"}})
	case "cancelled":
		t.update(object{"status": "cancelled", "statusMessage": "too costly"})
	case "isError":
		result["isError"] = true
		t.update(object{"status": "completed", "result": result})
	default:
		t.update(object{"status": cmp.Or(arguments.Get("end").Str, "completed"), "result": result})
	}
}

func (t *task) ask(message string) string {
	params := object{"message": message, "requestedSchema": object{"type": "object", "properties": object{}}}
	question := object{"method": "elicitation/create", "params": params}
	if !modern() {
		params["_meta"] = object{relatedTask: object{"taskId": t.id}}
		asked.Store(t.id, t.answered)
		send(object{"id": t.id, "method": question["method"], "params": params})
	}
	t.update(object{"status": "input_required", "inputRequests": object{"q": question}})
	answer := <-t.answered
	return answer.Get("result.content.name").Str + answer.Get("q.content.name").Str + answer.Get("error.message").Str
}

func manageTask(request gjson.Result) {
	tasksMu.Lock()
	t := tasks[request.Get("params.taskId").Str]
	tasksMu.Unlock()
	switch method := request.Get("method").Str; {
	case t == nil:
		refuse(request, -32602, "no such task")
	case method == "tasks/update":
		t.answered <- request.Get("params.inputResponses")
		reply(request, object{})
	case method == "tasks/result":
		<-t.ended
		if result, ok := t.describe()["result"].(object); ok {
			result["_meta"] = object{relatedTask: object{"taskId": t.id}}
			reply(request, result)
		} else {
			refuse(request, -32603, "no result")
		}
	default:
		reply(request, t.describe())
	}
}
