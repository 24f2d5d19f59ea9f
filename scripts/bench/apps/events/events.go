// Events sums the bytes of each route in a JSON log. Its CPU time is dominated by
// Map. With -param tally=FILE it appends one byte to FILE per KiB mapped, so the
// size of FILE measures both progress and repeated work.
package main

import (
	"bytes"
	"encoding/json"
	"errors"
	"os"
)

// Task declares the engine methods that this app calls.
type Task interface {
	EmitInt(key []byte, n int64)
	Param(name string) string
}

// Blocks passes many lines to each Map call, which reduces writes to the tally file.
var Blocks = true

type event struct {
	Time, User, Bytes   int64
	Level, Route, Trace string
	Tags                []string
}

// Map emits the route and the size of each event.
func Map(t Task, block []byte) error {
	for line := range bytes.Lines(block) {
		var e event
		if err := json.Unmarshal(line, &e); err != nil {
			return err
		}
		t.EmitInt([]byte(e.Route), e.Bytes)
	}
	if path := t.Param("tally"); path != "" {
		return appendZeroBytes(path, len(block)>>10)
	}
	return nil
}

// Combine adds two sizes.
func Combine(a, b int64) int64 { return a + b }

func appendZeroBytes(path string, n int) error {
	f, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o644)
	if err != nil {
		return err
	}
	_, err = f.Write(make([]byte, n))
	return errors.Join(err, f.Close())
}

func main() {}
