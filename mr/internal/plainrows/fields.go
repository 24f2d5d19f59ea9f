package plainrows

import (
	"cmp"
	"reflect"
	"slices"
	"strings"
	"sync"
	"unicode"
)

// A field is a struct field that receives a key, a column or the whole record.
type field struct {
	name               string
	index              []int // the path through embedded structs
	fieldType          reflect.Type
	option             string // the tag mr
	isTagged, isRecord bool
}

// fieldCache maps a struct type to the result of listFields.
var fieldCache sync.Map

// listFields returns the fields of structType that encoding/json decodes, and those tagged mr:"record".
func listFields(structType reflect.Type) []field {
	if cached, exists := fieldCache.Load(structType); exists {
		return cached.([]field)
	}
	candidates := listCandidates(structType, nil, nil)
	fields := slices.DeleteFunc(slices.Clone(candidates), func(f field) bool {
		return slices.ContainsFunc(candidates, f.isHiddenBy)
	})
	fieldCache.Store(structType, fields)
	return fields
}

func listCandidates(structType reflect.Type, index []int, ancestors []reflect.Type) (fields []field) {
	for f := range structType.Fields() {
		path, tag, option := slices.Concat(index, f.Index), f.Tag.Get("json"), f.Tag.Get("mr")
		name, _, _ := strings.Cut(tag, ",")
		if strings.ContainsFunc(name, isInvalidInName) {
			name = ""
		}
		target := f.Type
		if target.Kind() == reflect.Pointer {
			target = target.Elem()
		}
		isEmbeddedStruct := f.Anonymous && target.Kind() == reflect.Struct
		switch {
		case option == "record":
			fields = append(fields, field{index: path, isRecord: true})
		case tag == "-" || !f.IsExported() && !isEmbeddedStruct:
		case !isEmbeddedStruct || name != "":
			fields = append(fields, field{name: cmp.Or(name, f.Name), index: path, fieldType: f.Type, option: option, isTagged: name != ""})
		case target != structType && !slices.Contains(ancestors, target):
			fields = append(fields, listCandidates(target, path, append(ancestors, structType))...)
		}
	}
	return fields
}

// isInvalidInName reports whether encoding/json ignores a tag name that contains r.
func isInvalidInName(r rune) bool {
	return !unicode.IsLetter(r) && !unicode.IsDigit(r) && (r < ' ' || r > '~' || strings.ContainsRune("\"'`\\", r))
}

// isHiddenBy reports whether other has the name of f and at least its precedence.
func (f field) isHiddenBy(other field) bool {
	if f.isRecord || f.name != other.name || slices.Equal(f.index, other.index) {
		return false
	}
	if len(f.index) != len(other.index) {
		return len(other.index) < len(f.index)
	}
	return other.isTagged || !f.isTagged
}

// locateIn returns the field in row, and allocates the embedded pointers that lead to it.
func (f field) locateIn(row reflect.Value) reflect.Value {
	for _, i := range f.index {
		if row.Kind() == reflect.Pointer && row.IsNil() {
			row.Set(reflect.New(row.Type().Elem()))
		}
		row = reflect.Indirect(row).Field(i)
	}
	return row
}
