// Package confine starts programs that the kernel restricts to given directories.
//
// Start with [Status] and [Pool.Do]. On Linux, Landlock restricts files, and a
// seccomp filter closes what Landlock leaves open. Other systems have neither.
//
// A confined program can still see whether any path exists. It gains no privileges, so a set-user-ID program such as ping does not work.
package confine

// Rules say what a program may do. Paths are resolved; those that do not exist are left out.
type Rules struct {
	// Read lists the files and directories that may be read, and Write those that may also be changed.
	Read, Write []string
	// Whole directories are writable with no exception.
	Whole []string
	// Closed lists the paths that stay out of reach although they lie below Read, Write or a system directory.
	Closed []string
	// Pipes is a directory whose named pipes may be opened for reading and writing.
	Pipes string
	// Changes allows changing modes, owners, times and attributes, and using System V IPC. Network allows opening network sockets.
	Changes, Network bool
	// Namespaced says that the program has namespaces of its own. It may then list any directory, use the devices and Unix sockets
	// that it finds there, and signal the other programs. It keeps no capability, and cannot make further namespaces.
	Namespaced bool
}

// A Pool keeps confined threads for a while. A program inherits the confinement of the thread that starts it, and confining a
// thread costs as much as starting a program.
//
// The pool holds no policy: a thread serves only calls with the same [Rules]. The zero value is ready to use.
type Pool struct {
	threads
}
