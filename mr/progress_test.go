package mr

import (
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"mapreduce/mr/internal/worker"
	"mapreduce/mr/status"
)

// newDefaultFixture returns a job with default settings, for four workers, on files with contents.
func newDefaultFixture(t *testing.T, extension string, contents ...string) *fixture {
	f, directory := newFixture(t, 0), t.TempDir()
	f.Inputs, f.Reduces, f.Workers, f.Split = []string{directory}, 0, 4, 0
	for index, content := range contents {
		requireNoError(t, os.WriteFile(filepath.Join(directory, fmt.Sprintf("log%02d.%s", index, extension)), []byte(content), 0o666))
	}
	return f
}

// formatLines returns the concatenated results of format for the indexes below count.
func formatLines(count int, format func(index int) string) string {
	var text strings.Builder
	for index := range count {
		text.WriteString(format(index) + "\n")
	}
	return text.String()
}

// startWorkers starts the job's workers in a synctest bubble.
func (s *testCluster) startWorkers(a *App) {
	s.t.Cleanup(func() { time.Sleep(time.Hour) }) // until cancelled backups return from the app
	for range s.Workers {
		s.startWorker(a)
	}
}

// getSnapshotAt sleeps until the job has run for seconds.
func (s *testCluster) getSnapshotAt(seconds float64) Snapshot {
	time.Sleep(time.Duration((seconds - s.coordinator.Snapshot(false).Elapsed) * float64(time.Second)))
	synctest.Wait()
	return s.coordinator.Snapshot(true)
}

// startSlowFileJob maps 40 files of 100 kB in 4 tasks. Each file takes 5 s, and log17.txt takes slowDuration.
func startSlowFileJob(t *testing.T, slowDuration time.Duration) *testCluster {
	var contents []string
	for index := range 40 {
		contents = append(contents, fmt.Sprintf("%099999d\n", index))
	}
	s := newDefaultFixture(t, "txt", contents...).startCluster()
	s.startWorkers(newHookedApp(func(_ *Task, line string) error {
		if strings.HasSuffix(line, "17") {
			time.Sleep(slowDuration)
		} else {
			time.Sleep(5 * time.Second)
		}
		return nil
	}))
	return s
}

func TestProgressCountsRunningAttempts(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := startSlowFileJob(t, 5*time.Second)
		snapshot := s.getSnapshotAt(27.5)
		if actual, expected := snapshot.FormatLine(), "map 0/4 (50%), about 23s left, 2.4 MB read at 87 kB/s, 20 files, 4 workers, 28s so far"; actual != expected {
			t.Errorf("got %q, expected %q", actual, expected)
		}
		_, err := s.waitForJob()
		requireNoError(t, err)
		if phase := s.coordinator.Snapshot(false).Phases[0]; phase.Files != 40 || phase.BytesRead != 4e6 || math.Round(phase.Times.App) != 200 {
			t.Errorf("got %+v, expected 40 files, 4 MB and 200 s in the app", phase)
		}
	})
}

func TestEstimateGrowsWhileStragglerOverruns(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := startSlowFileJob(t, 200*time.Second)
		earlier, later := s.getSnapshotAt(60), s.getSnapshotAt(120)
		if *earlier.Left < 10 || *later.Left < *earlier.Left+50 {
			t.Errorf("the estimate went from %v to %v in 60 s, expected it to grow", *earlier.Left, *later.Left)
		}
		_, err := s.waitForJob()
		requireNoError(t, err)
		for _, snapshot := range []Snapshot{later, s.coordinator.Snapshot(true)} {
			for _, a := range snapshot.Attempts {
				if a.Phase == mapPhase && a.Task == 1 && !a.Backup && filepath.Base(a.File) != "log17.txt" {
					t.Errorf("got %+v, expected the file log17.txt", a)
				}
			}
		}
	})
}

func TestProgressOfCompressedFile(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var compressed bytes.Buffer
		writer, _ := gzip.NewWriterLevel(&compressed, gzip.HuffmanOnly)
		writer.Write([]byte(formatLines(8000, func(int) string { return fmt.Sprintf("%0999d", rand.Int()) })))
		requireNoError(t, writer.Close())
		f := newDefaultFixture(t, "gz", compressed.String())
		f.Split = 100_000
		s := f.startCluster()
		s.startWorkers(&App{ID: "sleep", Map: func(*Task, []byte) error { time.Sleep(10 * time.Millisecond); return nil }})
		snapshot := s.getSnapshotAt(10) // of 20
		if phase := snapshot.Phases[0]; !phase.Growing || phase.Progress < 0.3 || phase.Progress > 0.8 || snapshot.Left == nil {
			t.Errorf("got %q, expected about half of a growing phase and an estimate", snapshot.FormatLine())
		}
		_, err := s.waitForJob()
		requireNoError(t, err)
	})
}

func TestLastFailureIsNotARetry(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newFixture(t, 1).startCluster()
		s.startWorker(newHookedApp(func(*Task, string) error { return errors.New("invalid line") }))
		s.waitForJob()
		if snapshot := s.coordinator.Snapshot(true); snapshot.State != status.Failed || snapshot.Retries != len(snapshot.Attempts)-1 {
			t.Errorf("got %d retries for %d attempts, expected one fewer", snapshot.Retries, len(snapshot.Attempts))
		}
	})
}

// A throttledConn sends 10 kB a second.
type throttledConn struct{ net.Conn }

func (c throttledConn) Write(data []byte) (total int, err error) {
	for len(data) > total && err == nil {
		size := min(len(data)-total, 10_000)
		time.Sleep(time.Duration(size) * time.Second / 10_000)
		size, err = c.Conn.Write(data[total : total+size])
		total += size
	}
	return total, err
}

// The worker sends no heartbeat, as if they waited behind the report. Real ones would wait
// for a mutex, which stops the clock of synctest.
func TestLargeReportRenewsDeadline(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newDefaultFixture(t, "txt", formatLines(500, func(index int) string { return fmt.Sprintf("%0999d", index) }))
		f.SkipBad, f.Split = 500, 1<<30
		s := f.startCluster()
		conn, err := s.listener.Dial(t.Context(), 0)
		requireNoError(t, err)
		a := newHookedApp(func(*Task, string) error { return errors.New("invalid line") })
		w := &manualWorker{worker.NewConnection(context.Background(), throttledConn{conn}), worker.New(Worker{}.buildConfig(a, nil)), t}
		defer w.worker.Close()
		defer w.Close()
		if !w.worker.Register(w.Connection) {
			t.Fatal(w.Err())
		}
		w.completeTasks(1) // in over 50 s
	})
}
