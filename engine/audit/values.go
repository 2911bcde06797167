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

// next returns the number of the next parameter. SQLite counts them from 1.
func (b *binder) next() int {
	b.bound++
	return b.bound
}

func (b *binder) keepFirst(err error) {
	if b.err == nil {
		b.err = err
	}
}

func (b *binder) int(values ...int64) {
	for _, value := range values {
		b.keepFirst(b.statement.BindInt64(b.next(), value))
	}
}

func (b *binder) text(values ...string) {
	for _, value := range values {
		b.keepFirst(b.statement.BindText(b.next(), value))
	}
}

func (b *binder) value(value any) {
	switch value := value.(type) {
	case string:
		b.text(value)
	case []byte:
		b.keepFirst(b.statement.BindBlob(b.next(), value))
	case int64:
		b.int(value)
	case time.Time:
		b.int(nanos(value))
	case bool:
		b.keepFirst(b.statement.BindBool(b.next(), value))
	default:
		b.keepFirst(fmt.Errorf("cannot store a %T", value))
	}
}

// A row gives a result's columns in order.
type row struct {
	statement *sqlite3.Stmt
	column    int
}

func (r *row) next() int {
	r.column++
	return r.column - 1
}

func (r *row) int() int64   { return r.statement.ColumnInt64(r.next()) }
func (r *row) text() string { return r.statement.ColumnText(r.next()) }

// blob returns bytes that are valid only until SQLite is next called.
func (r *row) blob() []byte { return r.statement.ColumnRawBlob(r.next()) }

func (r *row) time() time.Time {
	if n := r.int(); n != 0 {
		return time.Unix(0, n)
	}
	return time.Time{}
}

// nanos returns a time as it is stored. A time before 1970, such as the zero time, is 0, and a time after 2262 is the greatest number.
func nanos(t time.Time) int64 {
	switch seconds := t.Unix(); {
	case seconds < 0:
		return 0
	case seconds >= math.MaxInt64/int64(time.Second):
		return math.MaxInt64
	}
	return t.UnixNano()
}
