package pyvalue

import (
	"encoding/binary"
	"math"
	"math/big"
	"slices"
	"unicode/utf8"
	"unsafe"
)

// An Encoder builds marshal data, for marshal.loads.
type Encoder struct {
	Data []byte

	referenceCount int
	reader         Reader
}

// Reset empties e.
func (e *Encoder) Reset() { e.Data, e.referenceCount = e.Data[:0], 0 }

func (e *Encoder) addHeader(code byte, n int) {
	e.Data = append(e.Data, code, byte(n), byte(n>>8), byte(n>>16), byte(n>>24))
}

// StartTuple starts a tuple, whose length elements must follow.
func (e *Encoder) StartTuple(length int) { e.addHeader(codeTuple, length) }

// StartList starts a list, and returns the offset for [Encoder.SetLength].
func (e *Encoder) StartList() (offset int) {
	e.addHeader(codeList, 0)
	return len(e.Data) - 4
}

// SetLength sets the number of elements of the list at offset.
func (e *Encoder) SetLength(offset, length int) {
	binary.LittleEndian.PutUint32(e.Data[offset:], uint32(length))
}

// StartDict starts a dict. Alternating keys and values follow, and then EndDict.
func (e *Encoder) StartDict() { e.Data = append(e.Data, codeDict) }

// EndDict ends a dict.
func (e *Encoder) EndDict() { e.Data = append(e.Data, codeNull) }

// AddNone adds None.
func (e *Encoder) AddNone() { e.Data = append(e.Data, codeNone) }

// AddBool adds True or False.
func (e *Encoder) AddBool(value bool) {
	if e.Data = append(e.Data, codeFalse); value {
		e.Data[len(e.Data)-1] = codeTrue
	}
}

// AddInt adds an int.
func (e *Encoder) AddInt(n int64) {
	if n == int64(int32(n)) {
		e.addHeader(codeInt, int(n))
		return
	}
	magnitude, sign := uint64(n), 1
	if n < 0 {
		magnitude, sign = -magnitude, -1
	}
	e.addHeader(codeLong, 0)
	start := len(e.Data)
	for ; magnitude > 0; magnitude >>= longDigitBits {
		e.Data = binary.LittleEndian.AppendUint16(e.Data, uint16(magnitude%(1<<longDigitBits)))
	}
	e.SetLength(start-4, sign*(len(e.Data)-start)/2)
}

// AddBigInt adds an int of any size.
func (e *Encoder) AddBigInt(n *big.Int) {
	digitCount, magnitude := (n.BitLen()+longDigitBits-1)/longDigitBits, new(big.Int).Abs(n)
	e.addHeader(codeLong, n.Sign()*digitCount)
	for index := range digitCount {
		var digit uint16
		for bit := range longDigitBits {
			digit |= uint16(magnitude.Bit(index*longDigitBits+bit)) << bit
		}
		e.Data = binary.LittleEndian.AppendUint16(e.Data, digit)
	}
}

// AddFloat adds a float.
func (e *Encoder) AddFloat(value float64) {
	e.Data = binary.LittleEndian.AppendUint64(append(e.Data, codeFloat), math.Float64bits(value))
}

// AddBytes adds a bytes object.
func (e *Encoder) AddBytes(data []byte) {
	e.addHeader(codeBytes, len(data))
	e.Data = append(e.Data, data...)
}

// AddStr adds the str of text, which is UTF-8 in which surrogates are allowed.
func (e *Encoder) AddStr(text []byte) {
	if !e.addShortASCII(text) {
		e.addHeader(codeUnicode, len(text))
		e.Data = append(e.Data, text...)
	}
}

// AddText adds the str of any bytes, as the error handler surrogateescape decodes them.
func (e *Encoder) AddText(text []byte) {
	if !e.addShortASCII(text) {
		e.addHeader(codeUnicode, 0)
		start := len(e.Data)
		e.Data = AppendEscapedText(e.Data, text)
		e.SetLength(start-4, len(e.Data)-start)
	}
}

// AddString is AddText for a string.
func (e *Encoder) AddString(text string) { e.AddText(unsafe.Slice(unsafe.StringData(text), len(text))) }

// AddStrings adds a list of str.
func (e *Encoder) AddStrings(texts []string) {
	e.SetLength(e.StartList(), len(texts))
	for _, text := range texts {
		e.AddString(text)
	}
}

// addShortASCII adds text, and returns true, if it has the form that loads without decoding.
func (e *Encoder) addShortASCII(text []byte) bool {
	if len(text) > math.MaxUint8 {
		return false
	}
	// A whole word can be read and written, although text is shorter.
	if size := len(e.Data); len(text) <= 8 && cap(text) >= 8 && cap(e.Data)-size >= 10 {
		word := binary.LittleEndian.Uint64(text[:8])
		if word&(1<<(8*len(text))-1)&0x8080808080808080 != 0 {
			return false
		}
		target := e.Data[size : size+10]
		target[0], target[1] = codeShortASCII, byte(len(text))
		binary.LittleEndian.PutUint64(target[2:], word)
		e.Data = e.Data[:size+2+len(text)]
		return true
	}
	var allBits uint64
	rest := text
	for ; len(rest) >= 8; rest = rest[8:] {
		allBits |= binary.LittleEndian.Uint64(rest)
	}
	for _, character := range rest {
		allBits |= uint64(character)
	}
	if allBits&0x8080808080808080 != 0 {
		return false
	}
	e.Data = append(append(e.Data, codeShortASCII, byte(len(text))), text...)
	return true
}

// AppendEscapedText appends text, with a surrogate for each byte that is not UTF-8.
func AppendEscapedText(dst, text []byte) []byte {
	if utf8.Valid(text) {
		return append(dst, text...)
	}
	for len(text) > 0 {
		character, size := utf8.DecodeRune(text)
		if character == utf8.RuneError && size == 1 {
			dst = AppendSurrogate(dst, 0xDC00+rune(text[0]))
		} else {
			dst = append(dst, text[:size]...)
		}
		text = text[size:]
	}
	return dst
}

// AppendSurrogate appends the three bytes that UTF-8 would have for a surrogate.
func AppendSurrogate(dst []byte, surrogate rune) []byte {
	return append(dst, 0xED, 0x80|byte(surrogate>>6)&0x3F, 0x80|byte(surrogate)&0x3F)
}

// ShareObject returns an index for [Encoder.AddReference] to the object at offset, which
// must follow all objects that have been shared, and must not be None or a bool.
func (e *Encoder) ShareObject(offset int) (index int) {
	e.Data[offset] |= flagReferenced
	e.referenceCount++
	return e.referenceCount - 1
}

// AddReference adds a shared object again.
func (e *Encoder) AddReference(index int) { e.addHeader(codeReference, index) }

// A Checkpoint is a state of an [Encoder].
type Checkpoint struct{ size, referenceCount int }

// GetCheckpoint returns the argument of [Encoder.RollBack].
func (e *Encoder) GetCheckpoint() Checkpoint { return Checkpoint{len(e.Data), e.referenceCount} }

// RollBack removes all that was added after c.
func (e *Encoder) RollBack(c Checkpoint) {
	e.Data, e.referenceCount = e.Data[:c.size], c.referenceCount
}

// AddEncoded adds a value that is in the ordered encoding.
func (e *Encoder) AddEncoded(encoded []byte) {
	e.Data = slices.Grow(e.Data, len(encoded))
	e.reader.Reset(encoded)
	e.reader.ReadToken()
	e.addToken()
}

// AddItem adds the object for which [Decoder.ReadItem] has returned key and value.
func (e *Encoder) AddItem(key, value []byte) {
	if len(key) > 0 {
		e.StartTuple(2)
		e.AddEncoded(key)
	}
	e.AddEncoded(value)
}

// addToken adds the value that starts with the reader's current token.
func (e *Encoder) addToken() {
	switch r := &e.reader; r.Kind {
	case Int:
		e.AddInt(r.Int)
	case Str:
		e.AddStr(r.Text)
	case Float:
		e.AddFloat(r.Float)
	case Bool:
		e.AddBool(r.Int != 0)
	case BigInt:
		e.AddBigInt(r.GetBigInt())
	case Bytes:
		e.AddBytes(r.Text)
	case Dict:
		e.StartDict()
		e.addElements()
		e.EndDict()
	case List, Tuple:
		offset := e.StartList()
		if r.Kind == Tuple {
			e.Data[offset-1] = codeTuple
		}
		e.SetLength(offset, e.addElements())
	default:
		e.AddNone()
	}
}

func (e *Encoder) addElements() (count int) {
	for ; e.reader.ReadToken() != End; count++ {
		e.addToken()
	}
	return count
}
