package mrtest

import (
	"cmp"
	"math"
	"reflect"
	"slices"
	"strconv"
	"time"
)

var timeType = reflect.TypeFor[time.Time]()

func isTime(v reflect.Value) bool { return v.Kind() == reflect.Struct && v.CanConvert(timeType) }

func getTime(v reflect.Value) time.Time { return v.Convert(timeType).Interface().(time.Time) }

// makeAddressable returns a shallow copy of v.
func makeAddressable(v reflect.Value) reflect.Value {
	variable := reflect.New(v.Type()).Elem()
	variable.Set(v)
	return variable
}

// listElements returns the elements of the addressable slice or array v, the target of a
// pointer, or the fields of a struct. All can be read and set, even if they are unexported.
func listElements(v reflect.Value) (elements []reflect.Value) {
	switch v.Kind() {
	case reflect.Pointer:
		if !v.IsNil() {
			elements = append(elements, v.Elem())
		}
	case reflect.Struct:
		for field, value := range v.Fields() {
			if field.Name != "_" {
				elements = append(elements, reflect.NewAt(field.Type, value.Addr().UnsafePointer()).Elem())
			}
		}
	default:
		for i := range v.Len() {
			elements = append(elements, v.Index(i))
		}
	}
	return elements
}

// copyValue returns an addressable deep copy of a key or value, as Combine and Reduce
// receive it: an empty []byte is nil, and a time has only its instant and, outside a key,
// its zone offset. In a key, -0 is 0.
func copyValue(v reflect.Value, isKey bool) reflect.Value {
	v = makeAddressable(v)
	switch kind := v.Kind(); {
	case isTime(v):
		instant, zone := getTime(v).Round(0), time.UTC
		if _, offset := instant.Zone(); offset != 0 && !isKey {
			zone = time.FixedZone("", offset)
		}
		v.Set(reflect.ValueOf(instant.In(zone)).Convert(v.Type()))
		return v
	case v.CanFloat() && isKey && v.Float() == 0:
		v.SetZero()
		return v
	case kind == reflect.Slice && v.Type().Elem().Kind() == reflect.Uint8:
		v.SetBytes(append([]byte(nil), v.Bytes()...))
		return v
	case kind == reflect.Slice && !v.IsNil():
		v.Set(reflect.AppendSlice(reflect.MakeSlice(v.Type(), 0, v.Len()), v))
	case kind == reflect.Pointer && !v.IsNil():
		v.Set(makeAddressable(v.Elem()).Addr())
	case kind != reflect.Struct && kind != reflect.Array:
		return v
	}
	for _, element := range listElements(v) {
		element.Set(copyValue(element, isKey))
	}
	return v
}

// compareValues orders two results of copyValue. Sequences and structs are compared element
// by element. NaN, false, nil, -0 and a prefix sort before their counterparts.
func compareValues(a, b reflect.Value) int {
	switch kind := a.Kind(); {
	case isTime(a):
		x, y := getTime(a), getTime(b)
		_, xOffset := x.Zone()
		_, yOffset := y.Zone()
		return cmp.Or(x.Compare(y), cmp.Compare(xOffset, yOffset))
	case a.CanInt():
		return cmp.Compare(a.Int(), b.Int())
	case a.CanUint():
		return cmp.Compare(a.Uint(), b.Uint())
	case a.CanFloat():
		isNegativeZero := func(x float64) bool { return x == 0 && math.Signbit(x) }
		return cmp.Or(cmp.Compare(a.Float(), b.Float()), compareBools(!isNegativeZero(a.Float()), !isNegativeZero(b.Float())))
	case kind == reflect.String:
		return cmp.Compare(a.String(), b.String())
	case kind == reflect.Bool:
		return compareBools(a.Bool(), b.Bool())
	case kind == reflect.Slice && a.IsNil() != b.IsNil():
		return compareBools(!a.IsNil(), !b.IsNil())
	}
	return slices.CompareFunc(listElements(a), listElements(b), compareValues)
}

func compareBools(a, b bool) int { return cmp.Compare(strconv.FormatBool(a), strconv.FormatBool(b)) }
