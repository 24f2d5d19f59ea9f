package simd

import (
	"encoding/binary"
	"regexp/syntax"
	"slices"
	"unicode"
)

// An alphabet partitions runes into the equivalence classes of an expression. There
// are few classes even if the expression has hundreds of ranges, as \pL does, so a
// transition table with one column per class stays small.
type alphabet struct {
	classCount int32
	starts     []rune          // first rune of each span of equivalent runes, ascending
	classes    []int32         // class of each span
	bmpClasses *[1 << 16]int32 // the class of each rune of up to three bytes
}

func newAlphabet(prog *syntax.Prog) alphabet {
	sets := [][]rune{{'0', '9', 'A', 'Z', '_', '_', 'a', 'z'}} // the word characters of \b
	for _, inst := range prog.Inst {
		sets = append(sets, expandRuneRanges(inst.Rune, syntax.Flags(inst.Arg)))
	}
	slices.SortFunc(sets, slices.Compare)
	sets = slices.CompactFunc(sets, slices.Equal)

	a := alphabet{starts: []rune{0, unicode.MaxRune + 1}, bmpClasses: new([1 << 16]int32)}
	for pair := range slices.Chunk(slices.Concat(sets...), 2) {
		a.starts = append(a.starts, pair[0], pair[1]+1)
	}
	slices.Sort(a.starts)
	a.starts = slices.Compact(a.starts)

	// Spans that belong to the same sets share a class.
	memberships := make([][]byte, len(a.starts)-1)
	for i, set := range sets {
		for pair := range slices.Chunk(set, 2) {
			for span := a.findSpan(pair[0]); a.starts[span] <= pair[1]; span++ {
				memberships[span] = binary.AppendUvarint(memberships[span], uint64(i))
			}
		}
	}
	classes := map[string]int32{}
	for span, membership := range memberships {
		class, ok := classes[string(membership)]
		if !ok {
			class = a.classCount
			classes[string(membership)] = class
			a.classCount++
		}
		a.classes = append(a.classes, class)
		for r := a.starts[span]; r < min(a.starts[span+1], rune(len(a.bmpClasses))); r++ {
			a.bmpClasses[r] = class
		}
	}
	return a
}

func (a *alphabet) findSpan(r rune) int {
	next, _ := slices.BinarySearch(a.starts, r+1)
	return next - 1
}

// getClass returns the class of r. The class of noRune is a.classCount.
func (a *alphabet) getClass(r rune) int32 {
	switch {
	case r == noRune:
		return a.classCount
	case int(r) < len(a.bmpClasses):
		return a.bmpClasses[r]
	}
	return a.classes[a.findSpan(r)]
}

// expandRuneRanges returns runes as (first, last) pairs. Package syntax supplies
// either such pairs or a single rune, whose case variants are added if flags has
// FoldCase.
func expandRuneRanges(runes []rune, flags syntax.Flags) []rune {
	if len(runes) != 1 {
		return runes
	}
	pairs := []rune{runes[0], runes[0]}
	if flags&syntax.FoldCase != 0 {
		for r := unicode.SimpleFold(runes[0]); r != runes[0]; r = unicode.SimpleFold(r) {
			pairs = append(pairs, r, r)
		}
	}
	return pairs
}
