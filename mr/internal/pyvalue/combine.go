package pyvalue

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"math/big"
	"slices"
)

// ErrOperandTypes means that Python would raise a TypeError or an OverflowError.
var ErrOperandTypes = errors.New("unsupported operands")

// A CombineFunc folds two encoded values. It may overwrite accumulator, or return value.
type CombineFunc func(accumulator, value []byte) ([]byte, error)

// NewCombineFunc returns the equivalent of the Python function "add", "min" or "max", or nil
// for another name. It takes values of a [PairCodec], and is not safe for concurrent use.
func NewCombineFunc(name string) CombineFunc {
	c := new(combiner)
	return map[string]CombineFunc{"add": c.addValues, "min": c.selectMinimum, "max": c.selectMaximum}[name]
}

type combiner struct {
	left, right Reader
	key         []byte
}

func (c *combiner) selectMinimum(accumulator, value []byte) ([]byte, error) {
	if isWrapped(accumulator) || isWrapped(value) {
		return c.combineWrapped(c.selectMinimum, accumulator, value)
	}
	return c.selectValue(accumulator, value, less)
}

func (c *combiner) selectMaximum(accumulator, value []byte) ([]byte, error) {
	if isWrapped(accumulator) || isWrapped(value) {
		return c.combineWrapped(c.selectMaximum, accumulator, value)
	}
	return c.selectValue(accumulator, value, greater)
}

func (c *combiner) readOperands(left, right []byte) {
	c.left.Reset(left)
	c.right.Reset(right)
	c.left.ReadToken()
	c.right.ReadToken()
}

// isNaturalNumber reports whether encoded is an int from 0 to maxSmallDigits digits.
func isNaturalNumber(encoded []byte) bool {
	return uint(len(encoded)-2) < maxSmallDigits && int(encoded[0]) == tagIntBase+len(encoded)-1
}

// addDigits adds the decimal number addend to the one at the end of sum, which must not overflow.
func addDigits(sum, addend []byte) {
	index, carry := len(sum)-1, byte(0)
	for remaining := len(addend) - 1; remaining >= 0 || carry > 0; remaining, index = remaining-1, index-1 {
		digit := sum[index] + carry
		if remaining >= 0 {
			digit += addend[remaining] - '0'
		}
		carry = ('9' - digit) >> 7
		sum[index] = digit - 10*carry
	}
}

func (c *combiner) addValues(accumulator, value []byte) ([]byte, error) {
	if isNaturalNumber(accumulator) && isNaturalNumber(value) {
		if len(value) < len(accumulator) && accumulator[1] < '9' || len(value) == len(accumulator) && accumulator[1]+value[1] < '0'+'9' {
			addDigits(accumulator, value[1:]) // the sum has no more digits
			return accumulator, nil
		}
		return AppendInt(accumulator[:0], parseDigits(accumulator[1:], false)+parseDigits(value[1:], false)), nil
	}
	if isWrapped(accumulator) || isWrapped(value) {
		return c.combineWrapped(c.addValues, accumulator, value)
	}
	c.readOperands(accumulator, value)
	switch a, b := &c.left.Token, &c.right.Token; {
	case a.Kind == Int && b.Kind == Int:
		return AppendInt(accumulator[:0], a.Int+b.Int), nil
	case a.Kind.IsNumber() && b.Kind.IsNumber() && a.Kind != Float && b.Kind != Float:
		sum := a.GetBigInt()
		return appendBigInt(accumulator[:0], sum.Add(sum, b.GetBigInt())), nil
	case a.Kind.IsNumber() && b.Kind.IsNumber():
		x, y := a.GetFloat(), b.GetFloat()
		if a.Kind == BigInt && math.IsInf(x, 0) || b.Kind == BigInt && math.IsInf(y, 0) {
			return nil, fmt.Errorf("%w: operator.add of a float and an int that is too large to convert to float", ErrOperandTypes)
		}
		return appendFloat(accumulator[:0], x+y), nil
	case a.Kind == b.Kind && (a.Kind == Str || a.Kind == Bytes):
		return append(accumulator, value[1:]...), nil
	case a.Kind == b.Kind && (a.Kind == List || a.Kind == Tuple):
		return append(accumulator[:len(accumulator)-1], value[1:]...), nil
	}
	return nil, fmt.Errorf("%w: operator.add cannot add %s and %s", ErrOperandTypes, FormatRepr(accumulator), FormatRepr(value))
}

// GetFloat returns the float that is nearest to a number.
func (t *Token) GetFloat() float64 {
	switch t.Kind {
	case Float:
		return t.Float
	case BigInt:
		value, _ := t.GetBigInt().Float64()
		return value
	}
	return float64(t.Int)
}

// A relation is the outcome of a comparison.
type relation int

const (
	less relation = iota - 1
	equal
	greater
	unordered    // unequal, and neither less nor greater, as NaN is
	incomparable // unequal, and < raises a TypeError
)

// selectValue returns value if it has the expected relation to accumulator, as min and max do.
func (c *combiner) selectValue(accumulator, value []byte, expected relation) ([]byte, error) {
	c.readOperands(value, accumulator)
	kind := c.left.Kind
	switch actual := compareTokens(&c.left, &c.right); {
	case actual == incomparable || kind == None || kind == Dict:
		return nil, fmt.Errorf("%w: min and max cannot compare %s and %s", ErrOperandTypes, FormatRepr(accumulator), FormatRepr(value))
	case actual == expected:
		return value, nil
	}
	return accumulator, nil
}

// compareTokens compares the values that start with the current tokens of a and b. If they
// are equal, it reads both to their ends.
func compareTokens(a, b *Reader) relation {
	switch {
	case a.Kind.IsNumber() && b.Kind.IsNumber():
		return compareNumbers(&a.Token, &b.Token)
	case a.Kind != b.Kind:
		return incomparable
	case a.Kind == Str || a.Kind == Bytes:
		return relation(bytes.Compare(a.Text, b.Text))
	case a.Kind == Dict:
		return compareDicts(a, b)
	case a.Kind == None:
		return equal
	}
	for {
		switch hasLeft, hasRight := a.ReadToken() != End, b.ReadToken() != End; {
		case hasLeft && hasRight:
			if result := compareTokens(a, b); result != equal {
				return result
			}
		case hasLeft:
			return greater
		case hasRight:
			return less
		default:
			return equal
		}
	}
}

func compareNumbers(a, b *Token) relation {
	if a.Kind == Float && b.Kind == Float || a.Kind == Float && math.IsNaN(a.Float) || b.Kind == Float && math.IsNaN(b.Float) {
		return compareOrdered(a.GetFloat(), b.GetFloat())
	}
	if a.Kind == Int && b.Kind == Int {
		return compareOrdered(a.Int, b.Int)
	}
	getExactValue := func(t *Token) *big.Float {
		if t.Kind == Float {
			return big.NewFloat(t.Float)
		}
		return new(big.Float).SetInt(t.GetBigInt())
	}
	return relation(getExactValue(a).Cmp(getExactValue(b)))
}

func compareOrdered[T int64 | float64](a, b T) relation {
	switch {
	case a < b:
		return less
	case a > b:
		return greater
	case a == b:
		return equal
	}
	return unordered
}

// compareDicts returns equal or incomparable. The order of items is irrelevant.
func compareDicts(a, b *Reader) relation {
	listItems := func(r *Reader) (items [][]byte) { // each as a tuple
		for start := r.rest; r.ReadToken() != End; start = r.rest {
			r.SkipElements()
			r.ReadToken()
			r.SkipElements()
			items = append(items, append([]byte{tagTuple}, start[:len(start)-len(r.rest)]...))
		}
		return items
	}
	var c combiner
	leftItems, rightItems := listItems(a), listItems(b)
	for _, left := range leftItems {
		index := slices.IndexFunc(rightItems, func(right []byte) bool {
			c.readOperands(left, right)
			return compareTokens(&c.left, &c.right) == equal
		})
		if index < 0 {
			return incomparable
		}
		rightItems = slices.Delete(rightItems, index, index+1)
	}
	if len(rightItems) > 0 {
		return incomparable
	}
	return equal
}
