//go:build linux

package bench

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"mcpconsole/cmd/mcpconsole/internal/rig"
	"mcpconsole/engine/wire"
)

const (
	largest = 1 << 20
	// image is the one kind of result that is not a block of text.
	image = "image"
)

// A payload is what a call carries besides a few words. A nil one makes a small call.
type payload struct {
	// arguments returns the call's further arguments, each with a comma before it.
	arguments func(id int64) string
	// result is the text or the image that must come back, escaped for a JSON string.
	result []byte
}

// A corpus is the file from which the echo server cuts its results. It holds texts of several kinds, escaped for a JSON string.
type corpus struct {
	data   []byte
	kinds  []string
	starts map[string]int
}

// newCorpus keeps only ASCII, because one other character in a result halves the speed of the npm peer.
func newCorpus(b *testing.B) *corpus {
	c := &corpus{starts: map[string]int{}}
	add := func(kind string, text []byte) {
		text = slices.DeleteFunc(text, func(c byte) bool { return c > '~' || c < ' ' && c != '\n' && c != '\t' })
		c.kinds = append(c.kinds, kind)
		c.starts[kind] = len(c.data)
		escaped := wire.Encode(string(bytes.Repeat(text, largest/len(text)+1)))
		c.data = append(c.data, escaped[1:][:largest]...)
	}
	modules := rig.Installed(b, "npm/node_modules")
	add("Go", filesIn(b, filepath.Join(goRoot(b), "src/net/http"), "*.go"))
	add("JavaScript", filesIn(b, filepath.Join(modules, "@modelcontextprotocol/sdk/dist/esm"), "*.js"))
	add("JSON", filesIn(b, modules, "package.json"))
	add("prose", filesIn(b, filepath.Join(goRoot(b), "src/testdata"), "*.txt"))
	add("logs", logLines())
	noise := make([]byte, largest)
	_, _ = rand.NewChaCha8([32]byte{}).Read(noise) // It never fails.
	add(image, base64.StdEncoding.AppendEncode(nil, noise))
	return c
}

// filesIn joins the files below a directory whose names match a pattern.
func filesIn(b *testing.B, dir, pattern string) (all []byte) {
	must(b, filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if matches, _ := filepath.Match(pattern, filepath.Base(path)); err != nil || !matches || entry.IsDir() {
			return err
		}
		content, err := os.ReadFile(path)
		all = append(all, content...)
		return err
	}))
	return all
}

// logLines are those of a made-up web service.
func logLines() (all []byte) {
	random := rand.New(rand.NewPCG(1, 2))
	paths := []string{"/api/items", "/api/session", "/oauth/token", "/static/app.js", "/healthz"}
	for at := time.Unix(1e9, 0).UTC(); len(all) < largest; at = at.Add(time.Duration(random.IntN(1e9))) {
		const line = `%s level=info msg="request handled" url=https://example.com%s?page=%d status=200 trace=%016x took=%dms` + "\n"
		path := paths[random.IntN(len(paths))]
		all = fmt.Appendf(all, line, at.Format(time.RFC3339Nano), path, random.IntN(99), random.Uint64(), random.IntN(500))
	}
	return all
}

// cut returns up to size bytes of one kind of text, and does not end within an escape.
func (c *corpus) cut(kind string, size int) []byte {
	return bytes.TrimRight(c.data[c.starts[kind]:][:size], `\`)
}

// read asks for a result of some size.
func (c *corpus) read(kind string, size int) *payload {
	if size == 0 {
		return nil
	}
	result := c.cut(kind, size)
	arguments := fmt.Sprintf(`,"from":%d,"size":%d,"image":%v`, c.starts[kind], len(result), kind == image)
	return &payload{func(int64) string { return arguments }, result}
}

// write has the server replace one of the files in a directory with 2 KB of source, which differs from call to call.
func (c *corpus) write(dir string) *payload {
	const files = 4 * sessions
	return &payload{arguments: func(id int64) string {
		return fmt.Sprintf(`,"path":"%s/file%d.go","content":"// %d\n%s"`, dir, id%files, id, c.cut("Go", 2<<10))
	}}
}
