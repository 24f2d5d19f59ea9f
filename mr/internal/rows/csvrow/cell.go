package csvrow

import (
	"bytes"
	"encoding/json"
	"reflect"
	"time"
	"unsafe"

	"mapreduce/mr/internal/rows/batch"
	"mapreduce/mr/internal/rows/scalar"
	"mapreduce/mr/internal/rows/schema"
)

// trimPadding removes leading and trailing spaces and CRs.
func trimPadding(cell []byte) []byte {
	for len(cell) > 0 && (cell[0] == ' ' || cell[0] == '\r') {
		cell = cell[1:]
	}
	for len(cell) > 0 && (cell[len(cell)-1] == ' ' || cell[len(cell)-1] == '\r') {
		cell = cell[:len(cell)-1]
	}
	return cell
}

// unquoteCell removes the padding and the enclosing quotes of a well-formed
// cell. Quotes inside a quoted cell remain doubled.
func unquoteCell(cell []byte) (content []byte, isQuoted bool) {
	if cell = trimPadding(cell); len(cell) >= 2 && cell[0] == '"' {
		return cell[1 : len(cell)-1], true
	}
	return cell, false
}

// appendUnescaped appends the content of a quoted cell, with each doubled quote as one.
func appendUnescaped(text, content []byte) []byte {
	for {
		quote := bytes.IndexByte(content, '"')
		if quote < 0 {
			return append(text, content...)
		}
		text, content = append(text, content[:quote+1]...), content[min(quote+2, len(content)):]
	}
}

// copyText returns a copy in the arena of the text of a cell.
func (p *Parser) copyText(content []byte, isQuoted bool) []byte {
	if !isQuoted {
		return p.builder.CopyBytes(content)
	}
	return p.builder.CommitText(len(appendUnescaped(p.builder.ReserveText(len(content))[:0], content)))
}

// isTextType reports whether a field of type t receives the text of a cell unchanged.
func isTextType(t *schema.Type) bool {
	return t.Kind == schema.String || t.Kind == schema.Interface || t.IsByteSlice()
}

// storeCell stores the result of unquoteCell at target, which has type t.
func (p *Parser) storeCell(c *column, t *schema.Type, target unsafe.Pointer, content []byte, isQuoted bool) error {
	switch t.Kind {
	case schema.String:
		*(*string)(target) = batch.ViewAsString(p.copyText(content, isQuoted))
	case schema.Pointer:
		// As in DuckDB, Polars and PostgreSQL, a quoted empty cell is an empty string, not null.
		if isTextType(t.Element) && (isQuoted || len(content) > 0) || len(trimSpace(content)) > 0 {
			return p.storeCell(c, t.Element, p.builder.Dereference(target, t.Element), content, isQuoted)
		}
	case schema.Interface:
		if isQuoted || len(content) > 0 {
			*(*any)(target) = batch.ViewAsString(p.copyText(content, isQuoted))
		}
	case schema.Unmarshaler:
		return unmarshalCell(t, target, p.copyText(content, isQuoted))
	case schema.Slice, schema.Array, schema.Map, schema.Struct:
		if t.IsByteSlice() {
			*(*[]byte)(target) = p.copyText(content, isQuoted)
		} else if len(trimSpace(content)) > 0 {
			return json.Unmarshal(p.copyText(content, isQuoted), reflect.NewAt(t.Reflect, target).Interface())
		}
	default:
		return p.storeScalar(c, t, target, trimSpace(content))
	}
	return nil
}

// trimSpace is bytes.TrimSpace, with a check that is inlined.
func trimSpace(text []byte) []byte {
	if len(text) > 0 && int8(text[0]) > ' ' && int8(text[len(text)-1]) > ' ' {
		return text
	}
	return bytes.TrimSpace(text)
}

func (p *Parser) storeScalar(c *column, t *schema.Type, target unsafe.Pointer, text []byte) (err error) {
	if len(text) == 0 {
		return batch.ErrEmptyCell
	}
	switch t.Kind {
	case schema.Float64, schema.Float32:
		var value float64
		value, err = scalar.ParseFloatCell(text, c.style, 8*int(t.Size))
		t.StoreFloat(target, value)
	case schema.Int, schema.Uint:
		magnitude, isNegative, err := scalar.ParseIntegerCell(text, c.style)
		if err == nil && !t.StoreInteger(target, magnitude, isNegative) {
			return scalar.ErrOutOfRange
		}
		return err
	case schema.Bool:
		*(*bool)(target), err = scalar.ParseBooleanCell(text)
	case schema.Time:
		*(*time.Time)(target), err = p.times.ParseCell(text, c.field.DateOrder)
	case schema.Number:
		if scalar.ScanDecimal(text).Length != len(text) {
			return scalar.ErrNotNumber
		}
		*(*string)(target) = p.builder.CopyString(text)
	}
	return err
}

// unmarshalCell prefers UnmarshalText. UnmarshalJSON gets text if that is valid
// JSON, null if it is empty, and otherwise text as a JSON string.
func unmarshalCell(t *schema.Type, target unsafe.Pointer, text []byte) error {
	if unmarshaler := t.BindTextUnmarshaler(target); unmarshaler != nil {
		return unmarshaler.UnmarshalText(text)
	}
	if len(text) == 0 {
		text = []byte("null")
	} else if !json.Valid(text) {
		text, _ = json.Marshal(string(text)) // a string always has an encoding
	}
	return t.BindJSONUnmarshaler(target).UnmarshalJSON(text)
}
