package upstream

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"

	"mcpconsole/engine/wire"
)

// ErrEndless reports a list whose pages did not end within the limits.
var ErrEndless = errors.New("its pages never end")

// A Listing is all the pages of one list.
type Listing struct {
	Entries [][]byte
	// Expires is when the first of the pages stops being fresh. It is zero if the server gave no `ttlMs`.
	Expires time.Time
}

// List reads every page of a list. With an error it still returns the entries that came before.
func (l *Link) List(ctx context.Context, kind wire.ListKind) (Listing, error) {
	list := wire.Lists[kind]
	declared := l.Capabilities.Get(list.Capability) != nil
	// Some servers have tools and declare nothing.
	if !declared && kind != wire.Tools {
		return Listing{}, nil
	}
	listing, err := readPages(list, func(params wire.Object) (wire.Object, error) { return l.call(ctx, list.Method, params) })
	if refusal, ok := errors.AsType[*wire.Error](err); ok && (refusal.Code == wire.CodeMethodNotFound || !declared) {
		return listing, nil
	}
	return listing, err
}

// readPages follows the cursors. MCP makes an empty cursor a valid one, but many servers send it on their last page.
// So it is followed, and the list has ended if the server then refuses it or has nothing new.
func readPages(list wire.List, read func(params wire.Object) (wire.Object, error)) (listing Listing, err error) {
	const maxPages, maxEntries = 1000, 100_000
	const emptyCursor = `""`
	var params wire.Object
	cursors := map[string]bool{}
	names := map[string]bool{}
	isNew := func(entry []byte) bool { return !names[wire.Members(entry).Text(list.Key)] }
	size := 0
	for pages := 1; ; pages++ {
		page, err := read(params)
		entries := wire.Elements(page.Get(list.Field))
		if string(params.Get("cursor")) == emptyCursor {
			if _, refused := errors.AsType[*wire.Error](err); refused || err == nil && !slices.ContainsFunc(entries, isNew) {
				return listing, nil
			}
		}
		if err != nil {
			return listing, err
		}
		listing.add(page, entries)
		cursor := string(page.Get("nextCursor"))
		if cursor == "" || cursor == "null" || cursor == "false" {
			return listing, nil
		}
		size += len(page.Get(list.Field))
		if cursors[cursor] && cursor != emptyCursor || pages > maxPages || len(listing.Entries) > maxEntries || size > wire.MaxSize/4 {
			return listing, fmt.Errorf("%w, so reading stopped after %d", ErrEndless, pages)
		}
		for _, entry := range entries {
			names[wire.Members(entry).Text(list.Key)] = true
		}
		cursors[cursor] = true
		params = wire.Object{}.With("cursor", []byte(cursor))
	}
}

func (l *Listing) add(page wire.Object, entries [][]byte) {
	const maxTTL = 365 * 24 * time.Hour // A larger one could overflow.
	l.Entries = append(l.Entries, entries...)
	if page.Get("ttlMs") == nil {
		return
	}
	milliseconds, _ := strconv.ParseFloat(string(page.Get("ttlMs")), 64) // What is not a number counts as 0.
	expires := time.Now().Add(time.Duration(min(max(milliseconds, 0), float64(maxTTL.Milliseconds()))) * time.Millisecond)
	if l.Expires.IsZero() || expires.Before(l.Expires) {
		l.Expires = expires
	}
}
