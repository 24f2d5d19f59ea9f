package input

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"mapreduce/mr/internal/codec"
	"mapreduce/mr/internal/storage"
)

// enterTestDirectory creates a directory of the given files, each holding its own name, and
// of links ("name->target"), and enters it.
func enterTestDirectory(t *testing.T, names ...string) {
	t.Chdir(t.TempDir())
	for _, name := range names {
		if link, target, ok := strings.Cut(name, "->"); ok {
			requireNoError(t, os.Symlink(target, link))
		} else {
			writeFile(t, name, name)
		}
	}
}

func TestList(t *testing.T) {
	enterTestDirectory(t, "in/b", "in/a/z", "in/.dot", "in/_tmp/x", "in/_SUCCESS", "in/c.txt",
		"job/mr-out-0", "job/mr-out-1", "job/_SUCCESS", "job/.mr-work/mr-0-0",
		"mix/data", "mix/mr-out-notes", "mix/mr-out-0", "odd/[a]", "odd/a", "bare/_SUCCESS",
		"links/f", "links/loop->.", "links/sub->../in/a", "links/result->../job/mr-out-0",
		"broken/f", "broken/gone->nowhere", "alias->job")
	requireNoError(t, syscall.Mkfifo("in/fifo", 0o600))
	for _, c := range []struct {
		args, out, expected string
		cause               error
		failedName          string // if it is not the first argument
	}{
		{args: "in", expected: "in/a/z in/b in/c.txt"},
		{args: "./in/ in/b", expected: "./in/a/z ./in/b ./in/c.txt in/b"},
		{args: "in/.dot in/_tmp job/_SUCCESS -", expected: "in/.dot in/_tmp/x job/_SUCCESS -"},
		{args: "./in/*.txt i?/[!bcf]", expected: "./in/c.txt in/a/z"},
		{args: "*/a/z in/_*/", expected: "in/a/z in/_tmp/x"},
		{args: "odd/[a]", expected: "odd/[a]"},
		{args: "links", out: "job", expected: "links/f links/sub/z"},
		{args: "links/sub/../b", expected: "links/sub/../b"},
		{args: "bare in/b", expected: "in/b"},

		{args: "job", out: "next", expected: "job/mr-out-0 job/mr-out-1"},
		{args: "job/*", out: ".", expected: "job/mr-out-0 job/mr-out-1"},
		{args: "job/_SKIPPED job/_SUCCESS job/mr-out-0", out: ".", expected: "job/mr-out-0"}, // as a shell expands job/*
		{args: "mix", out: "mix", expected: "mix/data mix/mr-out-notes"},
		{args: "mix/*", out: "mix", expected: "mix/data mix/mr-out-notes"},
		{args: "job in/b", out: "alias", expected: "in/b"},
		{args: "job", out: "job", cause: errOwnOutput},
		{args: "job/mr-*", out: "job", cause: errOwnOutput},
		{args: "alias/mr-out-0", out: "job", cause: errOwnOutput},
		{args: "links/result", out: "job", cause: errOwnOutput},
		{args: "job/.mr-work/mr-0-0", out: "job", cause: errOwnOutput},

		{args: "missing", cause: fs.ErrNotExist},
		{args: "in/*.gz", cause: errNoMatch},
		{args: "in/**/z", expected: "in/a/z"},
		{args: "in/[", cause: filepath.ErrBadPattern},
		{args: "bare", cause: errNoFiles},
		{args: "broken", cause: fs.ErrNotExist, failedName: "broken/gone"},
		{args: "- -", cause: errStdinRepeated},
	} {
		t.Run(c.args, func(t *testing.T) {
			files, err := ListFiles(t.Context(), strings.Fields(c.args), ListOptions{OutputDirectory: c.out})
			if c.cause != nil {
				expectInputError(t, err, cmp.Or(c.failedName, strings.Fields(c.args)[0]), c.cause)
				return
			}
			requireNoError(t, err)
			var names []string
			for _, f := range files {
				names = append(names, f.Name)
				if now, _ := (storage.Local{}).GetVersion(f.Name); f.Name != "-" && (now != f.Version || !filepath.IsAbs(f.Path)) {
					t.Errorf("%s has the path %s", f.Name, f.Path)
				}
			}
			if actual := strings.Join(names, " "); actual != c.expected {
				t.Errorf("got %s, expected %s", actual, c.expected)
			}
		})
	}
}

func TestOutputDirectoryInsideAnInputDirectory(t *testing.T) {
	enterTestDirectory(t, "a", "out/mr-out-00", "out/_SUCCESS", "out/.mr-work/journal")
	files, err := ListFiles(t.Context(), []string{"."}, ListOptions{OutputDirectory: "out"})
	if err != nil || len(files) != 1 || files[0].Name != "./a" {
		t.Errorf("got %v, %v", files, err)
	}
}

func TestPartiallyPublishedResultsAreRejected(t *testing.T) {
	enterTestDirectory(t, "half/mr-out-0", "half/.mr-work/new/_SUCCESS", "whole/mr-out-0", "whole/_SUCCESS", "whole/.mr-work/new/_SUCCESS")
	for _, arg := range []string{"half", "half/mr-out-*", "half/mr-out-0"} {
		_, err := ListFiles(t.Context(), []string{arg}, ListOptions{})
		expectInputError(t, err, "half/mr-out-0", errIncompletePublication)
	}
	_, err := ListFiles(t.Context(), []string{"whole"}, ListOptions{})
	requireNoError(t, err)
}

func TestUnreadableInputIsRejected(t *testing.T) {
	if os.Getuid() == 0 {
		t.Skip("root can read everything")
	}
	enterTestDirectory(t, "file", "in/sub/a")
	requireNoError(t, errors.Join(os.Chmod("file", 0), os.Chmod("in/sub", 0)))
	defer os.Chmod("in/sub", 0o700)
	for arg, failedName := range map[string]string{"file": "file", "in": "in/sub", "in/*/*": "in/sub/."} {
		_, err := ListFiles(t.Context(), []string{arg}, ListOptions{})
		expectInputError(t, err, failedName, fs.ErrPermission)
	}
}

func TestSpool(t *testing.T) {
	enterTestDirectory(t, "plain", "open")
	requireNoError(t, syscall.Mkfifo("fifo", 0o600))
	go os.WriteFile("fifo", []byte(compressGzip("from the fifo")), 0)
	file, err := os.Open("open")
	requireNoError(t, err)
	defer file.Close()

	files, err := ListFiles(t.Context(), []string{"plain", "-", "fifo", fmt.Sprint("/dev/fd/", file.Fd())}, ListOptions{OutputDirectory: "."})
	requireNoError(t, err)
	requireNoError(t, SpoolFiles(t.Context(), files, strings.NewReader("from stdin"), "work/spool"))
	t.Chdir(t.TempDir()) // as a worker may be elsewhere
	for i, expected := range []string{"plain", "from stdin", "from the fifo", "open"} {
		f := files[i]
		if actual, err := new(Reader).ReadAll(f); actual != expected || err != nil || f.IsSpooled != (i > 0) {
			t.Errorf("%+v holds %q, %v", f, actual, err)
		}
	}
}

func TestSpoolRejectsOtherFormats(t *testing.T) {
	files := []File{{Name: "-", IsSpooled: true}}
	requireNoError(t, SpoolFiles(t.Context(), files, strings.NewReader("SEQ\x06"), t.TempDir()))
	requireCause[*codec.UnsupportedError](t, CheckDecodable(files, false), "-")
	requireNoError(t, CheckDecodable(files, true))
}

func TestSpoolEndsWithItsContext(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	stdin, w := io.Pipe()
	defer w.Close()
	go func() {
		io.WriteString(w, "partial line")
		cancel()
	}()
	if err := SpoolFiles(ctx, []File{{Name: "-", IsSpooled: true}}, stdin, t.TempDir()); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v, expected context.Canceled", err)
	}
}

func BenchmarkManySmallFiles(b *testing.B) {
	dir := b.TempDir()
	for i := range 20_000 {
		writeFile(b, filepath.Join(dir, fmt.Sprint(i)), "a line\n")
	}
	files, err := ListFiles(b.Context(), []string{dir}, ListOptions{OutputDirectory: "."})
	requireNoError(b, err)
	b.Run("list", func(b *testing.B) {
		for b.Loop() {
			_, err := ListFiles(b.Context(), []string{dir}, ListOptions{OutputDirectory: "."})
			requireNoError(b, err)
		}
	})
	b.Run("read", func(b *testing.B) {
		var r Reader
		for b.Loop() {
			for _, f := range files {
				requireNoError(b, r.ReadBlocks(newWholeRange(f), discardBlock))
			}
		}
	})
}
