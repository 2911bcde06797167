package control

// inspect learns nothing on Windows: a parent's id outlives it and is reused,
// and a hidden console comes with most processes.
func inspect(int) (parent int, onTerminal bool) { return 0, true }
