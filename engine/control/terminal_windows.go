package control

// hasTerminal cannot tell on Windows, where a hidden console comes with most processes.
func hasTerminal(int) bool { return true }
