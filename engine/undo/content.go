package undo

// This file moves the content of files into the store and out of it. A file is cut into chunks of one size, so that a file which
// grows, or changes in one place, shares the rest with its earlier versions.

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/klauspost/compress/zstd"

	"mcpconsole/approvals"
)

const (
	chunkSize = 256 << 10
	// maxReaders is how many files are read and compressed at once.
	maxReaders = 4
	// chunkSQL selects a chunk by its hash. The index has only the start of each, so that it fits in memory.
	chunkSQL = "chunks WHERE substr(hash, 1, 6) = substr(?1, 1, 6) AND hash = ?1"
)

// The options below are valid, so neither constructor fails.
var (
	encoder = sync.OnceValue(func() *zstd.Encoder {
		encoder, _ := zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithEncoderConcurrency(maxReaders),
			zstd.WithWindowSize(chunkSize), zstd.WithEncoderCRC(false), zstd.WithLowerEncoderMem(true))
		return encoder
	})
	decoder = sync.OnceValue(func() *zstd.Decoder {
		decoder, _ := zstd.NewReader(nil, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxMemory(chunkSize))
		return decoder
	})
	chunkBuffers = sync.Pool{New: func() any { return new([chunkSize]byte) }}
)

// isAbsent reports whether an error says that no file has the path.
func isAbsent(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR)
}

// describe returns the entry of a file without its content, and says why that is to be omitted, if the file alone tells.
func (s Settings) describe(path string, info fs.FileInfo) entry {
	e := entryOf(info)
	if e.kind == nothing || e.kind == link {
		return e
	}
	_, closed := s.Protected.Find(path)
	if !closed && e.kind == regular && detailsOf(info).links > 1 {
		_, closed = s.Protected.FindContent(path)
	}
	switch {
	case closed:
		e.omitted = protected
	case e.size > s.MaxFileSize:
		e.omitted = tooLarge
	}
	return e
}

// A fileReader reads the state of paths.
type fileReader struct {
	Settings
	// within, if set, is the directory that holds the paths. No link can lead a read out of it.
	within *os.Root
	// dir is the directory in it that was last read from. It stays open for the next file, until close is called.
	dir     *os.Root
	dirPath string
	// keep, if set, takes each chunk of content.
	keep func(hash, chunk []byte) error
}

// read returns the whole entry of a path.
func (r *fileReader) read(path string) (entry, error) {
	started := time.Now()
	info, err := os.Lstat(path)
	if isAbsent(err) {
		return entry{}, nil
	} else if err != nil {
		return entry{}, err
	}
	e := r.describe(path, info)
	switch {
	case e.kind == link:
		e.content, err = os.Readlink(path)
	case e.kind == regular && e.omitted == held:
		e, err = r.readFile(path)
	}
	switch {
	case isAbsent(err):
		return entry{}, nil
	case errors.Is(err, fs.ErrPermission):
		e = entryOf(info)
		e.omitted = unreadable
	case err != nil:
		return entry{}, err
	}
	e.distrustIfFresh(started)
	return e, nil
}

func (r *fileReader) open(path string) (*os.File, error) {
	if r.within == nil || !approvals.Within(r.within.Name(), path) {
		return os.OpenFile(path, openToRead, 0)
	}
	if dir := filepath.Dir(path); r.dir == nil || dir != r.dirPath {
		r.close()
		opened, err := r.within.OpenRoot(relative(r.within.Name(), dir))
		if err != nil {
			return nil, err
		}
		r.dir, r.dirPath = opened, dir
	}
	return r.dir.OpenFile(filepath.Base(path), openToRead, 0)
}

func (r *fileReader) close() {
	if r.dir != nil {
		r.dir.Close()
	}
	r.dir = nil
}

func (r *fileReader) readFile(path string) (entry, error) {
	file, err := r.open(path)
	if err != nil {
		return entry{}, err
	}
	defer file.Close()
	// Another file may have taken the path since it was looked at.
	info, err := file.Stat()
	if err != nil {
		return entry{}, err
	}
	e := r.describe(path, info)
	if e.kind != regular || e.omitted != held {
		return e, nil
	}
	source := io.LimitReader(file, e.size)
	if filepath.Base(path) == "index" {
		whole, err := io.ReadAll(source)
		if err != nil {
			return entry{}, err
		}
		e.meaning = meaningOfIndex(whole)
		source = bytes.NewReader(whole)
	}
	e.content, err = r.readChunks(source)
	return e, err
}

func (r *fileReader) readChunks(source io.Reader) (hashes string, err error) {
	buffer, _ := chunkBuffers.Get().(*[chunkSize]byte)
	defer chunkBuffers.Put(buffer)
	var all strings.Builder
	for {
		length, err := io.ReadFull(source, buffer[:])
		if errors.Is(err, io.EOF) {
			return all.String(), nil
		} else if err != nil && !errors.Is(err, io.ErrUnexpectedEOF) {
			return "", err
		}
		hash := sha256.Sum256(buffer[:length])
		all.Write(hash[:])
		if r.keep != nil {
			if err := r.keep(hash[:], buffer[:length]); err != nil {
				return "", err
			}
		}
	}
}

// A chunkWriter stores chunks within one transaction. It is safe for concurrent use.
type chunkWriter struct {
	mu sync.Mutex
	db *database
	// taken are the hashes that some reader has come to, since another may get there before that chunk is stored.
	taken map[string]bool
}

func (w *chunkWriter) keep(hash, chunk []byte) error {
	w.mu.Lock()
	known := w.taken[string(hash)]
	w.taken[string(hash)] = true
	var err error
	if !known {
		err = w.db.row("SELECT 1 FROM "+chunkSQL, []any{hash}, &known)
	}
	w.mu.Unlock()
	if known || err != nil {
		return err
	}
	data := w.db.key.Seal(nil, nil, encoder().EncodeAll(chunk, nil), nil)
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.db.exec("INSERT INTO chunks (hash, data) VALUES (?, ?)", hash, data)
}

var errContentGone = errors.New("its content is no longer in the store, or is damaged there")

// copyContent writes out the content of a file's entry, and checks each chunk against its hash.
func (s *Store) copyContent(to io.Writer, e entry) error {
	for hash := range slices.Chunk([]byte(e.content), sha256.Size) {
		var compressed []byte
		err := s.reader.use(func(db *database) error {
			var data []byte
			err := db.row("SELECT data FROM "+chunkSQL, []any{hash}, &data)
			compressed, _ = db.key.Open(nil, nil, data, nil) // What cannot be decrypted is empty, and so fails the check below.
			return err
		})
		if err != nil {
			return err
		}
		chunk, err := decoder().DecodeAll(compressed, nil)
		if found := sha256.Sum256(chunk); err != nil || !bytes.Equal(found[:], hash) {
			return errContentGone
		}
		if _, err := to.Write(chunk); err != nil {
			return err
		}
	}
	return nil
}
