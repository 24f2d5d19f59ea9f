package workdir

// The golden files in testdata represent files that users have. Never regenerate one: a
// change that cannot read it needs a new version and a new golden file.

import (
	"os"
	"path/filepath"
	"reflect"
	"testing"
	"testing/quick"

	"mapreduce/mr/internal/commitrecord"
	"mapreduce/mr/internal/disk"
	"mapreduce/mr/internal/fingerprint"
	"mapreduce/mr/internal/gobtest"
	"mapreduce/mr/internal/input"
	"mapreduce/mr/internal/kvfile"
	"mapreduce/mr/internal/manifest"
	"mapreduce/mr/internal/taskresult"
)

// copyGoldenFile copies a golden file to a new directory, and returns the path of the copy.
func copyGoldenFile(t *testing.T, sample, name string) string {
	content, err := os.ReadFile(filepath.Join("testdata", sample))
	requireNoError(t, err)
	path := filepath.Join(t.TempDir(), name)
	requireNoError(t, os.WriteFile(path, content, 0o666))
	return path
}

func TestJournalOfVersion1(t *testing.T) {
	expected := &History{
		Start: &JobStart{
			Job:         "job",
			Identity:    Identity{Inputs: "inputs", Options: "options", Fingerprint: fingerprint.Fingerprint{Code: "code", Params: "params", Files: "files"}},
			SplitPolicy: input.SplitPolicy{TargetWeight: 4096, CanSplitFiles: true, IsolateFiles: true, IsStable: true},
		},
		Commits: []*taskresult.Commit{
			{Phase: "sample", Result: taskresult.Result{Keys: []taskresult.Key{{Key: []byte("key"), Weight: 1.5}}}},
			{Phase: "map", Task: 1, Seconds: 2.5, Cached: true, Result: taskresult.Result{
				Files:    []taskresult.File{{Partition: 2, Info: kvfile.Info{Sum: kvfile.Sum{Bytes: 3, CRC: 4}, LongestLine: 5}}},
				Counters: map[string]int64{"\xff": 6},
				BytesIn:  7,
				Skipped:  []taskresult.BadLine{{File: "in", Line: 8, Text: []byte("text"), Cause: "cause"}},
			}},
			{Phase: "reduce", Task: 2, InputDigest: "basis"}, // of a second run
		},
		EndReason: "reason",
		intent:    []fileRecord{{Name: "mr-out-0", Bytes: 9, CRC32C: 10}},
	}
	log, actual, err := openLog(disk.Disk{}, copyGoldenFile(t, "journal-v1", journalName))
	requireNoError(t, err)
	log.close()
	if !reflect.DeepEqual(actual, expected) {
		t.Errorf("got %+v, expected %+v", actual, expected)
	}
}

// interrupted-v1 is the work directory of a job of two maps and two reduces, which
// was interrupted during its first reduce.
func TestInterruptedJobOfVersion1Resumes(t *testing.T) {
	out := t.TempDir()
	requireNoError(t, os.CopyFS(filepath.Join(out, manifest.WorkDirectory), os.DirFS("testdata/interrupted-v1")))
	d, history, err := openLocal(disk.Disk{}, out)
	requireNoError(t, err)
	requireNoError(t, d.ResumeJob())
	fileCount := 0
	for _, commit := range history.Commits {
		for _, file := range commit.Files {
			requireNoError(t, file.Sum.Verify(d.GetMapOutputPath("", commit.Task, file.Partition)))
			fileCount++
		}
	}
	if fileCount != 4 || history.Start.Identity.Code != "2234476a15cb107188783ded12b73028" {
		t.Fatalf("got %d map outputs, expected 4; start %+v", fileCount, history.Start)
	}
	commit := &taskresult.Commit{Phase: "reduce", Task: 1}
	requireNoError(t, d.RecordCommit(commit))
	d.Close()
	history.Commits = append(history.Commits, commit)
	if actual := reopenDirectory(t, out); !reflect.DeepEqual(actual, history) {
		t.Errorf("got %+v, expected %+v", actual, history)
	}
}

func TestRecordSchemaIsFrozen(t *testing.T) {
	expected := "{Start:{Job:string Identity:{Inputs:string Options:string Fingerprint:{Code:string Params:string Files:string}} " +
		"Rule:{Size:int64 Cut:bool Alone:bool Stable:bool MaxWholeFileSize:int64} InputLayout:string CoordinatorParams:string Sources:map[string]string " +
		"SourcePolicy:{FileIndexes:[]int RecordLimit:int FileLimit:int ChunkSize:int64 CanSplitMembers:bool AllowsLongLines:bool UsesDecoder:bool IsRaw:bool ReadsRows:bool RowFormat:uint8 ColumnNames:[]string} " +
		"InputPolicies:[]{Split:{Size:int64 Cut:bool Alone:bool Stable:bool MaxWholeFileSize:int64} Source:{FileIndexes:[]int RecordLimit:int FileLimit:int ChunkSize:int64 CanSplitMembers:bool AllowsLongLines:bool UsesDecoder:bool IsRaw:bool ReadsRows:bool RowFormat:uint8 ColumnNames:[]string}} WorkerCount:int} " +
		"Commit:" + gobtest.FormatSchema(reflect.TypeFor[commitrecord.Record]()) +
		" Publish:[]{Name:string Bytes:int64 CRC32C:uint32} Ended:string Revoked:[]{Phase:string Task:int} Failed:bool Object:{Name:string Key:string}}"
	if actual := gobtest.FormatSchema(reflect.TypeFor[record]()); actual != expected {
		t.Errorf("got %s\nexpected %s", actual, expected)
	}
}

func TestStartRecordPreservesEveryField(t *testing.T) {
	isPreserved := func(start JobStart, policy InputPolicy) bool {
		start.InputPolicies = append(start.InputPolicies, policy)
		return reflect.DeepEqual(newStartRecord(&start).toStart(), &start)
	}
	requireNoError(t, quick.Check(isPreserved, nil))
}
