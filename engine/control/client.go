package control

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"mcpconsole/engine/config"
	"mcpconsole/engine/operator"
	"mcpconsole/engine/record"
	"mcpconsole/engine/socket"
)

// A Client is an [operator.Host] that runs in another process.
type Client struct {
	codec *codec

	mu       sync.Mutex
	lastID   int64
	waiting  map[int64]*waiter
	payloads map[string]payload // of the latest state's prompts; the map is replaced and never changed
}

var _ operator.Host = (*Client)(nil)

type waiter struct {
	reply    chan *reply
	signal   chan struct{}
	payloads map[string]payload
	// size is that of the payloads so far.
	size int64
}

// Dial connects to the running host. With none, the error is [socket.ErrNoHost].
func Dial(home config.Home, role Role) (*Client, error) {
	codec, err := handshake(context.Background(), home, role)
	if err != nil {
		return nil, err
	}
	return newClient(codec, noLimit), nil
}

// handshake connects to the host, and exchanges the hello and the welcome.
func handshake(ctx context.Context, home config.Home, role Role) (*codec, error) {
	conn, err := socket.DialOperator(home)
	if err != nil {
		return nil, err
	}
	codec := newCodec(ctx, conn)
	var answer welcome
	if codec.send(ctx, hello{role, shape()}) != nil || codec.receiveHandshake(&answer) != nil {
		answer.Refusal = "the host does not answer; it may be suspended or shutting down"
	}
	if answer.Refusal != "" {
		codec.close()
		return nil, errors.New(answer.Refusal)
	}
	return codec, nil
}

func newClient(codec *codec, limit int64) *Client {
	c := &Client{codec: codec, waiting: map[int64]*waiter{}}
	go c.read(limit)
	return c
}

func (c *Client) read(limit int64) {
	defer c.codec.close()
	for {
		got := new(reply)
		if c.codec.receive(got, limit) != nil || !c.deliver(got, limit) {
			return
		}
	}
}

// deliver gives a reply to whoever waits for it. It fails if the parts of a state come to more than limit.
func (c *Client) deliver(got *reply, limit int64) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	switch w := c.waiting[got.ID]; {
	case w == nil:
	case got.Signal:
		notify(w.signal)
	case got.Part != nil:
		known := w.payloads[got.Part.Prompt]
		w.payloads[got.Part.Prompt] = payload{append(known.Command, got.Part.Command...), append(known.Arguments, got.Part.Arguments...)}
		w.size += int64(len(got.Part.Prompt) + len(got.Part.Command) + len(got.Part.Arguments))
		return w.size <= limit
	default:
		delete(c.waiting, got.ID)
		got.payloads = w.payloads
		w.reply <- got
	}
	return true
}

// notify sends a signal, unless one is waiting already.
func notify(signal chan<- struct{}) {
	select {
	case signal <- struct{}{}:
	default:
	}
}

// call sends a request and waits for its reply, which is never nil. A watch's signals go to signal until call returns.
func (c *Client) call(ctx context.Context, r request, signal chan struct{}) (*reply, error) {
	answer := make(chan *reply, 1)
	c.mu.Lock()
	c.lastID++
	r.ID = c.lastID
	c.waiting[r.ID] = &waiter{reply: answer, signal: signal, payloads: map[string]payload{}}
	c.mu.Unlock()
	defer func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		delete(c.waiting, r.ID)
	}()

	if ctx.Err() != nil {
		return &reply{}, context.Cause(ctx)
	}
	if err := c.codec.send(ctx, r); err != nil {
		return &reply{}, err
	}
	var got *reply
	select {
	case got = <-answer:
	case <-c.codec.ctx.Done():
		if len(answer) == 0 {
			return &reply{}, ErrGone
		}
		got = <-answer
	case <-ctx.Done():
		// If this fails, the connection has closed, which cancels the request too.
		go func() { _ = c.codec.send(c.codec.ctx, request{ID: r.ID, Method: methodCancel}) }()
		return &reply{}, context.Cause(ctx)
	}
	if got.Error != "" {
		return got, errors.New(got.Error)
	}
	return got, nil
}

// query is like call, with a timeout, for a request that a working host answers at once.
func (c *Client) query(r request) (*reply, error) {
	const timeout = 30 * time.Second
	ctx, cancel := context.WithTimeout(context.Background(), timeout)
	defer cancel()
	got, err := c.call(ctx, r, nil)
	if errors.Is(err, context.DeadlineExceeded) {
		err = fmt.Errorf("the host has not answered for %s; it may be suspended", timeout)
	}
	return got, err
}

// Watch implements [operator.Host]. It signals once as soon as the watch is in place, so no earlier change is missed.
func (c *Client) Watch(ctx context.Context) <-chan struct{} {
	signal := make(chan struct{}, 1)
	go func() {
		defer close(signal)
		_, _ = c.call(ctx, request{Method: methodWatch}, signal) // Closing the channel reports any kind of end.
	}()
	return signal
}

// State implements [operator.Host].
func (c *Client) State() (operator.State, error) {
	c.mu.Lock()
	cached := c.payloads
	c.mu.Unlock()
	got, err := c.query(request{Method: methodState, Held: slices.Collect(maps.Keys(cached))})
	if err != nil {
		return operator.State{}, err
	}
	payloads := make(map[string]payload, len(got.State.Pending))
	for i := range got.State.Pending {
		prompt := &got.State.Pending[i]
		found, sent := got.payloads[prompt.ID]
		if !sent {
			found = cached[prompt.ID]
		}
		payloads[prompt.ID] = found
		prompt.Command, prompt.Arguments = string(found.Command), found.Arguments
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.payloads = payloads
	return got.State, nil
}

// scriptState asks a guest for its [Engine.ScriptState]. It bypasses the cache, whose payloads are the operator's.
func (c *Client) scriptState() (operator.State, error) {
	got, err := c.query(request{Method: methodScriptState})
	for i := range got.State.Pending {
		prompt := &got.State.Pending[i]
		found := got.payloads[prompt.ID]
		prompt.Command, prompt.Arguments = string(found.Command), found.Arguments
	}
	return got.State, err
}

// Server implements [operator.Host].
func (c *Client) Server(name string) (operator.ServerDetail, error) {
	got, err := c.query(request{Method: methodServer, Server: name})
	return got.Server, err
}

// Logs implements [operator.Host].
func (c *Client) Logs(query operator.LogQuery) ([]record.Line, error) {
	got, err := c.query(request{Method: methodLogs, Logs: query})
	return got.Lines, err
}

// Calls implements [operator.Host].
func (c *Client) Calls(query operator.CallQuery) ([]record.Call, error) {
	got, err := c.query(request{Method: methodCalls, Calls: query})
	return got.Calls, err
}

// Call implements [operator.Host].
func (c *Client) Call(id record.ID) (record.Detail, error) {
	got, err := c.query(request{Method: methodCall, Call: id})
	return got.Detail, err
}

// Do implements [operator.Host]. Ending ctx cancels the action in the host too.
func (c *Client) Do(ctx context.Context, command operator.Command) (string, error) {
	got, err := c.call(ctx, request{Method: methodDo, Command: command}, nil)
	return got.Text, err
}

// Close detaches, which cancels whatever this client has under way.
func (c *Client) Close() error {
	c.codec.close()
	return nil
}
