package typecodec

import (
	"reflect"
	"slices"
	"time"
	"unsafe"
)

// A Sizer returns the number of bytes that the variable at p references. Unless isDeep is
// set, it takes constant time: it omits what slice elements and recursive pointers reference.
type Sizer func(p unsafe.Pointer, isDeep bool) int

// CompileSizer returns the sizer of a type that [CompileValue] accepts, or nil if the type
// contains no pointers.
func CompileSizer(t reflect.Type) Sizer { return sizerCompiler{}.compileType(t) }

// A sizerCompiler holds the sizers of the element types that are being compiled.
type sizerCompiler map[reflect.Type]*Sizer

func (c sizerCompiler) compileType(t reflect.Type) Sizer {
	switch t.Kind() {
	case reflect.String:
		return func(p unsafe.Pointer, _ bool) int { return len(*(*string)(p)) }
	case reflect.Struct:
		return c.compileStruct(t)
	case reflect.Array:
		element, length, size := c.compileType(t.Elem()), t.Len(), int(t.Elem().Size())
		if element == nil {
			return nil
		}
		return func(p unsafe.Pointer, isDeep bool) int { return element.sumElements(p, length, size, isDeep) }
	case reflect.Slice, reflect.Pointer:
		return c.compileReference(t)
	}
	return nil
}

func (s Sizer) sumElements(base unsafe.Pointer, length, size int, isDeep bool) (byteCount int) {
	for i := range length {
		byteCount += s(unsafe.Add(base, i*size), isDeep)
	}
	return byteCount
}

func (c sizerCompiler) compileStruct(t reflect.Type) Sizer {
	if t.ConvertibleTo(reflect.TypeFor[time.Time]()) { // its location is shared
		return func(unsafe.Pointer, bool) int { return 0 }
	}
	type fieldSizer struct {
		offset uintptr
		sizer  Sizer
	}
	var fields []fieldSizer
	for field := range t.Fields() {
		fields = append(fields, fieldSizer{field.Offset, c.compileType(field.Type)})
	}
	if fields = slices.DeleteFunc(fields, func(f fieldSizer) bool { return f.sizer == nil }); len(fields) == 0 {
		return nil
	}
	return func(p unsafe.Pointer, isDeep bool) (byteCount int) {
		for _, field := range fields {
			byteCount += field.sizer(unsafe.Add(p, field.offset), isDeep)
		}
		return byteCount
	}
}

// compileReference is compileType for a slice or a pointer.
func (c sizerCompiler) compileReference(t reflect.Type) Sizer {
	element, isRecursive := c[t.Elem()]
	if !isRecursive {
		element = new(Sizer)
		c[t.Elem()] = element
		*element = c.compileType(t.Elem())
		delete(c, t.Elem())
	}
	size := int(t.Elem().Size())
	if t.Kind() == reflect.Slice {
		return func(p unsafe.Pointer, isDeep bool) int {
			slice := (*sliceHeader)(p)
			if !isDeep || *element == nil {
				return slice.capacity * size
			}
			return slice.capacity*size + element.sumElements(slice.data, slice.length, size, true)
		}
	}
	return func(p unsafe.Pointer, isDeep bool) int {
		switch target := *(*unsafe.Pointer)(p); {
		case target == nil:
			return 0
		case *element == nil || isRecursive && !isDeep:
			return size
		default:
			return size + (*element)(target, isDeep)
		}
	}
}
