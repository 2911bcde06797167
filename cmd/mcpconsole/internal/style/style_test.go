package style

import (
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"strings"
	"testing"
)

const moduleRoot = "../../../.."

func checkSource(t *testing.T, name string, source []byte) []breach {
	t.Helper()
	files := token.NewFileSet()
	file, err := parser.ParseFile(files, name, source, parser.SkipObjectResolution)
	if err != nil {
		t.Fatal(err)
	}
	return check(files, file)
}

func TestModuleKeepsTheHouseStyle(t *testing.T) {
	module := os.DirFS(moduleRoot)
	if _, err := fs.Stat(module, "go.mod"); err != nil {
		t.Fatalf("%s is not the module's root: %v", moduleRoot, err)
	}
	err := fs.WalkDir(module, ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || path == "." {
			return err
		}
		if entry.IsDir() && (strings.HasPrefix(entry.Name(), ".") || entry.Name() == "testdata") {
			return fs.SkipDir
		}
		if entry.IsDir() || !strings.HasSuffix(path, ".go") {
			return nil
		}
		source, err := fs.ReadFile(module, path)
		if err != nil {
			return err
		}
		for _, b := range checkSource(t, path, source) {
			t.Errorf("%s:%d: %s", path, b.line, b.problem)
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
}

func TestRules(t *testing.T) {
	for statement, want := range map[string]int{
		"if err := f(); err != nil {}":           0,
		"if n, err = f(); err != nil {}":         0,
		"if c.err = f(); c.err != nil {}":        0,
		"if a, b := f(), g(); a != b {}":         0,
		"switch n := f(); { case n > 1: }":       0,
		"switch n := f(); n {}":                  0,
		"switch v := f(); v.(type) {}":           0,
		"for i := 0; i < n; i++ {}":              0,
		"defer func() { f() }()":                 0,
		"defer func() { f(); g() }()":            1,
		"if f(); err != nil {}":                  1,
		"if n++; n > 1 {}":                       1,
		"if n += 2; n > 1 {}":                    1,
		"if c <- 1; ok {}":                       1,
		"if n = f(); ok {}":                      1,
		"if c.a = f(); c.b {}":                   1,
		"if n, err = 0, f(); err != nil {}":      1,
		"if ok {} else if f(); ok {}":            1,
		"switch f(); { case ok: }":               1,
		"switch n := f(); { case ok: print(n) }": 1,
		"switch f(); v.(type) {}":                1,
	} {
		found := checkSource(t, "example.go", []byte("package p\nfunc _() {\n"+statement+"\n}"))
		if len(found) != want || want > 0 && found[0].line != 3 {
			t.Errorf("%s: found %v, want %d on line 3", statement, found, want)
		}
	}
}
