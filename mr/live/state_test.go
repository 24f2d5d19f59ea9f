package live

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"

	"mapreduce/mr/internal/disk"
	"mapreduce/mr/live/internal/message"
)

// A faultyDisk fails one operation on a state, and tracks which data would survive a power
// loss.
type faultyDisk struct {
	t      *testing.T
	dir    string
	failAt int
	crash  bool // all later operations fail too

	mu             sync.Mutex
	operationCount int
	synced         map[uint64]int64 // sizes by inode
}

func (d *faultyDisk) interceptOperation(op, path string) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.operationCount++; d.operationCount == d.failAt || d.crash && d.operationCount > d.failAt {
		return syscall.ENOSPC
	}
	journal := filepath.Join(d.dir, journalName)
	switch {
	case op == "sync" && path == d.dir:
		os.Remove(journal + ".named")
		return os.Link(journal, journal+".named")
	case op == "sync" && strings.HasPrefix(path, journal):
		info, err := os.Stat(path)
		if err != nil { // it has been renamed since it was opened
			info, err = os.Stat(journal)
		}
		if err == nil {
			d.synced[getInode(info)] = info.Size()
		}
		return err
	}
	return nil
}

func getInode(info os.FileInfo) uint64 { return info.Sys().(*syscall.Stat_t).Ino }

// simulatePowerLoss discards unsynced renames, and half of the unsynced bytes.
func (d *faultyDisk) simulatePowerLoss() {
	journal := filepath.Join(d.dir, journalName)
	os.Remove(journal)
	if info, err := os.Stat(journal + ".named"); err == nil {
		requireNoError(d.t, os.Rename(journal+".named", journal))
		requireNoError(d.t, os.Truncate(journal, (d.synced[getInode(info)]+info.Size())/2))
	}
}

// Each file operation of two runs of a server fails in turn. Whatever was
// acknowledged must then be there, and sending the rest must count it once.
func TestEveryFileOperationFails(t *testing.T) {
	for _, mode := range []string{"error", "crash", "power loss"} {
		t.Run(mode, func(t *testing.T) {
			t.Parallel()
			for failAt := 1; ; failAt++ {
				d := &faultyDisk{t: t, dir: t.TempDir(), failAt: failAt, crash: mode != "error", synced: map[uint64]int64{}}
				failThenRecover(t, d, mode == "power loss")
				if d.operationCount < failAt {
					t.Logf("%d operations", d.operationCount)
					return
				}
			}
		})
	}
}

func failThenRecover(t *testing.T, d *faultyDisk, losesPower bool) {
	const letters = "abcdefgh" // one for each batch
	var joined message.Reply
	acked := 0
	sendUpTo := func(server *testServer, batches int) (err error) {
		conn := server.dialServer()
		if joined.Sender == 0 {
			joined, err = submitAndWait(conn, message.Request{Kind: message.Join}, "")
		}
		for err == nil && acked < batches {
			q := message.Request{Kind: message.Batch, Sender: joined.Sender, Sequence: uint64(acked + 1)}
			if _, err = submitAndWait(conn, q, "k "+letters[acked:acked+1]+"\n"); err == nil {
				acked++
			}
		}
		return err
	}

	config := Config{State: d.dir, compactionSlack: 1, disk: disk.Disk{BeforeOperation: d.interceptOperation}}
	var failure error
	for _, batches := range []int{2, len(letters)} {
		var server *testServer
		if server, failure = tryStartServer(t, newConcatApp(), config); failure == nil {
			failure = errors.Join(sendUpTo(server, batches), server.shutDown())
		}
		if failure != nil {
			requireErrorText(t, failure, d.dir, syscall.ENOSPC.Error())
			break
		}
	}
	if losesPower {
		d.simulatePowerLoss()
	}

	server := startServer(t, newConcatApp(), Config{State: d.dir})
	actual := strings.TrimSpace(strings.TrimPrefix(server.showResults(0), "k"))
	if !strings.HasPrefix(letters, actual) || len(actual) < acked || len(actual) > acked+1 {
		t.Fatalf("operation %d failed with %d batches acknowledged, and the state has %q", d.failAt, acked, actual)
	}
	requireNoError(t, sendUpTo(server, len(letters)))
	server.expectResults("k " + letters + "\n")
	requireNoError(t, server.shutDown())
}

func TestStateGrowsWithKeysNotStream(t *testing.T) {
	config := Config{State: t.TempDir(), compactionSlack: 1000}
	server := startServer(t, newWordCountApp(), config)
	for range 100 {
		requireNoError(t, server.sendText("a b c\n"))
		info, err := os.Stat(filepath.Join(config.State, journalName))
		requireNoError(t, err)
		if info.Size() > 6000 {
			t.Fatalf("the state of three keys has %d bytes", info.Size())
		}
	}
	requireNoError(t, server.shutDown())
	startServer(t, newWordCountApp(), config).expectResults("a 100\nb 100\nc 100\n")
}

func TestStateHasOneOwner(t *testing.T) {
	sideInput := writeFile(t, t.TempDir(), "side", "1")
	config := Config{Name: "wc", State: t.TempDir(), Params: map[string]string{"p": "1"}, Files: []string{sideInput}}
	server := startServer(t, newWordCountApp(), config)
	requireNoError(t, server.sendText("word\n"))
	_, err := tryStartServer(t, newWordCountApp(), config)
	requireErrorIs(t, err, errStateLocked)
	requireNoError(t, server.shutDown())

	rebuilt, withoutID := newWordCountApp(), newWordCountApp()
	rebuilt.ID, withoutID.ID = "new", ""
	_, err = tryStartServer(t, rebuilt, config)
	requireErrorText(t, err, "another build of wc", "-adopt")
	_, err = tryStartServer(t, withoutID, config)
	requireErrorText(t, err, "needs an ID")
	_, err = tryStartServer(t, rebuilt, Config{Name: "other", State: config.State})
	requireErrorText(t, err, "another app, wc")
	_, err = tryStartServer(t, newWordCountApp(), Config{State: config.State, Files: config.Files})
	requireErrorText(t, err, `other parameters, ["p=1"]`)
	_, err = tryStartServer(t, newConcatApp(), Config{State: config.State, Adopt: true})
	requireErrorText(t, err, "other kind of combiner")
	writeFile(t, filepath.Dir(sideInput), "side", "2")
	_, err = tryStartServer(t, newWordCountApp(), config)
	requireErrorText(t, err, "other side inputs")

	for _, config.Adopt = range []bool{true, false} {
		server = startServer(t, rebuilt, config)
		server.expectResults("word 1\n")
		requireNoError(t, server.shutDown())
	}
}

func TestUnreadableStateIsNotModified(t *testing.T) {
	config := Config{State: t.TempDir()}
	server := startServer(t, newWordCountApp(), config)
	requireNoError(t, errors.Join(server.sendText("word\n"), server.shutDown()))
	path := filepath.Join(config.State, journalName)
	data, err := os.ReadFile(path)
	requireNoError(t, err)
	good := string(data)
	for _, c := range []struct{ text, expected string }{
		{strings.Replace(good, "word", "ward", 1), "is corrupt"},
		{good[:len(good)-1], "is corrupt"},
		{"", "is corrupt"},
		{strings.Replace(good, fmt.Sprint("live ", stateVersion), "live 99", 1), `version "99"`},
		{"user data\n", "not a live journal"},
	} {
		writeFile(t, config.State, journalName, c.text)
		_, err := tryStartServer(t, newWordCountApp(), config)
		requireErrorText(t, err, c.expected)
		if after, _ := os.ReadFile(path); string(after) != c.text {
			t.Errorf("a state that was rejected (%s) has been changed", c.expected)
		}
	}
}
