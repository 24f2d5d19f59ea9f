package page

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strconv"
	"time"

	"mapreduce/mr/status"
)

const updateInterval = 500 * time.Millisecond

// A view is a snapshot with the fields that the server derives from it.
type view struct {
	status.Snapshot
	Diagnosis status.Diagnosis `json:"diagnosis"`
	// LargeCounters repeats, as text, the counters that a JavaScript number would round.
	LargeCounters map[string]string `json:"large_counters,omitempty"`
}

func newView(s status.Snapshot) view {
	const maxExactInteger = 1<<53 - 1
	v := view{Snapshot: s, Diagnosis: s.Diagnose(), LargeCounters: map[string]string{}}
	for name, value := range s.Counters {
		if value > maxExactInteger || value < -maxExactInteger {
			v.LargeCounters[name] = strconv.FormatInt(value, 10)
		}
	}
	return v
}

// An update is a view that contains only the attempts that changed since the previous
// update, so its size is independent of the total attempt count.
type update struct {
	view
	Indexes []int `json:"at"`    // the index in the complete list of each element of Attempts
	Total   int   `json:"total"` // the length of the complete list
}

// newUpdate returns the update to s for a client that has the attempts in previous.
func newUpdate(previous []status.Attempt, s status.Snapshot) update {
	u := update{view: newView(s), Total: len(s.Attempts)}
	u.Attempts = nil
	for i, a := range s.Attempts {
		if i >= len(previous) || a != previous[i] {
			u.Attempts, u.Indexes = append(u.Attempts, a), append(u.Indexes, i)
		}
	}
	return u
}

// streamUpdates sends updates as server-sent events, the last when the server closes.
func (s *Server) streamUpdates(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Content-Type", "text/event-stream")
	if r.Method == http.MethodHead {
		return
	}
	var sent []status.Attempt
	for isLast := false; ; {
		start := time.Now()
		snapshot := s.getSnapshot(true)
		data, err := json.Marshal(newUpdate(sent, snapshot))
		if err != nil {
			return
		}
		sent = snapshot.Attempts
		cost := time.Since(start)
		fmt.Fprintf(w, "data: %s\n\n", data) // encoded JSON contains no newline
		if http.NewResponseController(w).Flush() != nil || isLast {
			return
		}
		select {
		case <-r.Context().Done():
			return
		case <-s.closing:
			isLast = true
		case <-time.After(max(updateInterval, 10*cost)): // at most a tenth of a core
		}
	}
}
