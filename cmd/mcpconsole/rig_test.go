//go:build unix

package main

import (
	"fmt"
	"strings"
	"testing"

	"mcpconsole/cmd/mcpconsole/internal/rig"
)

func TestMain(m *testing.M) { rig.Main(m) }

type object = rig.Object

const (
	scripted = "[approvals]\nscripted = true\n"
	shared   = "shared = true\n"
)

// serve starts a host with no screen in a new home.
func serve(t *testing.T, config string) (*rig.Home, *rig.Process) {
	t.Helper()
	h := rig.NewHome(t, config)
	return h, h.Serve()
}

func wantIn(t testing.TB, got string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(got, part) {
			t.Errorf("%q is not in:\n%.3000s", part, got)
		}
	}
}

func wantEqual[T comparable](t testing.TB, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %.1000s, want %.1000s", what, fmt.Sprint(got), fmt.Sprint(want))
	}
}
