package plainrows

import (
	"encoding"
	"encoding/json"
	"fmt"
	"reflect"
	"strconv"
	"strings"
	"time"

	"mapreduce/mr/internal/rows/batch"
	"mapreduce/mr/internal/rows/scalar"
)

// checkCellCount returns an error if record is malformed, or does not have the cells of h.
func (h *header) checkCellCount(record Record) error {
	if record.err != nil {
		return record.err
	}
	cells := record.cells
	for len(cells) > h.cellCount && cells[len(cells)-1].text == "" {
		cells = cells[:len(cells)-1]
	}
	if len(cells) < len(h.names) || len(cells) > h.cellCount {
		return fmt.Errorf("%w: %d, expected %d", batch.ErrCellCount, len(cells), len(h.names))
	}
	return nil
}

// decodeRecord stores the cells of record in row.
func (h *header) decodeRecord(record Record, row reflect.Value) error {
	if err := h.checkCellCount(record); err != nil {
		return err
	}
	cells := record.cells
	for _, c := range h.columns {
		if err := selectCellFormat(c.field, h.delimiter).storeCell(cells[c.index], c.field.locateIn(row)); err != nil {
			return fmt.Errorf("column %d (%q), value %.200q: %w", c.index+1, h.names[c.index], cells[c.index].text, err)
		}
	}
	return nil
}

// A cellFormat says how the numbers and dates of a column are written.
type cellFormat struct {
	numberStyle scalar.NumberStyle
	dateOrder   scalar.DateOrder
}

func selectCellFormat(f field, delimiter string) (format cellFormat) {
	switch {
	case f.option == "decimal=comma":
		format.numberStyle = scalar.DecimalComma
	case f.option == "decimal=point" || delimiter == ",":
		format.numberStyle = scalar.DecimalPoint
	case delimiter == ";":
		format.numberStyle = scalar.EitherMark
	default:
		format.numberStyle = scalar.PreferPoint
	}
	switch f.option {
	case "date=dmy":
		format.dateOrder = scalar.DayFirst
	case "date=mdy":
		format.dateOrder = scalar.MonthFirst
	}
	return format
}

// isTextType reports whether a field of type t receives the text of a cell unchanged.
func isTextType(t reflect.Type) bool {
	isBytes := t.Kind() == reflect.Slice && t.Elem().Kind() == reflect.Uint8
	return (t.Kind() == reflect.String || t.Kind() == reflect.Interface || isBytes) && t != reflect.TypeFor[json.Number]() && !hasUnmarshaler(t)
}

func (f cellFormat) storeCell(c cell, target reflect.Value) error {
	t, trimmed := target.Type(), strings.TrimSpace(c.text)
	hasText := c.isQuoted || c.text != ""
	switch kind := t.Kind(); {
	case kind == reflect.Pointer:
		if trimmed != "" || hasText && isTextType(t.Elem()) {
			target.Set(reflect.New(t.Elem()))
			return f.storeCell(c, target.Elem())
		}
	case isTextType(t):
		if hasText || kind != reflect.Interface {
			target.Set(reflect.ValueOf(c.text).Convert(t))
		}
	case t == reflect.TypeFor[time.Time]():
		return f.storeScalar(trimmed, target)
	case hasUnmarshaler(t):
		return unmarshalCell(c.text, target)
	case kind != reflect.Struct && kind != reflect.Slice && kind != reflect.Array && kind != reflect.Map:
		return f.storeScalar(trimmed, target)
	case trimmed != "":
		return json.Unmarshal([]byte(c.text), target.Addr().Interface())
	}
	return nil
}

// storeScalar stores text in a number, bool, json.Number or time.Time.
func (f cellFormat) storeScalar(text string, target reflect.Value) error {
	switch {
	case text == "":
		return batch.ErrEmptyCell
	case target.CanInt() || target.CanUint():
		return f.storeInteger(text, target)
	case target.CanFloat():
		value, err := scalar.ParseFloatCell([]byte(text), f.numberStyle, target.Type().Bits())
		target.SetFloat(value)
		return err
	case target.Kind() == reflect.Bool:
		value, err := scalar.ParseBooleanCell([]byte(text))
		target.SetBool(value)
		return err
	case target.Kind() == reflect.String:
		if target.SetString(text); scalar.ScanDecimal([]byte(text)).Length != len(text) {
			return scalar.ErrNotNumber
		}
		return nil
	}
	value, err := new(scalar.TimeParser).ParseCell([]byte(text), f.dateOrder)
	target.Set(reflect.ValueOf(value))
	return err
}

func (f cellFormat) storeInteger(text string, target reflect.Value) error {
	magnitude, isNegative, err := scalar.ParseIntegerCell([]byte(text), f.numberStyle)
	if err != nil {
		return err
	}
	if text = strconv.FormatUint(magnitude, 10); isNegative && magnitude > 0 {
		text = "-" + text
	}
	if json.Unmarshal([]byte(text), target.Addr().Interface()) != nil {
		return scalar.ErrOutOfRange
	}
	return nil
}

// unmarshalCell prefers UnmarshalText. UnmarshalJSON gets text if that is valid JSON, null
// if it is empty, and otherwise text as a JSON string.
func unmarshalCell(text string, target reflect.Value) error {
	data := []byte(text)
	if unmarshaler, ok := reflect.TypeAssert[encoding.TextUnmarshaler](target.Addr()); ok {
		return unmarshaler.UnmarshalText(data)
	}
	if text == "" {
		data = []byte("null")
	} else if !json.Valid(data) {
		data, _ = json.Marshal(text) // a string always has an encoding
	}
	return target.Addr().Interface().(json.Unmarshaler).UnmarshalJSON(data)
}
