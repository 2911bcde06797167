package run

import (
	"cmp"
	"errors"
	"maps"
	"reflect"
	"runtime"
	"slices"
	"sync"
	"unsafe"
	"weak"

	"mvdan.cc/sh/v3/expand"
)

const (
	// maxMemory is about how much one line may hold in the interpreter.
	maxMemory = 256 << 20
	// itemCost is about what the interpreter spends on a variable, an element or a field, besides its text.
	itemCost = 64
	// Shorter strings and smaller arrays are cheaper to count afresh each time than to track.
	minTrackedString = 4 << 10
	minTrackedArray  = 64
)

var errTooMuchMemory = errors.New("it used too much memory; keep large data in files and pipes")

// A memoryAccount counts what one line holds in the interpreter. The process's heap cannot tell that, since other sessions share it.
//
// It tracks each large string and array of the line with a weak pointer, and counts it until the garbage collector frees it.
// So a value counts once however many jobs share it, and a long string still counts while a variable keeps a slice of it.
// Running statements reserve what their words expand to (see [meter]). The account is safe for concurrent use.
type memoryAccount struct {
	limit int

	mu sync.Mutex
	// strings are sorted by address, and do not overlap.
	strings []trackedString
	arrays  map[weak.Pointer[byte]]trackedArray
	// tracked is the sum over strings and arrays, including those that were freed since the last call of forgetFreed.
	tracked int
	// forgetAt is the number of strings and arrays at which forgetFreed is due.
	forgetAt int
	reserved int
	// parameters bounds $1, $@ and the like, which the interpreter does not show to a handler.
	parameters valueSize
}

type trackedString struct {
	start, end uintptr
	data       weak.Pointer[byte]
}

type trackedArray struct {
	size valueSize
	// cost leaves out the elements that are tracked as strings.
	cost int
}

// A valueSize describes a variable: the bytes of all its elements, their number, and the bytes of the longest.
type valueSize struct{ bytes, items, longest int }

// reserve counts bytes against the line until they are released. It fails if the line then holds too much.
// Env holds the variables of the calling goroutine, or is nil.
func (a *memoryAccount) reserve(bytes int, env expand.Environ) error {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.reserved += bytes
	held := a.reserved
	if env != nil {
		for name, variable := range env.Each {
			_, untracked := a.trackVariable(variable)
			held += len(name) + itemCost + untracked
		}
	}
	// The margin keeps a line that stays just under the limit from forcing a collection at every statement.
	collectAt := a.limit + a.limit/4
	if held+a.tracked > collectAt || len(a.strings)+len(a.arrays) > a.forgetAt {
		a.forgetFreed()
	}
	if held+a.tracked <= collectAt {
		return nil
	}
	runtime.GC()
	a.forgetFreed()
	if held+a.tracked > a.limit {
		return errTooMuchMemory
	}
	return nil
}

// held returns about how many bytes the line holds, leaving out small variables.
func (a *memoryAccount) held() int {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.reserved + a.tracked
}

func (a *memoryAccount) release(bytes int) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.reserved -= bytes
}

// trackParameters counts the arguments of a function or of set, which become the positional parameters.
func (a *memoryAccount) trackParameters(args []string) {
	a.mu.Lock()
	defer a.mu.Unlock()
	size, _ := a.trackElements(args)
	a.parameters.bytes = max(a.parameters.bytes, size.bytes)
	a.parameters.items = max(a.parameters.items, size.items)
	a.parameters.longest = max(a.parameters.longest, size.longest)
}

func (a *memoryAccount) sizeOfParameters() valueSize {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.parameters
}

func (a *memoryAccount) sizeOf(variable expand.Variable) valueSize {
	a.mu.Lock()
	defer a.mu.Unlock()
	size, _ := a.trackVariable(variable)
	return size
}

// trackVariable tracks what is large in a variable, and returns the bytes that it leaves for the caller to count.
func (a *memoryAccount) trackVariable(variable expand.Variable) (size valueSize, untracked int) {
	var identity *byte
	switch {
	case len(variable.List) == 0 && len(variable.Map) == 0:
		return valueSize{bytes: len(variable.Str), items: 1, longest: len(variable.Str)}, a.trackString(variable.Str)
	case len(variable.Map) >= minTrackedArray:
		identity = (*byte)(reflect.ValueOf(variable.Map).UnsafePointer())
	case len(variable.List) >= minTrackedArray:
		identity = (*byte)(unsafe.Pointer(&variable.List[0]))
	default:
		return a.trackElements(keysAndElements(variable))
	}
	// The interpreter copies an array to change it, so an array that is known need not be counted again.
	key := weak.Make(identity)
	array, known := a.arrays[key]
	if !known {
		array.size, array.cost = a.trackElements(keysAndElements(variable))
		if a.arrays == nil {
			a.arrays = map[weak.Pointer[byte]]trackedArray{}
		}
		a.arrays[key] = array
		a.tracked += array.cost
	}
	if len(variable.List) > 0 { // The exception is name+=text, which changes the first element in place.
		array.size.bytes += len(variable.List[0])
		array.size.longest = max(array.size.longest, len(variable.List[0]))
		untracked = a.trackString(variable.List[0])
	}
	return array.size, untracked
}

func keysAndElements(variable expand.Variable) []string {
	elements := slices.Clip(variable.List)
	for key, value := range variable.Map {
		elements = append(elements, key, value)
	}
	return elements
}

func (a *memoryAccount) trackElements(elements []string) (size valueSize, untracked int) {
	size.items = len(elements)
	for _, element := range elements {
		size.bytes += len(element)
		size.longest = max(size.longest, len(element))
		untracked += int(unsafe.Sizeof(element)) + a.trackString(element)
	}
	return size, untracked
}

// trackString tracks a long string and returns 0, or returns the length of a short one.
func (a *memoryAccount) trackString(text string) (untracked int) {
	if len(text) < minTrackedString {
		return len(text)
	}
	data := unsafe.StringData(text)
	start := uintptr(unsafe.Pointer(data))
	added := trackedString{start: start, end: start + uintptr(len(text))}
	first, _ := slices.BinarySearchFunc(a.strings, start+1, func(s trackedString, end uintptr) int { return cmp.Compare(s.end, end) })
	last := first
	// An overlapping string is either a part of the same allocation, or was freed and its address used again.
	for ; last < len(a.strings) && a.strings[last].start < added.end; last++ {
		old := a.strings[last]
		a.tracked -= int(old.end - old.start)
		if old.data.Value() != nil {
			added = trackedString{start: min(added.start, old.start), end: max(added.end, old.end), data: old.data}
		}
	}
	if added.data.Value() == nil {
		added.data = weak.Make(data)
	}
	a.strings = slices.Replace(a.strings, first, last, added)
	a.tracked += int(added.end - added.start)
	return 0
}

func (a *memoryAccount) forgetFreed() {
	a.strings = slices.DeleteFunc(a.strings, func(s trackedString) bool { return s.data.Value() == nil })
	maps.DeleteFunc(a.arrays, func(key weak.Pointer[byte], _ trackedArray) bool { return key.Value() == nil })
	a.tracked = 0
	for _, s := range a.strings {
		a.tracked += int(s.end - s.start)
	}
	for _, array := range a.arrays {
		a.tracked += array.cost
	}
	a.forgetAt = 2*(len(a.strings)+len(a.arrays)) + 256
}
