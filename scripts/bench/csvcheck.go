package main

import (
	"encoding/csv"
	"fmt"
	"io"
	"math"
	"os"
	"strconv"
)

// floatTolerance is the relative error allowed between sums of the same floats in
// different orders.
const floatTolerance = 1e-11

// A csvDigest summarizes CSV rows of a key and numbers in constant memory, independent
// of their order. Rows are assigned to buckets by key, so that an error in one row is
// compared with the magnitude of few other rows.
type csvDigest [1 << 14]struct {
	keyHashSum  uint64
	weightedSum float64 // of the numbers, each with a weight in [1, 2) from its key and column
	magnitude   float64 // sum of their absolute values
}

// compareCSVWithBaseline checks that the results have the same keys as those of the
// row's first variant, and the same numbers within floatTolerance. It ignores the
// header of each file.
func compareCSVWithBaseline(t *trial) error {
	expected, err := computeCSVDigest(t.baseline.resolvePath("out"))
	if err != nil {
		return err
	}
	actual, err := computeCSVDigest(t.resolvePath("out"))
	if err != nil {
		return err
	}
	for i, e := range expected {
		a := actual[i]
		if a.keyHashSum != e.keyHashSum {
			return fmt.Errorf("%w: the keys differ from those of the baseline variant", errWrongResults)
		}
		if math.Abs(a.weightedSum-e.weightedSum) > floatTolerance*max(1, e.magnitude) {
			return fmt.Errorf("%w: weighted sum of bucket %d is %v, expected %v from the baseline variant", errWrongResults, i, a.weightedSum, e.weightedSum)
		}
	}
	return nil
}

func computeCSVDigest(dir string) (*csvDigest, error) {
	paths, err := listFiles(dir)
	if err != nil {
		return nil, err
	}
	digest := new(csvDigest)
	for _, path := range paths {
		if err := digest.addFile(path); err != nil {
			return nil, fmt.Errorf("reading %s: %w", path, err)
		}
	}
	return digest, nil
}

func (d *csvDigest) addFile(path string) error {
	f, err := os.Open(path)
	if err != nil {
		return err
	}
	defer f.Close()
	reader := csv.NewReader(f)
	_, err = reader.Read() // the header
	for err == nil {
		var cells []string
		if cells, err = reader.Read(); err == nil {
			err = d.addRow(cells[0], cells[1:])
		}
	}
	if err == io.EOF {
		return nil
	}
	return err
}

func (d *csvDigest) addRow(key string, numbers []string) error {
	hash := hashBytes([]byte(key))
	bucket := &d[hash%uint64(len(d))]
	bucket.keyHashSum += hash
	for _, cell := range numbers {
		value, err := strconv.ParseFloat(cell, 64)
		if err != nil || math.IsNaN(value) || math.IsInf(value, 0) {
			return fmt.Errorf("%w: key %q has value %q, expected a finite number", errWrongResults, key, cell)
		}
		hash = mixBits(hash)
		bucket.weightedSum += value * (1 + float64(hash)/(1<<64))
		bucket.magnitude += math.Abs(value)
	}
	return nil
}
