package upstream

import (
	"errors"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"mcpconsole/engine/wire"
)

// readScript reads a list whose pages come in this order, whatever the cursor. An empty page is a refusal.
func readScript(pages ...string) (Listing, error) {
	return readPages(wire.Lists[wire.Tools], func(wire.Object) (wire.Object, error) {
		page := pages[0]
		pages = pages[min(1, len(pages)-1):]
		if page == "" {
			return nil, wire.Errorf(wire.CodeInvalidParams, "bad cursor")
		}
		return wire.Members([]byte(page)), nil
	})
}

func page(name, rest string) string { return `{"tools":[{"name":"` + name + `"}]` + rest + `}` }

func TestEveryWayToEndAList(t *testing.T) {
	const empty = `,"nextCursor":""`
	for what, test := range map[string]struct {
		pages []string
		want  string
		err   error
	}{
		"null":                       {[]string{page("a", `,"nextCursor":null`), page("b", "")}, "a", nil},
		"empty, with more behind it": {[]string{page("a", empty), page("b", empty), page("c", "")}, "abc", nil},
		"empty, and then refused":    {[]string{page("a", empty), ""}, "a", nil},
		"empty, and from the start":  {[]string{page("a", `,"nextCursor":"2"`), page("b", empty), page("a", `,"nextCursor":"2"`)}, "ab", nil},
		"a number":                   {[]string{page("a", `,"nextCursor":2`), page("b", "")}, "ab", nil},
		"a page with no entries":     {[]string{`{"tools":null,"nextCursor":"2"}`, page("b", "")}, "b", nil},
		"a repeated cursor":          {[]string{page("a", `,"nextCursor":"2"`), page("b", `,"nextCursor":"2"`)}, "ab", ErrEndless},
	} {
		listing, err := readScript(test.pages...)
		var got strings.Builder
		for _, entry := range listing.Entries {
			got.WriteString(wire.Members(entry).Text("name"))
		}
		if got.String() != test.want || !errors.Is(err, test.err) {
			t.Errorf("%s: got %q and %v, want %q and %v", what, got.String(), err, test.want, test.err)
		}
	}
}

func TestAListExpiresWithItsFirstPageToDoSo(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		for ttl, want := range map[string]time.Duration{"500": 500 * time.Millisecond, "1e300": time.Minute, "-1": 0, `"soon"`: 0} {
			listing, _ := readScript(page("a", `,"ttlMs":60000,"nextCursor":"2"`), page("b", `,"ttlMs":`+ttl))
			if got := time.Until(listing.Expires); got != want {
				t.Errorf("with ttlMs %s it is fresh for %s, want %s", ttl, got, want)
			}
		}
	})
}
