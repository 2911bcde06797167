package store

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
)

func TestUpdatesFromSeveralOwnersAreAllKept(t *testing.T) {
	path := filepath.Join(t.TempDir(), "list.json")
	var writers sync.WaitGroup
	for number := range 8 {
		writers.Go(func() {
			file := File[[]int]{Path: path}
			if err := file.Update(func(list []int) ([]int, error) { return append(list, number), nil }); err != nil {
				t.Error(err)
			}
		})
	}
	writers.Wait()
	list, err := (&File[[]int]{Path: path}).Load()
	slices.Sort(list)
	if err != nil || !slices.Equal(list, []int{0, 1, 2, 3, 4, 5, 6, 7}) {
		t.Errorf("the file holds %v, %v", list, err)
	}
}

func TestAFileThatCannotBeReadIsNotOverwritten(t *testing.T) {
	for content, cause := range map[string]string{`{"version":1,"data":[`: "damaged", `{"version":99}`: "newer", `{}`: "no format version"} {
		file := File[[]int]{Path: filepath.Join(t.TempDir(), "list.json")}
		if err := os.WriteFile(file.Path, []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
		if err := file.Save([]int{1}); err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("saving over %s gave %v", content, err)
		}
		if now, _ := os.ReadFile(file.Path); string(now) != content {
			t.Errorf("%s became %s", content, now)
		}
	}
}
