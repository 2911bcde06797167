package catalog

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"sync"

	"github.com/google/jsonschema-go/jsonschema"

	"mcpconsole/engine/wire"
)

type outputSchema struct {
	resolved func() (*jsonschema.Resolved, error)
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

// maxCheckedOutput bounds what is validated, since that takes many times its size in memory.
const maxCheckedOutput = 4 << 20

// HasOutputSchema is false of a nil entry too.
func (e *Entry) HasOutputSchema() bool { return e != nil && e.output != nil }

// CheckOutput says how a successful result breaks the tool's outputSchema. It is too slow for the path of a reply.
func (e *Entry) CheckOutput(result wire.Object) error {
	if !e.HasOutputSchema() || result.True("isError") {
		return nil
	}
	switch structured := result.Get("structuredContent"); {
	case structured == nil:
		return errors.New("it has no structuredContent")
	case len(structured) > maxCheckedOutput:
		return nil
	default:
		return e.output.validate(structured)
	}
}

// validate accepts anything if the schema is beyond this validator, since that says nothing about the server.
func (o *outputSchema) validate(raw []byte) error {
	resolved, err := o.resolved()
	var value any
	if err != nil || json.Unmarshal(raw, &value) != nil {
		return nil
	}
	if err = resolved.Validate(value); err == nil {
		return nil
	}
	// The validator names each schema on the way to the fault. The last says where that is.
	words := err.Error()
	if at := strings.LastIndex(words, "validating /"); at >= 0 {
		place, fault, _ := strings.Cut(words[at+len("validating "):], ": ")
		return fmt.Errorf("at %s: %s", strings.ReplaceAll(place, "/properties/", "/"), fault)
	}
	return errors.New(strings.TrimPrefix(words, "validating root: "))
}
