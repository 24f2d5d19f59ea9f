package schema

import (
	"encoding/binary"
	"math"
	"math/bits"
	"slices"
	"unicode"
	"unicode/utf8"
)

// A KeyTable maps the keys of a JSON object to the fields of a struct, as
// encoding/json does: an exact match first, or else the first field that
// matches under Unicode case folding.
//
// A plain key is one of printable ASCII without escapes. It is looked up
// backwards from its closing quote, since that is the position that the decoder has.
type KeyTable struct {
	// suffixFilter is 0 for the hash of a suffix that no name has, and otherwise an index
	// in shortNames. The elements before firstShortName match no key.
	suffixFilter [1 << suffixHashBits]uint8
	shortNames   []shortName
	slots        []keyPattern // open addressing; field is nil in an empty slot
	hashShift    uint
	exact        map[string]*Field
	folded       map[string]*Field
}

// A keyPattern matches a plain key, in words of 8 bytes counted from its end.
type keyPattern struct {
	field *Field
	first keyWord   // the first len(key)%8 bytes
	rest  []keyWord // the other bytes, last word first
}

// A shortName matches a plain key by the 16 bytes before its closing quote, which include
// its opening quote. They match if each word, masked, equals its value.
type shortName struct {
	values, masks [2]uint64
	field         *Field
}

// A keyWord matches the word w if w|caseBits == value.
type keyWord struct{ value, caseBits uint64 }

const (
	suffixHashBits              = 10
	noShortName, firstShortName = 1, 2
	lowBits                     = 0x0101010101010101
	hashMultiplier              = 0x9E3779B97F4A7C15
)

func newKeyTable(fields []*Field) *KeyTable {
	slotBits := bits.Len(uint(4*len(fields))) + 1
	table := &KeyTable{
		slots: make([]keyPattern, 1<<slotBits), hashShift: uint(64 - slotBits),
		exact: map[string]*Field{}, folded: map[string]*Field{},
	}
	table.shortNames = slices.Repeat([]shortName{{values: [2]uint64{1, 1}}}, firstShortName)
	var firstOfFold []*Field
	for _, field := range fields {
		table.exact[field.Name] = field
		if folded := string(AppendFolded(nil, []byte(field.Name))); table.folded[folded] == nil {
			table.folded[folded] = field
			firstOfFold = append(firstOfFold, field)
		} else {
			table.insertPattern(field, []byte(field.Name), false)
		}
	}
	// These follow the exact patterns in each probe sequence.
	for _, field := range firstOfFold {
		table.insertPattern(field, AppendFolded(nil, []byte(field.Name)), true)
	}
	return table
}

func (k *KeyTable) insertPattern(field *Field, name []byte, ignoresCase bool) {
	compileWord := func(text []byte) (word keyWord) {
		for i, b := range text {
			word.value |= uint64(b) << (8 * i)
			if ignoresCase && 'A' <= b && b <= 'Z' {
				word.caseBits |= 0x20 << (8 * i)
			}
		}
		word.value |= word.caseBits
		return word
	}
	pattern := keyPattern{field: field, first: compileWord(name[:len(name)%8])}
	hash := uint64(0)
	for end := len(name); end >= 8; end -= 8 {
		word := compileWord(name[end-8 : end])
		pattern.rest = append(pattern.rest, word)
		hash = mixWord(hash, word.value)
	}
	slot := mixWord(hash, pattern.first.value) >> k.hashShift
	for k.slots[slot].field != nil {
		slot = (slot + 1) % uint64(len(k.slots))
	}
	k.slots[slot] = pattern
	k.insertSuffix(field, append([]byte{'"'}, name...), ignoresCase)
}

// insertSuffix adds a name, preceded by a quote, to suffixFilter. The first name with each
// hash also becomes a shortName if it fits, so an exact pattern precedes a folded one.
func (k *KeyTable) insertSuffix(field *Field, quoted []byte, ignoresCase bool) {
	const size = 16
	entry := &k.suffixFilter[hashSuffix(binary.LittleEndian.Uint16(quoted[len(quoted)-2:]))]
	if *entry != 0 {
		return
	}
	if *entry = noShortName; len(quoted) > size || len(k.shortNames) > math.MaxUint8 {
		return
	}
	name := shortName{field: field}
	for i, b := range quoted {
		offset, mask := size-len(quoted)+i, uint64(0xFF)
		if ignoresCase && 'A' <= b && b <= 'Z' {
			mask &^= 0x20
		}
		name.values[offset/8] |= uint64(b) << (offset % 8 * 8)
		name.masks[offset/8] |= mask << (offset % 8 * 8)
	}
	*entry, k.shortNames = uint8(len(k.shortNames)), append(k.shortNames, name)
}

func mixWord(hash, word uint64) uint64 {
	return (bits.RotateLeft64(hash, 29) ^ (word | 0x20*lowBits)) * hashMultiplier
}

func hashSuffix(suffix uint16) uint32 {
	return uint32(suffix|0x2020) * 0x9E3779B1 >> (32 - suffixHashBits)
}

// MayMatch reports whether a plain key may match a field, given the two bytes
// before its closing quote in little-endian order.
func (k *KeyTable) MayMatch(suffix uint16) bool { return k.suffixFilter[hashSuffix(suffix)] != 0 }

// FindShortKey is an inlinable shortcut for FindPlainKey, given the 16 bytes before the
// closing quote as little-endian words. A nil result is inconclusive.
func (k *KeyTable) FindShortKey(first, last uint64) *Field {
	name := &k.shortNames[k.suffixFilter[hashSuffix(uint16(last>>48))]]
	if first&name.masks[0] != name.values[0] || last&name.masks[1] != name.values[1] {
		return nil
	}
	return name.field
}

// FindPlainKey returns the field for the plain key whose closing quote is
// text[end], or nil. At least 7 bytes must precede the opening quote.
func (k *KeyTable) FindPlainKey(text []byte, end int) *Field {
	var hash, word uint64
	wordCount := 0
	for position := end; ; position -= 8 {
		word = binary.LittleEndian.Uint64(text[position-8 : position])
		difference := word ^ '"'*lowBits
		if quotes := ^((difference&(0x7F*lowBits) + 0x7F*lowBits) | difference) & (0x80 * lowBits); quotes != 0 {
			word = word >> 1 >> ((bits.Len64(quotes) - 1) & 63)
			break
		}
		hash = mixWord(hash, word)
		wordCount++
	}
probe:
	for slot := mixWord(hash, word) >> (k.hashShift & 63); ; slot = (slot + 1) & uint64(len(k.slots)-1) {
		pattern := &k.slots[slot]
		if pattern.field == nil {
			return nil
		}
		if word|pattern.first.caseBits != pattern.first.value || wordCount != len(pattern.rest) {
			continue
		}
		for i, expected := range pattern.rest {
			if binary.LittleEndian.Uint64(text[end-8*i-8:])|expected.caseBits != expected.value {
				continue probe
			}
		}
		return pattern.field
	}
}

// FindKey returns the field for the unescaped key, or nil.
func (k *KeyTable) FindKey(key []byte) *Field {
	if field := k.exact[string(key)]; field != nil {
		return field
	}
	var buffer [128]byte
	return k.folded[string(AppendFolded(buffer[:0], key))]
}

// AppendFolded appends a form of name that is equal for two names exactly if
// bytes.EqualFold holds for them. ASCII letters become upper case.
func AppendFolded(folded, name []byte) []byte {
	for len(name) > 0 {
		r, size := utf8.DecodeRune(name)
		if 'a' <= r && r <= 'z' {
			r -= 'a' - 'A'
		} else if r >= utf8.RuneSelf {
			// SimpleFold cycles upwards through the equivalent runes, then wraps to the smallest.
			for previous := rune(-1); r > previous; {
				previous, r = r, unicode.SimpleFold(r)
			}
		}
		folded, name = utf8.AppendRune(folded, r), name[size:]
	}
	return folded
}
