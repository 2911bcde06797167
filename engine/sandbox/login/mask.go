package login

import (
	"bytes"
	"io"
	"net/http"
	"slices"
	"strings"

	"golang.org/x/text/transform"
)

// minSecret is the length of the shortest secret that is masked. A shorter one would turn up by chance.
const minSecret = 8

// mask overwrites the secrets that a server repeats in a response. Git's packs are left alone, since they carry checksums.
func mask(response *http.Response, secrets ...string) {
	m := masker{secrets: slices.DeleteFunc(secrets, func(secret string) bool { return len(secret) < minSecret })}
	for _, values := range response.Header {
		for i := range values {
			values[i], _, _ = transform.String(m, values[i])
		}
	}
	response.Status, _, _ = transform.String(m, response.Status)
	if !strings.HasPrefix(response.Header.Get("Content-Type"), "application/x-git-") {
		response.Body = struct {
			io.Reader
			io.Closer
		}{transform.NewReader(response.Body, m), response.Body}
	}
}

// A masker replaces each byte of a secret with an asterisk, so a stream keeps its length.
type masker struct {
	transform.NopResetter
	secrets []string
}

// Transform implements [transform.Transformer].
func (m masker) Transform(to, from []byte, atEOF bool) (written, read int, err error) {
	size := copy(to, from)
	piece := to[:size]
	for _, secret := range m.secrets {
		copy(piece, bytes.ReplaceAll(piece, []byte(secret), bytes.Repeat([]byte{'*'}, len(secret))))
	}
	if atEOF && size == len(from) {
		return size, size, nil
	}
	// What could be the start of a secret waits for the bytes that follow it. It is then read again, so no masked byte is kept back.
	safe := size
	for _, secret := range m.secrets {
		for start := max(0, size-len(secret)+1); start < safe; start++ {
			if strings.HasPrefix(secret, string(piece[start:])) {
				safe = start
			}
		}
	}
	switch {
	case size < len(from):
		err = transform.ErrShortDst
	case safe < size:
		err = transform.ErrShortSrc
	}
	return safe, safe, err
}
