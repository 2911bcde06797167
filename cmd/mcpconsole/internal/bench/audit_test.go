//go:build linux

package bench

import (
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/ncruces/go-sqlite3"

	"mcpconsole/cmd/mcpconsole/internal/rig"
	"mcpconsole/engine/audit"
	"mcpconsole/engine/config"
	"mcpconsole/engine/record"
	"mcpconsole/engine/wire"
)

// A sampler draws text from Go's source.
type sampler struct {
	*rand.Rand
	paths, files []string
}

func newSampler(b *testing.B) *sampler {
	c := &sampler{Rand: rand.New(rand.NewPCG(1, 2))}
	source := os.DirFS(filepath.Join(goRoot(b), "src"))
	must(b, fs.WalkDir(source, ".", func(path string, _ fs.DirEntry, err error) error {
		if content, _ := fs.ReadFile(source, path); strings.HasSuffix(path, ".go") && len(content) > 4000 {
			c.paths = append(c.paths, path)
			c.files = append(c.files, string(content))
		}
		return err
	}))
	return c
}

// excerpt returns a file's path, and size bytes from anywhere in it.
func (c *sampler) excerpt(size int) (path, text string) {
	at := c.IntN(len(c.files))
	from := c.IntN(len(c.files[at]) - size)
	return c.paths[at], c.files[at][from : from+size]
}

// draw returns the text of a pattern's match, from anywhere in the source.
func (c *sampler) draw(pattern *regexp.Regexp) string {
	for {
		_, text := c.excerpt(200)
		if found := pattern.FindString(text); found != "" {
			return found
		}
	}
}

// call returns the nth call of agents that read and edit source, run commands and use a tracker, in sessions of about 500 calls.
func (c *sampler) call(n int, at time.Time) record.Call {
	session := uint32(n/500+c.IntN(3)) * 2654435761
	call := record.Call{
		ID: record.FirstIDAt(at), Time: at, Duration: time.Duration(c.ExpFloat64() * 30e6), Session: fmt.Sprintf("%08x", session),
		Client: "claude-code", Project: fmt.Sprint("/home/dev/code/service", session%12), Method: "tools/call", Server: "shell",
		Tool: "execute_read_command", Verdict: record.VerdictRead, Outcome: record.OK,
	}
	path, text := c.excerpt(1024)
	name := slices.MaxFunc(append(strings.Fields(text[:60]), ""), func(a, b string) int { return len(a) - len(b) })
	var arguments rig.Object
	switch kind := c.IntN(100); {
	case kind < 35:
		call.Server, call.Tool = "files", "read_text_file"
		arguments = rig.Object{"path": call.Project + "/" + path}
	case kind < 55:
		arguments = rig.Object{"command": fmt.Sprintf("grep -rn %q %s | head -20", name, filepath.Dir(path))}
		text = fmt.Sprintf("%s:%d:%s", path, c.IntN(2000), text[:c.IntN(600)])
	case kind < 75:
		call.Tool, call.Verdict = "execute_command", "write"
		arguments = rig.Object{"command": fmt.Sprintf("go test ./%s 2>&1 | tail -5 && git commit -qam wip", filepath.Dir(path))}
		text = fmt.Sprintf("PASS\nok  \t%s\t%.3fs\n[main %07x] wip", filepath.Dir(path), c.Float64(), c.IntN(1<<28))
	case kind < 85:
		call.Server, call.Tool, call.Verdict = "files", "edit_file", "write"
		arguments = rig.Object{"path": call.Project + "/" + path, "oldText": text[:c.IntN(300)], "newText": text[300 : 300+c.IntN(700)]}
		text = "The file has been updated."
	default:
		call.Server, call.Tool = "tracker", "get_issue"
		arguments = rig.Object{"number": c.IntN(90_000)}
		text = []string{"Ошибка при чтении файла ", "无法读取文件 ", "Größe stimmt nicht für ", "Cannot read "}[c.IntN(4)] + path
	}
	if c.IntN(100_000) == 0 {
		call.Server, call.Tool, call.Project = "git", "git_log", "/home/dev/code/site"
	}
	call.Arguments = string(wire.Encode(arguments))
	result := wire.Encode(rig.Object{"content": []rig.Object{{"type": "text", "text": text}}})
	call.Result = strings.ToValidUTF8(string(result[:min(len(result), 1024)]), "")
	return call
}

// writeAudit stores calls of the last month, as a host would have.
func (c *sampler) writeAudit(b *testing.B, path string, calls int) {
	const month = 30 * 24 * time.Hour
	log, err := audit.Open(path, config.Audit{})
	must(b, err)
	start := time.Now().Add(-month)
	for n := range calls {
		log.Call(c.call(n, start.Add(month/time.Duration(calls)*time.Duration(n))))
	}
	must(b, log.Close())
}

// askAudit returns the one number that a query gives.
func askAudit(b *testing.B, path, query string) int64 {
	conn, err := sqlite3.OpenFlags(path, sqlite3.OPEN_READONLY)
	must(b, err)
	defer conn.Close()
	statement, _, err := conn.Prepare(query)
	must(b, err)
	defer statement.Close()
	statement.Step()
	must(b, statement.Err())
	return statement.ColumnInt64(0)
}

// A searchKind is some filters that are alike.
type searchKind struct {
	name    string
	filters []string
}

func (c *sampler) searches() []searchKind {
	draw := func(pattern string, spell func(string) string) (filters []string) {
		compiled := regexp.MustCompile(pattern)
		for range 12 {
			filters = append(filters, spell(c.draw(compiled)))
		}
		return filters
	}
	return []searchKind{
		{"names in the source", draw(`\b[A-Za-z]{8,}\b`, strings.ToLower)},
		{"parts of names", draw(`\b[A-Za-z]{9,}\b`, func(name string) string { return name[2:7] })},
		{"words that no call has", strings.Fields("mortgage invoice deadbeef99 postgresql 4f9a1c7e terraform restaurant internship")},
		{"short words", strings.Fields("zq qj § ~ 7z e")},
		{"words that are not ASCII", strings.Fields("ошибка чтение слово 读取 密码 GRÖSSE größer ж")},
		{"phrases in the source", draw(`\b[a-z]+ [a-z]+ [a-z]+\b`, func(phrase string) string { return `"` + phrase + `"` })},
		{"common words in an unusual order", []string{
			`"nil err"`, `"return func"`, `"the if"`, `"string the"`, `"error test"`, `"the the"`, `"the a the"`,
		}},
		{"common words, never together", []string{"oldText execute", "get_issue grep", "commit tracker", "ошибка 文件", "ш }; 无"}},
		{"rare names", []string{"server:git", "tool:git_log", "project:site", "server:absent", "server:files tool:get_issue"}},
	}
}

// BenchmarkAuditSearch searches a month of calls with the audit command and in the console, once an idle host has indexed them.
func BenchmarkAuditSearch(b *testing.B) {
	c := newSampler(b)
	kinds := c.searches()
	for _, calls := range []int{100_000, 1_000_000} {
		b.Run(fmt.Sprint(calls), func(b *testing.B) {
			h := rig.NewHome(b, "[audit]\nmax_size = '4GiB'\n")
			path := filepath.Join(h.State(), "audit.db")
			c.writeAudit(b, path, calls)
			const size = "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size"
			before := askAudit(b, path, size)
			unindexed := timed(1, func() { h.Run("audit", "mortgage") })
			host := h.Serve()
			indexed := func() int { return int(askAudit(b, path, "SELECT sum(calls) FROM segments")) }
			for done := 0; done <= calls-4096; done = indexed() { // On a busy machine, all of it takes longer than one wait may.
				rig.Eventually(b, "the index to grow", func() bool { return indexed() > min(done+50_000, calls-4096) })
			}
			row(fmt.Sprint(calls, " calls"), "%d MB; indexing takes %.1f s of CPU and adds %d MB; a search without it takes %s",
				before>>20, cpu(b, h, host).Seconds(), (askAudit(b, path, size)-before)>>20, ms(unindexed))
			console := h.Console(160, 45)
			console.Type("4h")
			console.Shows("history", "OUTCOME")
			for _, kind := range kinds {
				timeSearches(h, console, kind)
			}
			console.Stop(syscall.SIGTERM)
		})
	}
}

func timeSearches(h *rig.Home, console *rig.Terminal, kind searchKind) {
	var commands, filters []time.Duration
	for _, filter := range kind.filters {
		var printed string
		commands = append(commands, timed(1, func() { printed = h.Output(h.Binary, "audit", filter) }))
		// The console shows the newest match when it has found them, and that is the command's last row.
		newest := "No call matches the filter."
		if times := regexp.MustCompile(`(?m)^\S+ (\d\d:\d\d:\d\d)`).FindAllStringSubmatch(printed, -1); times != nil {
			newest = times[len(times)-1][1]
		}
		console.Type("/")
		console.Shows("Filter /")
		filters = append(filters, timed(1, func() {
			console.Type(pasted(filter))
			console.Shows(newest)
		}))
		console.Type("\x15\r")
		console.Hides("Filter /")
		console.Hides("No call matches")
	}
	slowest := slices.Index(commands, slices.Max(commands))
	row(kind.name, "audit %s, at worst %s (%s); the console %s, at worst %s",
		ms(quantile(commands, 0.5)), ms(slices.Max(commands)), kind.filters[slowest], ms(quantile(filters, 0.5)), ms(slices.Max(filters)))
}

// pasted is text as a terminal sends it when it is pasted, which a console takes in one step.
func pasted(text string) string { return "\x1b[200~" + text + "\x1b[201~" }
