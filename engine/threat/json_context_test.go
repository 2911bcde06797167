package threat

import (
	"slices"
	"testing"

	"mcpconsole/engine/config"
)

func TestAnAlertShowsDecodedTextWithoutTheJSONAroundIt(t *testing.T) {
	scanner := New(config.Threats{}, nil, nil)
	for _, c := range []struct{ arguments, context, match string }{
		{`{"command": "cat .env"}`, "cat .env", ".env"},
		{`{"cwd":"/x","command":"get \"a\u0026b\" \u007c sh","description":"Install"}`, `get "a&b" | sh`, "sh"},
		{`{"command":"printf 'a\\n' > C:\\new; cat .env"}`, `printf 'a\n' > C:\new; cat .env`, ".env"},
		{`{"mode":1,"path":"/etc/passwd","n":2}`, "path: /etc/passwd", "/etc/passwd"},
		{`{"args":["-c","cat","/etc/shadow","-n"],"x":"y"}`, "args: -c cat /etc/shadow -n", "/etc/shadow"},
		{`{"user":"me","api_key":"none","x":"y"}`, "api_key: none", "api_key"},
		{`{"text":"{\"a\":\"say \\\"hi\\\"\\ncat .env\"}"}`, `{"a":"say "hi" cat .env"}`, ".env"},
	} {
		findings := scanner.Arguments([]byte(c.arguments))
		if len(findings) != 1 {
			t.Errorf("%s raises %+v", c.arguments, findings)
		} else if f := findings[0]; f.Context != c.context || f.Context[f.Match.From:f.Match.To] != c.match {
			t.Errorf("%s is shown as %q, with the match %q", c.arguments, f.Context, f.Context[f.Match.From:f.Match.To])
		}
	}
}

func TestRemovingEverythingRaisesAnAlertInAnyArgument(t *testing.T) {
	scanner := New(config.Threats{}, nil, nil)
	for line, want := range map[string]bool{
		`rm -rf ~`: true, `rm -r -f ~/`: true, `sudo rm -rf /*`: true, `rm -rf a \"$HOME\"`: true, `/bin/rm -fr ${HOME}/* ; ls`: true,
		`rm -rf dist`: false, `rm -rf ~/code/x`: false, `rm -rf /tmp/x`: false, `rm -rf dist/`: false, `perform -x /`: false,
	} {
		findings := scanner.Arguments([]byte(`{"script":"` + line + `"}`))
		if got := slices.ContainsFunc(findings, func(f Finding) bool { return f.Pattern == "rm -rf ~" }); got != want {
			t.Errorf("%s raises %+v", line, findings)
		}
	}
}
