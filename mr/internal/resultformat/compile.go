package resultformat

import (
	"encoding"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"
	"unsafe"
)

// An appender appends the variable at p. It reports a failure in w.err.
type appender func(w *writer, dst []byte, p unsafe.Pointer) []byte

// A field is a column, or a member of a JSON object.
type field struct {
	name      string
	offset    uintptr
	fieldType reflect.Type
	isOmitted func(p unsafe.Pointer) bool // from JSON; may be nil
	append    appender
}

type compiler struct {
	jsonAppenders map[reflect.Type]*appender // so that a type can recur
}

var timeType = reflect.TypeFor[time.Time]()

func hasMarshaler(t reflect.Type) bool {
	pointer := reflect.PointerTo(t)
	return t != timeType && (pointer.Implements(reflect.TypeFor[json.Marshaler]()) || pointer.Implements(reflect.TypeFor[encoding.TextMarshaler]()))
}

func isPlainStruct(t reflect.Type) bool {
	return t.Kind() == reflect.Struct && t != timeType && !hasMarshaler(t)
}

func isBytes(t reflect.Type) bool {
	return t.Kind() == reflect.Slice && t.Elem().Kind() == reflect.Uint8
}

// listFields names the fields of a struct as encoding/json does, but includes unexported
// ones: a key such as struct{ x, y int } must not print as nothing.
func listFields(t reflect.Type, base uintptr) (fields []field) {
	for f := range t.Fields() {
		tag := f.Tag.Get("json")
		name, options, _ := strings.Cut(tag, ",")
		switch {
		case tag == "-" || f.Name == "_" || f.Tag.Get("mr") == "record":
		case f.Anonymous && name == "" && isPlainStruct(f.Type):
			fields = append(fields, listFields(f.Type, base+f.Offset)...)
		default:
			if name == "" {
				name = f.Name
			}
			fields = append(fields, field{name: name, offset: base + f.Offset, fieldType: f.Type, isOmitted: compileOmission(f.Type, options)})
		}
	}
	return fields
}

// compileOmission implements the tag options omitempty and omitzero.
func compileOmission(t reflect.Type, tagOptions string) func(unsafe.Pointer) bool {
	options := strings.Split(tagOptions, ",")
	omitsEmpty := slices.Contains(options, "omitempty") && t.Kind() != reflect.Struct
	switch {
	case omitsEmpty && slices.Contains([]reflect.Kind{reflect.String, reflect.Slice, reflect.Map, reflect.Array}, t.Kind()):
		return func(p unsafe.Pointer) bool { return reflect.NewAt(t, p).Elem().Len() == 0 }
	case omitsEmpty || slices.Contains(options, "omitzero"):
		return func(p unsafe.Pointer) bool { return reflect.NewAt(t, p).Elem().IsZero() }
	}
	return nil
}

func (c *compiler) compileColumns(format Format, part Part) (fields []field, err error) {
	if !isPlainStruct(part.Type) {
		if isBytes(part.Type) && !hasMarshaler(part.Type) {
			part.Type = reflect.TypeFor[string]() // a slice header starts with a string header
		}
		fields = []field{{name: part.Name, fieldType: part.Type}}
	} else {
		fields = listFields(part.Type, 0)
	}
	for i := 0; i < len(fields) && err == nil; i++ {
		if f := &fields[i]; format == JSONL {
			f.append, err = c.compileJSON(f.fieldType, f.name)
		} else {
			f.append, err = c.compileCell(f.fieldType, f.name)
		}
	}
	return fields, err
}

// compileCell returns the appender of a cell of text or CSV. A composite value is JSON.
func (c *compiler) compileCell(t reflect.Type, path string) (appender, error) {
	if t.Kind() == reflect.Pointer && t.Elem() != t {
		element, err := c.compileCell(t.Elem(), path)
		return appendUnlessNil(element, ""), err
	}
	if !hasMarshaler(t) {
		if t.Kind() == reflect.String || isBytes(t) {
			return func(w *writer, dst []byte, p unsafe.Pointer) []byte { return w.appendCell(dst, *(*string)(p)) }, nil
		}
		if scalar := findScalarAppender(t, false); scalar != nil {
			return scalar, nil
		}
	}
	appendJSON, err := c.compileJSON(t, path)
	return func(w *writer, dst []byte, p unsafe.Pointer) []byte {
		w.scratch = appendJSON(w, w.scratch[:0], p)
		text := unsafe.String(unsafe.SliceData(w.scratch), len(w.scratch))
		if strings.HasPrefix(text, `"`) { // from a marshaling method
			var unquoted string
			w.recordError(json.Unmarshal(w.scratch, &unquoted))
			return w.appendCell(dst, unquoted)
		}
		return w.appendCell(dst, text)
	}, err
}

func (c *compiler) compileJSON(t reflect.Type, path string) (appender, error) {
	if pending, exists := c.jsonAppenders[t]; exists {
		return func(w *writer, dst []byte, p unsafe.Pointer) []byte { return (*pending)(w, dst, p) }, nil
	}
	compiled := new(appender)
	c.jsonAppenders[t] = compiled
	var err error
	*compiled, err = c.compileNewJSON(t, path)
	return *compiled, err
}

func (c *compiler) compileNewJSON(t reflect.Type, path string) (appender, error) {
	switch kind := t.Kind(); {
	case hasMarshaler(t), kind == reflect.Map, kind == reflect.Interface:
		return func(w *writer, dst []byte, p unsafe.Pointer) []byte {
			text, err := json.Marshal(reflect.NewAt(t, p).Interface())
			w.recordError(err)
			return append(dst, text...)
		}, nil
	case kind == reflect.String:
		return func(w *writer, dst []byte, p unsafe.Pointer) []byte { return w.appendJSONString(dst, *(*string)(p)) }, nil
	case isBytes(t):
		return func(_ *writer, dst []byte, p unsafe.Pointer) []byte {
			return append(base64.StdEncoding.AppendEncode(append(dst, '"'), *(*[]byte)(p)), '"')
		}, nil
	case kind == reflect.Pointer:
		element, err := c.compileJSON(t.Elem(), path)
		return appendUnlessNil(element, "null"), err
	case kind == reflect.Slice, kind == reflect.Array:
		return c.compileJSONArray(t, path)
	case isPlainStruct(t):
		return c.compileJSONObject(t, path)
	}
	if scalar := findScalarAppender(t, true); scalar != nil {
		return scalar, nil
	}
	return nil, fmt.Errorf("%s has the %w %v", path, ErrUnsupportedType, t)
}

func appendUnlessNil(element appender, nilText string) appender {
	return func(w *writer, dst []byte, p unsafe.Pointer) []byte {
		if target := *(*unsafe.Pointer)(p); target != nil {
			return element(w, dst, target)
		}
		return append(dst, nilText...)
	}
}

func (c *compiler) compileJSONArray(t reflect.Type, path string) (appender, error) {
	element, err := c.compileJSON(t.Elem(), path+"[]")
	elementSize, arrayLength := int(t.Elem().Size()), -1
	if t.Kind() == reflect.Array {
		arrayLength = t.Len()
	}
	return func(w *writer, dst []byte, p unsafe.Pointer) []byte {
		length := arrayLength
		if length < 0 {
			if length, p = len(*(*[]struct{})(p)), *(*unsafe.Pointer)(p); p == nil {
				return append(dst, "null"...)
			}
		}
		dst = append(dst, '[')
		for i := range length {
			if i > 0 {
				dst = append(dst, ',')
			}
			dst = element(w, dst, unsafe.Add(p, i*elementSize))
		}
		return append(dst, ']')
	}, err
}

func (c *compiler) compileJSONObject(t reflect.Type, path string) (_ appender, err error) {
	fields := listFields(t, 0)
	keys := make([]string, len(fields))
	for i := 0; i < len(fields) && err == nil; i++ {
		keys[i] = string(new(writer).appendJSONString(nil, fields[i].name)) + ":"
		fields[i].append, err = c.compileJSON(fields[i].fieldType, path+"."+fields[i].name)
	}
	return func(w *writer, dst []byte, p unsafe.Pointer) []byte {
		dst = append(dst, '{')
		start := len(dst)
		for i := range fields {
			dst = w.appendMember(dst, &fields[i], keys[i], unsafe.Add(p, fields[i].offset), len(dst) > start)
		}
		return append(dst, '}')
	}, err
}

// findScalarAppender returns nil unless t is a number, a bool or a time.
func findScalarAppender(t reflect.Type, isJSON bool) appender {
	if t == timeType {
		quote := map[bool]string{true: `"`}[isJSON]
		return func(_ *writer, dst []byte, p unsafe.Pointer) []byte {
			return append((*time.Time)(p).AppendFormat(append(dst, quote...), time.RFC3339Nano), quote...)
		}
	}
	return map[reflect.Kind]appender{
		reflect.Int: appendSigned[int], reflect.Int8: appendSigned[int8], reflect.Int16: appendSigned[int16],
		reflect.Int32: appendSigned[int32], reflect.Int64: appendSigned[int64],
		reflect.Uint: appendUnsigned[uint], reflect.Uint8: appendUnsigned[uint8], reflect.Uint16: appendUnsigned[uint16],
		reflect.Uint32: appendUnsigned[uint32], reflect.Uint64: appendUnsigned[uint64], reflect.Uintptr: appendUnsigned[uintptr],
		reflect.Float32: newFloatAppender[float32](32, isJSON), reflect.Float64: newFloatAppender[float64](64, isJSON),
		reflect.Bool: func(_ *writer, dst []byte, p unsafe.Pointer) []byte { return strconv.AppendBool(dst, *(*bool)(p)) },
	}[t.Kind()]
}

func appendSigned[T int | int8 | int16 | int32 | int64](_ *writer, dst []byte, p unsafe.Pointer) []byte {
	return strconv.AppendInt(dst, int64(*(*T)(p)), 10)
}

func appendUnsigned[T uint | uint8 | uint16 | uint32 | uint64 | uintptr](_ *writer, dst []byte, p unsafe.Pointer) []byte {
	return strconv.AppendUint(dst, uint64(*(*T)(p)), 10)
}

func newFloatAppender[T float32 | float64](bitSize int, isJSON bool) appender {
	return func(w *writer, dst []byte, p unsafe.Pointer) []byte {
		return w.appendFloat(dst, float64(*(*T)(p)), bitSize, isJSON)
	}
}
