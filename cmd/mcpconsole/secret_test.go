//go:build unix

package main

import (
	"fmt"
	"io/fs"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"mcpconsole/cmd/mcpconsole/internal/rig"
)

func TestSettingsLeaveNoSecretInTheAuditOrTheLogs(t *testing.T) {
	t.Parallel()
	// Each secret starts and ends with a word that nothing else has, so that a stored part of it shows too.
	const head, tail = "Tr0ubQ", "4dorZ"
	h, host := serve(t, rig.Puppet(t, "p"))
	c := h.Connect()
	settings := []string{
		"postgres://app:%s#%s@db/x", "X_PASSWORD=%s&%s", "SECRET_KEY=%s(%s", "DB_PASS=%s;%s", "db:\n  POSTGRES_PASSWORD: %s %s",
		`password = "%s \" %s"`, `{"clientSecret":"%s, %s"}`, "secret: |\n  %s\n  %s", "APP_KEY=\"%s\n%s\"", "Server=db;Pwd=%s&%s;Port=1",
		"ENV DB_PASSWORD %s,%s", "- name: DB_PASS\n  value: %s%s", "amqp://app:%s@/%s@queue",
	}
	for i, setting := range settings {
		text := fmt.Sprintf("setting %d\n"+setting+"\n", i, head, tail)
		c.Succeeds(c.BeginCall("p__echo", object{"text": text}), tail)
		c.Call("p__stderr", object{"text": text})
	}
	last := fmt.Sprint("setting ", len(settings)-1)
	rig.Eventually(t, "the last line is logged", func() bool { return strings.Contains(stateFiles(t, h)["p.log"], last) })
	host.Stop(syscall.SIGTERM)

	files := stateFiles(t, h)
	wantIn(t, files["audit.db"], last, "[masked]")
	files["serve's log"] = host.Stderr.String()
	for name, content := range files {
		for _, part := range []string{head, tail} {
			if at := strings.Index(content, part); at >= 0 {
				t.Errorf("%s holds %q", name, content[max(0, at-60):at+len(part)])
			}
		}
	}
}

// stateFiles returns the content of each file in the state directory, by its name.
func stateFiles(t *testing.T, h *rig.Home) map[string]string {
	t.Helper()
	files := map[string]string{}
	if err := filepath.WalkDir(h.State(), func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() {
			files[entry.Name()] += h.Read(path)
		}
		return err
	}); err != nil {
		t.Fatal(err)
	}
	return files
}

func TestScriptsSeeNoConfiguredSecretButTheConsoleSeesTheCommand(t *testing.T) {
	t.Parallel()
	const hosts, guests, saved = "h0st-Secret-41", "gu3st-Secret-52", "s4ved-Secret-63"
	env := func(secret string) string { return fmt.Sprintf("env = { API_TOKEN = %q }\n", secret) }
	config := "[notify]\ncommand = [\"sh\", \"-c\", \"cat >>@ROOT/notified\"]\n" + rig.Puppet(t, "p") + env(hosts) +
		rig.Table("broken", "sh", "-c", "echo bad token $API_TOKEN >&2; exit 1") + env(hosts)
	h, host := serve(t, config)
	h.Client(rig.Options{Name: hosts}).BeginCall("execute_command", object{"command": "python3 " + hosts + "; touch " + hosts})
	h.Pending(1)
	console := h.Console(140, 40)
	console.Shows("python3 " + hosts)

	own := h.Write("own.toml", rig.Puppet(t, "q")+env(guests))
	h.Client(rig.Options{Args: []string{"stdio", "--config", own, "--server", "q"}}).BeginCall("write", object{"path": guests})
	h.Pending(2)
	h.Server("broken", "last_stderr", "bad token")
	doctor, complaints, _ := h.Try("doctor")
	h.Configure(config + rig.Table("added", "sh", "-c", "run --token '"+saved+"(x'") + env(saved))
	h.Pending(3)
	rig.Eventually(t, "the notifier has run", func() bool { return strings.Contains(h.Read("notified"), "python3") })

	places := map[string]string{"doctor": doctor + complaints, "serve": host.Stderr.String(), "notify.command": h.Read("notified")}
	for _, command := range []string{"pending", "sessions", "servers"} {
		places[command] = h.Run(command) + h.Run(command, "--json")
	}
	wantIn(t, places["pending"], "python3 [masked]; touch [masked]", `"path":"[masked]"`, "run --token")
	for _, place := range []string{"sessions", "servers", "doctor", "serve"} {
		wantIn(t, places[place], "[masked]")
	}
	for place, content := range places {
		if strings.Contains(content, "-Secret-") {
			t.Errorf("%s shows a secret:\n%s", place, content)
		}
	}
}
