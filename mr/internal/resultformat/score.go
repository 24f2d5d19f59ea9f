package resultformat

import (
	"errors"
	"math"
	"reflect"
	"slices"
	"unsafe"

	"mapreduce/mr/internal/ranking"
)

// ErrNoNumber means that results cannot be ranked.
var ErrNoNumber = errors.New("-top ranks results by their last numeric column, but they have none")

// A Scorer reads the number by which a result is ranked.
type Scorer struct {
	column    column
	readScore scoreReader
}

// GetScore returns the score of the result whose parts are at the given pointers.
func (s *Scorer) GetScore(parts ...unsafe.Pointer) ranking.Score {
	return s.readScore(unsafe.Add(parts[s.column.part], s.column.offset))
}

// CompileScorer returns a scorer that reads the last column that is a number or a
// pointer to one, or [ErrNoNumber].
func (e *Encoder) CompileScorer() (*Scorer, error) {
	for _, column := range slices.Backward(e.columns) {
		if readScore := compileScoreReader(column.fieldType); readScore != nil {
			return &Scorer{column, readScore}, nil
		}
	}
	return nil, ErrNoNumber
}

type scoreReader func(p unsafe.Pointer) ranking.Score

// compileScoreReader returns nil unless t is a number or a pointer to one. A type with a
// marshaling method is not printed as its number.
func compileScoreReader(t reflect.Type) scoreReader {
	if hasMarshaler(t) {
		return nil
	}
	if t.Kind() == reflect.Pointer && t.Elem().Kind() != reflect.Pointer {
		if readElement := compileScoreReader(t.Elem()); readElement != nil {
			return func(p unsafe.Pointer) ranking.Score {
				if target := *(*unsafe.Pointer)(p); target != nil {
					return readElement(target)
				}
				return ranking.Score{Approximate: math.NaN()}
			}
		}
	}
	return map[reflect.Kind]scoreReader{
		reflect.Int: readSigned[int], reflect.Int8: readSigned[int8], reflect.Int16: readSigned[int16],
		reflect.Int32: readSigned[int32], reflect.Int64: readSigned[int64],
		reflect.Uint: readUnsigned[uint], reflect.Uint8: readUnsigned[uint8], reflect.Uint16: readUnsigned[uint16],
		reflect.Uint32: readUnsigned[uint32], reflect.Uint64: readUnsigned[uint64],
		reflect.Float32: readFloat[float32], reflect.Float64: readFloat[float64],
	}[t.Kind()]
}

func readSigned[T int | int8 | int16 | int32 | int64](p unsafe.Pointer) ranking.Score {
	return ranking.Score{Approximate: float64(*(*T)(p)), Exact: int64(*(*T)(p))}
}

// readUnsigned inverts the highest bit, which maps uint64 to int64 in order.
func readUnsigned[T uint | uint8 | uint16 | uint32 | uint64](p unsafe.Pointer) ranking.Score {
	return ranking.Score{Approximate: float64(*(*T)(p)), Exact: int64(uint64(*(*T)(p)) ^ 1<<63)}
}

func readFloat[T float32 | float64](p unsafe.Pointer) ranking.Score {
	return ranking.Score{Approximate: float64(*(*T)(p))}
}
