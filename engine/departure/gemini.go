package departure

import (
	"bufio"
	"bytes"
	"encoding/json"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"runtime"
	"slices"
	"strings"
	"time"
)

// watchGeminiChats sees Esc in Gemini CLI, which sends nothing to a server, but at once appends the call to its saved chat as cancelled.
// The chats are the user's own, so nothing from them is stored.
func watchGeminiChats(call Call) func() string {
	var registry struct{ Projects map[string]string }
	content, _ := os.ReadFile(filepath.Join(call.UserHome, ".gemini", "projects.json"))
	_ = json.Unmarshal(content, &registry) // Without the registry there is no chat to watch.
	if runtime.GOOS == "windows" {
		call.Directory = strings.ToLower(call.Directory)
	}
	name := registry.Projects[call.Directory]
	if !filepath.IsLocal(name) {
		return nil
	}
	chats := &geminiChats{call: call, root: filepath.Join(call.UserHome, ".gemini", "tmp", name, "chats"), read: map[string]int64{}}
	return chats.left
}

// WatchGeminiChat is [Watch] for a call of a hook, which is told its own chat. Esc ends the whole turn, so any call that is cancelled
// there counts. That of a subagent, for one, shows only as the call that started the subagent.
func WatchGeminiChat(path string, arrived time.Time) (left func() (how string)) {
	chat := &geminiChats{call: Call{Arrived: arrived}, root: path, read: map[string]int64{}}
	return chat.left
}

// geminiChats are the saved chats of one project. Each is a file of JSON lines, and those of subagents are in subdirectories.
type geminiChats struct {
	// call has no Tool if every call counts.
	call Call
	// root is the directory of the chats, or the only one of them that is watched.
	root string
	// read is how many bytes of each file have been looked at.
	read map[string]int64
}

func (g *geminiChats) left() (how string) {
	// A file's time comes from a coarser clock than the call's.
	since := g.call.Arrived.Add(-time.Second)
	_ = filepath.WalkDir(g.root, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() {
			return nil
		}
		if info, err := entry.Info(); err == nil && info.ModTime().After(since) && g.readOn(path, info.Size()) {
			how = "the user cancelled it in Gemini CLI"
			return fs.SkipAll
		}
		return nil
	})
	return how
}

// readOn reads the whole lines that are new in a file, and reports whether one records the call as cancelled.
func (g *geminiChats) readOn(path string, size int64) bool {
	if size < g.read[path] {
		g.read[path] = 0
	}
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer file.Close()
	for lines := bufio.NewReader(io.NewSectionReader(file, g.read[path], size-g.read[path])); ; {
		line, err := lines.ReadBytes('\n')
		if err != nil {
			return false
		}
		g.read[path] += int64(len(line))
		var message struct{ ToolCalls []geminiCall }
		if bytes.Contains(line, []byte(`"cancelled"`)) && json.Unmarshal(line, &message) == nil &&
			slices.ContainsFunc(message.ToolCalls, g.isCancellation) {
			return true
		}
	}
}

// A geminiCall is a tool call that has ended.
type geminiCall struct {
	// DisplayName has the form "TOOL (SERVER MCP Server)". The name that the model sees may be shortened.
	DisplayName string
	Args        map[string]any
	Status      string
	Timestamp   time.Time
}

func (g *geminiChats) isCancellation(ended geminiCall) bool {
	if ended.Status != "cancelled" || ended.Timestamp.Before(g.call.Arrived.Truncate(time.Millisecond)) {
		return false
	}
	if g.call.Tool == "" {
		return true
	}
	var sent map[string]any
	_ = json.Unmarshal(g.call.Arguments, &sent) // Arguments that are no object count as none.
	// Gemini adds this argument to every tool, for its own use.
	delete(sent, "wait_for_previous")
	delete(ended.Args, "wait_for_previous")
	return strings.HasPrefix(ended.DisplayName, g.call.Tool+" (") && maps.EqualFunc(sent, ended.Args, reflect.DeepEqual)
}
