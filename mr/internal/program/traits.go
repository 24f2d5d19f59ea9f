package program

import (
	"mapreduce/mr/app"
	"mapreduce/mr/internal/rows"
)

// Traits are all that the engine needs to know about an app to plan and schedule it.
type Traits struct {
	// Splittable means that Map can start at any record of a file.
	Splittable bool
	// SplittableOnRequest means that it can if the user sets a split size.
	SplittableOnRequest bool
	// SplittableAbove, if positive, means that it can in a plain file that is longer than this.
	SplittableAbove int64
	// StartsProcessPerFile means that even a small file costs enough to be worth a task.
	StartsProcessPerFile bool
	// PrefersTaskPerFile means that files share a map task only if there are very many.
	PrefersTaskPerFile bool
	// ReadsWholeFiles means that Map holds a whole file in memory, whatever the budget.
	ReadsWholeFiles bool

	// ReadsRawBytes means that Map gets each file whole, without the built-in decoding.
	ReadsRawBytes bool
	// Decoder is the app's decoder command, for comparison only: nobody runs this copy.
	Decoder string

	// ReadsRows means that a record is a row of CSV or JSON. RowFormat and ColumnNames
	// are then the arguments of [rows.NewBoundaryDetector].
	ReadsRows   bool
	RowFormat   rows.Format
	ColumnNames []string

	HasReduce      bool // pairs are grouped or ordered; otherwise the job is map-only
	HasCombineFunc bool // the shuffle folds the values of a key with a Go function
	TotalOrder     bool // partitions are key ranges
	HasSetup       bool // app code runs before the first task
	// HasDynamicColumns means that the header of a result file depends on its results.
	HasDynamicColumns bool
	UsesPartNames     bool // result files are named part-NNNNN, as in Hadoop

	// ReducesByKey means that the app's code is called for each key, and sees no partition as a whole.
	ReducesByKey bool
	// ReportsProgress means that a running attempt records its progress, so that the
	// default timeout applies.
	ReportsProgress bool
	// AllowsEarlyBackup means that a second attempt may start within a task's first 10 s.
	AllowsEarlyBackup bool
	// CanSkipRecords means that a failure of Map can be attributed to one record.
	CanSkipRecords bool
	// RunsExternalCode means that the app is identified by text that only names its
	// code, which may depend on the environment and have been edited since.
	RunsExternalCode bool
}

// GetTraits returns the traits of a valid app.
func GetTraits(a *app.App) Traits {
	if len(a.Stages) > 0 {
		return getStagedAppTraits(a)
	}
	return getProgramTraits(New(a), a)
}

func getProgramTraits(p Program, a *app.App) Traits {
	traits := p.GetTraits()
	if typed, ok := p.(*typedProgram); ok && typed.compileTypes() == nil && typed.rows != nil { // SetUp reports the error
		traits.ReadsRows, traits.RowFormat, traits.ColumnNames = true, typed.rows.format, typed.rows.schema.ListColumnNames()
	}
	traits.Decoder = a.Decoder
	return traits
}
