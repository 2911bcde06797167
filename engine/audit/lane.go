package audit

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"time"

	"mcpconsole/engine/record"
)

// Each process that writes an audit holds the lock of one empty file, named for
// its lane of IDs and dated when it took it. That keeps IDs apart, and tells a
// call in flight from one whose host has died.

func laneFile(path string, lane int) string { return filepath.Join(path+"-lanes", strconv.Itoa(lane)) }

func claimLane(path string) (*os.File, error) {
	if err := os.MkdirAll(filepath.Dir(laneFile(path, 0)), 0o700); err != nil {
		return nil, err
	}
	for lane := range record.Lanes {
		file, err := os.OpenFile(laneFile(path, lane), os.O_RDWR|os.O_CREATE, 0o600)
		if err != nil {
			return nil, err
		}
		taken, err := tryLock(file, true)
		if taken {
			now := time.Now().Truncate(time.Microsecond)
			if err = os.Chtimes(file.Name(), now, now); err == nil {
				record.UseLane(lane)
				return file, nil
			}
		}
		if file.Close(); err != nil {
			return nil, err
		}
	}
	return nil, fmt.Errorf("%d other processes are writing to it", record.Lanes)
}

func inFlight(outcome record.Outcome) bool {
	return outcome == record.Running || outcome == record.Waiting
}

// hostLives reports whether the process that made an ID still holds its lane.
func hostLives(path string, id record.ID) bool {
	file, err := os.Open(laneFile(path, id.Lane()))
	if err != nil {
		return false
	}
	defer file.Close()
	if free, _ := tryLock(file, false); free {
		return false
	}
	info, err := file.Stat()
	return err == nil && !id.Time().Before(info.ModTime())
}
