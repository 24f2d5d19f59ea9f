package simd

// A classTable assigns bytes to four classes, so that portable code can turn a chunk into
// bit masks, as the assembly does. A byte is in class c if its entry has bit 16*c.
type classTable [256]uint64

// addBytes adds each of members to class.
func (t *classTable) addBytes(class int, members string) {
	for index := range len(members) {
		t[members[index]] |= 1 << (16 * class)
	}
}

// addRange adds the bytes from first to last to class.
func (t *classTable) addRange(class, first, last int) {
	for b := first; b <= last; b++ {
		t[b] |= 1 << (16 * class)
	}
}

// classifyChunk returns a mask for each class, in which bit i is set if chunk[i] is a member.
func (t *classTable) classifyChunk(chunk *[chunkSize]byte) (mask0, mask1, mask2, mask3 uint64) {
	var rows [4]uint64 // each has the four masks of 16 bytes
	for index := range rows {
		b := (*[16]byte)(chunk[16*index:])
		low := t[b[0]] + 2*(t[b[1]]+2*(t[b[2]]+2*(t[b[3]]+2*(t[b[4]]+2*(t[b[5]]+2*(t[b[6]]+2*t[b[7]]))))))
		high := t[b[8]] + 2*(t[b[9]]+2*(t[b[10]]+2*(t[b[11]]+2*(t[b[12]]+2*(t[b[13]]+2*(t[b[14]]+2*t[b[15]]))))))
		rows[index] = low | high<<8
	}
	const evenLanes, lowHalf = 0x0000FFFF_0000FFFF, 0xFFFFFFFF // to transpose the 16-bit lanes
	even01, odd01 := rows[0]&evenLanes|rows[1]&evenLanes<<16, rows[0]>>16&evenLanes|rows[1]&^evenLanes
	even23, odd23 := rows[2]&evenLanes|rows[3]&evenLanes<<16, rows[2]>>16&evenLanes|rows[3]&^evenLanes
	return even01&lowHalf | even23<<32, odd01&lowHalf | odd23<<32, even01>>32 | even23&^lowHalf, odd01>>32 | odd23&^lowHalf
}
