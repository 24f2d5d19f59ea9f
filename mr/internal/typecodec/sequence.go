package typecodec

import (
	"bytes"
	"reflect"
	"unsafe"
)

// The markers of sequences. Their byte order makes a prefix sort first.
const (
	stringEnd    = ' '
	stringEscape = '!' // followed by the escaped byte plus escapeOffset
	escapeOffset = '0'

	nilMarker     = ' '
	sliceEnd      = '!'
	elementMarker = '+'
)

func appendText(dst []byte, text string, isLast bool) []byte {
	if isLast {
		return append(dst, text...)
	}
	start := 0
	for i := range len(text) {
		if text[i] <= stringEscape {
			dst = append(append(dst, text[start:i]...), stringEscape, text[i]+escapeOffset)
			start = i + 1
		}
	}
	return append(append(dst, text[start:]...), stringEnd)
}

// takeText returns a copy of the next string.
func (d *decoder) takeText(isLast bool) []byte {
	if isLast {
		return d.arena.Clone(d.takeBytes(len(d.src)))
	}
	text, rest, found := bytes.Cut(d.src, []byte{stringEnd})
	d.src, d.isCorrupt = rest, d.isCorrupt || !found
	if bytes.IndexByte(text, stringEscape) < 0 {
		return d.arena.Clone(text)
	}
	d.scratch = d.scratch[:0]
	for i := 0; i < len(text); i++ {
		character := text[i]
		if character == stringEscape && i+1 < len(text) {
			i++
			character = text[i] - escapeOffset
		}
		d.scratch = append(d.scratch, character)
	}
	return d.arena.Clone(d.scratch)
}

func viewAsString(b []byte) string { return unsafe.String(unsafe.SliceData(b), len(b)) }

func newStringCoder(isLast bool) coder {
	return coder{
		func(dst []byte, p unsafe.Pointer) []byte { return appendText(dst, *(*string)(p), isLast) },
		func(d *decoder, p unsafe.Pointer) { *(*string)(p) = viewAsString(d.takeText(isLast)) },
	}
}

// newBytesCoder decodes an empty []byte as nil.
func newBytesCoder(isLast bool) coder {
	return coder{
		func(dst []byte, p unsafe.Pointer) []byte { return appendText(dst, viewAsString(*(*[]byte)(p)), isLast) },
		func(d *decoder, p unsafe.Pointer) {
			text := d.takeText(isLast)
			if len(text) == 0 {
				text = nil
			}
			*(*[]byte)(p) = text
		},
	}
}

// newByteArrayCoder encodes each 3 bytes, as in a hash, as 4 digits.
func newByteArrayCoder(length int) coder {
	const groupSize = 3
	return coder{
		func(dst []byte, p unsafe.Pointer) []byte {
			for array := unsafe.Slice((*byte)(p), length); len(array) > 0; array = array[min(len(array), groupSize):] {
				var group [groupSize]byte
				copy(group[:], array)
				dst = appendDigits(dst, uint64(group[0])<<16|uint64(group[1])<<8|uint64(group[2]), 4)
			}
			return dst
		},
		func(d *decoder, p unsafe.Pointer) {
			for array := unsafe.Slice((*byte)(p), length); len(array) > 0; {
				group := d.takeDigits(4)
				array = array[copy(array, []byte{byte(group >> 16), byte(group >> 8), byte(group)}):]
			}
		},
	}
}

// A sliceHeader has the layout of any slice.
type sliceHeader struct {
	data             unsafe.Pointer
	length, capacity int
}

// An elementPool hands out zeroed variables of one type from garbage-collected
// chunks that it never reuses.
type elementPool struct {
	sliceType   reflect.Type
	elementSize int
	chunk       reflect.Value
	base        unsafe.Pointer // of chunk
	used, size  int
}

func newElementPool(t reflect.Type) *elementPool {
	return &elementPool{sliceType: reflect.SliceOf(t), elementSize: int(t.Size())}
}

// extend returns a new variable that directly follows the previous runLength ones,
// and the first of those. It moves them to a new chunk if need be.
func (p *elementPool) extend(runLength int) (first, added unsafe.Pointer) {
	if p.used == p.size {
		const chunkBytes = 8 << 10
		size := max(2*runLength, chunkBytes/max(p.elementSize, 1), 1)
		chunk := reflect.MakeSlice(p.sliceType, size, size)
		if runLength > 0 {
			reflect.Copy(chunk, p.chunk.Slice(p.used-runLength, p.used))
		}
		p.chunk, p.base, p.used, p.size = chunk, chunk.UnsafePointer(), runLength, size
	}
	p.used++
	return unsafe.Add(p.base, (p.used-1-runLength)*p.elementSize), unsafe.Add(p.base, (p.used-1)*p.elementSize)
}

func newSliceCoder(elementType reflect.Type, element *coder) coder {
	elementSize := int(elementType.Size())
	var idlePools []*elementPool // a recursive type needs one for each depth
	return coder{
		func(dst []byte, p unsafe.Pointer) []byte {
			slice := (*sliceHeader)(p)
			if slice.data == nil {
				return append(dst, nilMarker)
			}
			for i := range slice.length {
				dst = element.append(append(dst, elementMarker), unsafe.Add(slice.data, i*elementSize))
			}
			return append(dst, sliceEnd)
		},
		func(d *decoder, p unsafe.Pointer) {
			marker := d.takeByte()
			if marker == nilMarker {
				*(*sliceHeader)(p) = sliceHeader{}
				return
			}
			if len(idlePools) == 0 {
				idlePools = append(idlePools, newElementPool(elementType))
			}
			pool := idlePools[len(idlePools)-1]
			idlePools = idlePools[:len(idlePools)-1]
			first, length := unsafe.Pointer(new(struct{})), 0
			for ; marker == elementMarker; marker = d.takeByte() {
				var added unsafe.Pointer
				first, added = pool.extend(length)
				element.decode(d, added)
				length++
			}
			idlePools, d.isCorrupt = append(idlePools, pool), d.isCorrupt || marker != sliceEnd
			*(*sliceHeader)(p) = sliceHeader{first, length, length}
		},
	}
}

func newPointerCoder(elementType reflect.Type, element *coder) coder {
	pool := newElementPool(elementType)
	return coder{
		func(dst []byte, p unsafe.Pointer) []byte {
			if target := *(*unsafe.Pointer)(p); target != nil {
				return element.append(append(dst, elementMarker), target)
			}
			return append(dst, nilMarker)
		},
		func(d *decoder, p unsafe.Pointer) {
			var target unsafe.Pointer
			if d.takeByte() == elementMarker {
				_, target = pool.extend(0)
				element.decode(d, target)
			}
			*(*unsafe.Pointer)(p) = target
		},
	}
}
