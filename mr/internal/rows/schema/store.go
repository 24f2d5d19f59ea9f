package schema

import (
	"unsafe"

	"mapreduce/mr/internal/rows/scalar"
)

// StoreDecimal stores number, which was scanned from text, at target, a value of the numeric type t.
func (t *Type) StoreDecimal(target unsafe.Pointer, number scalar.Decimal, text []byte) error {
	if t.Kind == Float64 || t.Kind == Float32 {
		value, err := number.ConvertToFloat(text, 8*int(t.Size))
		t.StoreFloat(target, value)
		return err
	}
	magnitude, isNegative, err := number.ConvertToInteger(text)
	if err == nil && !t.StoreInteger(target, magnitude, isNegative) {
		return scalar.ErrOutOfRange
	}
	return err
}

// StoreFloat stores value at target, a value of the Float64 or Float32 type t.
func (t *Type) StoreFloat(target unsafe.Pointer, value float64) {
	if t.Kind == Float64 {
		*(*float64)(target) = value
	} else {
		*(*float32)(target) = float32(value)
	}
}

// StoreInteger stores the given sign and magnitude at target, a value of the
// Int or Uint type t. It returns false if the number is out of range.
func (t *Type) StoreInteger(target unsafe.Pointer, magnitude uint64, isNegative bool) bool {
	maximum := ^uint64(0) >> ((64 - 8*t.Size) & 63)
	value := magnitude
	switch {
	case t.Kind == Int && isNegative:
		maximum, value = maximum>>1+1, -magnitude
	case t.Kind == Int:
		maximum >>= 1
	case isNegative:
		return false
	}
	if magnitude > maximum {
		return false
	}
	switch t.Size {
	case 8:
		*(*uint64)(target) = value
	case 4:
		*(*uint32)(target) = uint32(value)
	case 2:
		*(*uint16)(target) = uint16(value)
	default:
		*(*uint8)(target) = uint8(value)
	}
	return true
}
