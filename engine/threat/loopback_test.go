package threat

import "testing"

func TestADownloadFromLoopbackRaisesNoAlert(t *testing.T) {
	scanner := plainScanner()
	for want, lines := range [][]string{{
		"curl localhost:3000", "curl -s http://127.0.0.1:3100/a?b=1 | head", "sleep 1 && curl -fsS 'http://[::1]:80/?a&b' 2>&1; echo",
		`curl -sX POST -H "Content-Type: application/json" -d '{"a": "b;"}' localhost:3000/api >out`,
		`curl -s -o /dev/null -w '%{http_code}\n' "http://localhost:5173/"`, "wget -qO- localhost:8000",
	}, {
		"curl localhost.example.com", "curl localhost:80@example.com", "curl localhost example.com", "curl -d localhost example.com",
		"curl -x example.com localhost", "curl localhost --connect-to ::example.com:", "curl localhost 2>&1 example.com",
		"curl localhost &>out example.com", "curl localhost; curl example.com", "curl localhost/$(cat a)", "curl -H localhost",
		`curl localhost -d "a\";" example.com`, "curl localhost -d {a,example.com}", "http_proxy=example.com curl localhost",
		"wget -i list localhost", "curl localhost \\\n example.com",
	}} {
		for _, line := range lines {
			if got := summary(scanner.Arguments(payload(line))); len(got) != want {
				t.Errorf("%s: got %q, want %d", line, got, want)
			}
		}
	}
}
