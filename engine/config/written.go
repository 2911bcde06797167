package config

import (
	"crypto/sha256"
	"fmt"
	"io"
	"slices"
	"strings"

	"mcpconsole/engine/config/document"
)

// LaunchDigest identifies how a server is started, as its table is written. It does not depend on the values of
// variables, so a bridge, which a client may start with few of them, gets the same digest as the host.
func (c *Config) LaunchDigest(server string) string { return c.launchDigests[server] }

func (l *loader) noteLaunch(server string, table *document.Node) {
	keys := slices.DeleteFunc(slices.Clone(table.All()), func(key *document.Node) bool {
		return slices.ContainsFunc(serverSettings, func(setting serverSetting) bool { return setting.live && setting.Name() == key.Name })
	})
	slices.SortFunc(keys, func(a, b *document.Node) int { return strings.Compare(a.Name, b.Name) })
	sum := sha256.New()
	writeNodes(sum, keys)
	if l.launchDigests == nil {
		l.launchDigests = map[string]string{}
	}
	l.launchDigests[server] = fmt.Sprintf("%x", sum.Sum(nil))
}

func writeNodes(out io.Writer, nodes []*document.Node) {
	for _, n := range nodes {
		fmt.Fprintf(out, "%q %q %d ", n.Name, n.Text, len(n.Children))
		writeNodes(out, n.Children)
	}
}
