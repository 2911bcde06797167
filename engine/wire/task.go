package wire

import "cmp"

// A task is a tool call that is answered at once with an id, under which its result is fetched later. Revision 2025-11-25
// has tasks in its core, and the modern era has them as an extension that spells some things differently.

// The names that tasks use.
const (
	TasksExtension  = "io.modelcontextprotocol/tasks"
	MetaRelatedTask = "io.modelcontextprotocol/related-task"

	MethodGetTask    = "tasks/get"
	MethodCancelTask = "tasks/cancel"
	MethodTaskResult = "tasks/result" // legacy only
	MethodListTasks  = "tasks/list"   // legacy only
	MethodUpdateTask = "tasks/update" // modern only

	NotifyTaskStatus = "notifications/tasks/status"
)

// A TaskStatus says how far a task has come.
type TaskStatus string

// The statuses of a task.
const (
	TaskWorking       TaskStatus = "working"
	TaskInputRequired TaskStatus = "input_required"
	TaskCompleted     TaskStatus = "completed"
	TaskFailed        TaskStatus = "failed"
	TaskCancelled     TaskStatus = "cancelled"
)

// A Task is the state of a task, in either era's spelling.
type Task Object

// CreatedTask returns the task that a result announces, or nil if it is an ordinary result.
func CreatedTask(result Object) Task {
	task := Task(result)
	if string(result.Get("resultType")) != `"task"` {
		if result.Get("task") == nil || result.Get("content") != nil {
			return nil
		}
		task = Task(result.Object("task"))
	}
	if task.ID() == "" {
		return nil
	}
	return task
}

// ID names the task to whoever runs it.
func (t Task) ID() string { return Object(t).Text("taskId") }

// Status says how far the task has come.
func (t Task) Status() TaskStatus { return TaskStatus(Object(t).Text("status")) }

// Message describes the status in words. It may be empty.
func (t Task) Message() string { return Object(t).Text("statusMessage") }

// TTL is how many milliseconds after its creation the task may be forgotten. It is 0 if there is no limit.
func (t Task) TTL() int64 { return cmp.Or(Object(t).count("ttl"), Object(t).count("ttlMs")) }

// PollInterval is how many milliseconds to leave between requests for the state. It is 0 if the task does not say.
func (t Task) PollInterval() int64 {
	return cmp.Or(Object(t).count("pollInterval"), Object(t).count("pollIntervalMs"))
}

// count returns the whole number under the key, or 0 if there is none. It is small enough to be made a duration in milliseconds.
func (o Object) count(key string) int64 {
	const limit = 1 << 40
	number, _ := o.Number(key)
	return int64(min(max(number, 0), limit))
}

// RelatedTask returns the id of the task that some params or a result belong to, or "" if they name none.
func RelatedTask(body Object) string {
	return body.Object("_meta").Object(MetaRelatedTask).Text("taskId")
}

// WithRelatedTask returns params or a result that belong to the task with this id or, if that is empty, to none.
func WithRelatedTask(body Object, id string) Object {
	meta := body.Object("_meta").Without(MetaRelatedTask)
	if id != "" {
		meta = meta.With(MetaRelatedTask, Encode(Fields{"taskId": id}))
	}
	if len(meta) == 0 {
		return body.Without("_meta")
	}
	return body.With("_meta", meta.JSON())
}

// HasTasksExtension reports whether the capabilities of a modern client or server include tasks.
func HasTasksExtension(capabilities Object) bool {
	return IsObject(capabilities.Object("extensions").Get(TasksExtension))
}

// WithTasksExtension adds tasks to the capabilities of a modern client or server.
func WithTasksExtension(capabilities Object) Object {
	return capabilities.With("extensions", capabilities.Object("extensions").Default(TasksExtension, []byte("{}")).JSON())
}

// WithTasks adds tasks to a server's capabilities, as both eras spell them.
func WithTasks(capabilities Object) Object {
	return WithTasksExtension(capabilities).With("tasks", []byte(`{"list":{},"cancel":{},"requests":{"tools":{"call":{}}}}`))
}

// tasksForEra keeps, of a server's capabilities, only one era's way to offer tasks.
func tasksForEra(capabilities Object, modern bool) Object {
	if modern {
		return capabilities.Without("tasks")
	}
	extensions := capabilities.Object("extensions").Without(TasksExtension)
	if len(extensions) == 0 {
		return capabilities.Without("extensions")
	}
	return capabilities.With("extensions", extensions.JSON())
}
