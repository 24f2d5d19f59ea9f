// Package schema compiles a Go row type into descriptors, with which the
// decoders write rows through pointers and offsets instead of reflection.
package schema

import (
	"encoding"
	"encoding/json"
	"fmt"
	"reflect"
	"time"
	"unsafe"
)

// A Kind selects the decoding routine of a Type.
type Kind uint8

// The kinds. Int and Uint cover every size.
const (
	String Kind = iota
	Float64
	Float32
	Int
	Uint
	Bool
	Number // json.Number
	Time
	Struct
	Pointer
	Slice
	Array
	Map
	Interface   // an empty interface
	Unmarshaler // a type with UnmarshalJSON or UnmarshalText
)

// A Type describes one Go type. It is immutable after [Compile].
type Type struct {
	Kind    Kind
	Index   int // unique in the Schema, in [0, TypeCount)
	Size    uintptr
	Reflect reflect.Type
	Element *Type     // of a Pointer, Slice, Array or Map
	Length  int       // of an Array
	Keys    *KeyTable // of a Struct

	// Nil pointers to the type, as the interfaces that such a pointer implements.
	jsonPrototype json.Unmarshaler
	textPrototype encoding.TextUnmarshaler
}

// A Schema describes a row type. It is immutable and safe for concurrent use.
type Schema struct {
	Row           *Type
	Fields        []*Field  // the row's decoded fields, in declaration order
	RecordOffsets []uintptr // of the fields tagged mr:"record"
	TypeCount     int
}

// A FieldError reports a field of the row type that cannot be decoded.
type FieldError struct {
	Field  string // the path from the row type, such as "Row.User.Callback"
	Type   reflect.Type
	Reason string
}

func (e *FieldError) Error() string {
	return fmt.Sprintf("cannot decode %s of type %s: %s", e.Field, e.Type, e.Reason)
}

// Compile returns the schema of the struct type rowType, or a *FieldError.
func Compile(rowType reflect.Type) (*Schema, error) {
	path := rowType.Name()
	if path == "" {
		path = "row"
	}
	if rowType.Kind() != reflect.Struct {
		return nil, &FieldError{path, rowType, "expected a struct"}
	}
	c := compiler{rowPath: path, types: map[reflect.Type]*Type{}}
	fields, recordOffsets, err := c.compileFields(rowType, path)
	if err != nil {
		return nil, err
	}
	row, err := c.compileType(rowType, path)
	if err != nil {
		return nil, err
	}
	return &Schema{Row: row, Fields: fields, RecordOffsets: recordOffsets, TypeCount: c.typeCount}, nil
}

// A compiler caches each Type, which also terminates the recursion for recursive types.
type compiler struct {
	rowPath   string
	types     map[reflect.Type]*Type
	typeCount int
}

var rawMessageType = reflect.TypeFor[json.RawMessage]()

func (c *compiler) compileType(goType reflect.Type, path string) (t *Type, err error) {
	if goType.Kind() == reflect.Struct && path != c.rowPath && hasLosslessField(goType) {
		return nil, &FieldError{path, goType, `mr:"lossless" requires a field of the row, not of a nested struct`}
	}
	if t := c.types[goType]; t != nil {
		return t, nil
	}
	t = &Type{Index: c.typeCount, Size: goType.Size(), Reflect: goType}
	c.types[goType] = t
	c.typeCount++
	prototype := reflect.Zero(reflect.PointerTo(goType)).Interface()
	t.jsonPrototype, _ = prototype.(json.Unmarshaler)
	t.textPrototype, _ = prototype.(encoding.TextUnmarshaler)

	kind, isSupported := kinds[goType.Kind()]
	switch {
	case goType == reflect.TypeFor[time.Time]():
		kind = Time
	case goType == reflect.TypeFor[json.Number]():
		kind = Number
	case t.jsonPrototype != nil || t.textPrototype != nil:
		kind = Unmarshaler
	case !isSupported || kind == Interface && goType.NumMethod() > 0:
		return nil, &FieldError{path, goType, `unsupported type; change it or tag the field json:"-"`}
	case kind == Map && !isMapKeyType(goType.Key()):
		return nil, &FieldError{path, goType, "expected map keys that are strings or integers, or implement encoding.TextUnmarshaler"}
	}
	t.Kind = kind
	switch kind {
	case Struct:
		var fields []*Field
		fields, _, err = c.compileFields(goType, path)
		t.Keys = newKeyTable(fields)
	case Array:
		t.Length = goType.Len()
		fallthrough
	case Pointer, Slice, Map:
		t.Element, err = c.compileType(goType.Elem(), path)
	}
	return t, err
}

var kinds = map[reflect.Kind]Kind{
	reflect.String: String, reflect.Float64: Float64, reflect.Float32: Float32, reflect.Bool: Bool,
	reflect.Int: Int, reflect.Int8: Int, reflect.Int16: Int, reflect.Int32: Int, reflect.Int64: Int,
	reflect.Uint: Uint, reflect.Uint8: Uint, reflect.Uint16: Uint, reflect.Uint32: Uint, reflect.Uint64: Uint,
	reflect.Uintptr: Uint, reflect.Struct: Struct, reflect.Pointer: Pointer, reflect.Slice: Slice,
	reflect.Array: Array, reflect.Map: Map, reflect.Interface: Interface,
}

func isMapKeyType(key reflect.Type) bool {
	kind, isSupported := kinds[key.Kind()]
	return isSupported && (kind == String || kind == Int || kind == Uint) ||
		reflect.PointerTo(key).Implements(reflect.TypeFor[encoding.TextUnmarshaler]())
}

// IsByteSlice reports whether t is a slice of bytes.
func (t *Type) IsByteSlice() bool {
	return t.Kind == Slice && t.Element.Reflect.Kind() == reflect.Uint8
}

// BindJSONUnmarshaler returns target, which points to a value of type t, as a
// json.Unmarshaler, or nil if it is none.
func (t *Type) BindJSONUnmarshaler(target unsafe.Pointer) json.Unmarshaler {
	if t.jsonPrototype == nil {
		return nil
	}
	return replaceDataWord(t.jsonPrototype, target)
}

// BindTextUnmarshaler is BindJSONUnmarshaler for encoding.TextUnmarshaler.
func (t *Type) BindTextUnmarshaler(target unsafe.Pointer) encoding.TextUnmarshaler {
	if t.textPrototype == nil {
		return nil
	}
	return replaceDataWord(t.textPrototype, target)
}

// replaceDataWord returns the interface value prototype, whose dynamic type is
// a pointer type, with target as its dynamic value.
func replaceDataWord[I any](prototype I, target unsafe.Pointer) I {
	(*[2]unsafe.Pointer)(unsafe.Pointer(&prototype))[1] = target
	return prototype
}
