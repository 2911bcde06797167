package main

// This file is a registry on loopback with one package, greet, for each kind of tool.

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"crypto/sha512"
	"encoding/base64"
	"fmt"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/fstest"
)

type files map[string]string

func (f files) under(prefix string) fs.FS {
	tree := fstest.MapFS{}
	for name, content := range f {
		tree[prefix+name] = &fstest.MapFile{Data: []byte(content), Mode: 0o755}
	}
	return tree
}

func tarball(t *testing.T, tree fs.FS) string {
	var archive bytes.Buffer
	compressor := gzip.NewWriter(&archive)
	writer := tar.NewWriter(compressor)
	wantEqual(t, "the tarball", fmt.Sprint(addFiles(tree, func(name string, data []byte) error {
		if err := writer.WriteHeader(&tar.Header{Name: name, Mode: 0o755, Size: int64(len(data))}); err != nil {
			return err
		}
		_, err := writer.Write(data)
		return err
	}), writer.Close(), compressor.Close()), "<nil> <nil> <nil>")
	return archive.String()
}

func zipFile(t *testing.T, tree fs.FS) string {
	var archive bytes.Buffer
	writer := zip.NewWriter(&archive)
	wantEqual(t, "the zip file", fmt.Sprint(addFiles(tree, func(name string, data []byte) error {
		file, err := writer.Create(name)
		if err == nil {
			_, err = file.Write(data)
		}
		return err
	}), writer.Close()), "<nil> <nil>")
	return archive.String()
}

// addFiles leaves out directories, which Go's modules must not have.
func addFiles(tree fs.FS, add func(name string, data []byte) error) error {
	return fs.WalkDir(tree, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		data, _ := fs.ReadFile(tree, name)
		return add(name, data)
	})
}

// serveRegistry returns the address of a registry for npm at /npm, Python at /pypi, Go at /go and Cargo at /cargo.
func serveRegistry(t *testing.T) string {
	const (
		wheelName = "greet-1.0.0-py3-none-any.whl"
		goMod     = "module example.invalid/greet\n"
	)
	npm := tarball(t, files{
		"package.json": `{"name": "greet", "version": "1.0.0", "bin": {"greet": "index.js"}}`,
		"index.js":     "#!/usr/bin/env node\nconsole.log('hello from greet')\n",
	}.under("package/"))
	crate := tarball(t, files{
		"Cargo.toml": "[package]\nname = 'greet'\nversion = '1.0.0'\n", "src/lib.rs": `pub const TEXT: &str = "hello from greet";`,
	}.under("greet-1.0.0/"))
	integrity := sha512.Sum512([]byte(npm))
	pages := files{
		"/npm/greet.tgz": npm,
		"/npm/greet": `{"name": "greet", "dist-tags": {"latest": "1.0.0"}, "versions": {"1.0.0": {"name": "greet", "version": "1.0.0",
			"bin": {"greet": "index.js"},
			"dist": {"tarball": "@URL/npm/greet.tgz", "integrity": "sha512-` + base64.StdEncoding.EncodeToString(integrity[:]) + `"}}}}`,
		"/pypi/greet/": `<!DOCTYPE html><a href="/pypi/` + wheelName + `">` + wheelName + `</a>`,
		"/pypi/" + wheelName: zipFile(t, files{
			"greet.py":                       "print('hello from greet')\n",
			"greet-1.0.0.dist-info/METADATA": "Metadata-Version: 2.1\nName: greet\nVersion: 1.0.0\n",
			"greet-1.0.0.dist-info/WHEEL":    "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
			"greet-1.0.0.dist-info/RECORD":   "greet.py,,\n",
		}.under("")),
		"/go/example.invalid/greet/@v/v1.0.0.info": `{"Version": "v1.0.0"}`,
		"/go/example.invalid/greet/@v/v1.0.0.mod":  goMod,
		"/go/example.invalid/greet/@v/v1.0.0.zip": zipFile(t, files{
			"go.mod": goMod, "greet.go": "package greet\n\nconst Text = \"hello from greet\"\n",
		}.under("example.invalid/greet@v1.0.0/")),
		"/cargo/config.json":          `{"dl": "@URL/cargo"}`,
		"/cargo/greet/1.0.0/download": crate,
		"/cargo/gr/ee/greet": fmt.Sprintf(`{"name":"greet","vers":"1.0.0","deps":[],"features":{},"yanked":false,"cksum":"%x"}`,
			sha256.Sum256([]byte(crate))),
		"/api/greeting": `{"text": "hello from greet"}`,
	}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		page, found := pages[r.URL.Path]
		if !found {
			http.NotFound(w, r)
			return
		}
		if strings.HasPrefix(page, "{") {
			w.Header().Set("Content-Type", "application/json")
			page = strings.ReplaceAll(page, "@URL", "http://"+r.Host)
		}
		fmt.Fprint(w, page)
	}))
	t.Cleanup(server.Close)
	return server.URL
}
