package status

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"
)

// maxCounters is the maximum number of counters in a summary line.
const maxCounters = 12

// FormatLine describes the job's progress in one line, the most useful part first.
func (s *Snapshot) FormatLine() string {
	switch s.State {
	case Waiting:
		return "waiting for a worker, " + formatWholeSeconds(s.Elapsed)
	case Publishing, Succeeded, Failed, Interrupted:
		return string(s.State) + ", " + formatWholeSeconds(s.Elapsed)
	}
	var phrases phraseList
	p := s.getCurrentPhase()
	if p.Growing && p.Progress == 0 {
		phrases.addPhrase("%s %s/%s so far", p.Name, formatCount(p.Done), formatCount(p.Tasks))
	} else if !p.IsComplete() {
		phrases.addPhrase("%s %s/%s (%d%%)", p.Name, formatCount(p.Done), formatCount(p.Tasks), int(100*p.Progress))
	}
	if remaining, ok := s.EstimateRemainingTime(); ok {
		phrases.addPhrase("about %s left", formatWholeSeconds(max(remaining.Seconds(), 1)))
	}
	if p.BytesRead > 0 {
		phrases.addPhrase("%s read at %s/s", FormatBytes(p.BytesRead), FormatBytes(int64(p.Rate)))
	}
	if p.Files > 0 {
		phrases.addPhrase("%s", formatQuantity(p.Files, "file", "files"))
	}
	if n := s.CountLiveWorkers(); n > 0 {
		phrases.addPhrase("%s", formatQuantity(n, "worker", "workers"))
	} else {
		phrases.addPhrase("waiting for a worker")
	}
	if s.Retries > 0 {
		phrases.addPhrase("%s", formatQuantity(s.Retries, "retry", "retries"))
	}
	phrases.addPhrase("%s so far", formatWholeSeconds(s.Elapsed))
	return phrases.String()
}

// EstimateRemainingTime estimates the time until the current phase ends, from the rate of its
// committed and running attempts. It grows while an attempt is overdue. Later phases are
// excluded, since their cost is unknown. ok is false until some input is processed, while
// the total is unknown, or without a live worker.
func (s *Snapshot) EstimateRemainingTime() (remaining time.Duration, ok bool) {
	if s.Left == nil {
		return 0, false
	}
	const maxSeconds = 365 * 24 * 3600 // a Duration can overflow
	return time.Duration(min(*s.Left, maxSeconds) * float64(time.Second)), true
}

// getCurrentPhase returns the first phase that is not complete, or the zero Phase.
func (s *Snapshot) getCurrentPhase() Phase {
	for _, p := range s.Phases {
		if !p.IsComplete() {
			return p
		}
	}
	return Phase{}
}

// CountLiveWorkers returns the number of connected workers.
func (s *Snapshot) CountLiveWorkers() (n int) {
	for _, w := range s.Workers {
		if !w.Gone {
			n++
		}
	}
	return n
}

// FormatLine describes the results in one line, omitting counts of zero.
func (s *Summary) FormatLine() string {
	destination := formatQuantity(len(s.Files), "result file", "result files")
	if len(s.NamedFiles) > 0 {
		destination += " and " + formatQuantity(len(s.NamedFiles), "file of a named output", "files of named outputs")
	}
	return s.formatLine(destination, " (see _SKIPPED)", maxCounters)
}

// FormatStdoutLine is [Summary.FormatLine] for results that were written to standard output.
// Such a job leaves no _SUCCESS, so the line has every counter.
func (s *Summary) FormatStdoutLine() string {
	return s.formatLine("standard output", "", len(s.Counters))
}

func (s *Summary) formatLine(destination, skippedSuffix string, counterLimit int) string {
	var bytesRead, bytesWritten int64
	var resumed, cached, mapTasks int
	for _, p := range s.Phases {
		resumed += p.Resumed
		if p.ReadsInput || p.Kind == "" && p.Name == string(MapPhase) { // an earlier release stored no kind
			bytesRead, cached, mapTasks = bytesRead+p.BytesIn, cached+p.Cached, mapTasks+p.Tasks
		}
	}
	for _, f := range slices.Concat(s.Files, s.NamedFiles) {
		bytesWritten += f.Bytes
	}
	var phrases phraseList
	phrases.addPhrase("%s (%s) -> %s (%s) in %s", formatQuantity(s.Inputs, "input", "inputs"), FormatBytes(bytesRead),
		destination, FormatBytes(bytesWritten), formatDuration(s.Seconds))
	if s.SkippedFiles > 0 {
		phrases.addPhrase("%s skipped by name", formatQuantity(s.SkippedFiles, "file", "files"))
	}
	if s.Retries > 0 {
		phrases.addPhrase("%s", formatQuantity(s.Retries, "retry", "retries"))
	}
	if s.Backups > 0 {
		phrases.addPhrase("%s", formatQuantity(s.Backups, "backup", "backups"))
	}
	if resumed > 0 {
		phrases.addPhrase("%s resumed", formatQuantity(resumed, "task", "tasks"))
	}
	if cached > 0 {
		phrases.addPhrase("%s of %s from the cache", formatCount(cached), formatQuantity(mapTasks, "map task", "map tasks"))
	}
	if s.Skipped > 0 {
		phrases.addPhrase("%s skipped%s", formatQuantity(s.Skipped, "bad line", "bad lines"), skippedSuffix)
	}
	if len(s.Counters) == 0 {
		return phrases.String()
	}
	var counters phraseList
	names := slices.Sorted(maps.Keys(s.Counters))
	for _, name := range names[:min(len(names), counterLimit)] {
		counters.addPhrase("%s=%d", escapeNonGraphic(name), s.Counters[name])
	}
	if len(names) > counterLimit {
		counters.addPhrase("and %s more in _SUCCESS", formatCount(len(names)-counterLimit))
	}
	return phrases.String() + "; " + counters.String()
}

// A phraseList is formatted as comma-separated text.
type phraseList []string

func (phrases *phraseList) addPhrase(format string, args ...any) {
	*phrases = append(*phrases, fmt.Sprintf(format, args...))
}
func (phrases phraseList) String() string { return strings.Join(phrases, ", ") }
