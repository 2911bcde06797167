package threat

import (
	"bytes"
	"fmt"
	"io/fs"
	"iter"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"mcpconsole/engine/config"
)

// standardLibrary yields each Go file under GOROOT/src as a payload.
func standardLibrary(t testing.TB) iter.Seq2[string, []byte] {
	root, err := exec.Command("go", "env", "GOROOT").Output()
	if err != nil {
		t.Fatal(err)
	}
	return func(yield func(string, []byte) bool) {
		source := os.DirFS(filepath.Join(strings.TrimSpace(string(root)), "src"))
		if err := fs.WalkDir(source, ".", func(path string, entry fs.DirEntry, err error) error {
			if err != nil || entry.IsDir() || !strings.HasSuffix(path, ".go") {
				return err
			}
			data, err := fs.ReadFile(source, path)
			if err == nil && !yield(path, payload(string(data))) {
				return fs.SkipAll
			}
			return err
		}); err != nil {
			t.Fatal(err)
		}
	}
}

func benchScanner() *Scanner {
	return New(config.Threats{}, []string{random(20), random(32), "postgres://app:" + random(12) + "@db"}, nil)
}

func BenchmarkSource(b *testing.B) {
	var files [][]byte
	var size int64
	for path, data := range standardLibrary(b) {
		if strings.HasPrefix(path, "net/") || strings.HasPrefix(path, "go/") || strings.HasPrefix(path, "runtime/") {
			files = append(files, data)
			size += int64(len(data))
		}
	}
	scanner := benchScanner()
	for name, scan := range map[string]func([]byte) []Finding{"arguments": scanner.Arguments, "result": scanner.Result} {
		b.Run(name, func(b *testing.B) {
			b.SetBytes(size)
			for b.Loop() {
				for _, data := range files {
					scan(data)
				}
			}
		})
	}
}

// BenchmarkNearMatches shows that the scan is linear: each text goes as fast at both sizes.
func BenchmarkNearMatches(b *testing.B) {
	scanner := benchScanner()
	for _, unit := range []string{
		"sk-", "-eyJh", "%3DeyJh", "ghp_", "AIza-", "bearer ", "a://a:", "token=", "token:a", `password="a `, "--token",
		"\npassword: |\n", "\ntoken='", "a_key ", `"command":"pass=;`, "\npass: a(", "@tcp(", " -u a:", "\nsalt:\n ", ";pwd=a ",
		"chmod -", "| s", " sh ", " nc ;", "/.env_", `\`, `\u0063`, "PRIVATE KEY-----", random(20)[:19], " ",
	} {
		for _, size := range []int{64 << 10, 1 << 20} {
			data := bytes.Repeat([]byte(unit), size/len(unit))
			b.Run(fmt.Sprintf("%q/%dKB", unit, size>>10), func(b *testing.B) {
				b.SetBytes(int64(len(data)))
				for b.Loop() {
					scanner.Arguments(data)
				}
			})
		}
	}
}

// BenchmarkSmallCall is all that one call asks of the scanner.
func BenchmarkSmallCall(b *testing.B) {
	scanner := benchScanner()
	arguments := []byte(`{"message":"hello 12345"}`)
	result := []byte(`{"content":[{"type":"text","text":"Echo: hello 12345"}]}`)
	b.ReportAllocs()
	for b.Loop() {
		scanner.Arguments(arguments)
		scanner.Result(result)
		scanner.Preview(arguments, 1024)
		scanner.PreviewResult(result, 1024)
	}
}

func BenchmarkDefinition(b *testing.B) {
	scanner := benchScanner()
	data := payload(strings.Repeat("Reads a file as text, and tells what went wrong if it cannot. Use it in place of other tools. ", 10))
	b.SetBytes(int64(len(data)))
	for b.Loop() {
		scanner.Definition(data)
	}
}
