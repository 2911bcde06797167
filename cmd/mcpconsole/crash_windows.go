package main

// guardTerminal does nothing on Windows, where only a panic in the console itself restores the screen.
func guardTerminal() {}
