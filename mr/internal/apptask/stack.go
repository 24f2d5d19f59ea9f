package apptask

import (
	"fmt"
	"reflect"
	"runtime"
	"slices"
	"strings"
)

// maxPrintedFrames bounds the length of the stack in the error for a panic.
const maxPrintedFrames = 50

// standardDirectories are the top-level directories of the standard library.
const standardDirectories = "archive bufio bytes cmp compress container context crypto database debug embed " +
	"encoding errors expvar flag fmt go hash html image index internal io iter log maps math mime net os path " +
	"plugin reflect regexp runtime slices sort strconv strings sync syscall testing text time unicode unique vendor weak"

// collectPanicFrames returns the stack of the current panic, innermost frame
// first, without the deferred calls that are handling it.
func collectPanicFrames() []runtime.Frame {
	programCounters := make([]uintptr, 64)
	frameCount := runtime.Callers(0, programCounters)
	for frameCount == len(programCounters) {
		programCounters = make([]uintptr, 4*frameCount)
		frameCount = runtime.Callers(0, programCounters)
	}
	var frames []runtime.Frame
	iterator := runtime.CallersFrames(programCounters[:frameCount])
	for hasMore := true; hasMore; {
		var frame runtime.Frame
		frame, hasMore = iterator.Next()
		frames = append(frames, frame)
	}
	panicIndex := slices.IndexFunc(frames, func(frame runtime.Frame) bool { return frame.Function == "runtime.gopanic" })
	return frames[panicIndex+1:]
}

// selectAppFrames returns the frames of app code that the engine called, and of
// the standard library functions that this code called, except the runtime's.
// The program that called the engine is not part of the app.
func selectAppFrames(frames []runtime.Frame) []runtime.Frame {
	var selected []runtime.Frame
	var isInsideEngine, isCalledByApp bool
	standardRoot := getStandardRoot()
	for _, frame := range slices.Backward(frames) {
		switch {
		case isEngineFrame(frame):
			isInsideEngine, isCalledByApp = true, false
		case !isInsideEngine, strings.HasPrefix(frame.Function, "runtime."), strings.HasPrefix(frame.Function, "mapreduce/cmd/internal/"):
		case isCalledByApp || !isStandardFile(frame.File, standardRoot):
			isCalledByApp = true
			selected = append(selected, frame)
		}
	}
	slices.Reverse(selected)
	return selected
}

// isEngineFrame reports whether frame is in mapreduce/mr or a package below it.
// The test files of those packages define apps, and are not the engine.
func isEngineFrame(frame runtime.Frame) bool {
	return (strings.HasPrefix(frame.Function, "mapreduce/mr.") || strings.HasPrefix(frame.Function, "mapreduce/mr/")) &&
		!strings.HasSuffix(frame.File, "_test.go")
}

// getStandardRoot returns the prefix of the standard library's file names in
// stack frames: GOROOT/src/ of the build, or "" with -trimpath.
func getStandardRoot() string {
	entry := reflect.ValueOf(runtime.Callers).Pointer()
	file, _ := runtime.FuncForPC(entry).FileLine(entry)
	return file[:max(0, strings.LastIndex(file, "runtime/"))]
}

// isStandardFile reports whether file belongs to the standard library. A function
// name cannot decide this, since an app's module path need not contain a dot.
func isStandardFile(file, standardRoot string) bool {
	if standardRoot != "" {
		return strings.HasPrefix(file, standardRoot)
	}
	directory, _, _ := strings.Cut(file, "/")
	return slices.Contains(strings.Fields(standardDirectories), directory)
}

// formatFrames prints the function and source position of each frame.
func formatFrames(frames []runtime.Frame) string {
	var lines []string
	for _, frame := range frames[:min(len(frames), maxPrintedFrames)] {
		function := frame.Function
		if strings.HasPrefix(function, "plugin/unnamed-") { // the go command's path for a plugin built from a file list
			_, name, _ := strings.Cut(function, ".")
			function = "main." + name
		}
		lines = append(lines, fmt.Sprintf("%s\n\t%s:%d", function, frame.File, frame.Line))
	}
	if omittedCount := len(frames) - maxPrintedFrames; omittedCount > 0 {
		lines = append(lines, fmt.Sprintf("... %d more frames", omittedCount))
	}
	return strings.Join(lines, "\n")
}
