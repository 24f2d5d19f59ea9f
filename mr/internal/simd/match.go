package simd

import (
	"bytes"
	"regexp"
	"regexp/syntax"
	"strings"
)

// A Matcher finds the lines that match an expression. It is not safe for concurrent use.
//
// A [filter] skips to the next line that contains one of the expression's required
// literals, and a [dfa] tests that line. Package regexp, which is many times slower,
// is used only when the dfa's result is inconclusive.
type Matcher struct {
	re     *regexp.Regexp
	filter *filter // nil if it would pass most lines
	dfa    *dfa    // accepts every line that re does
	strict *dfa    // accepts only lines that re does; nil if that is true of dfa
}

// NewMatcher returns a matcher for re.
func NewMatcher(re *regexp.Regexp) *Matcher {
	// A Regexp does not expose which syntax it was compiled from. Where both
	// apply they differ only in x+? and x{n}?, which POSIX reads as optional.
	expr := re.String()
	perl, perlErr := syntax.Parse(expr, syntax.Perl)
	posix, posixErr := syntax.Parse(expr, syntax.POSIX)
	m, permissive := &Matcher{re: re}, perl
	if posixErr == nil {
		permissive = posix
		if perlErr == nil && (strings.Contains(expr, "+?") || strings.Contains(expr, "}?")) {
			m.strict = compileDFA(perl)
		}
	}
	m.filter, m.dfa = newFilter(extractLiterals(permissive.Simplify()).substrings), compileDFA(permissive)
	return m
}

func compileDFA(tree *syntax.Regexp) *dfa {
	prog, err := syntax.Compile(tree.Simplify())
	if err != nil {
		panic(err) // unreachable: package regexp has compiled this expression
	}
	return newDFA(prog)
}

// FindLine finds the first line of block that matches, taken without its LF or CRLF. The
// line is block[start:end], line end included; start is negative if there is none.
// The block must be empty or end in LF. The cost is proportional to end, not on the
// length of the block.
func (m *Matcher) FindLine(block []byte) (start, end int) {
	for end < len(block) {
		start = end
		if m.filter != nil {
			i := m.filter.findNeedle(block[end:])
			if i < 0 {
				break
			}
			start += bytes.LastIndexByte(block[end:end+i], '\n') + 1
			end += i
		}
		end += bytes.IndexByte(block[end:], '\n') + 1
		line := block[start : end-1]
		if n := len(line); n > 0 && line[n-1] == '\r' {
			line = line[:n-1]
		}
		if m.isMatch(line) {
			return start, end
		}
	}
	return -1, -1
}

func (m *Matcher) isMatch(line []byte) bool {
	switch m.dfa.matchLine(line) {
	case rejected:
		return false
	case accepted:
		if m.strict == nil || m.strict.matchLine(line) == accepted {
			return true
		}
	}
	return m.re.Match(line)
}
