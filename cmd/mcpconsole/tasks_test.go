//go:build unix

package main

import (
	"fmt"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"mcpconsole/cmd/mcpconsole/internal/rig"
	"mcpconsole/engine/wire"
)

var eras = []string{wire.LatestLegacy, rig.Modern}

// A taskClient uses tasks in the way of its era.
type taskClient struct{ *rig.Client }

func connectWithTasks(h *rig.Home, revision string) taskClient {
	capabilities := object{"elicitation": object{}, "extensions": object{wire.TasksExtension: object{}}}
	return taskClient{h.Client(rig.Options{Revision: revision, Capabilities: capabilities})}
}

func (c taskClient) begin(tool string, arguments object) int {
	return c.Begin("tools/call", object{"name": tool, "arguments": arguments, "task": object{"ttl": 60000}})
}

// created returns the id of the task with which a request is answered.
func (c taskClient) created(t *testing.T, request int) string {
	t.Helper()
	reply := c.Reply(request)
	id := reply.Get("result.task.taskId").Str
	if c.Revision == rig.Modern && reply.Get("result.resultType").Str == "task" {
		id = reply.Get("result.taskId").Str
	}
	if id == "" {
		t.Fatalf("got %s, want a task", reply.Raw)
	}
	return id
}

func (c taskClient) await(t *testing.T, id, field, value string) (state gjson.Result) {
	t.Helper()
	rig.Eventually(t, fmt.Sprintf("the task's %s to be %q", field, value), func() bool {
		state = c.Request("tasks/get", object{"taskId": id}).Get("result")
		return state.Get(field).Str == value
	})
	return state
}

// outcome waits for a status, and returns the reply that the call would have had without a task.
func (c taskClient) outcome(t *testing.T, id, status string) rig.Reply {
	t.Helper()
	state := c.await(t, id, "status", status)
	if c.Revision == rig.Modern {
		return rig.Reply{Result: state}
	}
	return c.Request("tasks/result", object{"taskId": id})
}

func (c taskClient) answer(t *testing.T, id, question string) {
	t.Helper()
	state := c.await(t, id, "status", "input_required")
	if c.Revision == rig.Modern {
		wantIn(t, state.Get("inputRequests").Raw, question)
		c.Request("tasks/update", object{"taskId": id, "inputResponses": object{state.Get("inputRequests.@keys.0").Str: accepted}})
		return
	}
	asked := c.Expect("elicitation/create")
	wantIn(t, asked.Raw, question, id)
	c.Send(object{"id": asked.Get("id").Value(), "result": accepted})
}

// inEachEra runs a test with a server p of each era, which has tasks.
func inEachEra(t *testing.T, settings, table string, test func(t *testing.T, h *rig.Home)) {
	t.Parallel()
	for _, era := range eras {
		t.Run(era, func(t *testing.T) {
			t.Parallel()
			h, _ := serve(t, settings+rig.Puppet(t, "p", "-tasks", "-revision", era, "-journal", "@ROOT/journal")+table)
			test(t, h)
		})
	}
}

// wantOutcomes checks the audit's outcomes for a server's calls, in any order.
func wantOutcomes(t *testing.T, h *rig.Home, want map[string]int) {
	t.Helper()
	var got map[string]int
	defer func() { t.Log("the audit has", got) }()
	rig.Eventually(t, fmt.Sprint("the outcomes ", want), func() bool {
		got = map[string]int{}
		for _, row := range h.Rows("audit", "--server", "p") {
			got[row.Get("outcome").Str]++
		}
		return fmt.Sprint(got) == fmt.Sprint(want)
	})
}

func TestATaskIsAuthorizedFirstAndItsChangesAreRecordedAtItsEnd(t *testing.T) {
	inEachEra(t, scripted, "", func(t *testing.T, h *rig.Home) {
		for _, era := range eras {
			c := connectWithTasks(h, era)
			arguments := object{"until": h.Path("go " + era), "path": h.Path("work/" + era), "text": "late"}
			before := strings.Count(h.Read("journal"), "write_task")
			denied := c.begin("p__write_task", arguments)
			h.Deny("not now")
			c.Fails(denied, "not now")
			wantEqual(t, "calls that reached the server", strings.Count(h.Read("journal"), "write_task"), before)

			allowed := c.begin("p__write_task", arguments)
			h.Approve("once")
			id := c.created(t, allowed)
			c.await(t, id, "statusMessage", "at work")
			h.Write("go "+era, "")
			wantEqual(t, "the result", c.outcome(t, id, "completed").Text(), "late")
			_, changes := lastChanges(h)
			wantIn(t, changes, "created "+era)
			wantEqual(t, "the client saw the server's id", strings.Contains(fmt.Sprint(c.Frames()), "puppet-task"), false)
		}
		wantOutcomes(t, h, map[string]int{"denied": 2, "ok": 2})
	})
}

func TestATaskThatFailsIsAFailureForEveryClient(t *testing.T) {
	inEachEra(t, "", "", func(t *testing.T, h *rig.Home) {
		ends := map[string]string{"error": "the disk is full", "isError": "words", "failed": "words", "cancelled": "too costly"}
		for _, era := range eras {
			plain := h.Client(rig.Options{Revision: era})
			plain.Succeeds(plain.BeginCall("p__task", object{"text": "words"}), "words")
			for end, words := range ends {
				plain.Fails(plain.BeginCall("p__task", object{"text": "words", "end": end}), words)
			}
			c := connectWithTasks(h, era)
			failed := c.outcome(t, c.created(t, c.begin("p__task", object{"end": "error"})), "failed")
			wantIn(t, failed.Get("error.message").Str, "the disk is full")
		}
		wantFailure(h, []string{"call", "p__task", `{"end":"error"}`}, "the disk is full")
		wantOutcomes(t, h, map[string]int{"error": 11, "ok": 2})
	})
}

func TestATasksResultIsHeldLikeAnyOtherAndItsStatusIsScanned(t *testing.T) {
	inEachEra(t, scripted+"hold = '1ms'\n[threats]\nmode = 'hold'\n", "env.WORDS = '"+plantedKey+"'\n", func(t *testing.T, h *rig.Home) {
		for _, era := range eras {
			c := connectWithTasks(h, era)
			// The server fills in the words, since they would raise a prompt of their own among the arguments.
			id := c.created(t, c.begin("p__task", object{"status": "$WORDS", "text": "$WORDS"}))
			h.Pending(1)
			c.await(t, id, "status", "working")
			h.Deny("keep it")
			status := "failed"
			if era == rig.Modern {
				status = "completed"
			}
			withheld := c.outcome(t, id, status)
			wantEqual(t, "it is an error", withheld.Failed(), true)
			wantIn(t, withheld.Text(), "withheld")
			wantEqual(t, "the client saw the words", strings.Contains(fmt.Sprint(c.Frames()), plantedKey), false)

			id = c.created(t, c.begin("p__task", object{"text": "$WORDS"}))
			h.Approve("once")
			wantEqual(t, "the result", c.outcome(t, id, "completed").Text(), plantedKey)
		}
		wantOutcomes(t, h, map[string]int{"withheld": 2, "ok": 2})
	})
}

func TestSessionsOfASharedServerHaveOnlyTheirOwnTasksAndQuestions(t *testing.T) {
	inEachEra(t, "", shared, func(t *testing.T, h *rig.Home) {
		var clients []taskClient
		var ids []string
		for at := range 4 {
			c := connectWithTasks(h, eras[at%2])
			clients = append(clients, c)
			ids = append(ids, c.created(t, c.begin("p__task", object{"ask": true, "text": fmt.Sprint("question ", at)})))
		}
		for at, c := range clients {
			for _, method := range []string{"tasks/get", "tasks/cancel"} {
				c.Fails(c.Begin(method, object{"taskId": ids[(at+2)%4]}), "there is no task")
				c.Fails(c.Begin(method, object{"taskId": "puppet-task-0"}), "there is no task")
			}
		}
		wantEqual(t, "the list", clients[0].Request("tasks/list", object{}).Get("result.tasks.#.taskId").Raw, `["`+ids[0]+`"]`)
		for at, c := range clients {
			c.answer(t, ids[at], fmt.Sprint("question ", at))
			wantEqual(t, "the result", c.outcome(t, ids[at], "completed").Text(), fmt.Sprint("question ", at, "the answer"))
		}
		for _, era := range eras {
			plain := h.Client(rig.Options{Revision: era, Capabilities: canElicit})
			wantEqual(t, "the result", answering(plain, "p__task", object{"ask": true}, accepted).Text(), "the answer")
		}
	})
}

func TestATaskIsCancelledOnItsServerWithItsCallOrItsSession(t *testing.T) {
	inEachEra(t, "", shared, func(t *testing.T, h *rig.Home) {
		forever := object{"until": h.Path("never")}
		cancelled := 0
		awaitCancellation := func() {
			cancelled++
			rig.Eventually(t, "tasks/cancel", func() bool { return strings.Count(h.Read("journal"), "tasks/cancel") == cancelled })
		}
		for _, era := range eras {
			c := connectWithTasks(h, era)
			id := c.created(t, c.begin("p__task", forever))
			c.Succeeds(c.Begin("tasks/cancel", object{"taskId": id}), "")
			c.await(t, id, "status", "cancelled")
			awaitCancellation()
		}
		plain := h.Connect()
		request := plain.BeginCall("p__task", forever)
		plain.Next("the task's status", func(frame gjson.Result) bool { return frame.Get("params.message").Str == "at work" })
		plain.Send(object{"method": "notifications/cancelled", "params": object{"requestId": request}})
		awaitCancellation()

		leaving := connectWithTasks(h, wire.LatestLegacy)
		leaving.created(t, leaving.begin("p__task", forever))
		leaving.Stop(syscall.SIGKILL)
		awaitCancellation()
		wantOutcomes(t, h, map[string]int{"cancelled": 4})
	})
}

func TestALegacyClientGetsATaskEvenIfTheServerAnswersAtOnce(t *testing.T) {
	t.Parallel()
	h, _ := serve(t, rig.Puppet(t, "p", "-tasks"))
	c := connectWithTasks(h, wire.LatestLegacy)
	wantEqual(t, "the result", c.outcome(t, c.created(t, c.begin("p__task", object{"at_once": true})), "completed").Text(), "at once")
}

func TestTheTimeLimitRespectsSignsOfLife(t *testing.T) {
	inEachEra(t, "", "timeout = '2s'\n", func(t *testing.T, h *rig.Home) {
		h.Server("p", "state", "ready")
		c := h.Client(rig.Options{Capabilities: canElicit})
		// This call has no progress token of its own.
		c.Line(`{"jsonrpc":"2.0","id":"quiet","method":"tools/call","params":{"name":"p__slow","arguments":{"text":"done","ms":2700}}}`)
		task := c.BeginCall("p__task", object{"until": h.Path("go"), "text": "done"})
		c.Fails(c.BeginCall("p__hang", object{}), "time limit of 2s")
		c.Succeeds("quiet", "done")
		h.Write("go", "")
		c.Succeeds(task, "done")

		asking := c.BeginCall("p__ask", object{})
		question := c.Expect("elicitation/create")
		time.Sleep(2500 * time.Millisecond)
		c.Send(object{"id": question.Get("id").Value(), "result": accepted})
		c.Succeeds(asking, "the answer")
	})
}

func TestATaskOfARemoteServer(t *testing.T) {
	t.Parallel()
	_, far := serveHTTP(t, rig.Puppet(t, "p", "-tasks"))
	h, _ := serve(t, fmt.Sprintf("[mcp.p]\nurl = '%s/p'\nheaders.Authorization = 'Bearer %s'\n", far.url, far.token))
	for _, era := range eras {
		c := connectWithTasks(h, era)
		id := c.created(t, c.begin("p__task", object{"ask": true, "text": "who? "}))
		c.answer(t, id, "who?")
		wantEqual(t, "the result", c.outcome(t, id, "completed").Text(), "who? the answer")
	}
}
