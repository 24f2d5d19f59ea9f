package main

import (
	"encoding/json"
	"fmt"
	"os"

	"mapreduce/mr"
)

// newMrrunVariant returns a variant that runs mrrun with args, an app and optional
// flags, on the input.
func newMrrunVariant(args string) variant {
	return variant{name: "mrrun " + args, run: newScriptRunner("mrrun -out out " + args + " in/*")}
}

// withApp returns s with a setup script that builds the plugin apps/name and links it
// into the trial directory as name.so. The plugin is stored in bin/, so that it is
// built only once.
func (s variant) withApp(name string) variant {
	s.setup = fmt.Sprintf(`go -C "$ROOT" build -buildmode=plugin -buildvcs=false -o bin/bench/%[1]s.so ./scripts/bench/apps/%[1]s
		ln -s "$ROOT/bin/bench/%[1]s.so" .
		`, name) + s.setup
	return s
}

// withPrebuiltApp returns s with a setup script in which mrrun builds apps/name, with
// the adapter that a typed app needs, into name.so in the trial directory.
func (s variant) withPrebuiltApp(name string) variant {
	s.setup = fmt.Sprintf(`mrrun -build %[1]s.so "$ROOT/scripts/bench/apps/%[1]s/%[1]s.go"`+"\n", name) + s.setup
	return s
}

// withInput returns s with in as its input instead of the row's.
func (s variant) withInput(in *input) variant {
	s.input = in
	s.name += " on " + in.name
	return s
}

// withCheck returns s with a check of its results.
func (s variant) withCheck(c resultCheck) variant {
	s.check = c
	return s
}

// withTarget returns s with the target t for its measure divided by the baseline's.
func (s variant) withTarget(measure func(sample) float64, t target) variant {
	s.measure, s.target = measure, t
	return s
}

// withWorkerPeak returns s with a metric: the peak worker memory divided by the
// default -memory, which the job must use.
func (s variant) withWorkerPeak() variant {
	run := s.run
	s.run = func(t *trial) error {
		if err := run(t); err != nil {
			return err
		}
		data, err := os.ReadFile(t.resolvePath("out/_SUCCESS"))
		if err != nil {
			return err
		}
		var summary mr.Summary
		if err := json.Unmarshal(data, &summary); err != nil || summary.PeakMemory == 0 {
			return fmt.Errorf("_SUCCESS has no peak_memory: %s", data)
		}
		t.reportMetric("largest worker over -memory", float64(summary.PeakMemory)/mr.DefaultMemory, newUpperBound(1.5))
		return nil
	}
	return s
}

// A cluster is a job whose coordinator and workers are started as separate commands.
type cluster struct {
	coordinator *process
	workers     []*process
}

// startCluster starts mrcoordinator with flags on the input, and n mrworker processes
// with app.
func (t *trial) startCluster(flags string, n int, app string) *cluster {
	c := &cluster{coordinator: t.startScript("exec mrcoordinator -out out " + flags + " in/*")}
	for range n {
		c.workers = append(c.workers, t.startScript("exec mrworker "+app))
	}
	return c
}

// restartProcess kills a process and starts the same script again.
func restartProcess(p *process) *process {
	p.kill()
	return p.trial.startScript(p.script)
}

func (c *cluster) wait() error { return waitAll(append([]*process{c.coordinator}, c.workers...)...) }
