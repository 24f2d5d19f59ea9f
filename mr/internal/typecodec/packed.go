package typecodec

import (
	"reflect"
	"unsafe"
)

const (
	// packedMarker is not UTF-8, so an intermediate file stores the value as base64, in one pass.
	packedMarker = 0xFF
	// minPackedLength is the number of elements from which packing saves more than base64 costs.
	minPackedLength = 32
)

// isPackable reports whether every bit pattern is a value of kind, and has no padding.
func isPackable(kind reflect.Kind) bool { return reflect.Int <= kind && kind <= reflect.Float64 }

// newPackingCoder returns the coder of a slice of numbers. It encodes a long one as its memory
// image, which is little-endian on all supported platforms, and leaves any other to plain.
func newPackingCoder(sliceType reflect.Type, plain coder) coder {
	elementSize := int(sliceType.Elem().Size())
	return coder{
		func(dst []byte, p unsafe.Pointer) []byte {
			slice := (*sliceHeader)(p)
			if slice.length < minPackedLength {
				return plain.append(dst, p)
			}
			dst = appendUnsigned(append(dst, packedMarker), uint64(slice.length))
			return append(dst, unsafe.Slice((*byte)(slice.data), slice.length*elementSize)...)
		},
		func(d *decoder, p unsafe.Pointer) {
			if len(d.src) == 0 || d.src[0] != packedMarker {
				plain.decode(d, p)
				return
			}
			d.takeByte()
			length := int(min(d.takeInteger(), uint64(len(d.src))+1))
			if length < minPackedLength || length*elementSize > len(d.src) {
				d.src, d.isCorrupt = nil, true
				return
			}
			// Unlike make, append does not zero the memory. An allocation of this size is aligned for any number.
			image := append([]byte(nil), d.takeBytes(length*elementSize)...)
			*(*sliceHeader)(p) = sliceHeader{unsafe.Pointer(&image[0]), length, length}
		},
	}
}
