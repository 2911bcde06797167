// Package chans looks at channels that only ever signal by being closed.
package chans

// IsClosed reports whether a channel is closed, and does not wait.
func IsClosed(signal <-chan struct{}) bool {
	select {
	case <-signal:
		return true
	default:
		return false
	}
}
