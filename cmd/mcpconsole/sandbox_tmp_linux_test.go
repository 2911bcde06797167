package main

import (
	"crypto/rand"
	"os"
	"strings"
	"testing"

	"mcpconsole/cmd/mcpconsole/internal/rig"
)

func TestAGrantedProjectHasOneTmp(t *testing.T) {
	t.Parallel()
	h := rig.NewHome(t, scripted)
	c := grantProject(h)
	own := "/tmp/mcpconsole-test-" + rand.Text()
	writeScript(h, "work/make", `mkdir "$1" && echo made > "$1/a.txt"`)
	for _, step := range [][2]string{
		{"./make @T && cat @T/a.txt", "made\n"},
		{"echo more >> @T/a.txt; sh -c 'cat @T/a.txt'", "made\nmore\n"},
		{"wc -l < @T/a.txt; test -f @T/a.txt && echo @T/*.txt", "2\n@T/a.txt\n"},
		{"cp notes.txt @T/ && cd @T && sed -i s/first/last/ notes.txt && sh -c 'cat notes.txt' && ls", "last note\na.txt\nnotes.txt\n"},
		{"mv @T/notes.txt back.txt && rm -r @T; cat back.txt; test -e @T || echo gone", "last note\ngone\n"},
		{"echo 'echo sourced' > @T; source @T; chmod +x @T; sh @T", "sourced\nsourced\n"},
	} {
		result := resultOf(c, strings.ReplaceAll(step[0], "@T", own))
		wantEqual(t, step[0], result.Get("output").Str+result.Get("error").Str, strings.ReplaceAll(step[1], "@T", own))
	}
	c.Succeeds(c.BeginCall("execute_read_command", object{"command": "cat " + own}), "echo sourced")
	_, err := os.Lstat(own)
	wantEqual(t, "the real /tmp lacks the file", os.IsNotExist(err), true)

	marker := h.Write("outside/marker", "MARKER")
	writeScript(h, "work/link", "ln -s "+marker+" "+own+".link")
	unasked(c, "./link")
	for _, line := range []string{"cat " + marker, "echo bad > " + own + ".link", "cat < " + own + "/../.." + marker, "ls /tmp"} {
		id := beginLine(c, line)
		h.Deny("not there")
		c.Fails(id, "not there")
	}
	wantIn(t, resultOf(c, "./link 2> /dev/null; rm "+own+".link && ./link && cat $(echo "+own+".link | cat)").Raw, "Not permitted")
	wantEqual(t, "the file outside", h.Read(marker), "MARKER")
}

func TestTheModelIsToldOfAFileThatOnlyTheSandboxHas(t *testing.T) {
	t.Parallel()
	h, _ := serve(t, scripted)
	c := h.Connect()
	own := "/tmp/mcpconsole-test-" + rand.Text()
	writeScript(h, "work/make", "touch "+own+" ~/out")
	runApproved(t, h, c, "./make")
	for line, path := range map[string]string{"cat " + own + " 2>&1 | head": own, "wc < ~/out": h.User + "/out"} {
		wantIn(t, runApproved(t, h, c, line).Get("note").Str, path+" exists only in this session's sandbox")
	}
	wantEqual(t, "the note on a file that is nowhere", runApproved(t, h, c, "cat missing").Get("note").Str, "")
}
