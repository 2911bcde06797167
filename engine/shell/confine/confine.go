// Package confine starts programs that the kernel holds to given directories.
//
// Start with [Status] and [Pool.Do]. On Linux, Landlock governs files, and a
// seccomp filter closes what Landlock leaves open. Other systems have neither.
package confine

// Rules say what a program may do. Paths are resolved; those that do not exist are left out.
type Rules struct {
	// Read and Write hold files and directories.
	Read, Write []string
	// Whole directories are writable with no exception.
	Whole []string
	// Closed lists the paths that stay out of reach although they lie below Read, Write or a system directory.
	Closed []string
	// Pipes is a directory whose named pipes may be opened either way.
	Pipes string
	// Changes lets it change modes, owners and times; Network lets it open sockets.
	Changes, Network bool
}

// A Pool keeps confined threads for a while, since a program inherits the confinement
// of the thread that starts it, and making one costs as much as the start itself.
// It holds no policy: a thread serves only calls with the same [Rules]. The zero value is ready to use.
type Pool struct {
	threads
}
