package shuffle

import (
	"cmp"
	"reflect"
	"strconv"
	"unsafe"

	"mapreduce/mr/internal/typecodec"
)

// An integerCodec converts the values of [Options.IntValues] to and from an encoding whose
// byte order is numeric.
type integerCodec struct {
	codec  *typecodec.Codec
	value  int64
	buffer [20]byte
}

func newIntegerCodec() *integerCodec {
	codec, _ := typecodec.CompileValue(reflect.TypeFor[int64]()) // a supported type
	return &integerCodec{codec: codec}
}

func (c *integerCodec) encodeInteger(value int64) []byte {
	c.value = value
	return c.codec.Append(c.buffer[:0], unsafe.Pointer(&c.value))
}

// FormatIntegers returns s, whose values were collected with [Options.IntValues], with
// those values as decimal text.
func FormatIntegers(s Stream) Stream {
	return &decimalStream{Stream: s, integerCodec: newIntegerCodec()}
}

type decimalStream struct {
	Stream
	*integerCodec
	err error
}

func (s *decimalStream) NextValue() ([]byte, bool) {
	encoded, ok := s.Stream.NextValue()
	if !ok {
		return nil, false
	}
	if err := s.codec.Decode(encoded, unsafe.Pointer(&s.value)); err != nil {
		s.err = err
		return nil, false
	}
	return strconv.AppendInt(s.buffer[:0], s.value, 10), true
}

func (s *decimalStream) Err() error { return cmp.Or(s.Stream.Err(), s.err) }
