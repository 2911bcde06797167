package judge

import (
	"archive/tar"
	"archive/zip"
	"bufio"
	"bytes"
	"compress/bzip2"
	"compress/gzip"
	"errors"
	"io"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"

	"mcpconsole/approvals"
	"mcpconsole/engine/protect"
	"mcpconsole/engine/shell/programs"
)

// unpack checks every member of an archive as the write that it is.
func (q *inquiry) unpack(dir string, archive *programs.Archive) {
	if programs.IsUnknown(archive.Path+archive.Into) && !q.final {
		return
	}
	file, into := protect.ResolveIn(dir, archive.Path), protect.ResolveIn(dir, archive.Into)
	list := tarMembers
	if archive.Zip {
		list = zipMembers
	}
	err := fs.ErrPermission
	if info, statErr := os.Stat(file); statErr == nil && info.Mode().IsRegular() && archive.Path != "-" && q.mayRead(file) {
		var links []string
		err = list(file, func(name, link string) bool {
			parts := slices.DeleteFunc(strings.Split(strings.ReplaceAll(name, `\`, "/"), "/"), func(part string) bool { return part == "" })
			landing := path.Join(parts[min(archive.Strip, len(parts)):]...)
			if archive.Flat {
				landing = path.Base(name)
			}
			// A member may try to leave through "..", or through a link that came before it.
			if slices.Contains(parts, "..") || slices.ContainsFunc(links, func(link string) bool { return strings.HasPrefix(landing, link+"/") }) {
				return false
			}
			if link != "" {
				if links = append(links, landing); !q.kernel {
					q.linksTo(path.Join(into, landing), link)
				}
			}
			q.arrives(into, landing)
			if target := path.Join(into, landing); exists(target) && !isDir(target) {
				q.record(Use{Path: target, Mode: programs.Create})
			}
			return q.visit(1 + len(links)/100)
		})
	}
	if err != nil {
		q.need(approvals.EachTime, "unpack an archive whose members cannot be vouched for", q.actor+" writes whatever the archive names")
	}
}

var errStopped = errors.New("a member was not accepted")

func tarMembers(file string, accept func(name, link string) bool) error {
	const mostUnpacked = 1 << 30
	f, err := os.Open(file)
	if err != nil {
		return err
	}
	defer f.Close()
	buffered := bufio.NewReader(f)
	var stream io.Reader = buffered
	switch magic, _ := buffered.Peek(3); {
	case bytes.HasPrefix(magic, []byte("\x1f\x8b")):
		if stream, err = gzip.NewReader(buffered); err != nil {
			return err
		}
	case string(magic) == "BZh":
		stream = bzip2.NewReader(buffered)
	}
	limited := &io.LimitedReader{R: stream, N: mostUnpacked}
	for members := tar.NewReader(limited); ; {
		header, err := members.Next()
		switch {
		case errors.Is(err, io.EOF) && limited.N > 0:
			return nil
		case err != nil:
			return err
		case header.Typeflag == tar.TypeChar, header.Typeflag == tar.TypeBlock,
			header.Typeflag == tar.TypeLink && !accept(header.Linkname, ""),
			header.Typeflag == tar.TypeSymlink && !accept(header.Name, header.Linkname),
			header.Typeflag != tar.TypeSymlink && !accept(header.Name, ""):
			return errStopped
		}
	}
}

func zipMembers(file string, accept func(name, link string) bool) error {
	archive, err := zip.OpenReader(file)
	if err != nil {
		return err
	}
	defer archive.Close()
	for _, member := range archive.File {
		if member.Mode()&fs.ModeSymlink != 0 || !accept(member.Name, "") {
			return errStopped
		}
	}
	return nil
}
