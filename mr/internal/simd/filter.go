package simd

import (
	"bytes"
	"math"
	"math/bits"
)

const (
	bucketCount  = 8    // one bit per bucket in a uint8
	maxProbeSpan = 8    // the probes lie within this many bytes
	maxPassRate  = 0.02 // above this fraction of matching offsets, the filter saves no time
)

// A filter searches for several needles at once. It tests three rare bytes of each
// needle at every offset of the text, and compares the whole needle only where all
// three match.
type filter struct {
	probes  probes
	buckets [bucketCount][]anchoredNeedle
}

// An anchoredNeedle is a needle with the index of the byte that the first probe tests.
type anchoredNeedle struct {
	needle needle
	anchor int
}

// probes tests the bytes at three increasing offsets from a position, the first of
// which is 0. A bucket matches at that position if it matches all three probes.
type probes [3]probe

// A probe matches the byte b for the buckets in low[b%16] & high[b/16].
type probe struct {
	low, high [16]uint8
	offset    int

	// If single is set, the probe matches no byte except only, and a comparison
	// replaces the table lookups.
	single bool
	only   byte
}

// detectSingleByte sets single and only from the tables.
func (p *probe) detectSingleByte() {
	matchCount := 0
	for b := range 256 {
		if p.matchByte(byte(b)) != 0 {
			p.only = byte(b)
			matchCount++
		}
	}
	p.single = matchCount == 1
}

// newFilter returns a filter for the needles, or nil if their estimated pass rate
// exceeds maxPassRate.
func newFilter(needles []needle) *filter {
	offsets, passRate := selectOffsets(needles)
	if passRate > maxPassRate {
		return nil
	}
	f := new(filter)
	for i, n := range needles {
		bucket := i * bucketCount / len(needles) // adjacent needles tend to be similar
		anchor, _ := selectAnchor(n, offsets)
		f.buckets[bucket] = append(f.buckets[bucket], anchoredNeedle{n, anchor})
		for j, offset := range offsets {
			p := &f.probes[j]
			p.offset = offset
			for b := range 256 {
				if anchor+offset >= len(n) || n[anchor+offset].contains(byte(b)) {
					p.low[b%16] |= 1 << bucket
					p.high[b/16] |= 1 << bucket
				}
			}
		}
	}
	for j := range f.probes {
		f.probes[j].detectSingleByte()
	}
	return f
}

// selectOffsets returns the probe offsets with the lowest estimated pass rate for
// needles, and that rate.
func selectOffsets(needles []needle) (best [3]int, minPassRate float64) {
	minPassRate = math.Inf(1)
	for third := 2; third < maxProbeSpan; third++ {
		for second := 1; second < third; second++ {
			offsets, sum := [3]int{0, second, third}, 0.0
			for _, n := range needles {
				_, p := selectAnchor(n, offsets)
				sum += p
			}
			if sum < minPassRate {
				best, minPassRate = offsets, sum
			}
		}
	}
	return best, minPassRate
}

// selectAnchor returns the index in n at which probes with the given offsets have the
// lowest estimated pass rate, and that rate.
func selectAnchor(n needle, offsets [3]int) (best int, minPassRate float64) {
	minPassRate = math.Inf(1)
	for anchor := range n {
		p := 1.0
		for _, offset := range offsets {
			if anchor+offset < len(n) {
				p *= n[anchor+offset].frequency
			}
		}
		if p < minPassRate {
			best, minPassRate = anchor, p
		}
	}
	return best, minPassRate
}

// findNeedle returns the offset in text of the anchor byte of the first needle found,
// or -1.
func (f *filter) findNeedle(text []byte) int {
	for i := 0; ; i++ {
		if i += indexProbes(&f.probes, text[i:]); i == len(text) {
			return -1
		}
		for passed := f.probes.matchAt(text, i); passed != 0; passed &= passed - 1 {
			for _, a := range f.buckets[bits.TrailingZeros8(passed)] {
				if i >= a.anchor && a.needle.isPrefixOf(text[i-a.anchor:]) {
					return i
				}
			}
		}
	}
}

func (n needle) isPrefixOf(text []byte) bool {
	if len(text) < len(n) {
		return false
	}
	for i := range n {
		if !n[i].contains(text[i]) {
			return false
		}
	}
	return true
}

func (p *probe) matchByte(b byte) uint8 { return p.low[b%16] & p.high[b/16] }

// matchAt returns the buckets that match at text[i]. A probe beyond the end of text
// matches all buckets.
func (ps *probes) matchAt(text []byte, i int) uint8 {
	passed := ps[0].matchByte(text[i])
	if j := i + ps[1].offset; j < len(text) {
		passed &= ps[1].matchByte(text[j])
	}
	if j := i + ps[2].offset; j < len(text) {
		passed &= ps[2].matchByte(text[j])
	}
	return passed
}

// indexProbesGo returns the first offset in text where a bucket matches, or len(text).
func indexProbesGo(ps *probes, text []byte) int {
	start := 0
	// A search for one rare byte is vectorized in package bytes.
	if p := ps.selectRarestByte(); p != nil {
		for start+p.offset < len(text) {
			index := bytes.IndexByte(text[start+p.offset:], p.only)
			if index < 0 {
				start = len(text) - p.offset
			} else if start += index; ps.matchAt(text, start) != 0 {
				return start
			} else {
				start++
			}
		}
	}
	for i := start; i < len(text); i++ {
		if ps[0].matchByte(text[i]) != 0 && ps.matchAt(text, i) != 0 {
			return i
		}
	}
	return len(text)
}

// selectRarestByte returns the probe that matches only the least frequent byte, or nil.
func (ps *probes) selectRarestByte() (rarest *probe) {
	for i := range ps {
		if p := &ps[i]; p.single && (rarest == nil || estimateFrequency(p.only) < estimateFrequency(rarest.only)) {
			rarest = p
		}
	}
	return rarest
}
