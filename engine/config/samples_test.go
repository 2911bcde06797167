//go:build unix

package config

import (
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

const projectRoot = "../.."

var (
	fencedSample = regexp.MustCompile("(?ms)^ *```toml\r?\n(.*?)^ *```")
	// inlineSample matches `key = value` and `[table] key = value` in running text.
	inlineSample = regexp.MustCompile("`(?:(\\[\\w+\\]) )?(([a-z_.]+) = [^`\n]+)`")
	// continuation matches a sample that adds a table to the server of the sample before it.
	continuation = regexp.MustCompile(`^\[mcp\.\w+\.\w+\]`)
)

// samplesIn returns the TOML of a manual's page, each sample as a whole file.
func samplesIn(page string) (samples []string) {
	previous := ""
	for _, match := range fencedSample.FindAllStringSubmatch(page, -1) {
		sample := match[1]
		if continuation.MatchString(sample) {
			sample = previous + sample
		}
		samples = append(samples, sample)
		previous = sample
	}
	for _, match := range inlineSample.FindAllStringSubmatch(page, -1) {
		header, statement, key := match[1], match[2], match[3]
		switch {
		case header != "" || strings.Contains(key, "."):
			samples = append(samples, header+"\n"+statement)
		case tableOf(key) != "":
			samples = append(samples, "["+tableOf(key)+"]\n"+statement)
		default:
			for _, setting := range programServer.settings() {
				if setting.Name() == key {
					samples = append(samples, "[mcp.x]\ncommand = 'x'\n"+statement)
				}
			}
		}
	}
	return samples
}

// wantUsable loads the file at path, with every variable that it names set.
func wantUsable(t *testing.T, s *scratch, path string) {
	t.Helper()
	content, err := os.ReadFile(path)
	s.must(err)
	s.File = path
	for _, match := range reference().FindAllStringSubmatch(string(content), -1) {
		s.Environ = append(s.Environ, match[1]+"=value")
	}
	c, err := Load(s.Source)
	if err != nil {
		t.Fatalf("%v\n%s", err, content)
	}
	problems := c.Notices
	for _, server := range c.Servers {
		// A sample may name a file in the reader's home directory.
		if server.Fault != "" && !strings.HasPrefix(server.Fault, "cannot read "+s.UserHome) {
			problems = append(problems, server.Fault)
		}
	}
	if len(problems) > 0 {
		t.Errorf("%q\n%s", problems, content)
	}
}

func TestEverySampleInTheManualLoads(t *testing.T) {
	pages, _ := filepath.Glob(projectRoot + "/docs/*.md")
	count := 0
	for _, page := range append(pages, projectRoot+"/README.md") {
		content, err := os.ReadFile(page)
		if err != nil {
			t.Fatal(err)
		}
		for _, sample := range samplesIn(string(content)) {
			count++
			t.Run(filepath.Base(page), func(t *testing.T) {
				s := newScratch(t)
				s.must(os.MkdirAll(filepath.Join(s.UserHome, "src", "my-server"), 0o700)) // The cwd of a server that the reader is writing.
				wantUsable(t, s, s.write("sample.toml", sample))
			})
		}
	}
	if count < 10 {
		t.Errorf("found only %d samples", count)
	}
}

func TestEveryExampleFileLoads(t *testing.T) {
	files := []string{projectRoot + "/config.toml.example"}
	err := filepath.WalkDir(projectRoot+"/examples", func(path string, _ fs.DirEntry, err error) error {
		if filepath.Ext(path) == ".toml" {
			files = append(files, path)
		}
		return err
	})
	if err != nil || len(files) < 2 {
		t.Fatalf("found %v: %v", files, err)
	}
	for _, file := range files {
		t.Run(filepath.Base(file), func(t *testing.T) { wantUsable(t, newScratch(t), file) })
	}
}

func TestTheManualNamesEverySetting(t *testing.T) {
	page, err := os.ReadFile(projectRoot + "/docs/configuration.md")
	if err != nil {
		t.Fatal(err)
	}
	wantNamed := func(key string) {
		if !regexp.MustCompile("[`.]" + key + "[`\\]]").Match(page) {
			t.Errorf("docs/configuration.md does not name %s", key)
		}
	}
	for _, table := range tables {
		for _, setting := range table.settings {
			wantNamed(setting.Name())
		}
	}
	for _, setting := range serverSettings {
		wantNamed(setting.Name())
	}
}
