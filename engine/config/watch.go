package config

import (
	"context"
	"fmt"

	"mcpconsole/engine/watch"
)

// Watch returns once it is watching the files, which need not exist. Until ctx
// ends it then calls changed, from one goroutine, soon after any of them is saved.
func Watch(ctx context.Context, files []string, changed func()) error {
	if err := watch.Follow(ctx, watch.Target{Paths: files}, changed); err != nil {
		return fmt.Errorf("cannot watch the configuration: %w", err)
	}
	return nil
}
