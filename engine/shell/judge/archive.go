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

// checkArchive checks each member of an archive as a write to where it would be unpacked.
func (a *analysis) checkArchive(dir string, archive *programs.Archive) {
	if programs.IsUnknown(archive.Path+archive.Into) && !a.atRunTime {
		return
	}
	file := protect.ResolveIn(dir, archive.Path)
	into := protect.ResolveIn(dir, archive.Into)
	list := tarMembers
	if archive.Zip {
		list = zipMembers
	}
	err := fs.ErrPermission
	if info, statErr := os.Stat(file); statErr == nil && info.Mode().IsRegular() && archive.Path != "-" && a.mayRead(file) {
		var links []string
		err = list(file, func(name, link string) bool {
			parts := slices.DeleteFunc(strings.Split(strings.ReplaceAll(name, `\`, "/"), "/"), func(part string) bool { return part == "" })
			destination := path.Join(parts[min(archive.Strip, len(parts)):]...)
			if archive.Flat {
				destination = path.Base(name)
			}
			// A member may try to leave through "..", or through a link that came before it.
			if slices.Contains(parts, "..") || slices.ContainsFunc(links,
				func(link string) bool { return strings.HasPrefix(destination, link+"/") }) {
				return false
			}
			if link != "" {
				links = append(links, destination)
				if !a.kernelEnforces {
					a.checkNewLink(path.Join(into, destination), link)
				}
			}
			a.checkNewFile(into, destination)
			if target := path.Join(into, destination); exists(target) && !protect.IsDir(target) {
				a.recordUse(Use{Path: target, Mode: programs.Create})
			}
			return a.countFiles(1 + len(links)/100)
		})
	}
	if err != nil {
		a.addNeed(approvals.EachTime, "unpack an archive whose files cannot be checked beforehand", a.actor+" writes whatever the archive names")
	}
}

var errMemberRejected = errors.New("a member was not accepted")

// tarMembers calls accept with the name of each member, and with its target if it is a symbolic link. It fails at a device, or
// when accept returns false.
func tarMembers(file string, accept func(name, link string) bool) error {
	const maxUnpacked = 1 << 30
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
	limited := &io.LimitedReader{R: stream, N: maxUnpacked}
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
			return errMemberRejected
		}
	}
}

// zipMembers calls accept with the name of each member. It fails at a link, or when accept returns false.
func zipMembers(file string, accept func(name, link string) bool) error {
	archive, err := zip.OpenReader(file)
	if err != nil {
		return err
	}
	defer archive.Close()
	for _, member := range archive.File {
		if member.Mode()&fs.ModeSymlink != 0 || !accept(member.Name, "") {
			return errMemberRejected
		}
	}
	return nil
}
