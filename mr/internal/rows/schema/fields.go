package schema

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"unicode"

	"mapreduce/mr/internal/rows/scalar"
)

// A Field describes a struct field that a key or column is decoded into.
type Field struct {
	Name string // from the json tag, or else the Go name
	Type *Type
	// Embedded lists the embedded pointers that lead to the field, outermost
	// first. Offset is relative to the target of the last one, or to the struct.
	Embedded []EmbeddedPointer
	Offset   uintptr

	IsQuoted    bool // the json tag has the option "string"
	IsLossless  bool // from mr:"lossless"
	DecimalMark byte // from mr:"decimal=point" or mr:"decimal=comma", or else 0
	DateOrder   scalar.DateOrder
}

// An EmbeddedPointer is an embedded pointer to a struct.
type EmbeddedPointer struct {
	Offset uintptr
	Target *Type
}

// A candidate is a field before name conflicts are resolved.
type candidate struct {
	reflect.StructField // Index is the path from the outermost struct
	name                string
	isTagged            bool
}

// compileFields returns the decoded fields of structType, and the offsets of
// those tagged mr:"record".
func (c *compiler) compileFields(structType reflect.Type, path string) (fields []*Field, recordOffsets []uintptr, err error) {
	candidates := listCandidates(structType, nil, nil)
	for _, candidate := range candidates {
		isRecord := candidate.Tag.Get("mr") == "record"
		if !isRecord && !isDominant(candidate, candidates) {
			continue
		}
		fieldPath := path + "." + candidate.Name
		field, err := c.compileField(structType, candidate, fieldPath)
		switch {
		case err != nil:
			return nil, nil, err
		case !isRecord:
			fields = append(fields, field)
		case !field.Type.IsByteSlice() && field.Type.Reflect != rawMessageType || field.Embedded != nil || !candidate.IsExported():
			return nil, nil, &FieldError{fieldPath, candidate.Type, `mr:"record" requires an exported []byte field outside embedded pointers`}
		default:
			recordOffsets = append(recordOffsets, field.Offset)
		}
	}
	return fields, recordOffsets, nil
}

// listCandidates lists the fields of structType and of its embedded structs in
// declaration order. ancestors holds the embedding structs, to detect cycles.
func listCandidates(structType reflect.Type, index []int, ancestors []reflect.Type) (candidates []candidate) {
	if slices.Contains(ancestors, structType) {
		return nil
	}
	for i := range structType.NumField() {
		field := structType.Field(i)
		field.Index = append(slices.Clip(index), i)
		target := dereferenceType(field.Type)
		isEmbeddedStruct := field.Anonymous && target.Kind() == reflect.Struct
		tag := field.Tag.Get("json")
		isIgnored := tag == "-" || !field.IsExported() && !isEmbeddedStruct
		name, _, _ := strings.Cut(tag, ",")
		if strings.ContainsFunc(name, isInvalidInTag) {
			name = ""
		}
		switch {
		case isIgnored && field.Tag.Get("mr") != "record":
		case isEmbeddedStruct && name == "":
			candidates = append(candidates, listCandidates(target, field.Index, append(ancestors, structType))...)
		default:
			candidates = append(candidates, candidate{field, cmp.Or(name, field.Name), name != ""})
		}
	}
	return candidates
}

func hasLosslessField(structType reflect.Type) bool {
	return slices.ContainsFunc(listCandidates(structType, nil, nil), func(c candidate) bool { return c.Tag.Get("mr") == "lossless" })
}

func dereferenceType(t reflect.Type) reflect.Type {
	if t.Kind() == reflect.Pointer && t.Name() == "" {
		return t.Elem()
	}
	return t
}

// isInvalidInTag reports whether encoding/json ignores a tag name that contains r.
func isInvalidInTag(r rune) bool {
	return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("!#$%&()*+-./:;<=>?@[]^_{|}~ ", r)
}

// isDominant applies the conflict rule of encoding/json: of the fields with one
// name the least nested is decoded, a tagged one first, and none in a tie.
func isDominant(field candidate, candidates []candidate) bool {
	return !slices.ContainsFunc(candidates, func(other candidate) bool {
		if other.name != field.name || slices.Equal(other.Index, field.Index) || other.Tag.Get("mr") == "record" {
			return false
		}
		return len(other.Index) < len(field.Index) || len(other.Index) == len(field.Index) && (other.isTagged || !field.isTagged)
	})
}

func (c *compiler) compileField(structType reflect.Type, source candidate, path string) (field *Field, err error) {
	field = &Field{Name: source.name}
	for depth := range source.Index {
		step := structType.FieldByIndex(source.Index[:depth+1])
		field.Offset += step.Offset
		if step.Type.Kind() != reflect.Pointer {
			continue
		}
		if !step.IsExported() {
			return nil, &FieldError{path, source.Type, fmt.Sprintf("the embedded pointer %s is unexported", step.Name)}
		}
		if depth < len(source.Index)-1 {
			// Only the allocator uses the target, whose hidden fields may be unsupported.
			target := &Type{Index: c.typeCount, Size: step.Type.Elem().Size(), Reflect: step.Type.Elem()}
			c.typeCount++
			field.Embedded = append(field.Embedded, EmbeddedPointer{field.Offset, target})
			field.Offset = 0
		}
	}
	if field.Type, err = c.compileType(source.Type, path); err != nil {
		return nil, err
	}
	if kind, isSupported := kinds[dereferenceType(source.Type).Kind()]; isSupported && kind <= Bool {
		field.IsQuoted = slices.Contains(strings.Split(source.Tag.Get("json"), ",")[1:], "string")
	}
	switch tag := source.Tag.Get("mr"); tag {
	case "", "record":
	case "lossless":
		target := field.Type
		if target.Kind == Pointer {
			target = target.Element
		}
		if field.IsLossless = true; target.Kind != String || field.IsQuoted {
			return nil, &FieldError{path, source.Type, `mr:"lossless" requires a string or *string field without the option "string"`}
		}
	case "decimal=point":
		field.DecimalMark = '.'
	case "decimal=comma":
		field.DecimalMark = ','
	case "date=dmy":
		field.DateOrder = scalar.DayFirst
	case "date=mdy":
		field.DateOrder = scalar.MonthFirst
	default:
		reason := fmt.Sprintf("unknown tag mr:%q, expected record, lossless, decimal=point, decimal=comma, date=dmy or date=mdy", tag)
		return nil, &FieldError{path, source.Type, reason}
	}
	return field, nil
}
