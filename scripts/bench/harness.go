package main

import (
	"context"
	"fmt"
	"io"
	"log"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"time"
)

const (
	// A peer runs only once if its time in the first round exceeds that of another
	// peer by slowPeerFactor.
	slowPeerFactor = 1.75
	// trialTimeout limits the duration of one trial, including its setup and check.
	trialTimeout = 20 * time.Minute
)

// A harness runs rows.
type harness struct {
	root     string // root directory of the module
	store    inputStore
	runCount int
}

// An entry is a variant with its input directory and the samples recorded so far.
type entry struct {
	variant
	inputDirectory string
	samples        []sample
}

// prepareEntries generates the inputs of r and returns an entry for each variant whose
// requirements are met. It returns errUnavailable if those of the baseline are not.
func (h *harness) prepareEntries(ctx context.Context, r row) ([]*entry, error) {
	var entries []*entry
	for i, s := range r.variants {
		if err := s.checkRequirements(ctx); err != nil {
			if i == 0 {
				return nil, fmt.Errorf("%w: %v", errUnavailable, err)
			}
			log.Printf("%s: skipping %s, because %v", r.name, s.name, err)
			continue
		}
		e := &entry{variant: s}
		if e.input == nil {
			e.input = r.input
		}
		if e.input != nil {
			var err error
			if e.inputDirectory, err = h.store.ensureInput(ctx, e.input); err != nil {
				return nil, err
			}
		}
		entries = append(entries, e)
	}
	return entries, nil
}

// measureRow runs all rounds of r and returns its entries with their samples.
func (h *harness) measureRow(ctx context.Context, r row) ([]*entry, error) {
	defer h.removeTransientInputs(r)
	entries, err := h.prepareEntries(ctx, r)
	if err != nil {
		return nil, err
	}
	rounds := h.runCount
	if r.countRounds != nil {
		rounds = r.countRounds(h.runCount)
	}
	running := entries
	for range rounds {
		if err := h.runRound(ctx, running); err != nil {
			return nil, err
		}
		running = excludeSlowPeers(entries)
	}
	return entries, nil
}

func (h *harness) removeTransientInputs(r row) {
	for _, s := range r.variants {
		if s.hasTransientInput() {
			os.RemoveAll(filepath.Join(h.store.dir, s.input.name))
		}
	}
}

// excludeSlowPeers returns entries without the peers that were slower in the first
// round, by slowPeerFactor, than another peer that has a target.
func excludeSlowPeers(entries []*entry) []*entry {
	return slices.DeleteFunc(slices.Clone(entries), func(e *entry) bool {
		return e.isPeer && slices.ContainsFunc(entries, func(other *entry) bool {
			return other.isPeer && other.target != target{} &&
				getWallSeconds(e.samples[0]) > slowPeerFactor*getWallSeconds(other.samples[0])
		})
	})
}

// runRound runs and checks each entry once.
func (h *harness) runRound(ctx context.Context, entries []*entry) error {
	dir, err := os.MkdirTemp(h.store.dir, ".round-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	var first *trial
	for i, e := range entries {
		t := &trial{dir: filepath.Join(dir, strconv.Itoa(i))}
		if i == 0 {
			first = t
		}
		t.baseline = first
		if err := h.runTrial(ctx, t, e); err != nil {
			return fmt.Errorf("%s: %w", e.name, err)
		}
	}
	return nil
}

// runTrial creates the directory of t, runs e in it, records the sample and checks the
// results.
func (h *harness) runTrial(ctx context.Context, t *trial, e *entry) error {
	ctx, cancel := context.WithTimeout(ctx, trialTimeout)
	defer cancel()
	t.ctx = ctx
	t.env = append(os.Environ(),
		"LC_ALL=C",
		"PATH="+filepath.Join(h.root, "bin")+":"+os.Getenv("PATH"),
		"ROOT="+h.root,
		"CORES="+strconv.Itoa(runtime.NumCPU()),
		"MR_ADDR="+t.resolvePath("socket"),
		"MR_KEY_FILE=")
	if err := os.MkdirAll(t.resolvePath("out"), 0o700); err != nil {
		return err
	}
	if e.input != nil {
		if err := os.Symlink(e.inputDirectory, t.resolvePath("in")); err != nil {
			return err
		}
		paths, err := listFiles(e.inputDirectory)
		if err != nil {
			return err
		}
		// Reading the input puts it into the page cache.
		if t.inputBytes, err = copyFiles(io.Discard, paths...); err != nil {
			return err
		}
	}
	if err := t.runVariant(e.variant); err != nil {
		return err
	}
	e.samples = append(e.samples, t.sample) // before the check adds its own resource usage
	if e.check == nil {
		return nil
	}
	return e.check(t)
}
