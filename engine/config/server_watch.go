package config

import (
	"path/filepath"
	"strings"

	"mcpconsole/engine/config/document"
)

// watchList is the format of a server's `watch`. Its paths stay relative until resolveWatch knows the server's cwd.
var watchList = format[[]string]{
	read: func(l *loader, target *[]string) setter { return replacing(target, l.watchedPath) },
	show: directoryList.show, write: directoryList.write,
}

func (l *loader) watchedPath(n *document.Node) (string, error) {
	path, err := l.pathText(n)
	if err != nil {
		return "", err
	}
	if strings.HasPrefix(path, "!") || strings.Contains(path, "{") && strings.Contains(path, ",") {
		return "", n.Errorf("%s knows the wildcards *, ** and ?, but neither ! nor braces; list each path that you want", n.Path())
	}
	return path, nil
}

// resolveWatch makes the watched paths absolute. They start where the server does, as its arguments do.
func (s *Server) resolveWatch(table *document.Node) {
	for at, path := range s.Watch {
		switch {
		case filepath.IsAbs(path):
			s.Watch[at] = filepath.Clean(path)
		case projectUseIn(table.Get("cwd")).used:
			s.fail(table.Get("watch").Errorf("%s.watch needs absolute paths, because its cwd depends on the session", table.Path()))
			s.Watch = nil
			return
		default:
			s.Watch[at] = filepath.Join(s.InProject("").Cwd, path)
		}
	}
}
