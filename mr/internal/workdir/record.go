package workdir

// The types in this file are what gob writes to the journal. gob matches fields by
// name and ignores those that it cannot match, so their field names, types and
// nesting are frozen.

import (
	"mapreduce/mr/internal/commitrecord"
	"mapreduce/mr/internal/fingerprint"
	"mapreduce/mr/internal/input"
)

// A record has exactly one field set.
type record struct {
	Start   *startRecord
	Commit  *commitrecord.Record
	Publish []fileRecord // the intent of a publication
	Ended   string
	Revoked []taskRecord
	Failed  bool
	Object  *objectRecord // only in a remote journal
}

// An objectRecord commits the object at Key, which is relative to the work directory, as Name.
type objectRecord struct{ Name, Key string }

type startRecord struct {
	Job               string
	Identity          identityRecord
	Rule              splitPolicyRecord
	InputLayout       string
	CoordinatorParams string
	Sources           map[string]string
	SourcePolicy      sourcePolicyRecord
	InputPolicies     []inputPolicyRecord
	WorkerCount       int
}

type inputPolicyRecord struct {
	Split  splitPolicyRecord
	Source sourcePolicyRecord
}

type identityRecord struct {
	Inputs, Options string
	Fingerprint     fingerprintRecord
}

type fingerprintRecord struct{ Code, Params, Files string }

type splitPolicyRecord struct {
	Size               int64
	Cut, Alone, Stable bool
	MaxWholeFileSize   int64
}

type sourcePolicyRecord struct {
	FileIndexes                                          []int
	RecordLimit, FileLimit                               int
	ChunkSize                                            int64
	CanSplitMembers, AllowsLongLines, UsesDecoder, IsRaw bool
	ReadsRows                                            bool
	RowFormat                                            uint8
	ColumnNames                                          []string
}

type fileRecord struct {
	Name   string
	Bytes  int64
	CRC32C uint32
}

type taskRecord struct {
	Phase string
	Task  int
}

func newSplitPolicyRecord(p input.SplitPolicy) splitPolicyRecord {
	return splitPolicyRecord{p.TargetWeight, p.CanSplitFiles, p.IsolateFiles, p.IsStable, p.MaxWholeFileSize}
}

func (r splitPolicyRecord) toPolicy() input.SplitPolicy {
	return input.SplitPolicy{TargetWeight: r.Size, CanSplitFiles: r.Cut, IsolateFiles: r.Alone, IsStable: r.Stable, MaxWholeFileSize: r.MaxWholeFileSize}
}

func newStartRecord(s *JobStart) *startRecord {
	id := s.Identity
	r := &startRecord{
		Job: s.Job, InputLayout: s.InputLayout, CoordinatorParams: s.CoordinatorParams, Sources: s.Sources, WorkerCount: s.WorkerCount,
		SourcePolicy: sourcePolicyRecord(s.SourcePolicy),
		Identity:     identityRecord{id.Inputs, id.Options, fingerprintRecord{id.Code, id.Params, id.Files}},
		Rule:         newSplitPolicyRecord(s.SplitPolicy),
	}
	for _, p := range s.InputPolicies {
		r.InputPolicies = append(r.InputPolicies, inputPolicyRecord{newSplitPolicyRecord(p.Split), sourcePolicyRecord(p.Source)})
	}
	return r
}

func (r *startRecord) toStart() *JobStart {
	app := r.Identity.Fingerprint
	s := &JobStart{
		Job: r.Job, InputLayout: r.InputLayout, CoordinatorParams: r.CoordinatorParams, Sources: r.Sources, WorkerCount: r.WorkerCount,
		SourcePolicy: input.SourcePolicy(r.SourcePolicy),
		Identity:     Identity{r.Identity.Inputs, r.Identity.Options, fingerprint.Fingerprint{Code: app.Code, Params: app.Params, Files: app.Files}},
		SplitPolicy:  r.Rule.toPolicy(),
	}
	for _, p := range r.InputPolicies {
		s.InputPolicies = append(s.InputPolicies, InputPolicy{p.Split.toPolicy(), input.SourcePolicy(p.Source)})
	}
	return s
}
