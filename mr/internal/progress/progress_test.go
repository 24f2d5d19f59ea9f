package progress

import (
	"testing"
	"testing/synctest"
	"time"
)

func TestOverlappingActivitiesAddUpToDuration(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		tracker := NewTracker(t.Context())
		time.Sleep(10 * time.Second)
		decoding := tracker.BeginActivity(Decoding)
		time.Sleep(time.Second)
		reading := tracker.BeginActivity(Reading)
		time.Sleep(2 * time.Second)
		decoding.EndActivity() // out of order, as on another goroutine
		time.Sleep(2 * time.Second)
		reading.EndActivity()
		tracker.ReassignTime(Parsing, 3*time.Second)
		tracker.StopClock()
		time.Sleep(time.Hour)
		expected := Durations{App: 7 * time.Second, Decoding: time.Second, Reading: 4 * time.Second, Parsing: 3 * time.Second}
		if actual := tracker.GetMeasurement().Durations; actual != expected {
			t.Errorf("got %v, expected %v", actual, expected)
		}
	})
}

func TestBufferedBytesAreNotProcessed(t *testing.T) {
	tracker := NewTracker(t.Context())
	tracker.AddBytesRead(999) // not of an input
	tracker.BeginInput(Input{Name: "a", Size: 100, EndsFile: true})
	tracker.EndInput()
	tracker.BeginInput(Input{Name: "b", Size: 100, ReadAheadSize: 30})
	tracker.AddBytesRead(50)
	if m := tracker.GetMeasurement(); m.BytesRead != 150 || m.BytesProcessed != 120 || m.FileCount != 1 || m.CurrentInput != "b" {
		t.Errorf("got %+v, expected 150 bytes read, 120 processed, 1 file and the input b", m)
	}
}

// BenchmarkSpan is the cost of measuring one block.
func BenchmarkSpan(b *testing.B) {
	tracker := NewTracker(b.Context())
	for b.Loop() {
		tracker.BeginActivity(Reading).EndActivity()
	}
}
