package shuffle

import (
	"reflect"
	"unsafe"

	"mapreduce/mr/internal/adapter"
	"mapreduce/mr/internal/progress"
	"mapreduce/mr/internal/typecodec"
)

// A TypedCombiner is the Combine function of a typed app. It is not safe for concurrent use.
type TypedCombiner struct {
	function   adapter.FuncValue
	operations *adapter.PairOperations
	valueType  reflect.Type
	codec      *typecodec.Codec

	accumulator, value unsafe.Pointer // the variables of foldEncoded
	zeroIndex          [1]uint32
	tracker            progress.Tracker // of CombineEncoded; nothing reads it
}

// NewTypedCombiner returns a combiner that calls function, a func(V, V) V. V is valueType,
// for which operations and codec must be made.
func NewTypedCombiner(function adapter.FuncValue, operations *adapter.PairOperations, valueType reflect.Type, codec *typecodec.Codec) *TypedCombiner {
	return &TypedCombiner{
		function: function, operations: operations, valueType: valueType, codec: codec,
		accumulator: reflect.New(valueType).UnsafePointer(), value: reflect.New(valueType).UnsafePointer(),
	}
}

// foldEncoded folds first, second and the remaining values of rest, and overwrites first
// with the result. It encodes once, so a value that grows costs linear time.
func (c *TypedCombiner) foldEncoded(first, second []byte, rest Stream, tracker *progress.Tracker) ([]byte, error) {
	if err := c.codec.Decode(first, c.accumulator); err != nil {
		return nil, err
	}
	for value, hasValue := second, true; hasValue; value, hasValue = rest.NextValue() {
		if err := c.codec.Decode(value, c.value); err != nil {
			return nil, err
		}
		c.operations.FoldValues(c.function, c.accumulator, c.value, c.zeroIndex[:], 1, tracker.GetFlag())
	}
	return c.codec.Append(first[:0], c.accumulator), nil
}

// CombineEncoded is an app.App.CombineBytes for encoded values.
func (c *TypedCombiner) CombineEncoded(accumulator, value []byte) ([]byte, error) {
	return c.foldEncoded(accumulator, value, emptyStream{}, &c.tracker)
}

type emptyStream struct{}

func (emptyStream) NextKey() ([]byte, bool)   { return nil, false }
func (emptyStream) NextValue() ([]byte, bool) { return nil, false }
func (emptyStream) Err() error                { return nil }
