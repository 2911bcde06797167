package wire

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"net"
	"strings"
	"testing"
	"testing/iotest"
)

func TestRelayKeepsWhatItDoesNotKnow(t *testing.T) {
	sent := "{\"result\":{\"n\":9223372036854775807,\"content\":[\n{\"type\":\"hologram\",\"x\":1.10}\r\n],\"é\\n\":\"\\ud800\"}," +
		`"trace":[1],"jsonrpc":"2.0","id":7}`
	frame, err := Parse([]byte(sent))
	if err != nil {
		t.Fatal(err)
	}
	frame.ID = []byte(`"a"`)
	want := `{"jsonrpc":"2.0","id":"a","result":{"n":9223372036854775807,"content":[ {"type":"hologram","x":1.10}  ],"é\n":"\ud800"},` +
		`"trace":[1]}` + "\n"
	if got := string(frame.Line()); got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}

func TestParseStrictRefuses(t *testing.T) {
	call := func(params string) string {
		return `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":` + params + `}`
	}
	nested := func(depth int) string {
		return call(`{"a":` + strings.Repeat("[", depth-2) + strings.Repeat("]", depth-2) + `}`)
	}
	if _, err := ParseStrict([]byte(nested(MaxDepth))); err != nil {
		t.Errorf("at the depth limit: %v", err)
	}
	for _, test := range []struct{ raw, cause, id string }{
		{nested(MaxDepth + 1), "nested more than 512", "1"},
		{call(`{"name":"a","name":"b"}`), `"name" occurs twice`, "1"},
		{call(`{"name":"a","\u006eame":"b"}`), `"name" occurs twice`, "1"},
		{call(`{"arguments":{"x":[{"p":1,"p":2}]}}`), `"p" occurs twice`, "1"},
		{call(`{"arguments":{"a":0,"b":0,"c":0,"d":0,"e":0,"f":0,"g":0,"h":0,"i":0,"j":0,"i":1}}`), `"i" occurs twice`, "1"},
		{call(`{"name":"a","Name":"b"}`), `must be spelled "name"`, "1"},
		{call(`{"name":"a","argumentſ":{}}`), `must be spelled "arguments"`, "1"},
		{`{"jsonrpc":"2.0","id":1,"method":"ping","METHOD":"tools/call"}`, `must be spelled "method"`, "1"},
		{call(`[]`), "params must be an object", "1"},
		{call(`{"a":01}`), "not valid JSON", "1"},
		{call(`{"a":"\x"}`), "bad escape", "1"},
		{`{"jsonrpc":"2.0","id":null,"method":"ping"}`, "string or a number", ""},
		{`{"jsonrpc":"2.0","id":{},"method":"ping"}`, "string or a number", ""},
		{`{"id":1,"method":"ping"}`, `"jsonrpc"`, "1"},
		{`{"jsonrpc":"2.0","id":1,"method":7}`, "a string as its method", "1"},
		{`{"jsonrpc":"2.0","id":1,"method":"ping"} x`, "text follows", "1"},
		{`{"jsonrpc":"2.0","id":1`, "ends too soon", "1"},
		{`hello`, "not valid JSON", ""},
	} {
		frame, err := ParseStrict([]byte(test.raw))
		if err == nil || !strings.Contains(err.Error(), test.cause) || string(frame.ID) != test.id {
			t.Errorf("%.90s: got id %q and %v, want id %q and %q", test.raw, frame.ID, err, test.id, test.cause)
		}
	}
}

func TestReaderGoesOnPastAnOversizeLine(t *testing.T) {
	filler := strings.Repeat("x", 300<<10)
	for name, line := range map[string]string{
		"id first": `{"jsonrpc":"2.0","id":42,"result":{"text":"` + filler + `"}}`,
		"id last":  `{"result":{"id":1,"text":"` + filler + `"},"jsonrpc":"2.0","id":42}`,
	} {
		lines := NewReader(strings.NewReader(line + "\nnext\n"))
		lines.limit = 100 << 10
		_, err := lines.Next()
		if tooLarge, ok := errors.AsType[*TooLargeError](err); !ok || string(tooLarge.ID) != "42" {
			t.Errorf("%s: got %#v", name, err)
		}
		if next, _ := lines.Next(); string(next) != "next\n" {
			t.Errorf("%s: then %q", name, next)
		}
	}
}

// FuzzReader checks the reader against bytes.Lines, and the scanner against encoding/json.
func FuzzReader(f *testing.F) {
	for _, seed := range []string{
		"{\"jsonrpc\":\"2.0\",\"id\":1,\"method\":\"a\",\"params\":{\"b\":[1e3,-0.5,null,\"\\u00e9\"]}}\r\n\n \nbanner",
		`{"jsonrpc":"2.0","id":"x","error":{"code":-1,"message":"m"}}`, `[{"a":1},2]`, "\"0123456789\x01\"", `{"a":tru}`, "\x00",
		strings.Repeat("long ", 40) + "\nshort\n" + strings.Repeat("longer ", 90),
	} {
		f.Add([]byte(seed), uint8(7))
	}
	f.Fuzz(func(t *testing.T, data []byte, size uint8) {
		var source io.Reader = bytes.NewReader(data)
		if size%2 == 0 {
			source = iotest.DataErrReader(iotest.HalfReader(source))
		}
		lines := &Reader{source: source, limit: MaxSize, buffer: make([]byte, int(size)+1)}
		for want := range bytes.Lines(data) {
			if len(bytes.TrimSpace(want)) == 0 {
				continue
			}
			if got, err := lines.Next(); err != nil || !bytes.Equal(got, want) {
				t.Fatalf("got %q, %v; want %q", got, err, want)
			}
			if err := (&scanner{data: want}).document(nil); (err == nil) != json.Valid(want) && len(want) < MaxDepth {
				t.Fatalf("%q: the scanner says %v", want, err)
			}
			if frame, err := ParseStrict(want); err == nil {
				line := frame.Line()
				again, err := Parse(line)
				if id, _ := PeekReply(line); err != nil || again.Method != frame.Method || !json.Valid(line) || (id != nil) != frame.IsReply() {
					t.Fatalf("%q became %q: %v", want, line, err)
				}
			}
		}
		if _, err := lines.Next(); !errors.Is(err, io.EOF) {
			t.Fatalf("at the end: %v", err)
		}
	})
}

func TestOutboxKeepsOrderAndNeverBlocks(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	conn, err := net.Dial("tcp", listener.Addr().String())
	if err != nil {
		t.Fatal(err)
	}
	peer, err := listener.Accept()
	if err != nil {
		t.Fatal(err)
	}
	defer peer.Close()

	outbox := NewOutbox(conn)
	var want bytes.Buffer
	for n := range 400 {
		line := bytes.Repeat([]byte{byte(n)}, n*n/2+1)
		want.Write(line)
		if err := outbox.Send(line); err != nil {
			t.Fatal(err)
		}
	}
	if err := outbox.Send(make([]byte, maxBacklog)); !errors.Is(err, ErrNotReading) {
		t.Errorf("past the bound: %v", err)
	}
	go func() {
		outbox.Flush()
		conn.Close()
	}()
	if got, _ := io.ReadAll(peer); !bytes.Equal(got, want.Bytes()) {
		t.Errorf("got %d bytes, which are not the %d sent", len(got), want.Len())
	}
}
