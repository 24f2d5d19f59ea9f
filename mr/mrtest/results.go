package mrtest

import (
	"cmp"
	"encoding"
	"encoding/json"
	"errors"
	"math"
	"math/big"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unsafe"

	"mapreduce/mr/internal/resultformat"
)

// A resultList collects the results of a job, and encodes them as its result file.
type resultList struct {
	format  resultformat.Format
	top     int
	results []result
	dataset *dataset // if not nil, it receives the results instead

	encoder        *resultformat.Encoder // for two strings, until setParts is called
	textEncoder    *resultformat.Encoder // for the same parts, in the text format
	integerEncoder *resultformat.Encoder // for a string and an int64
}

// A result is a line of the result file, and its rank for Job.Top.
type result struct {
	line       string
	err        error      // why there is no line
	score      *big.Float // nil if the result has no number
	key, value string     // break ties
}

var errNoNumericColumn = errors.New("-top ranks results by their last numeric column, but they have none")

func newResultList(job Job) (_ *resultList, err error) {
	l := &resultList{top: job.Top}
	if l.format, err = resultformat.Parse(job.OutputFormat); err != nil {
		return nil, err
	}
	key := resultformat.Part{Name: "key", Type: reflect.TypeFor[string]()}
	if l.encoder, err = resultformat.Compile(l.format, key, resultformat.Part{Name: "value", Type: key.Type}); err == nil {
		l.integerEncoder, err = resultformat.Compile(l.format, key, resultformat.Part{Name: "value", Type: reflect.TypeFor[int64]()})
	}
	return l, err
}

// setParts sets the types that addParts takes.
func (l *resultList) setParts(parts ...resultformat.Part) (err error) {
	if l.top > 0 && !slices.ContainsFunc(parts, func(p resultformat.Part) bool { return len(listScores(reflect.Zero(p.Type))) > 0 }) {
		return errNoNumericColumn
	}
	if l.encoder, err = resultformat.Compile(l.format, parts...); err == nil {
		l.textEncoder, err = resultformat.Compile(resultformat.Text, parts...)
	}
	return err
}

func encodeLine(encoder *resultformat.Encoder, parts ...reflect.Value) (string, error) {
	var pointers []unsafe.Pointer
	for _, part := range parts {
		pointers = append(pointers, makeAddressable(part).Addr().UnsafePointer())
	}
	line, err := encoder.Append(nil, pointers...)
	return string(line), err
}

// addPair adds an untyped result, whose form in the text format is line.
func (l *resultList) addPair(line, key, value string, isInteger bool) {
	if l.dataset != nil {
		l.dataset.addRecord(isInteger, reflect.ValueOf(key), reflect.ValueOf(value))
		return
	}
	r := result{line: line, key: key, value: value}
	if l.format != resultformat.Text && isInteger {
		r.line, r.err = encodeLine(l.integerEncoder, reflect.ValueOf(key), reflect.ValueOf(mustParseInteger(value)))
	} else if l.format != resultformat.Text {
		r.line, r.err = encodeLine(l.encoder, reflect.ValueOf(key), reflect.ValueOf(value))
	}
	if l.top > 0 {
		r.score = parseScore(value)
	}
	l.results = append(l.results, r)
}

// addLines adds what a command has printed.
func (l *resultList) addLines(text string) {
	for line := range strings.Lines(text) {
		key, value, _ := strings.Cut(trimLineEnd(line), "\t")
		l.addPair(line, key, value, false)
	}
}

// addParts adds a typed result, or a typed key and value.
func (l *resultList) addParts(parts ...reflect.Value) {
	if l.dataset != nil {
		l.dataset.addRecord(false, parts...)
		return
	}
	var r result
	if r.line, r.err = encodeLine(l.encoder, parts...); l.top > 0 {
		r.key, _ = encodeLine(l.textEncoder, parts...) // r.err has any error
		for _, part := range parts {
			for _, score := range listScores(part) {
				r.score = score
			}
		}
	}
	l.results = append(l.results, r)
}

// formatFile returns the content of the result file.
func (l *resultList) formatFile() (string, error) {
	if l.top > 0 {
		slices.SortFunc(l.results, func(a, b result) int {
			return cmp.Or(compareScores(b.score, a.score), cmp.Compare(a.key, b.key), cmp.Compare(a.value, b.value), cmp.Compare(a.line, b.line))
		})
		l.results = l.results[:min(l.top, len(l.results))]
	}
	var text strings.Builder
	text.Write(l.encoder.GetHeader())
	for _, r := range l.results {
		if r.err != nil {
			return "", r.err
		}
		text.WriteString(r.line)
	}
	return text.String(), nil
}

func compareScores(a, b *big.Float) int {
	if a == nil || b == nil {
		return compareBools(a != nil, b != nil)
	}
	return a.Cmp(b)
}

var leadingNumber = regexp.MustCompile(`^[-+.]*\d[^ \t]*`)

// parseScore returns the number that is the first word of value, or nil.
func parseScore(value string) *big.Float {
	word := leadingNumber.FindString(value)
	if n, err := strconv.ParseInt(word, 10, 64); err == nil {
		return new(big.Float).SetInt64(n)
	}
	if x, err := strconv.ParseFloat(word, 64); err == nil {
		return big.NewFloat(x)
	}
	return nil
}

// listScores returns the value of each numeric column of v, which is nil for NaN or a nil pointer.
func listScores(v reflect.Value) (scores []*big.Float) {
	pointer := reflect.PointerTo(v.Type())
	switch {
	case pointer.Implements(reflect.TypeFor[json.Marshaler]()) || pointer.Implements(reflect.TypeFor[encoding.TextMarshaler]()):
	case v.CanInt():
		return []*big.Float{new(big.Float).SetInt64(v.Int())}
	case v.CanUint():
		return []*big.Float{new(big.Float).SetUint64(v.Uint())}
	case v.CanFloat() && math.IsNaN(v.Float()):
		return []*big.Float{nil}
	case v.CanFloat():
		return []*big.Float{big.NewFloat(v.Float())}
	case v.Kind() == reflect.Struct:
		for field, value := range v.Fields() {
			name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
			isNestedObject := value.Kind() == reflect.Struct && (!field.Anonymous || name != "")
			if field.Name != "_" && field.Tag.Get("json") != "-" && !isNestedObject {
				scores = append(scores, listScores(value)...)
			}
		}
	case v.Kind() != reflect.Pointer || v.Type().Elem().Kind() == reflect.Struct || v.Type().Elem().Kind() == reflect.Pointer:
	case v.IsNil():
		return make([]*big.Float, len(listScores(reflect.Zero(v.Type().Elem()))))
	default:
		return listScores(v.Elem())
	}
	return scores
}
