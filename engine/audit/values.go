package audit

import (
	"fmt"
	"math"
	"time"

	"github.com/ncruces/go-sqlite3"
)

// A binder fills a statement's parameters in order, and keeps the first error.
type binder struct {
	statement *sqlite3.Stmt
	bound     int
	err       error
}

func (b *binder) next() int { b.bound++; return b.bound }

func (b *binder) note(err error) {
	if b.err == nil {
		b.err = err
	}
}

func (b *binder) int(values ...int64) {
	for _, value := range values {
		b.note(b.statement.BindInt64(b.next(), value))
	}
}

func (b *binder) text(values ...string) {
	for _, value := range values {
		b.note(b.statement.BindText(b.next(), value))
	}
}

func (b *binder) value(value any) {
	switch value := value.(type) {
	case string:
		b.text(value)
	case int64:
		b.int(value)
	case time.Time:
		b.int(nanos(value))
	case bool:
		b.note(b.statement.BindBool(b.next(), value))
	case []byte:
		b.note(b.statement.BindBlob(b.next(), value))
	default:
		b.note(fmt.Errorf("cannot store a %T", value))
	}
}

// A row gives a result's columns in order.
type row struct {
	statement *sqlite3.Stmt
	column    int
}

func (r *row) next() int    { r.column++; return r.column - 1 }
func (r *row) int() int64   { return r.statement.ColumnInt64(r.next()) }
func (r *row) text() string { return r.statement.ColumnText(r.next()) }

func (r *row) time() time.Time {
	if n := r.int(); n != 0 {
		return time.Unix(0, n)
	}
	return time.Time{}
}

// nanos stores the zero time as 0, and any time beyond the year 2262 as that.
func nanos(t time.Time) int64 {
	switch seconds := t.Unix(); {
	case seconds < 0:
		return 0
	case seconds >= math.MaxInt64/int64(time.Second):
		return math.MaxInt64
	}
	return t.UnixNano()
}
