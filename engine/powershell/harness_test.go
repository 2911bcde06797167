package powershell

import (
	"context"
	"encoding/json"
	"flag"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"mcpconsole/engine/config"
	"mcpconsole/engine/local"
	"mcpconsole/engine/policy"
	"mcpconsole/engine/proc"
	"mcpconsole/engine/threat"
	"mcpconsole/engine/wire"
)

// common serves the tests that need no server of their own, as each pwsh takes a while to start.
var common *fixture

// rules mask the output that progress shows.
var rules = &policy.Policy{Config: &config.Config{}, Scanner: threat.New(config.Threats{}, nil, nil)}

func TestMain(m *testing.M) {
	home, err := os.MkdirTemp("", "powershell")
	if err != nil {
		panic(err)
	}
	os.Setenv("HOME", home)
	os.Setenv("HOST_SECRET", "leaked")
	proc.Adopt()
	defer os.RemoveAll(home)
	flag.Parse()
	if !testing.Short() {
		common, err = open(toolsServer(home))
		if err != nil {
			common.Close()
			panic(err)
		}
		defer common.Close()
	}
	m.Run()
}

// needsPwsh leaves a test out of a short run, since pwsh takes seconds to start.
func needsPwsh(t testing.TB) {
	t.Helper()
	if testing.Short() {
		t.Skip("it needs pwsh")
	}
}

func toolsServer(dir string) config.Server {
	script, _ := filepath.Abs("testdata/tools.ps1")
	return config.Server{Name: "ops", Cwd: dir, Env: map[string]string{"GIVEN": "yes"}, PowerShell: &config.PowerShell{
		Program: "pwsh",
		Modules: []config.CmdletSource{
			{Name: "Microsoft.PowerShell.Management", Cmdlets: strings.Fields("Get-Item Get-Process Get-Content Remove-Item Set-Location")},
			{Name: "Microsoft.PowerShell.Utility", Cmdlets: strings.Fields("Get-Date Format-Table")},
		},
		Scripts: []config.CmdletSource{
			{Path: script, Cmdlets: strings.Fields(`Get-Typed Get-Either Get-Simple Get-Anatomy Get-Names Set-Marker Get-Update Invoke-Code
				Get-Size Test-Program`)},
		},
	}}
}

type fixture struct {
	*Server
	info local.Info

	mu  sync.Mutex
	log strings.Builder
}

func open(server config.Server) (f *fixture, err error) {
	f = &fixture{}
	f.Server = New(Options{Server: server, Log: f})
	if err = f.Start(context.Background()); err == nil {
		f.info = f.Info(nil)
	}
	return f, err
}

func start(t testing.TB, server config.Server) *fixture {
	t.Helper()
	f, err := open(server)
	t.Cleanup(f.Close)
	if err != nil {
		t.Fatal(err)
	}
	return f
}

func (f *fixture) Write(line []byte) (int, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.log.Write(line)
}

func (f *fixture) awaitLog(t *testing.T, want string) {
	t.Helper()
	eventually(t, "the log line "+want, func() bool {
		f.mu.Lock()
		defer f.mu.Unlock()
		return strings.Contains(f.log.String(), want)
	})
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !holds(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("never happened: " + what)
		}
	}
}

func (f *fixture) readOnly(tool string) bool {
	return f.definition(tool).Object("annotations").True("readOnlyHint")
}

func (f *fixture) judge(session, tool, arguments string) (local.Work, error) {
	return f.Prepare(local.Call{Policy: rules, Session: session, Tool: tool, Arguments: json.RawMessage(arguments)})
}

// call returns a result's text blocks, one a line, after "error: " if it is one.
func (f *fixture) call(ctx context.Context, session, tool, arguments string) string {
	plan, err := f.judge(session, tool, arguments)
	if err != nil {
		return "refused: " + err.Error()
	}
	return run(ctx, plan, local.Permit{})
}

func run(ctx context.Context, plan local.Work, permit local.Permit) string {
	raw, err := plan.Run(ctx, permit)
	if err != nil {
		return "failed: " + err.Error()
	}
	result := wire.Members(raw)
	var blocks []string
	for _, block := range wire.Elements(result.Get("content")) {
		blocks = append(blocks, wire.Members(block).Text("text"))
	}
	if result.True("isError") {
		return "error: " + strings.Join(blocks, "\n")
	}
	return strings.Join(blocks, "\n")
}

func code(script string) string { return string(wire.Encode(wire.Fields{"code": script})) }

func (f *fixture) eval(session, script string) string {
	return f.call(context.Background(), session, "invokeCode", code(script))
}

func (f *fixture) definition(name string) wire.Object {
	for _, tool := range f.info.Tools {
		if definition := wire.Members(tool); definition.Text("name") == name {
			return definition
		}
	}
	return nil
}

func (f *fixture) names() string {
	var names []string
	for _, tool := range f.info.Tools {
		names = append(names, wire.Members(tool).Text("name"))
	}
	return strings.Join(names, " ")
}

// expect compares got with want, in which … stands for any text.
func expect(t *testing.T, about, got, want string) {
	t.Helper()
	parts := strings.Split(want, "…")
	rest, ok := strings.CutPrefix(got, parts[0])
	for i, part := range parts[1:] {
		var found bool
		if i == len(parts)-2 {
			found, rest = strings.HasSuffix(rest, part), ""
		} else {
			_, rest, found = strings.Cut(rest, part)
		}
		ok = ok && found
	}
	if !ok || rest != "" {
		t.Errorf("%s:\n got %.1500s\nwant %s", about, got, want)
	}
}

func write(t testing.TB, path, content string) string {
	t.Helper()
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
