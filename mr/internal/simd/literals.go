package simd

import (
	"regexp/syntax"
	"slices"
	"strings"
	"unicode/utf8"
)

// Limits on the literals extracted from an expression. Beyond them the filter is
// less selective, but still correct.
const (
	maxNeedles    = 64
	maxNeedleLen  = 24
	maxClassRunes = 512
)

// A needle is a search pattern that matches a string whose byte i is in set i.
type needle []byteSet

// A byteSet is a set of bytes with their estimated total frequency in typical text.
type byteSet struct {
	bits      [4]uint64
	frequency float64
}

func (s *byteSet) contains(b byte) bool { return s.bits[b/64]>>(b%64)&1 != 0 }

func (s *byteSet) add(b byte) {
	if !s.contains(b) {
		s.bits[b/64] |= 1 << (b % 64)
		s.frequency += estimateFrequency(b)
	}
}

// estimateFrequency returns the estimated relative frequency of b in prose, source
// code and logs.
func estimateFrequency(b byte) float64 {
	const bytesByFrequency = " etiaonrs_cdl\tup0m1fh.,g2-b/:v)(=\"y;w*k3548679x"
	switch rank := strings.IndexByte(bytesByFrequency, b); {
	case rank >= 0:
		return 0.25 / float64(rank+3)
	case b >= 0xC0: // most letters of a script begin with the same byte or two
		return 0.2
	case b >= 0x80:
		return 0.01
	}
	return 0.002
}

// estimateMatchRate returns the estimated fraction of offsets in typical text at which
// one of needles matches. It adds a small penalty per needle, to prefer short lists.
func estimateMatchRate(needles []needle) (sum float64) {
	for _, n := range needles {
		p := 1.0
		for _, set := range n {
			p *= set.frequency
		}
		sum += p + 1e-8
	}
	return sum
}

// A literalInfo describes every match of an expression: it begins with one of
// prefixes, ends with one of suffixes and contains one of substrings. An empty needle
// matches everywhere, so it imposes no constraint.
type literalInfo struct {
	prefixes, suffixes, substrings []needle
	isExact                        bool // prefixes equals suffixes, and lists the complete matches
}

func newExactInfo(needles ...needle) literalInfo { return literalInfo{needles, needles, needles, true} }

// markInexact returns o with isExact cleared: a match may be longer than its needles.
func (o literalInfo) markInexact() literalInfo {
	o.isExact = false
	return o
}

func newUnknownInfo() literalInfo { return newExactInfo(needle{}).markInexact() }

// extractLiterals returns the literalInfo of re, which must be simplified.
func extractLiterals(re *syntax.Regexp) literalInfo {
	o := newExactInfo(needle{})
	switch re.Op {
	case syntax.OpEmptyMatch, syntax.OpBeginLine, syntax.OpEndLine, syntax.OpBeginText, syntax.OpEndText,
		syntax.OpWordBoundary, syntax.OpNoWordBoundary:
	case syntax.OpLiteral:
		for _, r := range re.Rune {
			o = o.concatenate(newRuneClassInfo(expandRuneRanges([]rune{r}, re.Flags)))
		}
	case syntax.OpCharClass:
		o = newRuneClassInfo(re.Rune)
	case syntax.OpConcat, syntax.OpCapture:
		for _, sub := range re.Sub {
			o = o.concatenate(extractLiterals(sub))
		}
	case syntax.OpAlternate:
		o = newExactInfo()
		for _, sub := range re.Sub {
			o = o.alternate(extractLiterals(sub))
		}
	case syntax.OpQuest:
		o = o.alternate(extractLiterals(re.Sub[0]))
	case syntax.OpPlus:
		o = extractLiterals(re.Sub[0]).markInexact()
	default:
		o = newUnknownInfo()
	}
	return o
}

// newRuneClassInfo returns the literalInfo of a character class given as (first, last)
// pairs. It has one needle per UTF-8 encoding length.
func newRuneClassInfo(pairs []rune) literalInfo {
	var byLen [utf8.UTFMax + 1]needle
	count := 0
	for pair := range slices.Chunk(pairs, 2) {
		for r := pair[0]; r <= pair[1]; r++ {
			// U+FFFD also matches any byte that is not UTF-8.
			if count++; count > maxClassRunes || r == utf8.RuneError {
				return newUnknownInfo()
			}
			encoded := []byte(string(r))
			n := len(encoded)
			if byLen[n] == nil {
				byLen[n] = make(needle, n)
			}
			for i, b := range encoded {
				byLen[n][i].add(b)
			}
		}
	}
	return newExactInfo(slices.DeleteFunc(byLen[:], func(n needle) bool { return n == nil })...)
}

// concatenate returns the literalInfo of a match of a followed by a match of b.
func (a literalInfo) concatenate(b literalInfo) literalInfo {
	o := literalInfo{prefixes: a.prefixes, suffixes: b.suffixes, substrings: selectRarer(a.substrings, b.substrings)}
	var crossProduct []needle
	for _, remaining := range a.suffixes {
		for _, right := range b.prefixes {
			if len(crossProduct) == maxNeedles || len(remaining)+len(right) > maxNeedleLen {
				return o
			}
			crossProduct = append(crossProduct, slices.Concat(remaining, right))
		}
	}
	if a.isExact {
		o.prefixes = crossProduct
	}
	if b.isExact {
		o.suffixes = crossProduct
	}
	o.substrings, o.isExact = selectRarer(o.substrings, crossProduct), a.isExact && b.isExact
	return o
}

// alternate returns the literalInfo of a match of either a or b.
func (a literalInfo) alternate(b literalInfo) literalInfo {
	o := literalInfo{isExact: a.isExact && b.isExact && len(a.prefixes)+len(b.prefixes) <= maxNeedles}
	o.prefixes, o.suffixes = mergeNeedles(a.prefixes, b.prefixes), mergeNeedles(a.suffixes, b.suffixes)
	o.substrings = mergeNeedles(a.substrings, b.substrings)
	return o
}

func mergeNeedles(a, b []needle) []needle {
	if len(a)+len(b) > maxNeedles {
		return []needle{{}}
	}
	return slices.Concat(a, b)
}

func selectRarer(a, b []needle) []needle {
	if estimateMatchRate(b) < estimateMatchRate(a) {
		return b
	}
	return a
}
