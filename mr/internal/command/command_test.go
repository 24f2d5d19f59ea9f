package command

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"math/rand/v2"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"testing/iotest"
	"testing/synctest"
	"time"

	"mapreduce/mr/internal/format"
	"mapreduce/mr/internal/progress"
)

func feedText(text string) func(io.Writer) error {
	return func(w io.Writer) error {
		_, err := io.WriteString(w, text)
		return err
	}
}

func discardBlock([]byte) error { return nil }

// runCommand runs c on input and returns what it printed.
func runCommand(t *testing.T, c Command, input string) (string, error) {
	var out []byte
	err := c.Run(t.Context(), feedText(input), func(block []byte) error {
		if !bytes.HasSuffix(block, []byte("\n")) {
			t.Errorf("a block of %d bytes does not end a line", len(block))
		}
		out = append(out, block...)
		return nil
	})
	return string(out), err
}

func TestOutput(t *testing.T) {
	big := strings.Repeat("0123456789abcde\n", 1<<18) // more than all pipes hold
	long := strings.Repeat("x", 10<<20) + "\n"
	for _, test := range []struct{ name, requiredProgram, line, input, expected string }{
		{"bytes", "cat", "cat", "a\x00\xff\tb\r\n\n", "a\x00\xff\tb\r\n\n"},
		{"no input", "cat", "cat", "", ""},
		{"no final newline", "sh", "printf 'a\\nb'", "", "a\nb\n"},
		{"big", "cat", "cat", big, big},
		{"long line", "cat", "cat", "a\n" + long + "b\n", "a\n" + long + "b\n"},
		{"stops reading", "head", "head -1", big, big[:16]},
		{"never reads", "sh", "echo a", big, "a\n"},
		{"floods stderr", "cat", "cat >&2; echo a", big, "a\n"},
		{"broken pipe", "yes", "yes | head -1", "", "y\n"},
		{"background child prints", "cat", "exec 3<&0; cat <&3 &", big, big},
		{"awk", "awk", `awk '{ for (i = 1; i <= NF; i++) print $i "\t1" }'`, "a b\n", "a\t1\nb\t1\n"},
		{"python", "python3", `python3 -c '
import itertools, sys
for key, pairs in itertools.groupby((l.split("\t") for l in sys.stdin), lambda p: p[0]):
    print(key, sum(int(p[1]) for p in pairs))'`, "a\t1\na\t2\nb\t4\n", "a 3\nb 4\n"},
	} {
		t.Run(test.name, func(t *testing.T) {
			if _, err := exec.LookPath(test.requiredProgram); err != nil {
				t.Skip(err)
			}
			if actual, err := runCommand(t, Command{Line: test.line}, test.input); err != nil || actual != test.expected {
				t.Errorf("got %.40q (%d bytes), %v; expected %.40q (%d bytes)", actual, len(actual), err, test.expected, len(test.expected))
			}
		})
	}
}

func TestEnvironment(t *testing.T) {
	c := Command{
		Line: `echo "$mapreduce_map_input_file|$map_input_file|$mapreduce_task_partition|$mapreduce_task_ismap|` +
			`$mapreduce_task_attempt_id|$MR_PARAM_PATH|$MR_PARAM_min_count|$PATH"`,
		InputName: "a $b.txt", Partition: 3, Attempt: "x7",
		Params: map[string]string{"PATH": "'; exit 1", "min.count": "1", "min-count": "2"},
	}
	rest := "|x7|'; exit 1|1|" + os.Getenv("PATH") + "\n"
	if actual, err := runCommand(t, c, ""); actual != "a $b.txt|a $b.txt|3|true"+rest {
		t.Errorf("mapper: %q, %v", actual, err)
	}
	c.Role, c.InputName = Reducer, ""
	if actual, err := runCommand(t, c, ""); actual != "||3|false"+rest {
		t.Errorf("reducer: %q, %v", actual, err)
	}
}

func TestReporterLines(t *testing.T) {
	plain := "warning\nreporter:counter:g,n\nreporter:counter:g,n,x\nreporter:other:\n" +
		strings.Repeat("x", maxReporterLineSize) + "reporter:counter:g,n,100\n"
	var statuses []string
	var stderr strings.Builder
	counters := map[string]int64{}
	c := Command{
		Line:       "cat >&2",
		AddCounter: func(name string, n int64) error { counters[name] += n; return nil },
		SetStatus:  func(text string) { statuses = append(statuses, text) },
		Stderr:     &stderr,
	}
	_, err := runCommand(t, c, "reporter:counter:g,n,5\nreporter:status:at 12:30\n"+plain+"reporter:counter:g, n, -2\r\nreporter:counter:h,last,1")
	if err != nil || !maps.Equal(counters, map[string]int64{"g.n": 3, "h.last": 1}) ||
		!slices.Equal(statuses, []string{"at 12:30"}) || stderr.String() != plain {
		t.Errorf("got %v, %v, %q and %.100q", err, counters, statuses, stderr.String())
	}
}

func TestFinalStderrIsOnlyInError(t *testing.T) {
	synctest.Test(t, func(t *testing.T) { // whose clock does not advance while a process runs
		var stderr strings.Builder
		_, err := runCommand(t, Command{Line: "cat >&2; exit 1", Stderr: &stderr}, "final message\n")
		time.Sleep(forwardDelay)
		synctest.Wait()
		if err == nil || !strings.Contains(err.Error(), "final message") || stderr.Len() > 0 {
			t.Errorf("got %v, and %q on stderr", err, &stderr)
		}
	})
}

func TestStderrDelayIsBounded(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var stderr strings.Builder
		m, expected := stderrLog{destination: &stderr}, ""
		for _, c := range []struct {
			line string
			wait time.Duration
		}{{"one\n", forwardDelay}, {strings.Repeat("x", tailSize) + "\n", 0}, {"two\n", forwardDelay}} {
			m.addLine([]byte(c.line))
			time.Sleep(c.wait)
			synctest.Wait()
			m.flushPending(false)
			if expected += c.line; stderr.String() != expected {
				t.Fatalf("after %.9q: got %.20q", c.line, &stderr)
			}
		}
	})
}

func TestProgress(t *testing.T) {
	for line, expected := range map[string]bool{"echo a": true, "echo reporter:status:a >&2": true, "printf . >&2": true, "true": false} {
		tracker := new(progress.Tracker)
		_, err := runCommand(t, Command{Line: line, Tracker: tracker}, "")
		if actual := tracker.Reset(); err != nil || actual != expected {
			t.Errorf("%s: progress %v, %v", line, actual, err)
		}
	}
}

func TestFailures(t *testing.T) {
	t.Chdir(t.TempDir())
	writeFile(t, "ok.sh", "#!/bin/sh\n", 0o755)
	writeFile(t, "plain.sh", "#!/bin/sh\n", 0o644)
	for line, expected := range map[string]string{
		"echo first >&2; echo last >&2; exit 2": "exit status 2\nits stderr ends:\n\tfirst\n\tlast",
		"cat >&2; echo last >&2; exit 2":        "noise\n\tlast",
		"grep absent":                           "grep exits 1 when no line matches",
		"kill -s KILL $$":                       "signal: killed",
		"sleep 1000 & exit 3":                   "exit status 3",
		"no-such-program":                       "a program was not found",
		"ok.sh":                                 "write ./ok.sh",
		"./plain.sh":                            "chmod +x",
	} {
		_, err := runCommand(t, Command{Line: line, Role: Reducer}, strings.Repeat("noise\n", 10000))
		if err == nil || !strings.Contains(err.Error(), "the reducer `"+line+"`") || !strings.Contains(err.Error(), expected) || len(err.Error()) > 2*tailSize {
			t.Errorf("%s: got %.300v, expected %q", line, err, expected)
		}
	}
}

func TestOverlongOutputLineIsRejected(t *testing.T) {
	_, err := runCommand(t, Command{Line: `tr '\0' x </dev/zero`}, "")
	if _, ok := errors.AsType[*format.LineTooLongError](err); !ok {
		t.Errorf("Run returned %v, expected a LineTooLongError", err)
	}
}

func TestMapperErrorNamesInputFile(t *testing.T) {
	const expected = "the mapper `exit 2` failed on a.txt: exit status 2"
	if _, err := runCommand(t, Command{Line: "exit 2", InputName: "a.txt"}, ""); err == nil || err.Error() != expected {
		t.Errorf("got %v, expected %s", err, expected)
	}
}

func TestGrepHintIsValid(t *testing.T) {
	if _, err := runCommand(t, Command{Line: "grep absent || [ $? = 1 ]"}, "a\n"); err != nil {
		t.Error(err)
	}
	if _, err := runCommand(t, Command{Line: "grep '[' || [ $? = 1 ]"}, "a\n"); err == nil || strings.Contains(err.Error(), "no line matches") {
		t.Errorf("with a bad pattern: %v", err)
	}
}

func TestFeedErrorTakesPrecedence(t *testing.T) {
	errCorrupt := errors.New("corrupt input")
	for _, line := range []string{"cat", "true", "exit 2", "sleep 1000"} {
		c := Command{Line: line}
		if err := c.Run(t.Context(), func(w io.Writer) error { io.WriteString(w, "a\n"); return errCorrupt }, discardBlock); err != errCorrupt {
			t.Errorf("%s: %v", line, err)
		}
	}
}

func TestConsumeErrorStopsEndlessInput(t *testing.T) {
	errDiskFull := errors.New("the disk is full")
	feedForever := func(w io.Writer) (err error) {
		for err == nil {
			_, err = io.WriteString(w, "a\n")
		}
		return err
	}
	c := Command{Line: "cat"}
	if err := c.Run(context.Background(), feedForever, func([]byte) error { return errDiskFull }); err != errDiskFull {
		t.Error(err)
	}
}

func TestLinesSurviveAnyReadBoundary(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	for range 30 {
		var text, actual []byte
		var reads []io.Reader
		for range r.IntN(6) {
			text = append(text, bytes.Repeat([]byte{byte('a' + r.IntN(26))}, r.IntN(3)*format.BlockSize+r.IntN(3))...)
			text = append(text, '\n')
		}
		for rest := text; len(rest) > 0; {
			n := min(1+r.IntN(1<<r.IntN(21)), len(rest))
			reads, rest = append(reads, bytes.NewReader(rest[:n])), rest[n:]
		}
		err := new(Command).readStdout(io.MultiReader(reads...), func(block []byte) error {
			if actual = append(actual, block...); block[len(block)-1] != '\n' {
				return errors.New("incomplete line")
			}
			return nil
		})
		if err != nil || !bytes.Equal(actual, text) {
			t.Fatalf("got %d of %d bytes, %v", len(actual), len(text), err)
		}
	}
	if err := new(Command).readStdout(iotest.ErrReader(io.ErrClosedPipe), discardBlock); !errors.Is(err, io.ErrClosedPipe) {
		t.Errorf("a failed read returned %v", err)
	}
}

func ExampleCut() {
	for _, line := range []string{"k\tv\tw", "k v", "\tv", "k\tv\r"} {
		key, value := SplitKeyValue([]byte(line))
		fmt.Printf("%q %q\n", key, value)
	}
	// Output:
	// "k" "v\tw"
	// "k v" ""
	// "" "v"
	// "k" "v"
}

// BenchmarkStream compares Run with the plain pipes of package exec.
func BenchmarkStream(b *testing.B) {
	const line = "tr a b"
	input := strings.Repeat("a line of text\n", 4<<20)
	measure := func(name string, run func() error) {
		b.Run(name, func(b *testing.B) {
			b.SetBytes(int64(len(input)))
			for b.Loop() {
				if err := run(); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
	measure("Run", func() error { return (&Command{Line: line}).Run(b.Context(), feedText(input), discardBlock) })
	measure("exec", func() error {
		cmd := exec.Command(shell, "-c", line)
		cmd.Stdin, cmd.Stdout = strings.NewReader(input), io.Discard
		return cmd.Run()
	})
}
