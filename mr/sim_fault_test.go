package mr

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"mapreduce/mr/internal/executor"
	"mapreduce/mr/internal/protocol"
)

// The kinds of fault.
const (
	lostMessage     = "message lost"
	repeatedMessage = "message repeated"
	lateMessage     = "message late"
	frozenWorker    = "worker frozen"
	deadWorker      = "worker killed"
	slowCall        = "app slow"
	hungCall        = "app hung"
	fullDisk        = "worker's disk full"
	readError       = "worker's read failed"
	faultyHost      = "host fails every attempt"
	corruptMapFile  = "map file corrupt"
	deadCoordinator = "coordinator killed"
	interruption    = "coordinator interrupted"
	powerFailure    = "journal's tail lost"
)

// A faultRule is how likely a fault is at each chance, and how often it may occur.
// The limits add up to less than coordinator.MaxLostAttempts, coordinator.MaxFailedAttempts and coordinator.MaxOutputLosses allow, so
// every job must succeed.
type faultRule struct {
	rate  float64
	limit int
}

func getFaultRules() map[string]faultRule {
	return map[string]faultRule{
		lostMessage:     {0.02, 3},
		repeatedMessage: {0.1, 4},
		lateMessage:     {0.03, 3},
		frozenWorker:    {0.02, 3},
		deadWorker:      {0.02, 3},
		slowCall:        {0.3, 4},
		hungCall:        {0.1, 1},
		fullDisk:        {0.02, 1},
		readError:       {0.02, 1},
		faultyHost:      {0.3, 1},
		corruptMapFile:  {0.4, 3},
		deadCoordinator: {0.02, 4},
		interruption:    {0.005, 2},
		powerFailure:    {0.5, 2},
	}
}

func listFaultKinds() []string { return slices.Sorted(maps.Keys(getFaultRules())) }

// pickFaults leaves out some kinds altogether, since one fault can hide another.
func (s *simulation) pickFaults(d *randomSource) {
	s.rates, s.budget = map[string]float64{}, map[string]int{}
	rules := getFaultRules()
	for _, kind := range listFaultKinds() {
		if d.drawBool(0.6) {
			s.rates[kind], s.budget[kind] = rules[kind].rate*float64(1+d.drawInt(4))/2, rules[kind].limit
		}
	}
}

// shouldInjectFault decides whether a fault happens here and now. If so, the caller must
// inject it.
func (s *simulation) shouldInjectFault(d *randomSource, kind, where string) bool {
	rate := s.rates[kind]
	if s.hasStages && rate < 0.2 { // such a job has many more operations
		rate /= 8
	}
	if !d.drawBool(rate) || s.hasEnded.Load() {
		return false
	}
	s.mu.Lock()
	s.budget[kind]--
	allowed := s.budget[kind] >= 0
	s.mu.Unlock()
	if allowed {
		s.recordEvent(kind)
		s.tracef("%s: FAULT: %s at %s", d.owner, kind, where)
	}
	return allowed
}

// corruptInput may corrupt a file of an earlier task that the next one is about to read.
func (s *simulation) corruptInput(d *randomSource, next protocol.Assignment) {
	var inputs []executor.Input
	if next.Reduce != nil {
		inputs = next.Reduce.Inputs
	} else if next.Map != nil && next.Map.Dataset != nil {
		inputs = append(slices.Concat(next.Map.Dataset.Partitions...), next.Map.Dataset.Stored...)
	}
	if len(inputs) == 0 || s.hasStages && d.drawBool(0.85) { // so that late stages get faults too
		return
	}
	in := inputs[d.drawInt(len(inputs))]
	content, _ := os.ReadFile(in.Path)
	if len(content) == 0 || !s.shouldInjectFault(d, corruptMapFile, in.Path[len(s.getWorkPath("")):]) {
		return
	}
	var taskIndex int // in.Map is a position in input order
	fmt.Sscanf(filepath.Base(in.Path), "mr-%d-", &taskIndex)
	s.mu.Lock()
	s.corrupt[taskIndex] = true
	s.mu.Unlock()
	var err error
	switch offset := d.drawInt(len(content)); d.drawInt(4) {
	case 0:
		err = os.Remove(in.Path)
	case 1:
		err = os.Truncate(in.Path, int64(offset))
	default: // mostly still JSON, so that only the checksum can tell
		content[offset] ^= 1
		err = os.WriteFile(in.Path, content, 0o666)
	}
	if err != nil {
		s.t.Error(err)
	}
}

// truncateJournal may remove from a dead coordinator's journal some of what it has not synced.
func (s *simulation) truncateJournal(d *randomSource) {
	synced, size := s.synced.Load(), s.getJournalSize()
	if synced == 0 || size <= synced || !s.shouldInjectFault(d, powerFailure, "the restart") {
		return
	}
	if err := os.Truncate(s.getWorkPath("journal"), synced+int64(d.drawInt(int(size-synced)))); err != nil {
		s.t.Error(err)
	}
}
