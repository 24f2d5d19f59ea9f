package simd

import (
	"encoding/binary"
	"hash/crc32"
	"math/bits"
	"sync"
)

const (
	aesBlockSize = 16
	stripeSize   = 24 * aesBlockSize // enough independent lanes to hide the latency of AESENC
)

// A Checksum detects accidental changes to a byte stream at the speed of the L2
// cache. It is not cryptographic. The zero Checksum is that of the empty stream.
//
// The stream is divided into stripes of one AES block for each lane. A lane
// absorbs a block with two AES rounds, keyed by the block and by a constant. That
// is a permutation of the lane, so a change within one stripe always changes the
// state, and it diffuses over all 16 bytes before the next block can cancel it.
//
// Sums are stored in journals: the function must not change.
type Checksum struct {
	state      [stripeSize]byte
	tail       [stripeSize]byte // the incomplete last stripe
	tailLength int
}

// checksumKey is the key of every second round. Its bytes differ, so that a run
// of equal input bytes does not keep a lane in a short cycle.
var checksumKey = [aesBlockSize]byte{2, 3, 5, 7, 11, 13, 17, 19, 23, 29, 31, 37, 41, 43, 47, 53}

// IsChecksumAccelerated reports whether this processor computes a [Checksum] with
// vector instructions. Otherwise it is much slower than hash/crc32.
func IsChecksumAccelerated() bool { return hasVAES }

// Update appends data to the stream. The sum does not depend on how the stream is
// divided among calls.
func (c *Checksum) Update(data []byte) {
	if c.tailLength > 0 {
		copied := copy(c.tail[c.tailLength:], data)
		if c.tailLength += copied; c.tailLength < stripeSize {
			return
		}
		absorbStripes(&c.state, c.tail[:])
		data = data[copied:]
	}
	stripeBytes := len(data) - len(data)%stripeSize
	absorbStripes(&c.state, data[:stripeBytes])
	c.tailLength = copy(c.tail[:], data[stripeBytes:])
}

// Sum32 returns the checksum of the stream so far.
func (c *Checksum) Sum32() uint32 {
	table := crc32.MakeTable(crc32.Castagnoli)
	return crc32.Update(crc32.Checksum(c.state[:], table), table, c.tail[:c.tailLength])
}

// absorbStripesGo updates state with data, whose length is a multiple of stripeSize.
func absorbStripesGo(state *[stripeSize]byte, data []byte) {
	table := getRoundTable()
	for offset := 0; offset < len(data); offset += aesBlockSize {
		lane := (*[aesBlockSize]byte)(state[offset%stripeSize:])
		encryptRound(table, lane, (*[aesBlockSize]byte)(data[offset:]))
		encryptRound(table, lane, &checksumKey)
	}
}

// encryptRound applies one AES round (FIPS 197, section 5.1) to block, as AESENC does.
func encryptRound(table *[256]uint32, block, key *[aesBlockSize]byte) {
	old := *block
	for i := 0; i < aesBlockSize; i += 4 {
		column := table[old[i]] ^
			bits.RotateLeft32(table[old[(i+5)%aesBlockSize]], 8) ^
			bits.RotateLeft32(table[old[(i+10)%aesBlockSize]], 16) ^
			bits.RotateLeft32(table[old[(i+15)%aesBlockSize]], 24)
		binary.LittleEndian.PutUint32(block[i:], column^binary.LittleEndian.Uint32(key[i:]))
	}
}

// getRoundTable returns SubBytes followed by MixColumns, for each value of the
// first byte of a column.
var getRoundTable = sync.OnceValue(func() *[256]uint32 {
	double := func(b byte) byte { return b<<1 ^ b>>7*0x1b }
	var powers [255]byte // of 3, which generates the multiplicative group of GF(2^8)
	powers[0] = 1
	for i := 1; i < len(powers); i++ {
		powers[i] = powers[i-1] ^ double(powers[i-1])
	}
	var inverses [256]byte
	for i, power := range powers {
		inverses[power] = powers[(len(powers)-i)%len(powers)]
	}
	var table [256]uint32
	for i, inverse := range inverses {
		substitute := byte(0x63)
		for shift := range 5 {
			substitute ^= bits.RotateLeft8(inverse, shift)
		}
		table[i] = binary.LittleEndian.Uint32([]byte{double(substitute), substitute, substitute, double(substitute) ^ substitute})
	}
	return &table
})
