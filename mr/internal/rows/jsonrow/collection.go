package jsonrow

import (
	"encoding"
	"encoding/json"
	"fmt"
	"reflect"
	"strconv"
	"unsafe"

	"mapreduce/mr/internal/rows/batch"
	"mapreduce/mr/internal/rows/schema"
)

// A sliceHeader is the memory layout of a slice.
type sliceHeader struct {
	base             unsafe.Pointer
	length, capacity int
}

// emptySliceBase is the base of the slices that are empty but not nil.
var emptySliceBase = unsafe.Pointer(new([0]uint64))

// decodeItems calls decodeItem with the position of each element or member of
// the array or object that opens at position.
func (p *Parser) decodeItems(position int, decodeItem func(position int) int) int {
	closer := p.Text[position] + ('}' - '{')
	if !p.enterContainer(position) {
		return failed
	}
	if position = p.skipSpace(position + 1); p.Text[position] == closer {
		return p.leaveContainer(position)
	}
	for {
		if position = decodeItem(position); position == failed {
			return failed
		}
		if position = p.skipSpace(position); p.Text[position] == closer {
			return p.leaveContainer(position)
		} else if p.Text[position] != ',' {
			return failed
		}
		position = p.skipSpace(position + 1)
	}
}

// decodeElement decodes the element at index of the array of type t at base.
func (p *Parser) decodeElement(t *schema.Type, base unsafe.Pointer, index, position int) int {
	if position = p.decodeValue(t.Element, unsafe.Add(base, uintptr(index)*t.Element.Size), position); position == failed {
		return p.failInside("[" + strconv.Itoa(index) + "]")
	}
	return position
}

// decodeSlice decodes the elements directly into a region of the arena, and
// releases its remainder. After a duplicate key it decodes into the previous
// elements, as encoding/json does.
func (p *Parser) decodeSlice(t *schema.Type, target *sliceHeader, position int) int {
	region, length := batch.Region{Base: target.base, Capacity: target.capacity}, 0
	end := p.decodeItems(position, func(position int) int {
		if length == region.Capacity {
			region = p.growRegion(t.Element, region)
		}
		length++
		return p.decodeElement(t, region.Base, length-1, position)
	})
	if length == 0 {
		*target = sliceHeader{base: emptySliceBase}
		return end
	}
	capacity := max(length, target.capacity)
	p.builder.ReleaseRegion(t.Element, region.DropPrefix(t.Element, capacity))
	*target = sliceHeader{region.Base, length, capacity}
	return end
}

// growRegion returns a larger region that starts with the values of full.
func (p *Parser) growRegion(element *schema.Type, full batch.Region) batch.Region {
	region := p.builder.AcquireRegion(element)
	if full.Capacity == 0 {
		return region
	}
	if region.Capacity < 2*full.Capacity {
		region = batch.AllocateRegion(element, 2*full.Capacity)
	}
	reflect.Copy(reflect.SliceAt(element.Reflect, region.Base, full.Capacity), reflect.SliceAt(element.Reflect, full.Base, full.Capacity))
	return region
}

// decodeArray skips surplus elements and zeroes missing ones.
func (p *Parser) decodeArray(t *schema.Type, target unsafe.Pointer, position int) int {
	length := 0
	end := p.decodeItems(position, func(position int) int {
		if length == t.Length {
			return p.skipValue(position)
		}
		length++
		return p.decodeElement(t, target, length-1, position)
	})
	if length < t.Length {
		reflect.SliceAt(t.Element.Reflect, unsafe.Add(target, uintptr(length)*t.Element.Size), t.Length-length).Clear()
	}
	return end
}

// decodeMembers calls decodeMember with the key and the position of the value
// of each member of the object that opens at position.
func (p *Parser) decodeMembers(position int, decodeMember func(key string, position int) int) int {
	return p.decodeItems(position, func(position int) int {
		if p.Text[position] != '"' {
			return failed
		}
		var key string
		if position = p.decodeString(&key, position); position == failed {
			return failed
		}
		if position = p.skipSpace(position); p.Text[position] != ':' || int(p.Tokens[p.TokenIndex]) != position {
			return failed
		}
		p.TokenIndex++
		if position = decodeMember(key, p.skipSpace(position+1)); position == failed {
			return p.failInside("." + key)
		}
		return position
	})
}

// A mapBuffer holds an addressable key and element of a map type.
type mapBuffer struct{ key, element reflect.Value }

// decodeMap allocates the map and inserts through package reflect: only the
// runtime knows the layout of a map.
func (p *Parser) decodeMap(t *schema.Type, target unsafe.Pointer, position int) int {
	if t.Reflect == stringMapType {
		return p.decodeStringMap(t.Element, (*map[string]string)(target), position)
	}
	entries := reflect.NewAt(t.Reflect, target).Elem()
	if entries.IsNil() {
		entries.Set(reflect.MakeMap(t.Reflect))
	}
	var buffer mapBuffer
	if unused := p.mapBuffers[t.Index]; len(unused) > 0 {
		buffer, p.mapBuffers[t.Index] = unused[len(unused)-1], unused[:len(unused)-1]
	} else {
		buffer = mapBuffer{reflect.New(t.Reflect.Key()).Elem(), reflect.New(t.Element.Reflect).Elem()}
	}
	end := p.decodeMembers(position, func(key string, position int) int {
		if err := storeMapKey(buffer.key, key); err != nil {
			return p.failValue(position, fmt.Errorf("map key: %w", err))
		}
		buffer.element.SetZero()
		position = p.decodeValue(t.Element, unsafe.Pointer(buffer.element.UnsafeAddr()), position)
		entries.SetMapIndex(buffer.key, buffer.element)
		return position
	})
	p.mapBuffers[t.Index] = append(p.mapBuffers[t.Index], buffer)
	return end
}

var stringMapType = reflect.TypeFor[map[string]string]()

func (p *Parser) decodeStringMap(element *schema.Type, target *map[string]string, position int) int {
	if *target == nil {
		*target = map[string]string{}
	}
	return p.decodeMembers(position, func(key string, position int) int {
		p.stringBuffer = ""
		position = p.decodeValue(element, unsafe.Pointer(&p.stringBuffer), position)
		(*target)[key] = p.stringBuffer
		return position
	})
}

func storeMapKey(target reflect.Value, key string) error {
	target.SetZero()
	if unmarshaler, ok := target.Addr().Interface().(encoding.TextUnmarshaler); ok {
		if preferred, ok := unmarshaler.(json.Unmarshaler); ok {
			quoted, _ := json.Marshal(key) // a string always has an encoding
			return preferred.UnmarshalJSON(quoted)
		}
		return unmarshaler.UnmarshalText([]byte(key))
	}
	switch {
	case target.CanInt():
		value, err := strconv.ParseInt(key, 10, target.Type().Bits())
		target.SetInt(value)
		return err
	case target.CanUint():
		value, err := strconv.ParseUint(key, 10, target.Type().Bits())
		target.SetUint(value)
		return err
	}
	target.SetString(key)
	return nil
}

// decodeInterface stores the dynamic types that encoding/json stores.
func (p *Parser) decodeInterface(target *any, position int) (end int) {
	switch p.Text[position] {
	case '"':
		var text string
		end = p.decodeString(&text, position)
		*target = text
		return end
	case '{':
		members := map[string]any{}
		*target = members
		return p.decodeMembers(position, func(key string, position int) int {
			var value any
			position = p.decodeInterface(&value, position)
			members[key] = value
			return position
		})
	case '[':
		elements := []any{}
		end = p.decodeItems(position, func(position int) int {
			elements = append(elements, nil)
			return p.decodeInterface(&elements[len(elements)-1], position)
		})
		*target = elements
		return end
	}
	if number := scanNumber(p.Text[position:]); number.Length > 0 {
		value, err := number.ConvertToFloat(p.Text[position:], 64)
		if err != nil {
			return p.failValue(position, err)
		}
		*target = value
		return position + number.Length
	}
	for i, literal := range [...]string{"true", "false", "null"} {
		if p.hasLiteral(position, literal) {
			*target = [...]any{true, false, nil}[i]
			return position + len(literal)
		}
	}
	return failed
}
