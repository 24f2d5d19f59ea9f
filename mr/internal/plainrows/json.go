package plainrows

import (
	"encoding"
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"time"

	"mapreduce/mr/internal/rows"
	"mapreduce/mr/internal/rows/batch"
	"mapreduce/mr/internal/rows/scalar"
)

const jsonWhitespace = " \t\r\n"

func trimJSON(text string) string { return strings.Trim(text, jsonWhitespace) }

func (f *File) splitJSONLines(text string) {
	lineNumber, offset := 0, 0
	for line := range strings.Lines(text) {
		if lineNumber++; trimJSON(line) != "" {
			f.Records = append(f.Records, Record{Line: lineNumber, Offset: offset, Text: trimLineEnd(line)})
		}
		offset += len(line)
	}
}

func (f *File) splitJSONArray(text string) error {
	start := strings.IndexByte(text, '[')
	lineNumber := 1 + strings.Count(text[:start], "\n")
	elements, isComplete := splitContainer(text[start:])
	for _, element := range elements {
		record := Record{Line: lineNumber, Text: trimJSON(element)}
		blanks := element[:strings.Index(element, record.Text)]
		record.Line += strings.Count(blanks, "\n")
		record.Offset = start + 1 + len(blanks)
		start += 1 + len(element)
		if record.Text == "" {
			return &SyntaxError{record.Line, fmt.Errorf("%w: an element is empty", rows.ErrInvalidArray)}
		}
		f.Records = append(f.Records, record)
		lineNumber += strings.Count(element, "\n")
	}
	if !isComplete {
		return &SyntaxError{lineNumber, fmt.Errorf("%w: it is truncated or unbalanced, or text follows it", rows.ErrInvalidArray)}
	}
	return nil
}

// splitContainer returns the text between the commas of the array or object that text
// starts with. isComplete says that it is balanced, and that only whitespace follows it.
func splitContainer(text string) (elements []string, isComplete bool) {
	var closers []byte
	start, isInString := 1, false
	for i := 0; i < len(text); i++ {
		switch b := text[i]; {
		case b == '"':
			isInString = !isInString
		case isInString && b == '\\':
			i++
		case isInString:
		case b == '[':
			closers = append(closers, ']')
		case b == '{':
			closers = append(closers, '}')
		case b == ',' && len(closers) == 1:
			elements, start = append(elements, text[start:i]), i+1
		case b != ']' && b != '}':
		case b != closers[len(closers)-1]:
			return elements, false
		case len(closers) > 1:
			closers = closers[:len(closers)-1]
		default:
			if len(elements) > 0 || trimJSON(text[start:i]) != "" {
				elements = append(elements, text[start:i])
			}
			return elements, trimJSON(text[i+1:]) == ""
		}
	}
	return elements, false
}

// decodeJSON stores the object text in the zero row that row points to.
func decodeJSON(text string, row reflect.Value) error {
	if !strings.HasPrefix(trimJSON(text), "{") {
		return fmt.Errorf("%w: expected an object", batch.ErrTypeMismatch)
	}
	if json.Unmarshal([]byte(text), row.Interface()) == nil {
		return nil
	}
	row.Elem().SetZero()
	return json.Unmarshal([]byte(standardizeJSON(text, row.Type())), row.Interface())
}

// standardizeJSON rewrites what package rows accepts for the type t, and encoding/json
// does not: it removes undeclared members, such as "x":NaN, and converts times to RFC 3339.
func standardizeJSON(text string, t reflect.Type) string {
	text = trimJSON(text)
	switch kind := t.Kind(); {
	case kind == reflect.Pointer:
		return standardizeJSON(text, t.Elem())
	case t == reflect.TypeFor[time.Time]():
		return standardizeTime(text)
	case hasUnmarshaler(t):
	case strings.HasPrefix(text, "[") && (kind == reflect.Slice || kind == reflect.Array):
		if elements, isComplete := splitContainer(text); isComplete {
			for i := range elements {
				elements[i] = standardizeJSON(elements[i], t.Elem())
			}
			return "[" + strings.Join(elements, ",") + "]"
		}
	case strings.HasPrefix(text, "{") && (kind == reflect.Struct || kind == reflect.Map):
		if members, isComplete := splitContainer(text); isComplete {
			for i := range members {
				members[i] = standardizeMember(members[i], t)
			}
			return "{" + strings.Join(members, ",") + "}"
		}
	}
	return text
}

// standardizeMember is standardizeJSON for a member of the struct or map type t. The name
// of an undeclared member becomes empty, which matches no field.
func standardizeMember(member string, t reflect.Type) string {
	key, name, value, isValid := splitMember(member)
	if !isValid {
		return member
	}
	if t.Kind() == reflect.Map {
		return key + ":" + standardizeJSON(value, t.Elem())
	}
	f, exists := findField(t, name)
	if !exists {
		return `"":null`
	}
	return key + ":" + standardizeJSON(value, f.fieldType)
}

// splitMember returns the key of an object's member, as text and decoded, and the text of its value.
func splitMember(member string) (key, name, value string, isValid bool) {
	decoder := json.NewDecoder(strings.NewReader(member))
	err := decoder.Decode(&name)
	key = member[:decoder.InputOffset()]
	value, hasColon := strings.CutPrefix(trimJSON(member[len(key):]), ":")
	return key, name, trimJSON(value), err == nil && hasColon
}

// findField returns the field of structType that receives the key name.
func findField(structType reflect.Type, name string) (_ field, exists bool) {
	fields := listFields(structType)
	index := slices.IndexFunc(fields, func(f field) bool { return f.name == name })
	if index < 0 {
		index = slices.IndexFunc(fields, func(f field) bool { return strings.EqualFold(f.name, name) })
	}
	if index < 0 || fields[index].isRecord {
		return field{}, false
	}
	return fields[index], true
}

func standardizeTime(text string) string {
	var content string
	if json.Unmarshal([]byte(text), new(time.Time)) == nil || json.Unmarshal([]byte(text), &content) != nil || strings.IndexByte(content, '-') != len("2024") {
		return text
	}
	value, err := new(scalar.TimeParser).ParseCell([]byte(content), scalar.UnknownOrder)
	if err != nil {
		return text
	}
	return value.Format(`"` + time.RFC3339Nano + `"`)
}

func hasUnmarshaler(t reflect.Type) bool {
	pointer := reflect.PointerTo(t)
	return pointer.Implements(reflect.TypeFor[json.Unmarshaler]()) || pointer.Implements(reflect.TypeFor[encoding.TextUnmarshaler]())
}
