package program

import (
	"fmt"
	"reflect"

	"mapreduce/mr/internal/shuffle"
)

// A KeyFormatter is a [Program] whose keys are encoded, and so not readable as they are.
type KeyFormatter interface {
	// FormatKey returns the key for display. encoded may be corrupt.
	FormatKey(encoded []byte) string
}

func (p *typedProgram) FormatKey(encoded []byte) string {
	key := reflect.New(p.funcs.Key)
	if isEncodedAsIs(p.funcs.Key) || p.keyCodec.Decode(encoded, key.UnsafePointer()) != nil {
		return shuffle.QuoteKey(encoded)
	}
	return fmt.Sprintf("%.200s", fmt.Sprintf("%+v", key.Elem()))
}
