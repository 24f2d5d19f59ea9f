package hadoop

import (
	"bytes"
	"errors"
	"fmt"
	"iter"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
)

// An aggregator is one type of the aggregate package.
type aggregator struct {
	name      string
	aggregate func(values iter.Seq[[]byte]) (report []byte, err error)
	// isAssociative means that the aggregate of the reports of parts is that of the whole.
	isAssociative bool
}

var aggregators = []aggregator{
	{"LongValueSum", foldIntegers(addIntegers), true},
	{"LongValueMax", foldIntegers(func(a, b int64) (int64, error) { return max(a, b), nil }), true},
	{"LongValueMin", foldIntegers(func(a, b int64) (int64, error) { return min(a, b), nil }), true},
	{"StringValueMax", selectString(+1), true},
	{"StringValueMin", selectString(-1), true},
	{"DoubleValueSum", sumFloats, false},
	{"UniqValueCount", countDistinct, false},
	{"ValueHistogram", describeHistogram, false},
}

func findAggregator(key []byte) (_ *aggregator, id []byte, _ error) {
	name, id, hasType := bytes.Cut(key, []byte(":"))
	for i := range aggregators {
		if hasType && len(name) == len(aggregators[i].name) && strings.EqualFold(string(name), aggregators[i].name) {
			return &aggregators[i], id, nil
		}
	}
	var names []string
	for _, a := range aggregators {
		names = append(names, a.name)
	}
	return nil, nil, errors.New("expected TYPE:ID, where TYPE is one of " + strings.Join(names, ", "))
}

// Aggregate returns the result of the aggregate reducer for key, which is TYPE:ID, and its
// one or more values.
func Aggregate(key []byte, values iter.Seq[[]byte]) (id, report []byte, err error) {
	a, id, err := findAggregator(key)
	if err == nil {
		report, err = a.aggregate(values)
	}
	if err != nil {
		return nil, nil, fmt.Errorf("aggregating key %.200q: %w", key, err)
	}
	return id, report, nil
}

// CanCombine reports whether a report of [Aggregate] for key can replace its values.
func CanCombine(key []byte) bool {
	a, _, err := findAggregator(key)
	return err == nil && a.isAssociative
}

func parseInteger(value []byte) (int64, error) {
	number, err := strconv.ParseInt(string(value), 10, 64)
	if err != nil {
		return 0, fmt.Errorf("the value is %.200q, expected a 64-bit integer", value)
	}
	return number, nil
}

func addIntegers(a, b int64) (int64, error) {
	if sum := a + b; sum > a == (b > 0) {
		return sum, nil
	}
	return 0, fmt.Errorf("adding %d to %d overflows 64 bits", b, a)
}

func foldIntegers(fold func(a, b int64) (int64, error)) func(iter.Seq[[]byte]) ([]byte, error) {
	return func(values iter.Seq[[]byte]) ([]byte, error) {
		result, isFirst := int64(0), true
		for value := range values {
			number, err := parseInteger(value)
			if err == nil && !isFirst {
				number, err = fold(result, number)
			}
			if err != nil {
				return nil, err
			}
			result, isFirst = number, false
		}
		return strconv.AppendInt(nil, result, 10), nil
	}
}

// selectString returns the aggregate that keeps the last (+1) or first (-1) value in byte order.
func selectString(direction int) func(iter.Seq[[]byte]) ([]byte, error) {
	return func(values iter.Seq[[]byte]) (selected []byte, _ error) {
		isFirst := true
		for value := range values {
			if isFirst || bytes.Compare(value, selected) == direction {
				selected, isFirst = append(selected[:0], value...), false
			}
		}
		return selected, nil
	}
}

func sumFloats(values iter.Seq[[]byte]) ([]byte, error) {
	var sum float64
	for value := range values {
		number, err := strconv.ParseFloat(string(bytes.TrimSpace(value)), 64)
		if errors.Is(err, strconv.ErrSyntax) {
			return nil, fmt.Errorf("the value is %.200q, expected a number", value)
		}
		sum += number
	}
	return []byte(formatDouble(sum)), nil
}

func countDistinct(values iter.Seq[[]byte]) ([]byte, error) {
	distinct := map[string]struct{}{}
	for value := range values {
		distinct[string(value)] = struct{}{}
	}
	return []byte(strconv.Itoa(len(distinct))), nil
}

// describeHistogram counts each distinct value, which may end in a tab and a weight. It
// reports the number of counts, and their minimum, median, maximum, mean and standard deviation.
func describeHistogram(values iter.Seq[[]byte]) (_ []byte, err error) {
	countsByValue, total := map[string]int64{}, int64(0)
	for value := range values {
		weight := int64(1)
		if tab := bytes.LastIndexByte(value, '\t'); tab >= 0 {
			if weight, err = parseInteger(value[tab+1:]); err != nil {
				return nil, err
			}
			value = value[:tab]
		}
		if total, err = addIntegers(total, weight); err != nil {
			return nil, err
		}
		countsByValue[string(value)] += weight
	}
	counts := slices.Sorted(maps.Values(countsByValue))
	mean, sumOfSquares := float64(total)/float64(len(counts)), 0.0
	for _, count := range counts {
		difference := float64(count) - mean
		sumOfSquares += float64(difference * difference) // the conversion prevents a fused multiply-add
	}
	return fmt.Appendf(nil, "%d\t%d\t%d\t%d\t%s\t%s", len(counts), counts[0], counts[len(counts)/2], counts[len(counts)-1],
		formatDouble(mean), formatDouble(math.Sqrt(sumOfSquares/float64(len(counts))))), nil
}

// formatDouble formats number as Java does: with a fraction, and with an exponent unless
// its magnitude is at least 0.001 and below 10,000,000.
func formatDouble(number float64) string {
	magnitude := math.Abs(number)
	switch {
	case math.IsNaN(number):
		return "NaN"
	case math.IsInf(number, 1):
		return "Infinity"
	case math.IsInf(number, -1):
		return "-Infinity"
	case magnitude == 0 || 1e-3 <= magnitude && magnitude < 1e7:
		return ensureFraction(strconv.FormatFloat(number, 'f', -1, 64))
	}
	mantissa, exponentText, _ := strings.Cut(strconv.FormatFloat(number, 'e', -1, 64), "e")
	exponent, _ := strconv.Atoi(exponentText)
	return ensureFraction(mantissa) + "E" + strconv.Itoa(exponent)
}

func ensureFraction(decimal string) string {
	if strings.Contains(decimal, ".") {
		return decimal
	}
	return decimal + ".0"
}
