package jsonrow

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"reflect"
	"strconv"
	"time"
	"unsafe"

	"mapreduce/mr/internal/rows/batch"
	"mapreduce/mr/internal/rows/scalar"
	"mapreduce/mr/internal/rows/schema"
)

// decodeValue decodes the value at position into target, which has type t. Like
// the other decoding methods, it consumes the value's tokens and returns the
// position after the value, or failed.
func (p *Parser) decodeValue(t *schema.Type, target unsafe.Pointer, position int) int {
	first := p.Text[position]
	if first == 'n' {
		return p.decodeNull(t, target, position)
	}
	switch t.Kind {
	case schema.String:
		if first == '"' {
			return p.decodeString((*string)(target), position)
		}
	case schema.Float64:
		if value, length := scalar.ParseShortFloat(batch.LoadWord(p.GetTextBase(), position)); length > 0 {
			*(*float64)(target) = value
			return position + length
		}
		fallthrough
	case schema.Float32, schema.Int, schema.Uint:
		if number := scanNumber(p.Text[position:]); number.Length > 0 {
			return p.storeNumber(t, target, number, position)
		}
	case schema.Bool:
		if p.hasLiteral(position, "true") {
			*(*bool)(target) = true
			return position + len("true")
		} else if p.hasLiteral(position, "false") {
			*(*bool)(target) = false
			return position + len("false")
		}
	case schema.Struct:
		if first == '{' {
			return p.decodeStruct(t.Keys, target, position)
		}
	case schema.Pointer:
		return p.decodeValue(t.Element, p.builder.Dereference(target, t.Element), position)
	case schema.Slice:
		if first == '[' {
			return p.decodeSlice(t, (*sliceHeader)(target), position)
		} else if first == '"' && t.IsByteSlice() {
			return p.decodeBase64((*[]byte)(target), position)
		}
	case schema.Array:
		if first == '[' {
			return p.decodeArray(t, target, position)
		}
	case schema.Map:
		if first == '{' {
			return p.decodeMap(t, target, position)
		}
	case schema.Interface:
		return p.decodeInterface((*any)(target), position)
	case schema.Number:
		return p.decodeNumberLiteral(t, (*string)(target), position)
	case schema.Time:
		if first == '"' {
			return p.decodeTime((*time.Time)(target), position)
		}
	case schema.Unmarshaler:
		return p.callUnmarshaler(t, target, position)
	}
	return p.failType(position, t)
}

func (p *Parser) hasLiteral(position int, literal string) bool {
	return string(p.Text[position:position+len(literal)]) == literal
}

func (p *Parser) decodeNull(t *schema.Type, target unsafe.Pointer, position int) int {
	if !p.hasLiteral(position, "null") {
		return failed
	}
	if t.Kind == schema.Unmarshaler && t.BindJSONUnmarshaler(target) != nil {
		return p.callUnmarshaler(t, target, position)
	}
	storeNull(t, target)
	return position + len("null")
}

// storeNull sets target to nil if its type t has that value.
func storeNull(t *schema.Type, target unsafe.Pointer) {
	switch t.Reflect.Kind() {
	case reflect.Pointer, reflect.Map:
		*(*unsafe.Pointer)(target) = nil
	case reflect.Slice:
		*(*sliceHeader)(target) = sliceHeader{}
	case reflect.Interface:
		*(*any)(target) = nil
	}
}

// scanNumber scans the JSON number at the start of text. Its Length is 0 if there is none.
func scanNumber(text []byte) scalar.Decimal {
	number := scalar.ScanDecimal(text)
	if number.IntegerDigits == 0 || number.IntegerDigits > 1 && (text[0] == '0' || text[0] == '-' && text[1] == '0') {
		number.Length = 0
	}
	return number
}

func (p *Parser) storeNumber(t *schema.Type, target unsafe.Pointer, number scalar.Decimal, position int) int {
	if err := t.StoreDecimal(target, number, p.Text[position:]); err != nil {
		return p.failValue(position, err)
	}
	return position + number.Length
}

// decodeNumberLiteral decodes a json.Number, which may be quoted.
func (p *Parser) decodeNumberLiteral(t *schema.Type, target *string, position int) int {
	end := position + scanNumber(p.Text[position:]).Length
	literal := p.Text[position:end]
	if p.Text[position] == '"' {
		literal, end = p.readString(position)
	}
	if len(literal) == 0 || scanNumber(literal).Length != len(literal) {
		return p.failType(position, t)
	}
	*target = p.builder.CopyString(literal)
	return end
}

func (p *Parser) decodeBase64(target *[]byte, position int) int {
	text, end := p.readString(position)
	size, err := base64.StdEncoding.Decode(p.builder.ReserveText(base64.StdEncoding.DecodedLen(len(text))), text)
	if err != nil {
		return p.failValue(position, err)
	}
	*target = p.builder.CommitText(size)
	return end
}

// skipValue consumes the value at position without validating it, and returns the position after it.
func (p *Parser) skipValue(position int) int {
	switch p.Text[position] {
	case '"':
		_, end := p.readString(position)
		return end
	case '{', '[':
		if int(p.Tokens[p.TokenIndex]) != position {
			return failed
		}
		return p.skipContainer()
	}
	end := position
	for b := p.Text[end]; b-'0' <= 9 || b|0x20-'a' < 26 || b == '-' || b == '+' || b == '.'; b = p.Text[end] {
		end++
	}
	if end == position {
		return failed
	}
	return end
}

// decodeTime accepts what Time.UnmarshalJSON accepts, and also the other forms
// that start with YYYY-MM-DD, in which databases export dates and timestamps.
func (p *Parser) decodeTime(target *time.Time, position int) int {
	text, end := p.readString(position)
	if end == failed {
		return failed
	}
	if len(text) < len("2024-12-31") || text[4] != '-' {
		return p.failValue(position, scalar.ErrNotTime)
	}
	// UnmarshalJSON allocates its errors, so it gets only text that resembles RFC 3339.
	hasZone := text[len(text)-1] == 'Z' || text[len(text)-6] == '+' || text[len(text)-6] == '-'
	if len(text) > 10 && text[10] == 'T' && hasZone && target.UnmarshalJSON(p.Text[position:end]) == nil {
		return end
	}
	var err error
	if *target, err = p.times.ParseCell(text, scalar.UnknownOrder); err != nil {
		return p.failValue(position, err)
	}
	return end
}

// callUnmarshaler passes the method a copy of the text, which it may retain.
func (p *Parser) callUnmarshaler(t *schema.Type, target unsafe.Pointer, position int) (end int) {
	var err error
	if unmarshaler := t.BindJSONUnmarshaler(target); unmarshaler != nil {
		if end = p.skipValue(position); end == failed {
			return failed
		}
		if !json.Valid(p.Text[position:end]) {
			return failed
		}
		err = unmarshaler.UnmarshalJSON(p.builder.CopyBytes(p.Text[position:end]))
	} else {
		if p.Text[position] != '"' {
			return p.failType(position, t)
		}
		var text []byte
		if text, end = p.readString(position); end == failed {
			return failed
		}
		err = t.BindTextUnmarshaler(target).UnmarshalText(p.builder.CopyBytes(text))
	}
	if err != nil {
		return p.failValue(position, err)
	}
	return end
}

// decodeQuoted decodes a field with the tag option "string", whose value is inside a JSON string.
func (p *Parser) decodeQuoted(t *schema.Type, target unsafe.Pointer, position int) int {
	if p.Text[position] == 'n' {
		return p.decodeNull(t, target, position)
	} else if p.Text[position] != '"' {
		return p.failType(position, t)
	}
	literal, end := p.readString(position)
	if len(literal) == 0 || !p.storeQuotedLiteral(t, target, literal) {
		return p.failType(position, t)
	}
	return end
}

// storeQuotedLiteral stores the nonempty literal. Like encoding/json, it
// accepts every number of strconv that starts with a digit or a minus sign.
func (p *Parser) storeQuotedLiteral(t *schema.Type, target unsafe.Pointer, literal []byte) bool {
	if unmarshaler := t.BindJSONUnmarshaler(target); unmarshaler != nil {
		return unmarshaler.UnmarshalJSON(p.builder.CopyBytes(literal)) == nil
	}
	text, isNumber := batch.ViewAsString(literal), literal[0] == '-' || literal[0]-'0' <= 9
	switch {
	case literal[0] == 'n':
		storeNull(t, target)
		return text == "null"
	case t.Kind == schema.Pointer:
		return p.storeQuotedLiteral(t.Element, p.builder.Dereference(target, t.Element), literal)
	case t.Kind == schema.Bool:
		*(*bool)(target) = text == "true"
		return text == "true" || text == "false"
	case isNumber && t.Kind == schema.Number:
		*(*string)(target) = p.builder.CopyString(literal)
		return true
	case isNumber && (t.Kind == schema.Float64 || t.Kind == schema.Float32):
		value, err := strconv.ParseFloat(text, 8*int(t.Size))
		t.StoreFloat(target, value)
		return err == nil
	case isNumber && (t.Kind == schema.Int || t.Kind == schema.Uint):
		number := scalar.ScanDecimal(literal)
		return number.Length == len(literal) && t.StoreDecimal(target, number, literal) == nil
	case len(literal) < 2 || literal[0] != '"' || !bytes.HasSuffix(literal, []byte(`"`)):
		return false
	}
	content, isValid := p.unescapeToArena(literal[1 : len(literal)-1])
	switch {
	case isValid && t.Kind == schema.Unmarshaler:
		return t.BindTextUnmarshaler(target).UnmarshalText(content) == nil
	case isValid && (t.Kind == schema.String || t.Kind == schema.Number && len(content) > 0 && scanNumber(content).Length == len(content)):
		*(*string)(target) = batch.ViewAsString(content)
		return true
	}
	return false
}
