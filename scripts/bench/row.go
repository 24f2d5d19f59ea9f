package main

import (
	"context"
	"fmt"
	"os/exec"
	"time"
)

// A suite is the rows of one table.
type suite struct {
	name        string
	description string // defines the ratio in this table
	rows        []row
}

// A row compares variants of one workload. Each round runs every variant once, in
// order. The first variant is the baseline of the others.
type row struct {
	name        string
	input       *input // default input of the variants
	variants    []variant
	countRounds func(runs int) int // maps -runs to the number of rounds; nil means identity
}

func runOnce(int) int                 { return 1 }        // for a row that is too slow to repeat
func multiplyRunsByFive(runs int) int { return 5 * runs } // for a row that is too short to time precisely

// A variant is one implementation or configuration of a row's workload.
type variant struct {
	name                 string
	input                *input
	requiredProgram      string // the variant is skipped unless this program is on PATH
	requiredPythonModule string // likewise, unless python3 finds this module
	requiredNodeModule   string // likewise, unless node finds this module
	isPeer               bool   // a third-party program; see excludeSlowPeers
	setup                string // a script that runs before the clock starts
	run                  func(*trial) error
	check                resultCheck

	// The variant's ratio is its measure divided by the baseline's. If measure is
	// nil, no ratio is printed.
	measure func(sample) float64
	target  target
}

// checkRequirements returns an error if a program or module that s requires is missing.
func (s variant) checkRequirements(ctx context.Context) error {
	if s.requiredProgram != "" {
		if _, err := exec.LookPath(s.requiredProgram); err != nil {
			return fmt.Errorf("%s is not on PATH", s.requiredProgram)
		}
	}
	if s.requiredPythonModule != "" {
		if err := exec.CommandContext(ctx, "python3", "-c", "import "+s.requiredPythonModule).Run(); err != nil {
			return fmt.Errorf("python3 cannot import %s: %w", s.requiredPythonModule, err)
		}
	}
	if s.requiredNodeModule != "" {
		if err := exec.CommandContext(ctx, "node", "--require", s.requiredNodeModule, "--eval", "0").Run(); err != nil {
			return fmt.Errorf("node cannot load %s through NODE_PATH: %w", s.requiredNodeModule, err)
		}
	}
	return nil
}

// hasTransientInput reports whether s has its own input that is deleted after the row.
func (s variant) hasTransientInput() bool { return s.input != nil && s.input.transient }

// A sample is the resource usage of one run of a variant.
type sample struct {
	wallTime, cpuTime time.Duration
	peakMemory        int64 // resident bytes of its largest process
	inputBytes        int64
	metrics           []metric
}

func getWallSeconds(s sample) float64    { return s.wallTime.Seconds() }
func getSecondsPerByte(s sample) float64 { return s.wallTime.Seconds() / float64(s.inputBytes) }

// A metric is an additional named value that a run reports.
type metric struct {
	name   string
	value  float64
	target target
}

// A target is a lower or an upper bound on a ratio or metric. The zero value means no
// bound.
type target struct{ min, max float64 }

func newLowerBound(min float64) target { return target{min: min} }
func newUpperBound(max float64) target { return target{max: max} }

// evaluate formats the bound of t, and whether value satisfies it, as table cells.
func (t target) evaluate(value float64) (bound, outcome string) {
	var met bool
	switch {
	case t.min != 0:
		bound, met = fmt.Sprint("≥ ", t.min), value >= t.min
	case t.max != 0:
		bound, met = fmt.Sprint("≤ ", t.max), value <= t.max
	default:
		return "", ""
	}
	if met {
		return bound, "yes"
	}
	return bound, "**no**"
}
