package clients

import (
	"path/filepath"
	"time"
)

const claudeDesktopFile = "claude_desktop_config.json"

func claudeDesktop() client {
	return client{
		name: "claude-desktop", title: "Claude Desktop", key: commonKey, files: Machine.claudeDesktopFiles,
		usualLimits: fixedLimits(limits{call: 4 * time.Minute}), launch: commandAndArgs,
	}
}

func (m Machine) claudeDesktopFiles() []string {
	files := []string{filepath.Join(m.appData(), "Claude", claudeDesktopFile)}
	if m.System != "windows" {
		return files
	}
	// The packaged application reads a private copy, once it has one.
	localAppData := m.directory("LOCALAPPDATA", "AppData/Local")
	packaged := matching(localAppData, "Packages/Claude_*/LocalCache/Roaming/Claude/"+claudeDesktopFile)
	if len(packaged) > 0 && !exists(files[0]) {
		return packaged
	}
	return append(packaged, files...)
}
