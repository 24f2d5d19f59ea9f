package page

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"mapreduce/mr/status"
)

// renderMetrics returns s in version 0.0.4 of the Prometheus text format. All metrics
// are gauges: committed tasks can be lost and rerun, and an app counter can decrease.
func renderMetrics(s status.Snapshot) []byte {
	var w metricsWriter
	w.startFamily("state", "1 for the state that the job is in.")
	for _, state := range []status.State{status.Waiting, status.Running, status.Publishing, status.Succeeded, status.Failed, status.Interrupted} {
		var value float64
		if state == s.State {
			value = 1
		}
		w.writeSample(value, formatLabel("state", string(state)))
	}
	w.startFamily("elapsed_seconds", "Time since this run began.")
	w.writeSample(s.Elapsed)
	if remaining, ok := s.EstimateRemainingTime(); ok {
		w.startFamily("phase_left_seconds", "Estimated time until the current phase ends.")
		w.writeSample(remaining.Seconds())
	}
	w.startFamily("workers", "Workers that are connected.")
	w.writeSample(float64(s.CountLiveWorkers()))
	w.startFamily("retries", "Attempts that failed or were lost.")
	w.writeSample(float64(s.Retries))
	w.writePhases(s.Phases)
	w.writeAttempts(s.Attempts)
	w.startFamily("worker_seconds", "Time that workers have spent on an activity, summed.")
	for _, activity := range s.Diagnose().Times.ListActivities() {
		w.writeSample(activity.Seconds, formatLabel("activity", activity.Name))
	}

	w.startFamily("partition_bytes", "Committed map output for a partition.")
	for i, size := range s.Partitions {
		w.writeSample(float64(size), formatLabel("partition", strconv.Itoa(i)))
	}
	w.startFamily("app_counter", "A counter of the app, over committed tasks.")
	for _, name := range slices.Sorted(maps.Keys(s.Counters)) {
		w.writeFormattedSample(strconv.FormatInt(s.Counters[name], 10), formatLabel("name", name))
	}
	return w.text
}

func (w *metricsWriter) writePhases(writePhases []status.Phase) {
	writeFamily := func(name, help string, value func(status.Phase) float64) {
		w.startFamily(name, help)
		for _, p := range writePhases {
			w.writeSample(value(p), formatLabel("phase", p.Name))
		}
	}
	writeFamily("tasks", "Tasks in a phase.", func(p status.Phase) float64 { return float64(p.Tasks) })
	writeFamily("tasks_done", "Tasks that are committed.", func(p status.Phase) float64 { return float64(p.Done) })
	writeFamily("tasks_resumed", "Tasks committed by an earlier run.", func(p status.Phase) float64 { return float64(p.Resumed) })
	writeFamily("tasks_cached", "Tasks taken from the cache.", func(p status.Phase) float64 { return float64(p.Cached) })
	writeFamily("read_bytes", "Read by committed and running tasks.", func(p status.Phase) float64 { return float64(p.BytesRead) })
	writeFamily("read_bytes_per_second", "Mean rate of reading in this run.", func(p status.Phase) float64 { return p.Rate })
	writeFamily("read_files", "Files that this run has processed.", func(p status.Phase) float64 { return float64(p.Files) })
	writeFamily("progress_ratio", "Fraction of the input that is processed.", func(p status.Phase) float64 { return p.Progress })
	writeFamily("written_bytes", "Written by committed tasks.", func(p status.Phase) float64 { return float64(p.BytesOut) })
	writeFamily("phase_seconds", "Time that a phase has taken.", func(p status.Phase) float64 { return p.Seconds })
	writeFamily("task_seconds", "Time that committed attempts took, summed.", func(p status.Phase) float64 { return p.TaskSeconds })
}

func (w *metricsWriter) writeAttempts(writeAttempts []status.Attempt) {
	var backups float64
	count := map[status.Outcome]float64{}
	for _, a := range writeAttempts {
		count[a.Outcome]++
		if a.Backup {
			backups++
		}
	}
	w.startFamily("attempts", "Attempts, by what became of them.")
	for _, o := range []status.Outcome{status.Live, status.Committed, status.Errored, status.Lost, status.Cancelled} {
		w.writeSample(count[o], formatLabel("outcome", string(o)))
	}
	w.startFamily("backups", "Attempts started beside a slow one.")
	w.writeSample(backups)
}

// A metricsWriter appends metric families to text.
type metricsWriter struct {
	text       []byte
	familyName string // of the current family
}

func (w *metricsWriter) startFamily(name, help string) {
	w.familyName = "mapreduce_" + name
	w.text = fmt.Appendf(w.text, "# HELP %s %s\n# TYPE %[1]s gauge\n", w.familyName, help)
}

func (w *metricsWriter) writeSample(value float64, labels ...string) {
	w.writeFormattedSample(strconv.FormatFloat(value, 'f', -1, 64), labels...)
}

func (w *metricsWriter) writeFormattedSample(value string, labels ...string) {
	w.text = append(w.text, w.familyName...)
	if len(labels) > 0 {
		w.text = fmt.Appendf(w.text, "{%s}", strings.Join(labels, ","))
	}
	w.text = fmt.Appendf(w.text, " %s\n", value)
}

// formatLabel formats a label. The format has only three escapes and requires UTF-8, so
// an invalid value is written as a Go string literal, which keeps distinct values
// distinct.
func formatLabel(name, value string) string {
	if !utf8.ValidString(value) {
		value = strconv.Quote(value)
	}
	value = strings.ReplaceAll(value, `\`, `\\`)
	value = strings.ReplaceAll(value, `"`, `\"`)
	return name + `="` + strings.ReplaceAll(value, "\n", `\n`) + `"`
}
