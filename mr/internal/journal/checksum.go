package journal

import "hash/crc32"

const checkpointInterval = 256 // bytes

// A checksumIndex gives the CRC-32C of any range of content in constant time, which
// keeps the search for a record at every offset linear.
//
// A CRC is linear over GF(2): crc(A+B) = crc(A)*x^(8*len(B)) xor crc(B), modulo the
// CRC polynomial. The checksum of a range thus follows from those of two prefixes.
type checksumIndex struct {
	content     []byte
	checkpoints []uint32       // [i] is the checksum of content[:i*checkpointInterval]
	powers      [4][256]uint32 // [i][n] is x^(8*n*256^i)
}

// polynomialOne is the polynomial 1. As in hash/crc32, the top bit is the coefficient of x^0.
const polynomialOne = 1 << 31

func newChecksumIndex(content []byte) *checksumIndex {
	index := &checksumIndex{content: content, checkpoints: make([]uint32, len(content)/checkpointInterval+1)}
	for i := 1; i < len(index.checkpoints); i++ {
		index.checkpoints[i] = crc32.Update(index.checkpoints[i-1], castagnoli, content[(i-1)*checkpointInterval:i*checkpointInterval])
	}
	base := uint32(polynomialOne >> 8)
	for i := range index.powers {
		power := uint32(polynomialOne)
		for n := range index.powers[i] {
			index.powers[i][n], power = power, multiplyPolynomials(power, base)
		}
		base = power
	}
	return index
}

// updateChecksum returns crc32.Update(sum, castagnoli, content[start:end]), for a range below 4 GiB.
func (index *checksumIndex) updateChecksum(sum uint32, start, end int) uint32 {
	sum ^= index.getPrefixChecksum(start)
	for i := range index.powers {
		if digit := byte((end - start) >> (8 * i)); digit != 0 {
			sum = multiplyPolynomials(sum, index.powers[i][digit])
		}
	}
	return sum ^ index.getPrefixChecksum(end)
}

func (index *checksumIndex) getPrefixChecksum(length int) uint32 {
	i := length / checkpointInterval
	return crc32.Update(index.checkpoints[i], castagnoli, index.content[i*checkpointInterval:length])
}

// multiplyPolynomials returns a*b modulo the Castagnoli polynomial.
func multiplyPolynomials(a, b uint32) (product uint32) {
	for ; a != 0; a <<= 1 {
		product ^= b * (a >> 31)
		b = b>>1 ^ crc32.Castagnoli*(b&1)
	}
	return product
}
