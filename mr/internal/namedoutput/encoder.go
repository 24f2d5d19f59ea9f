package namedoutput

import (
	"fmt"
	"reflect"

	"mapreduce/mr/internal/resultformat"
)

// An Encoder encodes the results of any type as rows of one format. It compiles each type
// once. It is not safe for concurrent use.
type Encoder struct {
	Format resultformat.Format
	types  map[reflect.Type]*typeEncoder
}

type typeEncoder struct {
	schema   Schema
	encoder  *resultformat.Encoder
	variable reflect.Value // a pointer to a copy of the result
}

var stringType, bytesType = reflect.TypeFor[string](), reflect.TypeFor[[]byte]()

// AppendRow appends the row of result to dst.
func (e *Encoder) AppendRow(dst []byte, result any) ([]byte, Schema, error) {
	value := reflect.ValueOf(result)
	if value.Kind() == reflect.Pointer {
		value = value.Elem()
	}
	if !value.IsValid() {
		return dst, Schema{}, fmt.Errorf("%w: the result is nil", resultformat.ErrUnrepresentable)
	}
	t, err := e.compileType(value.Type())
	if err != nil {
		return dst, Schema{}, err
	}
	t.variable.Elem().Set(value)
	dst, err = t.encoder.Append(dst, t.variable.UnsafePointer())
	return dst, t.schema, err
}

func (e *Encoder) compileType(resultType reflect.Type) (*typeEncoder, error) {
	if t := e.types[resultType]; t != nil {
		return t, nil
	}
	encoder, err := resultformat.Compile(e.Format, resultformat.Part{Name: "result", Type: resultType})
	if err != nil {
		return nil, err
	}
	t := &typeEncoder{Schema{resultType.String(), string(encoder.GetHeader())}, encoder, reflect.New(resultType)}
	if resultType == bytesType { // both are lines
		t.schema.TypeName = stringType.String()
	}
	if e.types == nil {
		e.types = map[reflect.Type]*typeEncoder{}
	}
	e.types[resultType] = t
	return t, nil
}
