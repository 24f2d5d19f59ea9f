package output

// This file has the part of a Printer for results that are not plain lines of text:
// typed results, formats with columns, and -top.

import (
	"bytes"
	"errors"
	"io"
	"reflect"
	"strconv"
	"unsafe"

	"mapreduce/mr/internal/ranking"
	"mapreduce/mr/internal/resultformat"
)

var errPairAmongRows = errors.New("the app emits a key and value among typed results, whose columns differ")

// A Shape describes the results of an app.
type Shape struct {
	Style LineStyle
	Parts []resultformat.Part // of typed results; nil for pairs
	// HasIntegerValues means that the values passed to Emit are decimal int64 values.
	HasIntegerValues bool
	// NewEncoder, if set, returns the encoder of the pairs passed to Emit.
	NewEncoder func(resultformat.Format) ResultEncoder
}

// A rowEncoder encodes each result as one row of the output format.
type rowEncoder struct {
	Shape
	options Options

	custom                 ResultEncoder         // from NewEncoder
	parts                  *resultformat.Encoder // nil for pairs
	textPairs, numberPairs *resultformat.Encoder // nil for text
	// The variables that those two encode. As fields, they need no allocation.
	key, value []byte
	number     int64

	top      *ranking.Ranking // nil without -top
	scorer   *resultformat.Scorer
	tieBreak *resultformat.Encoder // gives the ranking key of a typed result, whatever the format

	keyBuffer, payloadBuffer []byte

	forwarder      *Forwarder // if set, it gets the results and nothing is encoded
	forwardedParts []unsafe.Pointer
}

func newRowEncoder(options Options, shape Shape) (_ *rowEncoder, err error) {
	e, format := &rowEncoder{Shape: shape, options: options}, options.getFormat()
	if options.Top > 0 {
		e.top = &ranking.Ranking{Limit: options.Top}
	}
	switch {
	case shape.NewEncoder != nil:
		e.custom = shape.NewEncoder(format)
	case shape.Parts != nil:
		if e.parts, err = resultformat.Compile(format, shape.Parts...); err != nil || e.top == nil {
			return e, err
		}
		if e.tieBreak, err = resultformat.Compile(resultformat.Text, shape.Parts...); err == nil {
			e.scorer, err = e.parts.CompileScorer()
		}
	case !options.IsText():
		key := resultformat.Part{Name: "key", Type: reflect.TypeFor[[]byte]()}
		if e.textPairs, err = resultformat.Compile(format, key, resultformat.Part{Name: "value", Type: key.Type}); err == nil {
			e.numberPairs, err = resultformat.Compile(format, key, resultformat.Part{Name: "value", Type: reflect.TypeFor[int64]()})
		}
	}
	return e, err
}

// CheckShape returns an error if results of shape cannot be written with o.
func (o Options) CheckShape(shape Shape) error {
	_, err := newRowEncoder(o, shape)
	return err
}

func (e *rowEncoder) getHeader() []byte {
	switch {
	case e.custom != nil:
		return e.custom.GetHeader()
	case e.parts != nil:
		return e.parts.GetHeader()
	case e.textPairs != nil:
		return e.textPairs.GetHeader()
	}
	return nil
}

// appendPair appends the row of a pair. In text, printedLine replaces it unless it is nil.
func (e *rowEncoder) appendPair(dst, key, value []byte, isInteger bool, printedLine []byte) ([]byte, error) {
	switch {
	case e.options.IsText() && printedLine != nil:
		return append(dst, printedLine...), nil
	case e.options.IsText():
		return e.Style.appendLine(dst, key, value), nil
	case e.parts != nil:
		return dst, errPairAmongRows
	}
	if e.key = append(e.key[:0], key...); isInteger {
		var err error
		if e.number, err = strconv.ParseInt(string(value), 10, 64); err == nil {
			return e.numberPairs.Append(dst, unsafe.Pointer(&e.key), unsafe.Pointer(&e.number))
		}
	}
	e.value = append(e.value[:0], value...)
	return e.textPairs.Append(dst, unsafe.Pointer(&e.key), unsafe.Pointer(&e.value))
}

// SetParts prepares p, which [NewPrinter] returned, for [Printer.EmitParts].
func (p *Printer) SetParts(parts []resultformat.Part) (err error) {
	p.rows, err = newRowEncoder(Options{}, Shape{Style: p.style, Parts: parts})
	return err
}

// EmitParts prints the typed result whose parts are at the given pointers. It does not retain them.
func (p *Printer) EmitParts(parts ...unsafe.Pointer) {
	switch e := p.rows; {
	case p.err != nil:
	case e.forwarder != nil:
		e.forwardedParts = append(e.forwardedParts[:0], parts...) // so that parts does not escape
		p.err = e.forwarder.Consume(e.forwarder.EncodeParts(e.forwardedParts))
	case e.top == nil:
		p.finishRow(e.parts.Append(p.buf, parts...))
	default:
		if score := e.scorer.GetScore(parts...); !e.top.ExcludesScore(score) {
			e.keyBuffer, _ = e.tieBreak.Append(e.keyBuffer[:0], parts...) // after an error, the row breaks ties
			payload, err := e.parts.Append(e.startPayload(), parts...)
			e.addCandidate(ranking.Entry{Score: score, Key: e.keyBuffer, Payload: payload}, err)
		}
	}
}

func (p *Printer) emitRow(key, value []byte, isInteger bool, printedLine []byte) {
	switch e := p.rows; {
	case p.err != nil:
	case e.forwarder != nil:
		p.err = e.forwarder.Consume(key, value)
	case e.custom != nil:
		p.emitCustomRow(key, value)
	case e.top == nil:
		p.finishRow(e.appendPair(p.buf, key, value, isInteger, printedLine))
	default:
		if score := ranking.ParseScore(value); !e.top.ExcludesScore(score) {
			payload, err := e.appendPair(e.startPayload(), key, value, isInteger, printedLine)
			e.addCandidate(ranking.Entry{Score: score, Key: key, Value: value, Payload: payload}, err)
		}
	}
}

// emitLines splits each line of block at its first tab, and prints it as a row.
func (p *Printer) emitLines(block []byte) {
	for line := range bytes.Lines(block) {
		key, value, _ := bytes.Cut(bytes.TrimSuffix(bytes.TrimSuffix(line, []byte("\n")), []byte("\r")), []byte("\t"))
		p.emitRow(key, value, false, line)
	}
}

func (p *Printer) finishRow(buf []byte, err error) {
	if p.buf, p.err = buf, err; len(buf) >= BlockSize {
		p.Flush()
	}
}

// newResultPrinter returns a printer without a writer.
func newResultPrinter(buf []byte, options Options, shape Shape) (_ *Printer, err error) {
	p := NewPrinter(io.Discard, buf, shape.Style)
	if shape.Parts == nil && shape.NewEncoder == nil && options.IsText() && options.Top == 0 {
		return p, nil
	}
	p.rows, err = newRowEncoder(options, shape)
	return p, err
}

// getHeader returns the header of the results. It is final once one has been printed.
func (p *Printer) getHeader() []byte {
	if p.rows == nil {
		return nil
	}
	return p.rows.getHeader()
}
