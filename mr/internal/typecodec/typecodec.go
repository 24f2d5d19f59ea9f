// Package typecodec encodes the keys and values of typed apps as byte strings whose
// byte order is the order of their type, so that the shuffle needs no comparator.
//
// The encoding adds only printable ASCII, which intermediate files store without
// escapes. Journals and cache entries hold it, so it must not change:
//
//	integer, bool   a byte for the sign and digit count, then base-64 digits
//	float           the 11 base-64 digits of its bits, transformed to sort
//	string, []byte  its bytes, with those up to '!' escaped, then ' '; as the last
//	                part of a key or value, its bytes alone
//	time.Time       seconds and nanoseconds; in a value also the zone offset
//	struct, array   its fields or elements
//	slice           ' ' if nil; otherwise '+' before each element, then '!'
//	pointer         ' ' if nil; otherwise '+' and the element
//
// A value that need not sort has a long slice of numbers as 0xFF, its length and its memory image.
package typecodec

import (
	"errors"
	"fmt"
	"reflect"
	"time"
	"unsafe"

	"mapreduce/mr/internal/offheap"
)

var (
	// ErrUnsupportedType means that a type cannot be a key or a value.
	ErrUnsupportedType = errors.New("unsupported type")
	// ErrCorrupt means that bytes are not the encoding of the codec's type.
	ErrCorrupt = errors.New("corrupt encoding of a key or value")
)

// A Codec encodes and decodes one type without reflection. Append is safe for
// concurrent use, and Decode is not.
type Codec struct {
	root  coder
	state decoder
}

// A coder handles the variable at a pointer.
type coder struct {
	append func(dst []byte, p unsafe.Pointer) []byte
	decode func(d *decoder, p unsafe.Pointer)
}

// A decoder is the unread part of an encoding, and the memory for what is decoded.
type decoder struct {
	src       []byte
	isCorrupt bool
	arena     offheap.Arena
	scratch   []byte
}

// CompileKey returns the codec of a key type: strings, []byte, numbers, bools, times,
// and arrays and structs of those. Keys that are equal have one encoding: -0 becomes
// 0, all NaNs become one that sorts first, and a time becomes UTC.
func CompileKey(t reflect.Type) (*Codec, error) { return compile(t, "key", compiler{isKey: true}) }

// CompileValue returns the codec of a value type, which may also hold slices and pointers.
// Its encoding need not sort.
func CompileValue(t reflect.Type) (*Codec, error) {
	return compile(t, "value", compiler{packsNumbers: true})
}

// CompileSortedValue is [CompileValue] with an encoding that sorts.
func CompileSortedValue(t reflect.Type) (*Codec, error) { return compile(t, "value", compiler{}) }

func compile(t reflect.Type, role string, c compiler) (*Codec, error) {
	c.elements = map[reflect.Type]*coder{}
	root, err := c.compileType(t, role, true)
	if err != nil {
		return nil, fmt.Errorf("%s type %v: %w", role, t, err)
	}
	return &Codec{root: root}, nil
}

// Append appends the encoding of the variable at p.
func (c *Codec) Append(dst []byte, p unsafe.Pointer) []byte { return c.root.append(dst, p) }

// Decode sets the variable at p. It never reuses the memory of earlier results, and
// none of them refers to src.
func (c *Codec) Decode(src []byte, p unsafe.Pointer) error {
	d := &c.state
	d.src, d.isCorrupt = src, false
	if c.root.decode(d, p); d.isCorrupt || len(d.src) > 0 {
		return fmt.Errorf("%w: %.100q", ErrCorrupt, src)
	}
	return nil
}

type compiler struct {
	isKey, packsNumbers bool
	elements            map[reflect.Type]*coder // of slices and pointers, through which a type can recur
}

// compileType returns the coder of t. path names it in errors. isLast says that
// nothing follows its encoding.
func (c *compiler) compileType(t reflect.Type, path string, isLast bool) (coder, error) {
	kind := t.Kind()
	switch {
	case kind == reflect.Struct && t.ConvertibleTo(reflect.TypeFor[time.Time]()):
		return newTimeCoder(c.isKey), nil
	case kind == reflect.Struct:
		return c.compileStruct(t, path, isLast)
	case kind == reflect.Array:
		return c.compileArray(t, path)
	case kind == reflect.String:
		return newStringCoder(isLast), nil
	case kind == reflect.Slice && t.Elem().Kind() == reflect.Uint8:
		return newBytesCoder(isLast), nil
	case (kind == reflect.Slice || kind == reflect.Pointer) && !c.isKey:
		return c.compileReference(t, path)
	}
	if scalar, exists := findNumberCoder(kind, c.isKey); exists {
		return scalar, nil
	}
	expected := "strings, []byte, numbers, bools, time.Time, and arrays or structs of those"
	if !c.isKey {
		expected += ", slices and pointers"
	}
	return coder{}, fmt.Errorf("%s has the %w %v; expected %s", path, ErrUnsupportedType, t, expected)
}

type fieldCoder struct {
	offset uintptr
	coder
}

func (c *compiler) compileStruct(t reflect.Type, path string, isLast bool) (coder, error) {
	var fields []fieldCoder
	for i := range t.NumField() {
		field := t.Field(i)
		if field.Name == "_" {
			continue
		}
		compiled, err := c.compileType(field.Type, path+"."+field.Name, isLast && i == t.NumField()-1)
		if err != nil {
			return coder{}, err
		}
		fields = append(fields, fieldCoder{field.Offset, compiled})
	}
	return coder{
		func(dst []byte, p unsafe.Pointer) []byte {
			for i := range fields {
				dst = fields[i].append(dst, unsafe.Add(p, fields[i].offset))
			}
			return dst
		},
		func(d *decoder, p unsafe.Pointer) {
			for i := range fields {
				fields[i].decode(d, unsafe.Add(p, fields[i].offset))
			}
		},
	}, nil
}

func (c *compiler) compileArray(t reflect.Type, path string) (coder, error) {
	length, size := t.Len(), int(t.Elem().Size())
	if t.Elem().Kind() == reflect.Uint8 {
		return newByteArrayCoder(length), nil
	}
	element, err := c.compileType(t.Elem(), path+"[]", false)
	return coder{
		func(dst []byte, p unsafe.Pointer) []byte {
			for i := range length {
				dst = element.append(dst, unsafe.Add(p, i*size))
			}
			return dst
		},
		func(d *decoder, p unsafe.Pointer) {
			for i := range length {
				element.decode(d, unsafe.Add(p, i*size))
			}
		},
	}, err
}

// compileReference is compileType for a slice or a pointer.
func (c *compiler) compileReference(t reflect.Type, path string) (_ coder, err error) {
	element, exists := c.elements[t.Elem()]
	if !exists {
		element = new(coder)
		c.elements[t.Elem()] = element
		if t.Kind() == reflect.Slice {
			path += "[]"
		}
		*element, err = c.compileType(t.Elem(), path, false)
	}
	if t.Kind() == reflect.Slice && c.packsNumbers && isPackable(t.Elem().Kind()) {
		return newPackingCoder(t, newSliceCoder(t.Elem(), element)), err
	} else if t.Kind() == reflect.Slice {
		return newSliceCoder(t.Elem(), element), err
	}
	return newPointerCoder(t.Elem(), element), err
}

// takeBytes consumes count bytes. If fewer are left, it marks d corrupt and returns nil.
func (d *decoder) takeBytes(count int) (taken []byte) {
	if count > len(d.src) {
		d.src, d.isCorrupt = nil, true
		return nil
	}
	taken, d.src = d.src[:count], d.src[count:]
	return taken
}

// takeByte consumes one byte. At the end it marks d corrupt and returns 0.
func (d *decoder) takeByte() byte {
	if taken := d.takeBytes(1); taken != nil {
		return taken[0]
	}
	return 0
}
