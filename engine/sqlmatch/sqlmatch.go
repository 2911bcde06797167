// Package sqlmatch lets an SQLite query match words and projects exactly as a [record.Filter] does.
package sqlmatch

import (
	"errors"
	"slices"
	"unsafe"

	"github.com/ncruces/go-sqlite3"

	"mcpconsole/engine/record"
)

// Define adds three SQL functions. has_project(wanted, project) is [record.Filter.MatchProject]. has_word(word, text...) is
// true if any text holds the word in any case. SQLite's LIKE cannot do this, since it folds only ASCII and stops at a NUL byte.
// json_has_word(word, json...) does the same for the text that JSON stands for.
func Define(conn *sqlite3.Conn) error {
	const flags = sqlite3.DETERMINISTIC | sqlite3.DIRECTONLY
	return errors.Join(
		conn.CreateFunction("has_project", 2, flags, hasProject),
		conn.CreateFunction("has_word", -1, flags, hasWord(record.ContainsFold)),
		conn.CreateFunction("json_has_word", -1, flags, hasWord(record.JSONContainsFold)),
	)
}

func hasProject(ctx sqlite3.Context, args ...sqlite3.Value) {
	ctx.ResultBool(record.Filter{Project: view(args[0])}.MatchProject(view(args[1])))
}

func hasWord(contains func(text, word string) bool) sqlite3.ScalarFunction {
	return func(ctx sqlite3.Context, args ...sqlite3.Value) {
		word := view(args[0])
		ctx.ResultBool(slices.ContainsFunc(args[1:], func(text sqlite3.Value) bool { return contains(view(text), word) }))
	}
}

// view returns a string that points into SQLite's memory, and must not outlive the function's call. This spares a copy of every row.
func view(value sqlite3.Value) string {
	text := value.RawText()
	return unsafe.String(unsafe.SliceData(text), len(text))
}
