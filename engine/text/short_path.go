package text

import "path/filepath"

// ShortPath names a file in little room: from dir if it lies there, and otherwise by its last name.
func ShortPath(path, dir string) string {
	if !filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	if relative, err := filepath.Rel(dir, path); err == nil && filepath.IsLocal(relative) {
		return relative
	}
	return filepath.Base(path)
}
