package threat

import (
	"strings"
	"testing"
)

func TestAStoredResultLosesTheLinesOfSecretFiles(t *testing.T) {
	scanner := plainScanner()
	for _, shape := range []string{
		"g/.env:‹A=one›\ng/a.go:A=two", "g/.env:12:‹A=\"one\\ntwo\" three›\n--\nmy dir/prod.env-13-‹B=two›", "a-b/.env.local-‹B=two›\nx",
		"HEAD:.env:‹A=one›", "==> g/.env <==‹\nA=one\nB=two\n›\n==> g/a <==\nA=two",
		"diff --git a/.env b/.env‹\n+++ b/.env\n+A=one›\ndiff --git a/a b/a\n+A=two",
		"DB_PASSWORD=‹a b ZQ18xw9kk›", "A=1\nDB_PASSWORD=‹a b ZQ18xw9kk›\nB=2",
		"g/.env.example:A=one", ".env\n.env-local\nx", "cat: g/.env: No such file",
	} {
		text, want, _ := split(shape)
		for depth := range 3 {
			if got := scanner.PreviewResult([]byte(text), 1024); got != want {
				t.Errorf("depth %d:\n got %s\nwant %s", depth, got, want)
				break
			}
			text, want = string(payload(text)), string(payload(want))
		}
	}
}

func TestAnAlertShowsNoLineOfASecretFile(t *testing.T) {
	for _, listing := range []string{"g/.env:A=ZQ\ng/a:password", "==> .env <==\n" + strings.Repeat("B=1\n", 500) + "A=ZQ\n# password"} {
		findings := plainScanner().Result(payload(strings.Repeat("filler\n", 500) + listing))
		if len(findings) != 1 || strings.Contains(findings[0].Context, "ZQ") {
			t.Errorf("got %+v", findings)
		}
	}
}
