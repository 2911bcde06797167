package main

import (
	"testing"

	"mcpconsole/cmd/mcpconsole/internal/rig"
)

func TestOneAnswerCoversTheWorkInAProject(t *testing.T) {
	t.Parallel()
	p := serveTwoProjects(t, rig.Puppet(t, "p"))
	p.Write("beta/build.sh", "echo built > out\n")
	p.Write("beta/env.sh", "export MODE=test\n")
	beta := p.clientIn("beta")
	id := beginLine(beta, "mkdir made && cat ../elsewhere/a || true")
	wantEqual(t, "the offer", p.Pending(1)[0].Get("offers_project").Bool(), true)
	p.Approve("project")
	beta.Succeeds(id, `"success":true`)
	wantIn(t, unasked(beta, "bash build.sh && source env.sh && sh -c 'cat out; echo $MODE' && rm -r made").Text(), "built\ntest")
	for _, line := range []string{"cat ../elsewhere/a", "git push -f", "touch ../alpha/x"} {
		p.asks(beta, line)
	}
	id = beta.BeginCall("p__write", object{"path": p.Path("beta/out")})
	_, stderr, _ := p.Try("approve", p.Pending(1)[0].Get("id").Str, "--for", "project")
	wantIn(t, stderr, "does not offer the project")
	p.Deny("a hosted tool")
	beta.Fails(id, "a hosted tool")

	p.approved(p.clientIn("beta"), "touch again", "project-always")
	unasked(p.clientIn("beta/src"), "sh -c 'touch later'")
	wantIn(t, p.Run("rules"), p.Path("beta"), "run any program in the sandbox of this project")
	p.Run("rules", "--revoke", p.Rows("rules")[0].Get("id").Str)
	p.asks(p.clientIn("beta"), "touch revoked")
	p.asks(p.clientIn("alpha"), "touch other")
}

func TestCheckSaysWhatAGrantedProjectWouldStillNeed(t *testing.T) {
	t.Parallel()
	h := rig.NewHome(t, "")
	wantIn(t, h.Run("check", "make && rm out"), "asks to")
	wantIn(t, h.Run("check", "--project-granted", "make && rm out"), "with no prompt")
	wantIn(t, h.Run("check", "--project-granted", "make && curl https://example.invalid"), "let `curl` connect to example.invalid:443")
}
