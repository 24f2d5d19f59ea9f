package pyformat

import (
	"bytes"
	"fmt"
	"math"
	"slices"

	"mapreduce/mr/internal/pyvalue"
	"mapreduce/mr/internal/rows/batch"
)

const (
	// maxSharedKeys and maxSharedKeySize bound the table of keys, which may be data and never repeat.
	maxSharedKeys    = 4096
	maxSharedKeySize = 128
	maxExactDigits   = 15                   // any such integer is a float64
	maxJSONDepth     = pyvalue.MaxDepth / 2 // the app may wrap a record in further containers
	failed           = -1
)

// A jsonEncoder encodes a record as the object that json.loads returns for it. Its methods take
// the offset of a value in text, and return the offset after it, or failed.
type jsonEncoder struct {
	accessedKeys []string
	keys         map[string]*jsonKey // by their JSON text
	previousKey  *jsonKey

	batch         *Batch
	encoder       *pyvalue.Encoder
	text          []byte
	failureOffset int
	markerIndex   int
	isTooDeep     bool
	buffer        []byte
}

type jsonKey struct {
	sharedKey
	quoted     string
	isAccessed bool
	// successors has the last two keys that followed this one. They usually do so again.
	successors [2]*jsonKey
}

// NewJSONEncoder returns an encoder for JSON objects. Unless accessedKeys is nil, the outermost
// dict has only those keys.
func NewJSONEncoder(accessedKeys []string) RowEncoder {
	return &jsonEncoder{accessedKeys: accessedKeys, keys: map[string]*jsonKey{}, previousKey: new(jsonKey)}
}

func (e *jsonEncoder) encodeRow(b *Batch, text []byte, markerIndex int) error {
	e.batch, e.encoder, e.text, e.markerIndex = b, &b.encoder, text, markerIndex
	e.isTooDeep = false
	end := e.encodeValue(e.skipSpace(0), 0)
	if end != failed {
		if e.failureOffset = e.skipSpace(end); e.failureOffset == len(text) {
			return nil
		}
	}
	if e.isTooDeep {
		return fmt.Errorf("column %d: the JSON is nested more than %d deep", e.failureOffset+1, maxJSONDepth)
	}
	return fmt.Errorf("column %d: %w", e.failureOffset+1, batch.ErrInvalidJSON)
}

func (e *jsonEncoder) recordFailure(offset int) int {
	e.failureOffset = offset
	return failed
}

// getByte returns the byte at offset, or 0 at the end.
func (e *jsonEncoder) getByte(offset int) byte {
	if uint(offset) < uint(len(e.text)) {
		return e.text[offset]
	}
	return 0
}

func (e *jsonEncoder) skipSpace(offset int) int {
	if e.getByte(offset) > ' ' {
		return offset
	}
	return e.skipNonemptySpace(offset)
}

func (e *jsonEncoder) skipNonemptySpace(offset int) int {
	for _, character := range e.text[offset:] {
		if character > ' ' || character != ' ' && character != '\t' && character != '\n' && character != '\r' {
			break
		}
		offset++
	}
	return offset
}

func (e *jsonEncoder) hasPrefix(offset int, prefix string) bool {
	return len(e.text)-offset >= len(prefix) && string(e.text[offset:offset+len(prefix)]) == prefix
}

func (e *jsonEncoder) encodeValue(offset, depth int) int {
	var literal string
	switch e.getByte(offset) {
	case '"':
		text, end := e.parseString(offset)
		e.encoder.AddStr(text)
		return end
	case '{':
		return e.encodeObject(offset, depth+1)
	case '[':
		return e.encodeArray(offset, depth+1)
	case 't':
		literal = "true"
		e.encoder.AddBool(true)
	case 'f':
		literal = "false"
		e.encoder.AddBool(false)
	case 'n':
		literal = "null"
		e.encoder.AddNone()
	case 'N':
		literal = "NaN"
		e.encoder.AddFloat(math.NaN())
	case 'I':
		literal = "Infinity"
		e.encoder.AddFloat(math.Inf(1))
	default:
		if e.getByte(offset) != '-' || e.getByte(offset+1) != 'I' {
			return e.encodeNumber(offset)
		}
		literal = "-Infinity"
		e.encoder.AddFloat(math.Inf(-1))
	}
	if !e.hasPrefix(offset, literal) {
		return e.recordFailure(offset)
	}
	return offset + len(literal)
}

// skipSeparator moves from the end of an element to the next one, or past closingBracket.
func (e *jsonEncoder) skipSeparator(offset int, closingBracket byte) (_ int, hasNext bool) {
	if offset == failed {
		return failed, false
	}
	switch offset = e.skipSpace(offset); e.getByte(offset) {
	case ',':
		return e.skipSpace(offset + 1), true
	case closingBracket:
		return offset + 1, false
	}
	return e.recordFailure(offset), false
}

// enterContainer moves from an opening bracket to the first element, or past closingBracket.
func (e *jsonEncoder) enterContainer(offset, depth int, closingBracket byte) (_ int, hasNext bool) {
	if e.isTooDeep = depth > maxJSONDepth; e.isTooDeep {
		return e.recordFailure(offset), false
	}
	if offset = e.skipSpace(offset + 1); e.getByte(offset) == closingBracket {
		return offset + 1, false
	}
	return offset, true
}

func (e *jsonEncoder) encodeArray(offset, depth int) int {
	listOffset, length := e.encoder.StartList(), 0
	offset, hasNext := e.enterContainer(offset, depth, ']')
	for ; hasNext; length++ {
		offset, hasNext = e.skipSeparator(e.encodeValue(offset, depth), ']')
	}
	e.encoder.SetLength(listOffset, length)
	return offset
}

func (e *jsonEncoder) encodeObject(offset, depth int) int {
	if e.encoder.StartDict(); depth == 1 && e.markerIndex >= 0 {
		e.encoder.AddRecordMarker(e.markerIndex)
	}
	offset, hasNext := e.enterContainer(offset, depth, '}')
	for hasNext {
		key := e.parseKey(offset)
		if key == nil {
			return failed
		}
		if offset = e.skipSpace(offset + len(key.quoted)); e.getByte(offset) != ':' {
			return e.recordFailure(offset)
		}
		if offset = e.skipSpace(offset + 1); depth == 1 && !key.isAccessed {
			offset = e.skipValue(offset, depth)
		} else {
			e.batch.addKey(&key.sharedKey)
			offset = e.encodeValue(offset, depth)
		}
		offset, hasNext = e.skipSeparator(offset, '}')
	}
	e.encoder.EndDict()
	return offset
}

// parseKey returns the key at offset, or nil.
func (e *jsonEncoder) parseKey(offset int) *jsonKey {
	successors := &e.previousKey.successors
	for _, key := range successors {
		if key != nil && e.hasPrefix(offset, key.quoted) {
			e.previousKey = key
			return key
		}
	}
	text, end := e.parseString(offset)
	if end == failed {
		return nil
	}
	key := e.keys[string(e.text[offset:end])]
	if key == nil {
		isAccessed := e.accessedKeys == nil || slices.Contains(e.accessedKeys, string(text))
		key = &jsonKey{sharedKey: sharedKey{text: bytes.Clone(text)}, quoted: string(e.text[offset:end]), isAccessed: isAccessed}
		if len(e.keys) == maxSharedKeys || len(key.quoted) > maxSharedKeySize {
			return key
		}
		e.keys[key.quoted] = key
	}
	successors[0], successors[1], e.previousKey = key, successors[0], key
	return key
}
