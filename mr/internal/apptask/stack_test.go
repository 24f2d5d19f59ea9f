package apptask

import (
	"errors"
	"slices"
	"strings"
	"testing"
)

type panickingSink struct{ Sink }

func (panickingSink) Emit(_, _ []byte) { panic("in sink") }

func repeatNegativeCount() error { _ = strings.Repeat("x", -len(standardDirectories)); return nil }

func emitToPanickingSink() error {
	NewTask(nil, "", panickingSink{}, nil).Emit(nil, nil)
	return nil
}

func recurseAndPanic(depth int) error {
	if depth == 0 {
		panic("at depth 0")
	}
	return recurseAndPanic(depth - 1)
}

func TestPanicShowsOnlyAppFrames(t *testing.T) {
	for _, test := range []struct {
		function func() error
		expected []string
	}{
		{repeatNegativeCount, []string{"strings.Repeat", "repeatNegativeCount"}},
		{emitToPanickingSink, []string{"panickingSink.Emit", "emitToPanickingSink"}},
		{func() error { return recurseAndPanic(999) }, append(slices.Repeat([]string{"recurseAndPanic"}, maxPrintedFrames), "... 951 more frames")},
	} {
		err := CallApp(test.function)
		if _, ok := errors.AsType[*Error](err); !ok {
			t.Fatalf("got %v, expected an *Error", err)
		}
		_, stack, _ := strings.Cut(err.Error(), "\n\n")
		lines := strings.Split(strings.ReplaceAll(stack, "mapreduce/mr/internal/apptask.", ""), "\n")
		functions := slices.DeleteFunc(lines, func(line string) bool { return strings.HasPrefix(line, "\t") })
		if !slices.Equal(functions, test.expected) {
			t.Errorf("got frames %q, expected %q", functions, test.expected)
		}
	}
}

func TestEnginePanicIsNotAnAppError(t *testing.T) {
	err := CallApp(nil) // the nil dereference is in Call itself
	if _, ok := errors.AsType[*Error](err); ok || err == nil || !strings.Contains(err.Error(), "testing.tRunner") {
		t.Errorf("got %T: %v, expected the full stack in another error type", err, err)
	}
}

func TestPanicWithAppErrorIsReturnedUnchanged(t *testing.T) {
	expected := &Error{errors.New("invalid value")}
	if err := CallApp(func() error { panic(expected) }); err != error(expected) {
		t.Errorf("got %v, expected %v", err, expected)
	}
}

func TestStandardFilesWithTrimmedPaths(t *testing.T) {
	for file, expected := range map[string]bool{"strings/strings.go": true, "./job.go": false, "myjob/job.go": false, "example.com/sort/a.go": false} {
		if actual := isStandardFile(file, ""); actual != expected {
			t.Errorf("isStandardFile(%q) = %v, expected %v", file, actual, expected)
		}
	}
}
