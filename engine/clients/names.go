package clients

// Names lists the clients that Install knows.
func Names() []string {
	return []string{"claude-desktop", "claude-code", "cursor", "vscode", "codex", "gemini"}
}
