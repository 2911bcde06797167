package operator

import (
	"time"

	"mcpconsole/engine/config"
)

// A Sandbox is what a sandboxed server was given at its latest start, and what it has reached and been denied since the host started.
type Sandbox struct {
	// Read and Write leave out what every sandbox has, such as the system's directories.
	Read  []string `json:"read"`
	Write []string `json:"write"`
	// Network holds the rules of the server's table and of network.allow. Registries are open only while the server starts.
	Network    []string `json:"network"`
	Registries []string `json:"registries"`
	// Home is where its private home directory is kept.
	Home    string        `json:"home"`
	Reached []ReachedHost `json:"reached"`
	Denied  []Denial      `json:"denied"`
}

// A ReachedHost sums up the connections that a server was allowed to one "host:port".
type ReachedHost struct {
	Host  string    `json:"host"`
	Count int64     `json:"count"`
	Last  time.Time `json:"last"`
	// Failed counts those that did not get through. Sent and Received count the bytes of those that have closed.
	Failed   int64 `json:"failed,omitempty"`
	Sent     int64 `json:"sent"`
	Received int64 `json:"received"`
}

// A DenialKind says what a sandbox kept a server from.
type DenialKind string

// The kinds of denial.
const (
	DeniedConnect DenialKind = "connect"
	DeniedRead    DenialKind = "read" // the path is hidden, so it is unknown whether the server would have changed it too
	DeniedWrite   DenialKind = "write"
)

// A Denial is a path or a "host:port" that a server tried and did not get.
type Denial struct {
	Kind    DenialKind `json:"kind"`
	Subject string     `json:"subject"`
	Count   int64      `json:"count"`
	Last    time.Time  `json:"last"`
	// Reason says why a connection was refused, or why a path cannot be granted.
	Reason string `json:"reason,omitempty"`
	// Remedies are the grants that could let the server through, the narrowest first.
	Remedies []SandboxRight `json:"remedies,omitempty"`
}

// A SandboxRight is one item for a list of a server's `sandbox` table.
type SandboxRight struct {
	List config.SandboxList `json:"list"`
	Item string             `json:"item"`
}
