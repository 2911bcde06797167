package catalog

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/google/jsonschema-go/jsonschema"

	"mcpconsole/engine/wire"
)

// checkTool finds the faults of structure at which clients drop a whole list. A full
// validator would also refuse patterns and dialects that clients accept.
func checkTool(tool wire.Object) error {
	if description := tool.Get("description"); description != nil && !wire.IsString(description) {
		return errors.New("description must be a string")
	}
	if annotations := tool.Get("annotations"); annotations != nil && !wire.IsObject(annotations) {
		return errors.New("annotations must be an object")
	}
	if tool.Object("inputSchema").Text("type") != "object" {
		return errors.New(`inputSchema must be an object with "type": "object"`)
	}
	for _, key := range [...]string{"inputSchema", "outputSchema"} {
		var schema any
		if raw := tool.Get(key); raw != nil {
			_ = json.Unmarshal(raw, &schema) // valid already; a number past float64 is of no concern here
			if err := checkSchema(schema); err != nil {
				return fmt.Errorf("%s%w", key, err)
			}
		}
	}
	return nil
}

var schemaTypes = []any{"object", "array", "string", "number", "integer", "boolean", "null"}

var checkedKeywords = []string{
	"type", "required", "enum", "properties", "$defs", "definitions", "items",
	"anyOf", "oneOf", "allOf", "prefixItems", "additionalProperties", "not",
}

// checkSchema's errors begin with the path from the schema to the fault.
func checkSchema(value any) error {
	schema, isObject := value.(map[string]any)
	if _, isBool := value.(bool); !isObject && !isBool {
		return errors.New(" must be a schema")
	}
	for _, keyword := range checkedKeywords {
		if operand, present := schema[keyword]; present {
			if err := checkKeyword(keyword, operand); err != nil {
				return fmt.Errorf(".%s%w", keyword, err)
			}
		}
	}
	return nil
}

func notAString(value any) bool {
	_, isString := value.(string)
	return !isString
}

func checkKeyword(keyword string, operand any) error {
	elements, isArray := operand.([]any)
	switch keyword {
	case "type":
		if !isArray {
			elements = []any{operand}
		}
		for _, name := range elements {
			if notAString(name) || !slices.Contains(schemaTypes, name) {
				return fmt.Errorf(" is %.40s, which is not a JSON Schema type", wire.Encode(name))
			}
		}
	case "required":
		if !isArray || slices.ContainsFunc(elements, notAString) {
			return errors.New(" must be an array of names")
		}
	case "enum":
		if !isArray {
			return errors.New(" must be an array")
		}
	case "properties", "$defs", "definitions":
		named, isObject := operand.(map[string]any)
		if !isObject {
			return errors.New(" must be an object")
		}
		for name, schema := range named {
			if err := checkSchema(schema); err != nil {
				return fmt.Errorf(".%s%w", name, err)
			}
		}
	case "additionalProperties", "not":
		return checkSchema(operand)
	default:
		if !isArray && keyword == "items" {
			return checkSchema(operand)
		} else if !isArray {
			return errors.New(" must be an array of schemas")
		}
		for at, schema := range elements {
			if err := checkSchema(schema); err != nil {
				return fmt.Errorf("[%d]%w", at, err)
			}
		}
	}
	return nil
}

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
