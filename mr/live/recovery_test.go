package live

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"mapreduce/mr/app"
	"mapreduce/mr/internal/counter"
	"mapreduce/mr/internal/journal"
	"mapreduce/mr/live/internal/message"
)

func readFile(t *testing.T, path string) []byte {
	t.Helper()
	content, err := os.ReadFile(path)
	requireNoError(t, err)
	return content
}

// recordBatches returns the journal of a server that is killed after it has acknowledged
// the batches "k 0" to "k 9", and the offsets at which their records start.
func recordBatches(t *testing.T) (content []byte, offsets []int) {
	config := Config{State: t.TempDir()}
	path := filepath.Join(config.State, journalName)
	connection := startServer(t, newConcatApp(), config).dialServer()
	joined, err := submitAndWait(connection, message.Request{Kind: message.Join}, "")
	requireNoError(t, err)
	for i := range 10 {
		offsets = append(offsets, len(readFile(t, path)))
		_, err := submitAndWait(connection, message.Request{Kind: message.Batch, Sender: joined.Sender, Sequence: uint64(i + 1)}, fmt.Sprintln("k", i))
		requireNoError(t, err)
	}
	return readFile(t, path), offsets
}

func TestCorruptJournalIsRejectedAndSalvaged(t *testing.T) {
	content, offsets := recordBatches(t)
	for name, c := range map[string]struct {
		byteOffset, expectedOffset int
		expectedValue              string
	}{
		"header":      {2, 0, "0123456789"},
		"length":      {offsets[4] + 3, offsets[4], "012356789"},
		"checksum":    {offsets[4] + 5, offsets[4], "012356789"},
		"payload":     {offsets[5] - 1, offsets[4], "012356789"},
		"last length": {offsets[9] + 2, offsets[9], "012345678"},
		"last record": {len(content) - 1, offsets[9], "012345678"},
	} {
		t.Run(name, func(t *testing.T) {
			corrupt := bytes.Clone(content)
			corrupt[c.byteOffset] ^= 0x40
			config := Config{State: t.TempDir()}
			path := writeFile(t, config.State, journalName, string(corrupt))
			_, err := tryStartServer(t, newConcatApp(), config)
			if e, ok := errors.AsType[*CorruptionError](err); !ok || e.Path != path || e.Offset != int64(c.expectedOffset) {
				t.Fatalf("got %v, expected corruption at offset %d", err, c.expectedOffset)
			}
			if !bytes.Equal(readFile(t, path), corrupt) {
				t.Fatal("the rejected journal has changed")
			}
			for _, config.Salvage = range []bool{true, false} {
				server := startServer(t, newConcatApp(), config)
				server.expectResults("k " + c.expectedValue + "\n")
				requireNoError(t, server.shutDown())
			}
			if backups, _ := filepath.Glob(path + "-corrupt-*"); len(backups) != 1 || !bytes.Equal(readFile(t, backups[0]), corrupt) {
				t.Errorf("got the backups %q, expected one copy of the corrupt journal", backups)
			}
		})
	}
}

func TestSalvageRequiresTheOwnerRecord(t *testing.T) {
	content, _ := recordBatches(t)
	content[bytes.Index(content, []byte("concat"))] ^= 1
	config := Config{State: t.TempDir(), Salvage: true}
	path := writeFile(t, config.State, journalName, string(content))
	_, err := tryStartServer(t, newWordCountApp(), config)
	if _, ok := errors.AsType[*CorruptionError](err); !ok || !bytes.Equal(readFile(t, path), content) {
		t.Fatalf("got %v, expected a CorruptionError and an unchanged journal", err)
	}
}

func TestTornTailIsDropped(t *testing.T) {
	content, _ := recordBatches(t)
	config := Config{State: t.TempDir()}
	writeFile(t, config.State, journalName, string(content[:len(content)-1]))
	startServer(t, newConcatApp(), config).expectResults("k 012345678\n")
}

func TestForeignFilesInStateAreNotReplaced(t *testing.T) {
	for _, name := range []string{journalName, journalName + "-tmp"} {
		for _, isLink := range []bool{false, true} {
			config := Config{State: t.TempDir(), Salvage: true}
			path := filepath.Join(config.State, name)
			if isLink {
				requireNoError(t, os.Symlink(writeFile(t, t.TempDir(), "target", "user data\n"), path))
			} else {
				writeFile(t, config.State, name, "user data\n")
			}
			if _, err := tryStartServer(t, newWordCountApp(), config); err == nil || string(readFile(t, path)) != "user data\n" {
				t.Errorf("%s, link %t: got %v, expected an error and an unchanged file", name, isLink, err)
			}
		}
	}
}

func TestForeignFileCreatedWhileServingIsNotReplaced(t *testing.T) {
	config := Config{State: t.TempDir()}
	server := startServer(t, newWordCountApp(), config)
	requireNoError(t, server.sendText("word\n"))
	path := writeFile(t, config.State, journalName+"-tmp", "user data\n")
	if _, ok := errors.AsType[*journal.FormatError](server.shutDown()); !ok || string(readFile(t, path)) != "user data\n" {
		t.Fatal("expected a FormatError and an unchanged file")
	}
	requireNoError(t, os.Remove(path))
	startServer(t, newWordCountApp(), config).expectResults("word 1\n")
}

func TestPathsFollowSymbolicLinks(t *testing.T) {
	physical, lexical := t.TempDir(), t.TempDir()
	requireNoError(t, os.Mkdir(physical+"/child", 0o777))
	requireNoError(t, os.Symlink(physical+"/child", lexical+"/link"))
	writeFile(t, physical, "side", "physical")
	writeFile(t, lexical, "side", "lexical")
	t.Chdir(lexical + "/link")
	a := newWordCountApp()
	a.Map = func(task *app.Task, _ []byte) error {
		key, err := task.ReadFile("side")
		task.EmitInt(key, 1)
		return err
	}
	for i, parent := range []string{"..", lexical + "/link/..", physical} {
		server := startServer(t, a, Config{State: parent + "/state", Files: []string{parent + "/side"}})
		requireNoError(t, server.sendText("word\n"))
		server.expectResults(fmt.Sprintln("physical", i+1))
		requireNoError(t, server.shutDown())
	}
	if _, err := os.Stat(lexical + "/state"); !errors.Is(err, os.ErrNotExist) {
		t.Errorf("the state is also in the lexical parent: %v", err)
	}
}

// newCountingApp adds N to the counter NAME for each line "NAME N", and counts lines under one key.
func newCountingApp() *app.App {
	return &app.App{ID: "counting", Combine: addIntegers, Map: func(task *app.Task, line []byte) error {
		name, number, _ := strings.Cut(string(line), " ")
		increment, err := strconv.ParseInt(number, 10, 64)
		task.Count(name, increment)
		task.EmitInt([]byte("lines"), 1)
		return err
	}}
}

func TestBatchBeyondCounterLimitsAppliesNothing(t *testing.T) {
	server := startServer(t, newCountingApp(), Config{})
	requireNoError(t, server.sendText(fmt.Sprintln("total", int64(math.MaxInt64))))
	requireErrorText(t, server.sendText("other 1\ntotal 1\n"), counter.ErrLimit.Error()) // errors cross the connection as text
	var lines strings.Builder
	for i := range counter.MaxCount - 1 {
		fmt.Fprintln(&lines, i, 1)
	}
	requireNoError(t, server.sendText(lines.String()))
	requireErrorText(t, server.sendText("0 1\nother 1\n"), counter.ErrLimit.Error())
	server.expectResults(fmt.Sprintln("lines", counter.MaxCount))
	counters, err := server.Show(t.Context(), io.Discard, 0)
	if err != nil || len(counters) != counter.MaxCount || counters["total"] != math.MaxInt64 || counters["0"] != 1 {
		t.Errorf("got %d counters, total %d, 0 %d, error %v", len(counters), counters["total"], counters["0"], err)
	}
}

// A state of version 1 can have more counters than a batch may now create.
func TestStateBeyondCounterLimitsOpens(t *testing.T) {
	config := Config{State: t.TempDir()}
	stored := entry{Kind: entrySenders, Senders: new(storedSenders), Counters: make(map[string]int64)}
	for i := range counter.MaxCount + 1 {
		stored.Counters[strconv.Itoa(i)] = 1
	}
	j, err := journal.Create(config.disk, filepath.Join(config.State, journalName), getStateFormat())
	requireNoError(t, err)
	requireNoError(t, j.Append(encodeEntry(nil, entry{Kind: entryOwner, Owner: &storedOwner{ID: "counting", Integers: true}})))
	requireNoError(t, errors.Join(j.Append(encodeEntry(nil, stored)), j.Close()))

	server := startServer(t, newCountingApp(), config)
	requireNoError(t, server.sendText("0 1\n"))
	if counters, err := server.Show(t.Context(), io.Discard, 0); err != nil || len(counters) != counter.MaxCount+1 || counters["0"] != 2 {
		t.Errorf("got %d counters, 0 %d, error %v", len(counters), counters["0"], err)
	}
}
