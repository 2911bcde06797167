package catalog

import (
	"encoding/json"
	"errors"
	"sync"
	"sync/atomic"

	"github.com/google/jsonschema-go/jsonschema"

	"mcpconsole/engine/wire"
)

type outputSchema struct {
	resolved func() (*jsonschema.Resolved, error)
	checking atomic.Bool
}

func newOutputSchema(raw []byte) *outputSchema {
	return &outputSchema{resolved: sync.OnceValues(func() (*jsonschema.Resolved, error) {
		var schema jsonschema.Schema
		if err := json.Unmarshal(raw, &schema); err != nil {
			return nil, err
		}
		return schema.Resolve(nil)
	})}
}

// CheckResult compares a successful result with the tool's outputSchema, in the
// background, and reports the first that breaks it. It is a diagnosis and must not
// slow calls, so results that arrive during a check are passed over.
func (e *Entry) CheckResult(result wire.Object, broken func(error)) {
	if e.output == nil || !e.output.checking.CompareAndSwap(false, true) {
		return
	}
	go func() {
		resolved, err := e.output.resolved()
		if err != nil {
			return // a schema beyond this validator says nothing about the server
		}
		var value any
		if raw := result.Get("structuredContent"); raw == nil {
			err = errors.New("it has no structuredContent")
		} else if json.Unmarshal(raw, &value) == nil {
			err = resolved.Validate(value)
		}
		if err != nil {
			broken(err)
			return
		}
		e.output.checking.Store(false)
	}()
}
