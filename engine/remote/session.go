package remote

// HasSession reports whether the server keeps a session for this connection.
func (c *Conn) HasSession() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.session != ""
}
