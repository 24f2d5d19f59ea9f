package manifest

import (
	"errors"
	"net/url"
	"strings"
	"testing"
	"unicode/utf8"
)

func TestEscapeOutputName(t *testing.T) {
	for name, expected := range map[string]string{
		"rejects": "rejects", "city=São Paulo": "city=São Paulo", "..": "%2E.", "a/../b": "a%2F..%2Fb", "50%": "50%25",
		"_SUCCESS": "%5FSUCCESS", "mr-out-0": "%6Dr-out-0", "part-00000": "%70art-00000", "\x00\xff*": "%00%FF%2A",
		"": "", strings.Repeat("/", 86): "",
	} {
		if actual, err := EscapeOutputName(name); actual != expected || errors.Is(err, ErrInvalidOutputName) != (expected == "") {
			t.Errorf("%q gives %q and %v, expected %q", name, actual, err, expected)
		}
	}
}

func FuzzEscapeOutputName(f *testing.F) {
	f.Add(".mr-work")
	f.Add("%2F\ufffd\xef")
	f.Fuzz(func(t *testing.T, name string) {
		escaped, err := EscapeOutputName(name)
		if err != nil {
			return
		}
		original, err := url.PathUnescape(escaped)
		if err != nil || original != name || !utf8.ValidString(escaped) || IsResultName(escaped) || GetOutputDirectoryName(escaped+"/mr-out-0") != escaped {
			t.Fatalf("%q gives %q, which decodes as %q with the error %v", name, escaped, original, err)
		}
	})
}

func TestSummaryWithNamedFileOutsideDirectoryIsForeign(t *testing.T) {
	for _, name := range []string{"../mr-out-0", "/mr-out-0", "a/../../mr-out-0", "a/notes"} {
		content := `{"version":2,"job":"j","files":[{"name":"mr-out-0"}],"named_files":[{"name":"` + name + `"}]}`
		if files, namedFiles, _ := ParseFiles([]byte(content)); files != nil || namedFiles != nil {
			t.Errorf("a summary that lists %s is accepted", name)
		}
	}
}
