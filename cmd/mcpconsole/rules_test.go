//go:build unix

package main

import (
	"strings"
	"syscall"
	"testing"

	"mcpconsole/cmd/mcpconsole/internal/rig"
)

func TestRulesAreListedAndRevoked(t *testing.T) {
	t.Parallel()
	puppet := rig.Puppet(t, "p")
	h, host := serve(t, scripted+puppet)
	api, web := startedIn(h, "api"), startedIn(h, "web")
	allowed, refused := api.Connect(), web.Connect()
	id := allowed.BeginCall("p__write", object{"path": api.Work + "/out"})
	h.Approve("always")
	allowed.Succeeds(id, "written")
	id = refused.BeginCall("p__write", object{"path": web.Work + "/out"})
	h.Run("deny", h.Pending(1)[0].Get("id").Str, "--never", "--reason", "not here")
	refused.Fails(id, "not here")
	allowed.Succeeds(allowed.BeginCall("p__write", object{"path": api.Work + "/out"}), "written")
	refused.Fails(refused.BeginCall("p__write", object{"path": web.Work + "/out"}), "rule")

	rules := h.Rows("rules")
	wantEqual(t, "the rule that allows", rules[0].Get("[project,deny]").Raw, `["`+api.Work+`"]`)
	wantEqual(t, "the rule that refuses", rules[1].Get("[project,deny]").Raw, `["`+web.Work+`",true]`)
	wantIn(t, rules[0].Raw, `"origin":"tester, for `, `"granted":`, `"last_used":`)
	refusal := rules[1].Get("id").Str

	h.Configure(puppet)
	rig.Eventually(t, "the reload", func() bool {
		_, stderr, _ := h.Try("approve", "none")
		return strings.Contains(stderr, "may not approve")
	})
	for _, args := range [][]string{nil, {"--config", h.Write("own.toml", scripted)}} {
		_, stderr, _ := h.Try(append(args, "rules", "--revoke", refusal)...)
		wantIn(t, stderr, "approvals.scripted")
	}
	h.Run("rules", "--revoke", rules[0].Get("id").Str)
	rig.Eventually(t, "the event", func() bool {
		return strings.Contains(h.Run("audit", "--events"), "revoked the rule to always call p__write")
	})
	id = allowed.BeginCall("p__write", object{"path": api.Work + "/out"})
	h.Deny("asked again")
	allowed.Fails(id, "asked again")

	host.Stop(syscall.SIGTERM)
	wantIn(t, h.Run("rules"), "LAST USED", refusal, web.Work, "never call p__write", "tester, for ")
	for id, want := range map[string]string{refusal: "approvals.scripted", "nope": "no rule has the id", "": "no rule has the id"} {
		_, stderr, _ := h.Try("rules", "--revoke", id)
		wantIn(t, stderr, want)
	}
	h.Configure(scripted)
	h.Run("rules", "--revoke", refusal)
	wantEqual(t, "rules left", len(h.Rows("rules")), 0)
}
