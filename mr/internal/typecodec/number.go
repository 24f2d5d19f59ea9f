package typecodec

import (
	"math"
	"math/bits"
	"reflect"
	"time"
	"unsafe"
)

const (
	// digits is a base-64 alphabet in ascending byte order.
	digits        = "-0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ_abcdefghijklmnopqrstuvwxyz"
	maxDigitCount = 11 // of 64 bits
	// An integer starts with zeroPrefix plus its digit count or, if it is negative,
	// with negativePrefix minus the digit count of its complement.
	zeroPrefix     = 'a'
	negativePrefix = 'Z'
)

var digitValues = func() (values [256]uint8) {
	for value := range len(digits) {
		values[digits[value]] = uint8(value)
	}
	return values
}()

func appendDigits(dst []byte, value uint64, count int) []byte {
	for shift := 6 * (count - 1); shift >= 0; shift -= 6 {
		dst = append(dst, digits[value>>shift&63])
	}
	return dst
}

func (d *decoder) takeDigits(count int) (value uint64) {
	for _, digit := range d.takeBytes(count) {
		value = value<<6 | uint64(digitValues[digit])
	}
	return value
}

// appendWord is appendDigits for maxDigitCount digits, without a loop.
func appendWord(dst []byte, value uint64) []byte {
	return append(dst, digits[value>>60], digits[value>>54&63], digits[value>>48&63], digits[value>>42&63],
		digits[value>>36&63], digits[value>>30&63], digits[value>>24&63], digits[value>>18&63],
		digits[value>>12&63], digits[value>>6&63], digits[value&63])
}

// takeWord is takeDigits for maxDigitCount digits, without a loop.
func (d *decoder) takeWord() uint64 {
	text := d.takeBytes(maxDigitCount)
	if len(text) < maxDigitCount {
		return 0
	}
	decode := func(index int) uint64 { return uint64(digitValues[text[index]]) << (6 * (maxDigitCount - 1 - index)) }
	return decode(0) | decode(1) | decode(2) | decode(3) | decode(4) | decode(5) | decode(6) | decode(7) | decode(8) | decode(9) | decode(10)
}

func countDigits(value uint64) int { return (bits.Len64(value) + 5) / 6 }

func appendUnsigned(dst []byte, value uint64) []byte {
	count := countDigits(value)
	return appendDigits(append(dst, byte(zeroPrefix+count)), value, count)
}

func appendSigned(dst []byte, value int64) []byte {
	if value >= 0 {
		return appendUnsigned(dst, uint64(value))
	}
	count := countDigits(^uint64(value))
	return appendDigits(append(dst, byte(negativePrefix-count)), uint64(value), count)
}

// takeInteger returns the bits of a signed or unsigned integer.
func (d *decoder) takeInteger() uint64 {
	switch prefix := int(d.takeByte()); {
	case zeroPrefix <= prefix && prefix <= zeroPrefix+maxDigitCount:
		return d.takeDigits(prefix - zeroPrefix)
	case negativePrefix-maxDigitCount <= prefix && prefix <= negativePrefix:
		count := negativePrefix - prefix
		return d.takeDigits(count) | math.MaxUint64<<(6*count)
	}
	d.isCorrupt = true
	return 0
}

func newSignedCoder[T int | int8 | int16 | int32 | int64]() coder {
	return coder{
		func(dst []byte, p unsafe.Pointer) []byte { return appendSigned(dst, int64(*(*T)(p))) },
		func(d *decoder, p unsafe.Pointer) { *(*T)(p) = T(d.takeInteger()) },
	}
}

func newUnsignedCoder[T uint | uint8 | uint16 | uint32 | uint64 | uintptr]() coder {
	return coder{
		func(dst []byte, p unsafe.Pointer) []byte { return appendUnsigned(dst, uint64(*(*T)(p))) },
		func(d *decoder, p unsafe.Pointer) { *(*T)(p) = T(d.takeInteger()) },
	}
}

func newFloatCoder[T float32 | float64](isKey bool) coder {
	const signBit = 1 << 63
	return coder{
		func(dst []byte, p unsafe.Pointer) []byte {
			value := float64(*(*T)(p))
			pattern := math.Float64bits(value)
			switch {
			case math.IsNaN(value):
				pattern = 0
			case pattern&signBit == 0, value == 0 && isKey:
				pattern |= signBit
			default:
				pattern = ^pattern
			}
			return appendWord(dst, pattern)
		},
		func(d *decoder, p unsafe.Pointer) {
			pattern := d.takeWord()
			if pattern&signBit == 0 {
				pattern = ^pattern
			} else {
				pattern &^= signBit
			}
			*(*T)(p) = T(math.Float64frombits(pattern))
		},
	}
}

func findNumberCoder(kind reflect.Kind, isKey bool) (c coder, exists bool) {
	c, exists = map[reflect.Kind]coder{
		reflect.Int: newSignedCoder[int](), reflect.Uint: newUnsignedCoder[uint](),
		reflect.Int8: newSignedCoder[int8](), reflect.Uint8: newUnsignedCoder[uint8](),
		reflect.Int16: newSignedCoder[int16](), reflect.Uint16: newUnsignedCoder[uint16](),
		reflect.Int32: newSignedCoder[int32](), reflect.Uint32: newUnsignedCoder[uint32](),
		reflect.Int64: newSignedCoder[int64](), reflect.Uint64: newUnsignedCoder[uint64](),
		reflect.Uintptr: newUnsignedCoder[uintptr](), reflect.Bool: newUnsignedCoder[uint8](),
		reflect.Float32: newFloatCoder[float32](isKey), reflect.Float64: newFloatCoder[float64](isKey),
	}[kind]
	return c, exists
}

func newTimeCoder(isKey bool) coder {
	zone, zoneOffset := time.UTC, 0 // of the latest decoded value
	return coder{
		func(dst []byte, p unsafe.Pointer) []byte {
			value := (*time.Time)(p)
			dst = appendSigned(appendSigned(dst, value.Unix()), int64(value.Nanosecond()))
			if isKey {
				return dst
			}
			_, offset := value.Zone()
			return appendSigned(dst, int64(offset))
		},
		func(d *decoder, p unsafe.Pointer) {
			value := time.Unix(int64(d.takeInteger()), int64(d.takeInteger()))
			if !isKey {
				if offset := int(d.takeInteger()); offset == 0 {
					zone, zoneOffset = time.UTC, 0
				} else if offset != zoneOffset {
					zone, zoneOffset = time.FixedZone("", offset), offset
				}
			}
			*(*time.Time)(p) = value.In(zone)
		},
	}
}
