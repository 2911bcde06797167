package audit

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/ncruces/go-sqlite3"
)

var errUnsound = errors.New("SQLite's check failed")

// Verify reads every page and index of the audit at path, and says what is wrong and what to do about it.
// An audit that does not exist is sound. Verify changes no record, and hosts may go on writing meanwhile.
func Verify(ctx context.Context, path string) error {
	l := newLog(path)
	if err := verify(ctx, l.path, "PRAGMA integrity_check(1)"); err != nil {
		return l.explain("read", err)
	}
	return nil
}

// verify runs one of SQLite's checks. It uses a connection of its own, because an older one has pages in its cache.
func verify(ctx context.Context, path, check string) error {
	db, err := openReader(path)
	if db == nil {
		return err
	}
	defer db.abandon()
	db.conn.SetInterrupt(ctx)
	findings, err := list(db, (*row).text, check)
	switch {
	case errors.Is(err, sqlite3.INTERRUPT):
		return ctx.Err()
	case len(findings) > 0 && findings[0] != "ok":
		// A line that names the database comes before the finding.
		return fmt.Errorf("%w: %s", errUnsound, findings[0][strings.LastIndexByte(findings[0], '\n')+1:])
	}
	return err
}
