package hooks

import (
	"encoding/json"
	"fmt"
	"os"

	"mcpconsole/engine/config"
	"mcpconsole/engine/socket"
)

// RunTicket has the host run the line that a ticket stands for. It shows the line's output as it comes, and returns its exit status.
// The line is stopped if this process ends first.
func RunTicket(source config.Source, code string, stdout, stderr *os.File) int {
	out, _ := stdout.Stat() // A stream that is closed is the same as no other.
	errs, _ := stderr.Stat()
	asked := request{Ticket: code, Directory: source.Directory, Environ: source.Environ, OneStream: os.SameFile(out, errs)}
	return present(source.Home, asked, stdout, stderr)
}

// PrintDirectory prints the directory in which a ticket's line has ended, and returns an exit status.
func PrintDirectory(source config.Source, code string, stdout, stderr *os.File) int {
	return present(source.Home, request{Ticket: code, AsksDirectory: true}, stdout, stderr)
}

func present(home config.Home, asked request, stdout, stderr *os.File) int {
	conn, err := socket.DialHooks(home)
	if err != nil {
		const words = "mcpconsole: this command did not run, because the console cannot be reached: %v. " +
			"If it is running, the agent's own sandbox hides its socket.\n"
		fmt.Fprintf(stderr, words, err)
		return statusNotRun
	}
	defer conn.Close()
	err = json.NewEncoder(conn).Encode(asked)
	for parts := json.NewDecoder(conn); err == nil; {
		var part output
		err = parts.Decode(&part)
		_, _ = stdout.Write(part.Stdout) // If the reader has gone, a signal ends this process, and so the line.
		_, _ = stderr.Write(part.Stderr)
		if part.Status != nil {
			return *part.Status
		}
	}
	fmt.Fprintln(stderr, "mcpconsole: the console stopped while this command ran, and that has ended the command.", startTheConsole)
	return statusNotRun
}
