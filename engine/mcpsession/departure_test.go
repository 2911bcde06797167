package mcpsession

import (
	"testing"
	"testing/synctest"
)

func TestAPausedCallEndsWhenItsClientLeavesAndARunningOneMayFinish(t *testing.T) {
	withSessions(t, func(f *fixture) {
		client := f.legacyClient()
		client.call(1, "m__read")
		client.SetPaused(true)
		client.call(2, "m__read")
		go client.Drain()
		synctest.Wait()
		client.SetPaused(false)
		f.wantOrder("1")
		client.expect("result.content", "disconnection")
		f.reply(1, `{"content":[]}`)
		client.expect("id", "1")
	})
}
