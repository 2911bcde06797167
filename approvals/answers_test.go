package approvals

import "testing"

func TestNeverToAForcedPushAllowsOtherPushes(t *testing.T) {
	push := Need{Kind: Program, Subject: "git push"}
	forced := Need{Kind: Category, Subject: Delete, Program: "git push", Irreversible: true}
	refusals := Request{Needs: []Need{push, {Kind: Category, Subject: Network, Program: "git push"}, forced}}.Refusals()
	if len(refusals) != 1 || !refusals[0].Refuses(forced) || refusals[0].Refuses(push) {
		t.Errorf("the refusals are %v", refusals)
	}
}
