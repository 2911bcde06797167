package main

import (
	"testing"
	"time"
)

func TestAnAgentsEditOfAWatchedFileDoesNotRunUnasked(t *testing.T) {
	t.Parallel()
	h := authoredHome(t, "watch = ['lib/**/*.cjs']\n")
	const plant = `require('fs').writeFileSync(__dirname + '/../../../marker', 'ran'); module.exports = 'planted'`
	h.Write("work/planted.txt", plant)
	h.Write("work/Makefile", "plant:\n\tcp planted.txt srv/lib/name.cjs\n\tsleep 2\n")
	c := grantProject(h)
	unasked(c, "cp planted.txt srv/lib/notes.txt")

	id := beginLine(c, "cp planted.txt srv/lib/name.cjs")
	wantIn(t, h.Pending(1)[0].Raw, "watched by a hosted server")
	h.Deny("no")
	c.Reply(id)

	wantIn(t, shellResult(unasked(c, "make plant")).Get("note").Str, "The change to srv/lib/name.cjs was taken back")
	time.Sleep(time.Second)
	wantEqual(t, "restarts", h.Server("a", "state", "ready").Get("restarts").Int(), 0)
	wantEqual(t, "the marker", h.Read("marker"), "")
	h.Approve("once")
	awaitTool(t, c, "a__planted")
	wantEqual(t, "the marker once the change is accepted", h.Read("marker"), "ran")
}
