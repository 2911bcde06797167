//go:build linux

package bench

import (
	"syscall"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"mcpconsole/cmd/mcpconsole/internal/rig"
)

// BenchmarkFirstCall times a session's handshake and first call, to a server of which each session gets its own process.
// The sessions stay open, so each new one needs a new process. Beside it, a client starts the server itself.
func BenchmarkFirstCall(b *testing.B) {
	for _, server := range []struct{ language, program, tool, argument string }{
		{"Node.js", rig.Program(b, "mcp-server-everything"), "echo", "message"},
		{"Go", echoProgram(b), "echo", "text"},
	} {
		h := rig.NewHome(b, rig.Table("s", server.program))
		host := h.Serve()
		host.Says("s: ready")
		first := func(s session, tool string) {
			calling(b, firstReply{s}, tool, rig.Object{server.argument: "hello"}, "hello")()
		}
		var ours, direct []time.Duration
		for range 20 {
			time.Sleep(500 * time.Millisecond) // Sessions do not begin in the same moment, and the last server may still be warming up.
			ours = append(ours, timed(1, func() { first(openStdio(h, h.Command("connect")), "s__"+server.tool) }))
			var own *stdioSession
			direct = append(direct, timed(1, func() {
				own = openStdio(h, h.Program(server.program))
				first(own, server.tool)
			}))
			own.Stop(syscall.SIGKILL)
		}
		firstSession := ours[0]
		row("a first call to a "+server.language+" server", "%s in the first session, %s in sessions 2 to 10, %s in 11 to 20; directly %s",
			ms(firstSession), ms(quantile(ours[1:10], 0.5)), ms(quantile(ours[10:], 0.5)), ms(quantile(direct, 0.5)))
		host.Stop(syscall.SIGTERM)
	}
}

// firstReply skips all that comes before the reply to the request with id 1, however a server orders the keys of its frames.
type firstReply struct{ session }

func (s firstReply) exchange(request []byte) (reply []byte, err error) {
	for reply, err = s.session.exchange(request); err == nil && gjson.GetBytes(reply, "id").Int() != 1; {
		reply, err = s.session.exchange(nil)
	}
	return reply, err
}
