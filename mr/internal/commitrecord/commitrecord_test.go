package commitrecord

import (
	"math/rand"
	"reflect"
	"testing"
	"testing/quick"

	"mapreduce/mr/internal/gobtest"
	"mapreduce/mr/internal/taskresult"
)

func TestSchemaIsFrozen(t *testing.T) {
	const expected = "{Phase:string Task:int Result:{" +
		"Files:[]{Partition:int Info:{Sum:{Bytes:int64 CRC:uint32} LongestLine:int} Offset:int64 Checkpoints:[]{Key:[]uint8 Prefix:{Bytes:int64 CRC:uint32}}} " +
		"Counters:map[string]int64 BytesIn:int64 Skipped:[]{File:string Line:int64 Text:[]uint8 Cause:string} " +
		"Ranges:[]{Start:int64 End:int64 Sum:uint32 Algorithm:uint8 " +
		"Stamp:{Size:int64 Inode:uint64 Modified:int64 Changed:int64} LinesStart:int64 LinesCRC:uint32} " +
		"Keys:[]{Key:[]uint8 Weight:float64} RowStart:int64 RowEnd:int64 NamedOutputs:{Bytes:int64 CRC:uint32} NamedOutputDigest:uint32 OutputNames:map[{TypeName:string Header:string}][]string FusedCounters:map[string]int64 DriverCalls:[]{Stage:string Params:map[string]string DeletedDataset:string Message:string} IsDriverDone:bool Packed:{Bytes:int64 CRC:uint32}} Basis:string Seconds:float64 Cached:bool Origin:string}"
	if actual := gobtest.FormatSchema(reflect.TypeFor[Record]()); actual != expected {
		t.Errorf("got %s\nexpected %s", actual, expected)
	}
}

// A field that is added to a commit, at any depth, fails this test until it is stored.
func TestConversionPreservesEveryField(t *testing.T) {
	isPreserved := func(commit taskresult.Commit) bool { return reflect.DeepEqual(New(&commit).ToCommit(), &commit) }
	if err := quick.Check(isPreserved, &quick.Config{Rand: rand.New(rand.NewSource(1))}); err != nil {
		t.Error(err)
	}
}
