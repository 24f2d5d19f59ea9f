package check

import (
	"math"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// subtract returns the lines of a that b lacks, or has less often.
func (a output) subtract(b output) (rest output) {
	count := make(map[string]int, len(b))
	for _, line := range b {
		count[line]++
	}
	for _, line := range a {
		if count[line]--; count[line] < 0 {
			rest = append(rest, line)
		}
	}
	return rest
}

// equals ignores the order of lines, which a script may take from a hash table.
func (a output) equals(b output) bool { return len(a) == len(b) && len(a.subtract(b)) == 0 }

// tokenPattern matches a number, a word, or any other character.
var tokenPattern = regexp.MustCompile(`-?\d+(\.\d+)?([eE][-+]?\d+)?|\pL+|(?s:.)`)

// isSameResult reports whether a and b are equal, ignoring the order of lines and
// floating-point rounding errors.
func (c *checker) isSameResult(a, b output) bool {
	a, b = a.subtract(b), b.subtract(a)
	return slices.EqualFunc(c.tokenizeLines(a), c.tokenizeLines(b), func(x, y []string) bool { return slices.EqualFunc(x, y, c.isApproximatelyEqual) })
}

// tokenizeLines returns the tokens of each line, in a canonical order.
func (c *checker) tokenizeLines(out output) (lines [][]string) {
	for _, line := range out {
		tokens := tokenPattern.FindAllString(line, -1)
		if c.hasUnorderedOutput {
			slices.Sort(tokens)
		}
		lines = append(lines, tokens)
	}
	slices.SortFunc(lines, slices.Compare)
	return lines
}

// isApproximatelyEqual reports whether two tokens are equal, or are numbers that differ only by
// rounding: to the floats of a typed app, to float64 or, if both have at most six digits, to
// awk's output precision.
func (c *checker) isApproximatelyEqual(a, b string) bool {
	if a == b || c.floatTolerance == 0 && !strings.ContainsAny(a+b, ".eE") {
		return a == b
	}
	x, errX := strconv.ParseFloat(a, 64)
	y, errY := strconv.ParseFloat(b, 64)
	tolerance := max(1e-12, c.floatTolerance)
	if !c.isTypedApp() && !c.isPythonApp() && hasSixDigits(x) && hasSixDigits(y) {
		tolerance = 3e-5
	}
	const absoluteTolerance = 1e-9 // the absolute tolerance, for sums that should be 0
	return errX == nil && errY == nil && math.Abs(x-y) <= tolerance*math.Abs(x)+absoluteTolerance
}

func hasSixDigits(x float64) bool {
	rounded, _ := strconv.ParseFloat(strconv.FormatFloat(x, 'g', 6, 64), 64)
	return rounded == x
}

// getFloatTolerance returns the relative error that regrouping a fold of values of type t
// may cause: 0 if t, which may be nil, holds no float. ancestors are the types that hold t.
func getFloatTolerance(t reflect.Type, ancestors []reflect.Type) (tolerance float64) {
	if t == nil || slices.Contains(ancestors, t) {
		return 0
	}
	switch t.Kind() {
	case reflect.Float32:
		return 1e-4
	case reflect.Float64:
		return 1e-9
	case reflect.Array, reflect.Slice, reflect.Pointer:
		return getFloatTolerance(t.Elem(), append(ancestors, t))
	case reflect.Struct:
		for field := range t.Fields() {
			tolerance = max(tolerance, getFloatTolerance(field.Type, append(ancestors, t)))
		}
	}
	return tolerance
}
