package program

// A dataset of a Python app has each result as [pyvalue.Decoder.ReadItem] returns it.

import (
	"cmp"
	"fmt"
	"reflect"
	"sync/atomic"
	"unsafe"

	"mapreduce/mr/app"
	"mapreduce/mr/internal/apptask"
	"mapreduce/mr/internal/pyformat"
	"mapreduce/mr/internal/python"
	"mapreduce/mr/internal/pyvalue"
	"mapreduce/mr/internal/typecodec"
)

// MapDataset implements [DatasetMapper].
func (p *pythonProgram) MapDataset(attempt *Attempt, name string, readPairs PairIterator, sink Sink) error {
	m, err := p.startMapper(attempt, sink)
	if err != nil {
		return err
	}
	origin := &pyformat.Origin{Name: name, ReportBadRecord: func(keySize int64, text []byte, cause error) error {
		record := pyvalue.FormatRepr(text[keySize:])
		if keySize > 0 {
			record = fmt.Sprintf("(%s, %s)", pyvalue.FormatRepr(text[:keySize]), record)
		}
		return fmt.Errorf("%s, %s: %w", formatDatasetLocation(name), record, cause)
	}}
	err = readPairs(func(key, value []byte) error {
		m.batch.AddResult(origin, key, value)
		return m.sendFullBatch()
	})
	return cmp.Or(err, p.FinishMap())
}

// A pythonSideInput is a whole dataset, as a marshalled list.
type pythonSideInput struct {
	version int64 // unique in this process
	records []byte
}

var sideInputCount atomic.Int64

// loadPythonSideInput is a [SideInputLoader].
func loadPythonSideInput(readPairs PairIterator) (any, error) {
	var encoder pyvalue.Encoder
	listOffset, recordCount := encoder.StartList(), 0
	err := readPairs(func(key, value []byte) error {
		encoder.AddItem(key, value)
		recordCount++
		return nil
	})
	encoder.SetLength(listOffset, recordCount)
	return pythonSideInput{sideInputCount.Add(1), encoder.Data}, err
}

// offerSideInputs adds the version of each dataset of env to request. It returns the handler
// of request, which sends those that the interpreter lacks.
func offerSideInputs(session *python.Session, request *pyvalue.Encoder, env *apptask.Env) python.FrameHandler {
	request.StartDict()
	for name, dataset := range env.Datasets {
		request.AddString(name)
		request.AddInt(dataset.(pythonSideInput).version)
	}
	request.EndDict()
	handleResult := python.NewResultHandler(new(struct{}))
	return func(kind python.FrameKind, payload []byte) error {
		if kind != python.Read {
			return handleResult(kind, payload)
		}
		var name [1]string
		err := python.DecodePayload(payload, &name)
		if err == nil {
			session.Reply(env.Datasets[name[0]].(pythonSideInput).records)
		}
		return err
	}
}

// NewIDConverter returns a function that converts a result of a stage of a, which must be a
// record ID, to an int64 key of package typecodec. That key is valid until the next call.
func NewIDConverter(a *app.App) func(result []byte) ([]byte, error) {
	if a.GetPythonModule() == nil {
		return func(result []byte) ([]byte, error) { return result, nil }
	}
	codec, _ := typecodec.CompileKey(reflect.TypeFor[int64]()) // the type is valid
	var reader pyvalue.Reader
	var key []byte
	id := new(int64)
	return func(result []byte) ([]byte, error) {
		reader.Reset(result)
		if kind := reader.ReadToken(); kind == pyvalue.Int {
			*id = reader.Int
		} else if kind == pyvalue.BigInt && reader.GetBigInt().IsInt64() {
			*id = reader.GetBigInt().Int64()
		} else {
			err := fmt.Errorf("the dataset of ONLY or EXCEPT has %s, expected only record IDs", pyvalue.FormatRepr(result))
			return nil, &apptask.Error{Err: apptask.MarkPermanent(err)}
		}
		key = codec.Append(key[:0], unsafe.Pointer(id))
		return key, nil
	}
}
