package servers_test

import (
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"mcpconsole/engine/servers"
	"mcpconsole/engine/wire"
)

func TestAnIncidentEndsWithTheAnswerToALaterCall(t *testing.T) {
	withHost(t, func(f *fixture) {
		f.Configure(program)
		answer := func(sent time.Time) []string {
			body := wire.Members([]byte(`{"content":[]}`))
			f.server().CheckResult(&servers.Result{Method: wire.MethodCallTool, Sent: sent, Body: body, Outline: body})
			return f.server().Row().Problems
		}
		earlier := time.Now()
		time.Sleep(time.Second)
		for _, topic := range []string{"timeout", "malformed", "repeated id", "unknown id", "request", "repaired", "noise"} {
			f.server().Main().Problem(topic, topic)
		}
		if got := answer(earlier); len(got) != 7 {
			t.Errorf("a call that was already under way leaves %q", got)
		}
		if got := answer(time.Now()); len(got) != 1 || got[0] != "noise" {
			t.Errorf("a later call leaves %q", got)
		}
	})
}

func TestLargeResultsAreCheckedInTheBackgroundWithinABound(t *testing.T) {
	withHost(t, func(f *fixture) {
		f.Configure(program)
		flagged := make(chan string)
		result := &servers.Result{Method: wire.MethodCallTool, Body: wire.Object{}, Size: 16 << 20, Flag: func(words string) { flagged <- words }}
		for range 10 {
			f.server().CheckResult(result) // It would block here if it checked on this goroutine.
			synctest.Wait()
		}
		for range 3 { // One was being checked, and two filled the queue.
			if words := <-flagged; !strings.Contains(words, "content is missing") {
				t.Errorf("got %q", words)
			}
		}
		synctest.Wait()
		select {
		case <-flagged:
			t.Error("the queue has no bound")
		default:
		}
	})
}
