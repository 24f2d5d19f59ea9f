package pyvalue

import (
	"bytes"
	"math"
	"math/big"
)

// A Kind is the type of a [Token].
type Kind uint8

// The kinds. End follows the elements of a Tuple, List or Dict.
const (
	End Kind = iota
	None
	Bool
	Int
	BigInt
	Float
	Bytes
	Str
	Tuple
	List
	Dict
)

// String returns the name of the Python type.
func (k Kind) String() string {
	return [...]string{"end", "NoneType", "bool", "int", "int", "float", "bytes", "str", "tuple", "list", "dict"}[k]
}

// IsContainer reports whether elements and an End follow a token of kind k.
func (k Kind) IsContainer() bool { return k >= Tuple }

// IsNumber reports whether k is Bool, Int, BigInt or Float.
func (k Kind) IsNumber() bool { return Bool <= k && k <= Float }

// A Token is a scalar, or the start or end of a container.
type Token struct {
	Kind  Kind
	Int   int64   // of a Bool or Int
	Float float64 // of a Float
	Text  []byte  // of a Str or Bytes, and the decimal text of a BigInt
}

// GetBigInt returns the value of a Bool, Int or BigInt.
func (t *Token) GetBigInt() *big.Int {
	n := big.NewInt(t.Int)
	if t.Kind == BigInt {
		n.SetString(string(t.Text), 10)
	}
	return n
}

// A Reader returns the tokens of one encoded value. For invalid data it returns arbitrary
// tokens, and then End.
type Reader struct {
	Token    // the current one
	rest     []byte
	isNested bool
	buffer   []byte
}

// Reset starts reading encoded.
func (r *Reader) Reset(encoded []byte) { r.rest, r.isNested = encoded, false }

// ReadToken sets r.Token, which is valid until the next call, and returns its kind.
func (r *Reader) ReadToken() Kind {
	if r.Kind = End; len(r.rest) == 0 {
		return End
	}
	tag := r.rest[0]
	switch r.rest = r.rest[1:]; tag {
	case terminator:
	case tagStr:
		r.readText(Str)
	case tagBytes:
		r.readText(Bytes)
	case tagTuple:
		r.Kind, r.isNested = Tuple, true
	case tagList:
		r.Kind, r.isNested = List, true
	case tagDict:
		r.Kind, r.isNested = Dict, true
	case tagNone:
		r.Kind = None
	case tagNaN:
		r.Kind, r.Float = Float, math.NaN()
	case tagInfinity:
		r.Kind, r.Float = Float, math.Inf(1)
	case tagNegativeInfinity:
		r.Kind, r.Float = Float, math.Inf(-1)
	default:
		r.readNumber(tag)
	}
	return r.Kind
}

// SkipElements reads up to the End of the current token, if that is a container.
func (r *Reader) SkipElements() {
	if r.Kind.IsContainer() {
		for r.ReadToken() != End {
			r.SkipElements()
		}
	}
}

func (r *Reader) takeBytes(size int) (taken []byte) {
	size = min(max(size, 0), len(r.rest))
	taken, r.rest = r.rest[:size], r.rest[size:]
	return taken
}

func (r *Reader) readText(kind Kind) {
	if r.Kind = kind; !r.isNested {
		r.Text, r.rest = r.rest, nil
		return
	}
	if r.Text = r.takeBytes(countPlainBytes(r.rest)); len(r.rest) > 0 && r.rest[0] == escapeByte {
		escaped, _, _ := bytes.Cut(r.rest, []byte{terminator})
		r.takeBytes(len(escaped))
		r.buffer = append(r.buffer[:0], r.Text...)
		for i := 0; i < len(escaped); i++ {
			character := escaped[i]
			if character == escapeByte && i+1 < len(escaped) {
				character, i = escaped[i+1]-escapeOffset, i+1
			}
			r.buffer = append(r.buffer, character)
		}
		r.Text = r.buffer
	}
	r.takeBytes(1)
}

// parseDigits returns the value of at most maxSmallDigits digits.
func parseDigits(digits []byte, isComplemented bool) (value int64) {
	for _, digit := range digits {
		if isComplemented {
			digit = complementDigit(digit)
		}
		value = value*10 + int64(digit-'0')
	}
	return value
}

func (r *Reader) readNumber(tag byte) {
	isNegative, digitCount := tag < tagIntBase, int(tag)-tagIntBase
	if tag == tagPositiveBig || tag == tagNegativeBig {
		digitCount = int(parseDigits(r.takeBytes(bigLengthSize), isNegative))
	} else if isNegative {
		digitCount = -digitCount
	}
	digits := r.takeBytes(digitCount)
	switch {
	case len(r.rest) > 0 && r.rest[0] == floatSuffix:
		var bits uint64
		for _, digit := range r.takeBytes(1 + floatBitsSize)[1:] {
			bits = bits<<6 | uint64(floatDigitValues[digit])
		}
		r.Kind, r.Float = Float, math.Float64frombits(bits^(uint64(int64(^bits)>>63)|1<<63))
	case len(digits) > maxSmallDigits && isNegative:
		r.buffer = append(r.buffer[:0], '-')
		for _, digit := range digits {
			r.buffer = append(r.buffer, complementDigit(digit))
		}
		r.Kind, r.Text = BigInt, r.buffer
	case len(digits) > maxSmallDigits:
		r.Kind, r.Text = BigInt, digits
	case isNegative:
		r.Kind, r.Int = Int, -parseDigits(digits, true)
	default:
		if r.Kind, r.Int = Int, parseDigits(digits, false); len(r.rest) > 0 && r.rest[0] == boolSuffix {
			r.Kind, r.rest = Bool, r.rest[1:]
		}
	}
}
