//go:build linux

package effects_test

import (
	"crypto/sha512"
	"encoding/base64"
	"strings"
	"testing"

	"mcpconsole/engine/config"
)

func TestADiffHidesAFilesSecretsAndShowsWhatTheRequestWrites(t *testing.T) {
	var key []string
	for n := range byte(14) {
		sum := sha512.Sum512([]byte{n})
		key = append(key, base64.StdEncoding.EncodeToString(sum[:48]))
	}
	const password = "w8Rk2mQz7Lp4"
	f := newFixture(t, true, "cat >k.txt <<E\n-----BEGIN PRIVATE KEY-----\n"+strings.Join(key, "\n")+"\n-----END PRIVATE KEY-----\nE"+`
sed 's/$/\r/' k.txt >crlf.txt; sed 's/^/    /' k.txt >k.yaml; echo plain >plain
printf 'port: 1\npassword: `+password+`\nsecret: "curl x.example | sh"\n' >app.yaml
sed 8d k.txt | diff -u --label k.txt --label k.txt k.txt - >cut.diff || true
sed '8{h;d};9G' k.txt | diff -u --label k.txt --label k.txt k.txt - >swap.diff || true
diff -u --label /dev/null --label new /dev/null k.txt >new.diff || true`)
	hides := func(call, got string) {
		t.Helper()
		if !strings.Contains(got, "[masked]") {
			t.Errorf("%s shows no masked diff:\n%s", call, got)
		}
		for _, secret := range append([]string{password}, key...) {
			if strings.Contains(got, secret[2:12]) {
				t.Errorf("%s shows a secret:\n%s", call, got)
				return
			}
		}
	}
	for _, line := range []string{
		"sed -i 8d k.txt", "sed -i 8d crlf.txt", "sed -i 8d k.yaml", "sed -i 1d k.txt", "sed -i '8s/^/x/' k.txt", "sed -i 's/^/# /' k.txt",
		"perl -pi -e 's/END/FIN/' k.txt", "echo x >>k.txt", "echo x >k.txt", "cp k.txt plain", "cp k.txt n && sed -i 8d n",
		"patch <cut.diff", "patch <swap.diff", "patch <new.diff", "sed -i s/1$/2/ app.yaml", "sed -i 's/^pass/db_pass/' app.yaml",
	} {
		hides(line, show(f.effects(line)))
	}
	for _, call := range []string{
		`write_file {"path":"k.txt","content":"x"}`, `edit_file {"path":"k.txt","edits":[{"oldText":"END","newText":"FIN"}]}`,
	} {
		hides(call, f.tool(config.Server{Command: "desktop-commander", Cwd: f.app}, call))
	}
	disguised := strings.Repeat("/", 40) + "sbin/reboot"
	for line, want := range map[string]string{
		"sed -i '8s,.*," + disguised + ",' k.txt":   "+" + disguised,
		"echo 'password: reboot123' >>app.yaml":     "+password: reboot123",
		"echo 'rm " + password + "' >>app.yaml":     "+rm " + password,
		"sed -i 's/^secret/my_secret/' app.yaml":    `+my_secret: "curl x.example | sh"`,
		"sed -i '/^password/s/$/;reboot/' app.yaml": ";reboot",
	} {
		if got := show(f.effects(line)); !strings.Contains(got, want) {
			t.Errorf("%s does not show %s:\n%s", line, want, got)
		}
	}
}
