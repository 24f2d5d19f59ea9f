package aggregate

import "encoding/binary"

// Pairs is keys and values one after another, each after its length as a varint.
// The values of an app with Combine are themselves varints. No key occurs twice.
//
// This is also their form in a saved state, whose version must change with it.
type Pairs []byte

func (p Pairs) appendPair(key, value []byte) Pairs { return p.appendField(key).appendField(value) }

func (p Pairs) appendIntPair(key []byte, n int64) Pairs {
	p = append(p.appendField(key), 0)
	start := len(p)
	p = binary.AppendVarint(p, n)
	p[start-1] = byte(len(p) - start)
	return p
}

func (p Pairs) appendField(field []byte) Pairs {
	return append(binary.AppendUvarint(p, uint64(len(field))), field...)
}

// splitPair returns the first pair and the remaining ones.
func (p Pairs) splitPair() (key, value []byte, rest Pairs) {
	key, rest = p.splitField()
	value, rest = rest.splitField()
	return key, value, rest
}

func (p Pairs) splitField() (field []byte, rest Pairs) {
	size, n := binary.Uvarint(p)
	return p[n:][:size:size], p[n:][size:]
}

// decodeInteger decodes a value that appendIntPair has encoded.
func decodeInteger(value []byte) int64 {
	n, _ := binary.Varint(value)
	return n
}
