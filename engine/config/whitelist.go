package config

import "mcpconsole/engine/config/document"

// whitelistSetting is whitelisted_directories. Whether it was given matters as well as its value, because
// without it each session's project is whitelisted too.
type whitelistSetting struct{ setting[Config, []string] }

func (s whitelistSetting) Setter(l *loader, c *Config) setter {
	return func(n *document.Node) error {
		c.Security.WhitelistGiven = true
		return s.setting.Setter(l, c)(n)
	}
}

func (s whitelistSetting) Lines(c *Config, masks *secretLabels) []string {
	lines := s.setting.Lines(c, masks)
	if !c.Security.WhitelistGiven {
		lines = append(lines, s.key+" += each session's project  # by default")
	}
	return lines
}

func (s whitelistSetting) Widens(old, next *Config) bool {
	return old.Security.WhitelistGiven && !next.Security.WhitelistGiven || s.setting.Widens(old, next)
}

func (s whitelistSetting) CopyValue(to, from *Config) {
	to.Security.WhitelistGiven = from.Security.WhitelistGiven
	s.setting.CopyValue(to, from)
}
