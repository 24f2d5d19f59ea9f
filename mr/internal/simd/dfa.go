package simd

import (
	"encoding/binary"
	"regexp/syntax"
	"slices"
	"unicode/utf8"
)

// A dfa decides whether a line contains a match, with one table lookup per rune. It is
// built lazily: each transition is computed from prog on first use and cached. The
// table has one row per state, with a column for each rune class and one for the end
// of the line.
type dfa struct {
	prog     *syntax.Prog
	anchored bool // a match can begin only at the start of the line
	alphabet alphabet
	table    []state
	threads  []threadSet // indexed by row
	states   map[string]state
	size     int // approximate memory usage in bytes
}

// A state is the offset of a row in the table, or an outcome.
type state int32

const (
	initial  state = 0
	unknown  state = -1 // the transition is not computed yet, or the table is full
	accepted state = -2
	rejected state = -3
)

const (
	noRune        = -1 // before the start of the line, or after its end
	maxDFASize    = 8 << 20
	stateOverhead = 64 // bytes of headers in threads and states
)

// A threadSet is an NFA state: the program counters of the partial matches, and a rune
// that is equivalent to the last one read for empty-width assertions.
type threadSet struct {
	pcs  []uint32
	last rune
}

func newDFA(prog *syntax.Prog) *dfa {
	d := &dfa{
		prog:     prog,
		anchored: prog.StartCond()&(syntax.EmptyBeginText|syntax.EmptyBeginLine) != 0,
		alphabet: newAlphabet(prog),
		states:   map[string]state{},
	}
	d.internState(threadSet{last: noRune})
	return d
}

// matchLine returns accepted or rejected for line, or unknown if it needs a new
// transition and the table has reached maxDFASize.
func (d *dfa) matchLine(line []byte) state {
	s := initial
	for s >= 0 {
		var n int
		s, n = followTransitions(d.table, d.alphabet.bmpClasses, s, line)
		r, size := rune(noRune), 0
		if n < len(line) {
			r, size = utf8.DecodeRune(line[n:])
		}
		line = line[n+size:]
		cell := s + state(d.alphabet.getClass(r))
		if d.table[cell] == unknown && d.size < maxDFASize {
			next := d.computeTransition(d.threads[int(s)/d.getRowWidth()], r)
			d.table[cell] = next
		}
		s = d.table[cell]
	}
	return s
}

// followTransitions is the fast path of matchLine, without function calls. It follows
// cached transitions from s, and returns the state after the first n bytes of line.
func followTransitions(table []state, classes *[1 << 16]int32, s state, line []byte) (_ state, n int) {
	for n < len(line) {
		r, size := uint16(line[n]), 1
		if r >= utf8.RuneSelf {
			if n+utf8.UTFMax > len(line) {
				break
			}
			if r, size = decodeBMPRune(binary.LittleEndian.Uint32(line[n : n+4])); size == 0 {
				break
			}
		}
		next := table[classes[r]:][s]
		if next < 0 {
			break
		}
		s, n = next, n+size
	}
	return s, n
}

func (d *dfa) getRowWidth() int { return int(d.alphabet.classCount) + 1 }

// computeTransition returns the state after the threads in from, and a new thread at
// the start of the program, consume r.
func (d *dfa) computeTransition(from threadSet, r rune) state {
	to := threadSet{last: ' '}
	if syntax.IsWordChar(r) {
		to.last = 'w'
	}
	visited := make([]bool, len(d.prog.Inst))
	for stack := append([]uint32{uint32(d.prog.Start)}, from.pcs...); len(stack) > 0; {
		pc := stack[len(stack)-1]
		stack = stack[:len(stack)-1]
		if visited[pc] {
			continue
		}
		visited[pc] = true
		switch inst := &d.prog.Inst[pc]; inst.Op {
		case syntax.InstMatch:
			return accepted
		case syntax.InstAlt, syntax.InstAltMatch:
			stack = append(stack, inst.Out, inst.Arg)
		case syntax.InstCapture, syntax.InstNop:
			stack = append(stack, inst.Out)
		case syntax.InstEmptyWidth:
			if inst.MatchEmptyWidth(from.last, r) {
				stack = append(stack, inst.Out)
			}
		case syntax.InstRune, syntax.InstRune1, syntax.InstRuneAny, syntax.InstRuneAnyNotNL:
			if inst.MatchRune(r) {
				to.pcs = append(to.pcs, inst.Out)
			}
		}
	}
	if r == noRune || d.anchored && len(to.pcs) == 0 {
		return rejected
	}
	slices.Sort(to.pcs)
	to.pcs = slices.Compact(to.pcs)
	return d.internState(to)
}

// internState returns the state of t, adding a row if it is new.
func (d *dfa) internState(t threadSet) state {
	key := []byte{byte(t.last)}
	for _, pc := range t.pcs {
		key = binary.LittleEndian.AppendUint32(key, pc)
	}
	s, ok := d.states[string(key)]
	if !ok {
		s = state(len(d.table))
		d.states[string(key)] = s
		d.threads = append(d.threads, t)
		d.table = append(d.table, slices.Repeat([]state{unknown}, d.getRowWidth())...)
		d.size += 4*d.getRowWidth() + 2*len(key) + stateOverhead
	}
	return s
}
