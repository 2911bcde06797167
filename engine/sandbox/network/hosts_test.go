package network

import "testing"

func TestLocalhostHasTheMachinesAddresses(t *testing.T) {
	const ipv4 = "127.0.0.1 localhost\n"
	for machine, want := range map[string]string{
		"":   ipv4,
		ipv4: ipv4,
		"127.0.0.1\tLocalhost app.test # ours\r\n#::1 localhost\n192.0.2.7 db localhost": ipv4,
		ipv4 + "::1 ip6-localhost ip6-loopback":                                          ipv4 + "::1 ip6-localhost ip6-loopback\n",
		"::1 localhost\n" + ipv4:                                                         "::1 localhost\n" + ipv4,
	} {
		if got := localhostLines(machine); got != want {
			t.Errorf("%q: got %q, want %q", machine, got, want)
		}
	}
}
