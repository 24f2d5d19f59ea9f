package pyvalue

import (
	"encoding/binary"
	"errors"
	"fmt"
)

// The type codes of marshal versions 2 to 4, from CPython's Python/marshal.c.
const (
	codeNull               = '0' // ends a dict
	codeNone               = 'N'
	codeFalse              = 'F'
	codeTrue               = 'T'
	codeInt                = 'i'
	codeLong               = 'l'
	codeFloat              = 'g'
	codeBytes              = 's'
	codeUnicode            = 'u'
	codeInterned           = 't'
	codeASCII              = 'a'
	codeASCIIInterned      = 'A'
	codeShortASCII         = 'z'
	codeShortASCIIInterned = 'Z'
	codeTuple              = '('
	codeSmallTuple         = ')'
	codeList               = '['
	codeDict               = '{'
	codeReference          = 'r'
	codeEllipsis           = '.'

	flagReferenced = 0x80 // the object gets the next reference index
	longDigitBits  = 15
)

const (
	// MaxDepth bounds the nesting of containers.
	MaxDepth = 500
	// maxExpandedSize bounds an item that has references, which can nest exponentially.
	maxExpandedSize = 4 << 20
)

var (
	// ErrMalformed means that data is not in the marshal format.
	ErrMalformed = errors.New("malformed marshal data")
	// ErrInvalidItem means that the app yielded an object that cannot be a pair or a result.
	ErrInvalidItem = errors.New("the app yielded an invalid item")
)

var unsupportedTypeNames = map[byte]string{'<': "set", '>': "frozenset", 'y': "complex", 'c': "code", codeEllipsis: "ellipsis", 'S': "type", ':': "slice"}

// A Decoder converts marshal data to the ordered encoding. Its first error is sticky.
type Decoder struct {
	// HasMutableValue is set by a list, a dict or bytes, which is how marshal writes any buffer.
	HasMutableValue bool
	// RestoreRecord, if set, returns the marshalled dict of which the app was given only some
	// keys, or nil for an invalid index. See [Encoder.AddRecordMarker].
	RestoreRecord func(index int) []byte

	data       []byte
	position   int
	err        error
	references []int // the offsets of the objects that have flagReferenced
	isReplay   bool  // position is within the target of a reference
	isKey      bool
	key, value []byte
	// hasNoncanonicalKey means that the last key has a bool or an integral float; see [PairCodec].
	hasNoncanonicalKey bool

	restorer *restorer
	// These are used only by the decoder of a restorer.
	mergesKeys bool
	itemStack  []dictItem
	merged     []byte
}

// Reset starts decoding data, the result of one call of marshal.dumps.
func (d *Decoder) Reset(data []byte) {
	d.data, d.position, d.err, d.references, d.isReplay = data, 0, nil, d.references[:0], false
}

// Err returns the first error since Reset.
func (d *Decoder) Err() error { return d.err }

func (d *Decoder) recordError(err error) {
	if d.position = len(d.data); d.err == nil {
		d.err = err
	}
}

// takeBytes returns the next size bytes, or nil if there are fewer.
func (d *Decoder) takeBytes(size int) []byte {
	if uint(size) > uint(len(d.data)-d.position) {
		d.recordError(ErrMalformed)
		return nil
	}
	d.position += size
	return d.data[d.position-size : d.position]
}

func (d *Decoder) readByte() byte {
	if d.position >= len(d.data) {
		d.recordError(ErrMalformed)
		return codeNull
	}
	d.position++
	return d.data[d.position-1]
}

func (d *Decoder) readInt32() int {
	if data := d.takeBytes(4); data != nil {
		return int(int32(binary.LittleEndian.Uint32(data)))
	}
	return 0
}

// readCode returns the type of the next object, and registers that object if it is referenced.
func (d *Decoder) readCode() byte {
	code := d.readByte()
	if code >= flagReferenced && !d.isReplay {
		d.references = append(d.references, d.position-1)
	}
	return code &^ flagReferenced
}

// enterReference moves to the target of the reference whose code has been read, and returns
// the arguments of leaveReference.
func (d *Decoder) enterReference() (position int, isReplay bool) {
	index := d.readInt32()
	position, isReplay = d.position, d.isReplay
	if uint(index) >= uint(len(d.references)) || d.data[d.references[index]] == codeReference|flagReferenced {
		d.recordError(ErrMalformed)
	} else if d.err == nil {
		d.position, d.isReplay = d.references[index], true
	}
	return position, isReplay
}

func (d *Decoder) leaveReference(position int, isReplay bool) {
	if d.err == nil {
		d.position, d.isReplay = position, isReplay
	}
}

// ReadListLength reads the start of a list, whose elements follow.
func (d *Decoder) ReadListLength() int {
	if d.readCode() != codeList {
		d.recordError(ErrMalformed)
	}
	return d.readInt32()
}

// ReadOptionalBytes reads a bytes object or None, for which it returns nil.
func (d *Decoder) ReadOptionalBytes() []byte {
	if code := d.readCode(); code == codeBytes {
		return d.takeBytes(d.readInt32())
	} else if code != codeNone {
		d.recordError(ErrMalformed)
	}
	return nil
}

// ReadValue returns the encoding of the next object. It is valid until the next call.
func (d *Decoder) ReadValue() ([]byte, error) {
	d.value = d.appendObject(d.value[:0], d.readCode(), 0)
	return d.value, d.err
}

// ReadItem returns the encodings of the next object, which is a pair or else, with an empty
// key, a str, bytes, dict or int. They are valid until the next call.
func (d *Decoder) ReadItem() (key, value []byte, _ error) {
	code, length := d.readCode(), 0
	switch code {
	case codeSmallTuple:
		length = int(d.readByte())
	case codeTuple:
		length = d.readInt32()
	case codeReference:
		position, isReplay := d.enterReference()
		key, value, _ = d.ReadItem()
		d.leaveReference(position, isReplay)
		return key, value, d.err
	default:
		d.value = d.appendObject(d.value[:0], code, 0)
		if d.err == nil && code != codeInt && code != codeLong && d.value[0] != tagStr && d.value[0] != tagBytes && d.value[0] != tagDict {
			d.recordError(fmt.Errorf("%w: %s, expected a (key, value) tuple, a str or a dict", ErrInvalidItem, FormatRepr(d.value)))
		}
		return nil, d.value, d.err
	}
	if length != 2 {
		d.recordError(fmt.Errorf("%w: a tuple of length %d, expected a (key, value) tuple, a str or a dict", ErrInvalidItem, length))
		return nil, nil, d.err
	}
	d.isKey, d.hasNoncanonicalKey = true, false
	d.key = d.appendNext(d.key[:0], 0)
	d.isKey = false
	d.value = d.appendNext(d.value[:0], 0)
	if key = d.key; d.err == nil && key[0] == tagTuple {
		for key[len(key)-1] == terminator {
			key = key[:len(key)-1]
		}
	}
	return key, d.value, d.err
}
