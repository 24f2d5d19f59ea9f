package progress

import (
	"io"
	"time"
)

// An Activity is a kind of work whose time is measured. Activities may nest, and overlap
// on several goroutines. Each moment counts for the first one below that is active, and
// for App if none is, so the times of an attempt add up to its duration.
type Activity int

const (
	App      Activity = iota // the user's code, and what the engine does for each record within its calls
	Spilling                 // writing and merging the files of what exceeds the memory budget
	Writing                  // of the task's output
	Reading                  // of stored bytes
	Sorting                  // sorting, merging and encoding pairs
	Parsing                  // text to rows
	Decoding                 // stored bytes to text
	ActivityCount
)

// Durations has the time of each [Activity].
type Durations [ActivityCount]time.Duration

// GetTotal returns the sum of d.
func (d *Durations) GetTotal() (total time.Duration) {
	for _, duration := range d {
		total += duration
	}
	return total
}

// An activityClock attributes time to activities. It runs while switchTime is not zero.
type activityClock struct {
	switchTime time.Time
	depths     [ActivityCount]int
	durations  Durations
}

// advanceTo attributes the time since the previous call to the current activity.
func (c *activityClock) advanceTo(now time.Time) {
	current := App
	for activity, depth := range c.depths {
		if depth > 0 {
			current = Activity(activity)
			break
		}
	}
	if !c.switchTime.IsZero() {
		c.durations[current] += now.Sub(c.switchTime)
		c.switchTime = now
	}
}

// A Span is one period of an activity.
type Span struct {
	tracker  *Tracker
	activity Activity
}

// BeginActivity starts a span, which must be ended. It reads the clock, so it is for a
// block or a file, never for a record. t may be nil.
func (t *Tracker) BeginActivity(activity Activity) Span {
	t.addDepth(activity, +1)
	return Span{t, activity}
}

// EndActivity ends s.
func (s Span) EndActivity() { s.tracker.addDepth(s.activity, -1) }

func (t *Tracker) addDepth(activity Activity, delta int) {
	if t == nil {
		return
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	t.clock.advanceTo(time.Now())
	t.clock.depths[activity] += delta
}

// ReassignTime moves duration from App to activity. It is for work that is too brief for a
// span, and is timed by sampling or in another process.
func (t *Tracker) ReassignTime(activity Activity, duration time.Duration) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.reassigned[activity] += duration
}

// MeasureReads returns source with each Read counted as activity. t may be nil.
func (t *Tracker) MeasureReads(activity Activity, source io.Reader) io.Reader {
	return measuredReader{source, t, activity}
}

type measuredReader struct {
	source   io.Reader
	tracker  *Tracker
	activity Activity
}

func (r measuredReader) Read(buffer []byte) (int, error) {
	defer r.tracker.BeginActivity(r.activity).EndActivity()
	return r.source.Read(buffer)
}
