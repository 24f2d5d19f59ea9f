package app

import "mapreduce/mr/internal/apptask"

// A Task is how a record-form function emits pairs and reads its job's settings:
//
//	Emit(key, value []byte)               emits a pair; the slices are reusable afterwards
//	EmitInt(key []byte, n int64)          emits a pair whose value is n in decimal
//	EmitTo(name string, result any)       adds a line or a row to a named output
//	Count(name string, n int64)           adds n to a counter
//	Param(name string) string             returns a job parameter, or ""
//	File() string                         returns the name of the input that Map is reading
//	GetRecordID() int64                   returns the ID of Map's record; IDs ascend in input order
//	GetSideInput(dataset string) any      returns the value that a stage has loaded from a dataset
//	ReadFile(name string) ([]byte, error) returns a side input
//
// The methods are safe for concurrent use by goroutines that the function waits for
// before it returns. A plugin, which imports nothing from this module, declares an
// interface of the methods that it uses, and takes that instead of *Task.
type Task = apptask.Task
