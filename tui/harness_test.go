package tui

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/colorprofile"
	"github.com/charmbracelet/x/vt"

	"mcpconsole/approvals"
	"mcpconsole/engine/operator"
	"mcpconsole/engine/record"
)

// A fakeHost serves what a test puts in it, and records what it is asked.
type fakeHost struct {
	fakeChangeLog
	mu       sync.Mutex
	changes  chan struct{}
	state    operator.State
	server   operator.ServerDetail
	lines    []record.Line
	calls    []record.Detail
	past     []record.Detail
	commands []operator.Command
	edits    []operator.Edit
	// edited stands in for the engine's side of an edit.
	edited func(operator.Edit) (operator.EditResult, error)
	// answer stands in for the engine's side of a command.
	answer func(operator.Command) (string, error)
	// delay is how long a query of the panes takes.
	delay time.Duration
	// queries counts all queries. The other fields describe only those of the log.
	queries, logQueries, inFlight, maxInFlight, maxLimit int
}

func newFakeHost() *fakeHost {
	return &fakeHost{changes: make(chan struct{}, 1), state: operator.State{
		Host:    operator.HostInfo{Connect: []string{"/opt/mcp console/mcpconsole", "connect"}, Confined: true, ConfigFile: "/etc/config.toml"},
		Servers: []operator.Server{{Name: "files", Kind: "stdio", State: operator.Ready, Tools: 2}},
	}}
}

func (h *fakeHost) change(edit func()) {
	h.mu.Lock()
	defer h.mu.Unlock()
	edit()
	select {
	case h.changes <- struct{}{}:
	default:
	}
}

func (h *fakeHost) Watch(ctx context.Context) <-chan struct{} {
	signals := make(chan struct{})
	go func() {
		defer close(signals)
		for {
			select {
			case _, open := <-h.changes:
				if !open {
					return
				}
				select {
				case signals <- struct{}{}:
				case <-ctx.Done():
				}
			case <-ctx.Done():
				return
			}
		}
	}()
	return signals
}

func (h *fakeHost) State() (operator.State, error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.queries++
	state := h.state
	state.Pending = slices.Clone(state.Pending)
	state.Sessions = slices.Clone(state.Sessions)
	return state, nil
}

func (h *fakeHost) Server(string) (operator.ServerDetail, error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.server, nil
}

func paged[T any](all []T, s pageRange, id func(T) int64) []T {
	all = slices.DeleteFunc(all, func(row T) bool { return id(row) <= s.after || s.before != 0 && id(row) >= s.before })
	if s.forward {
		return all[:min(len(all), s.limit)]
	}
	return all[max(len(all)-s.limit, 0):]
}

func (h *fakeHost) Logs(q operator.LogQuery) ([]record.Line, error) {
	h.mu.Lock()
	h.queries++
	h.logQueries++
	h.inFlight++
	h.maxInFlight = max(h.maxInFlight, h.inFlight)
	h.maxLimit = max(h.maxLimit, q.Limit)
	delay := h.delay
	h.mu.Unlock()
	time.Sleep(delay)
	h.mu.Lock()
	defer h.mu.Unlock()
	h.inFlight--
	lines := slices.DeleteFunc(slices.Clone(h.lines), func(line record.Line) bool {
		return q.Server != "" && line.Server != q.Server || !record.ContainsFold(line.Text, q.Contains)
	})
	return paged(lines, pageRange{q.Before, q.After, q.Forward, q.Limit}, func(line record.Line) int64 { return line.Seq }), nil
}

func (h *fakeHost) Calls(q operator.CallQuery) (calls []record.Call, _ error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.queries++
	for _, detail := range slices.Concat(ifElse(q.Audit, h.past, nil), h.calls) {
		if q.Filter.Match(&detail.Call) && (q.Frames || detail.Method == "tools/call") {
			calls = append(calls, detail.Call)
		}
	}
	page := pageRange{int64(q.Before), int64(q.After), q.Forward, q.Limit}
	return paged(calls, page, func(c record.Call) int64 { return int64(c.ID) }), nil
}

func (h *fakeHost) Call(id record.ID) (record.Detail, error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, detail := range slices.Concat(h.past, h.calls) {
		if detail.ID == id {
			return detail, nil
		}
	}
	return record.Detail{}, fmt.Errorf("no call %d", id)
}

func (h *fakeHost) Do(_ context.Context, command operator.Command) (result string, err error) {
	h.mu.Lock()
	h.commands = append(h.commands, command)
	answer := h.answer
	h.mu.Unlock()
	if answer != nil {
		result, err = answer(command)
	}
	h.change(func() {
		if command.Action == operator.Decide && err == nil {
			h.state.Pending = slices.DeleteFunc(h.state.Pending, func(r approvals.Request) bool { return r.ID == command.ID })
		}
	})
	return result, err
}

func (h *fakeHost) Edit(edit operator.Edit) (operator.EditResult, error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.edits = append(h.edits, edit)
	if h.edited == nil {
		return operator.EditResult{Changed: true, Servers: []string{"files"}}, nil
	}
	return h.edited(edit)
}

// A console is the real program between a terminal emulator and a fake host, on synctest's clock.
type console struct {
	*fakeHost
	t        *testing.T
	keyboard io.Writer
	stop     context.CancelFunc
	ended    chan error

	screenMu sync.Mutex
	terminal *vt.Emulator
	output   bytes.Buffer
}

func (c *console) Write(data []byte) (int, error) {
	c.screenMu.Lock()
	defer c.screenMu.Unlock()
	c.output.Write(data)
	// A real tty adds a carriage return to each line feed, and the renderer relies on that.
	_, err := c.terminal.Write(bytes.ReplaceAll(data, []byte("\n"), []byte("\r\n")))
	return len(data), err
}

// A scenario is a terminal's size, and how the console is started on it.
type scenario struct {
	width, height int
	options       Options
	// host wraps the fake, if it is set.
	host func(*fakeHost) operator.Host
}

var (
	narrow = scenario{width: 80, height: 24}
	wide   = scenario{width: 120, height: 30}
)

func (s scenario) run(t *testing.T, test func(c *console)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		ctx, stop := context.WithCancel(t.Context())
		keys, keyboard := io.Pipe()
		c := &console{
			fakeHost: newFakeHost(),
			t:        t,
			keyboard: keyboard,
			stop:     stop,
			ended:    make(chan error, 1),
			terminal: vt.NewEmulator(s.width, s.height),
		}
		var host operator.Host = c.fakeHost
		if s.host != nil {
			host = s.host(c.fakeHost)
		}
		// The terminal's replies are discarded, because the console must work on one that answers no query.
		go func() { _, _ = io.Copy(io.Discard, c.terminal) }()
		go func() {
			defer close(c.ended)
			c.ended <- run(ctx, host, s.options, tea.WithInput(keys), tea.WithOutput(c), tea.WithWindowSize(s.width, s.height),
				tea.WithColorProfile(colorprofile.ANSI256), tea.WithEnvironment([]string{"TERM=xterm-256color"}), tea.WithoutSignalHandler())
		}()
		defer func() {
			keyboard.Close()
			c.wait(time.Second)
			stop()
			for range c.ended {
			}
			c.terminal.InputPipe().(io.Closer).Close()
			c.wait(time.Minute)
		}()
		c.wait(fewFrames)
		test(c)
	})
}

// fewFrames is long enough for a change to be drawn.
const fewFrames = 30 * time.Millisecond

// longWait is for showing that nothing happens later. The clock is fake, but the renderer's ticks on it take real time.
func longWait() time.Duration { return ifElse(testing.Short(), 5*time.Second, time.Minute) }

func (c *console) wait(d time.Duration) {
	time.Sleep(d)
	synctest.Wait()
}

// These are the bytes that a terminal sends for some keys.
const (
	enter  = "\r"
	esc    = "\x1b[27u"
	tab    = "\t"
	left   = "\x1b[D"
	right  = "\x1b[C"
	pageUp = "\x1b[5~"
)

func (c *console) press(keys ...string) {
	for _, key := range keys {
		_, _ = io.WriteString(c.keyboard, key)
		c.wait(fewFrames)
	}
}

// set changes the host, and waits until the panes show it.
func (c *console) set(edit func()) {
	c.change(edit)
	c.wait(refreshInterval + fewFrames)
}

func (c *console) screen() string {
	c.screenMu.Lock()
	defer c.screenMu.Unlock()
	return c.terminal.String()
}

func (c *console) written() string {
	c.screenMu.Lock()
	defer c.screenMu.Unlock()
	return c.output.String()
}

func (c *console) shows(texts ...string) {
	c.t.Helper()
	for _, want := range texts {
		if screen := c.screen(); !strings.Contains(screen, want) {
			c.t.Fatalf("%q is not on screen:\n%s", want, screen)
		}
	}
}

func (c *console) lacks(texts ...string) {
	c.t.Helper()
	for _, unwanted := range texts {
		if screen := c.screen(); strings.Contains(screen, unwanted) {
			c.t.Fatalf("%q is on screen:\n%s", unwanted, screen)
		}
	}
}

// sent checks the commands given since it was last called.
func (c *console) sent(want ...operator.Command) {
	c.t.Helper()
	c.mu.Lock()
	got := c.commands
	c.commands = nil
	c.mu.Unlock()
	if !slices.Equal(got, want) {
		c.t.Fatalf("the host was sent %+v, want %+v\n%s", got, want, c.screen())
	}
}

// bordersIntact checks that every line that begins with a border ends with one, in the last column.
func (c *console) bordersIntact() {
	c.t.Helper()
	screen := c.screen()
	c.screenMu.Lock()
	defer c.screenMu.Unlock()
	for y := range c.terminal.Height() {
		first := c.terminal.CellAt(0, y).Content
		last := c.terminal.CellAt(c.terminal.Width()-1, y).Content
		if strings.ContainsAny(first, "╭│╰┏┃┠┗") && (len([]rune(last)) != 1 || !strings.ContainsAny(last, "╮│╯┓┃┨┛▐")) {
			c.t.Fatalf("line %d ends with %q:\n%s", y+1, last, screen)
		}
	}
}
