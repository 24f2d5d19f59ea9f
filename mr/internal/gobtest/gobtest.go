// Package gobtest lets a test pin the schema of a type that is stored with gob.
package gobtest

import (
	"reflect"
	"strings"
)

// FormatSchema returns what gob matches when it decodes a t: the names, kinds and
// nesting of its fields, as in "{Name:string Sizes:[]int}".
func FormatSchema(t reflect.Type) string {
	switch t.Kind() {
	case reflect.Pointer:
		return FormatSchema(t.Elem())
	case reflect.Slice:
		return "[]" + FormatSchema(t.Elem())
	case reflect.Array:
		return reflect.ArrayOf(t.Len(), t.Elem()).String()
	case reflect.Map:
		return "map[" + FormatSchema(t.Key()) + "]" + FormatSchema(t.Elem())
	case reflect.Struct:
		var fields []string
		for field := range t.Fields() {
			fields = append(fields, field.Name+":"+FormatSchema(field.Type))
		}
		return "{" + strings.Join(fields, " ") + "}"
	}
	return t.Kind().String()
}
