package program

// This file has the part of a typedProgram that writes and reads datasets.

import (
	"cmp"
	"errors"
	"fmt"
	"reflect"
	"strconv"
	"unsafe"

	"mapreduce/mr/app"
	"mapreduce/mr/internal/adapter"
	"mapreduce/mr/internal/apptask"
	"mapreduce/mr/internal/output"
	"mapreduce/mr/internal/typecodec"
)

// compileResultCodecs returns a codec for each part of the results: one for a result, two for a pair.
func (p *typedProgram) compileResultCodecs() ([]*typecodec.Codec, error) {
	if p.funcs.Result == nil {
		return []*typecodec.Codec{p.keyCodec, p.valueCodec}, nil
	}
	codec, err := typecodec.CompileValue(p.funcs.Result)
	if err != nil {
		return nil, &apptask.Error{Err: fmt.Errorf("storing the stage's results as a dataset: %w", err)}
	}
	return []*typecodec.Codec{codec}, nil
}

func (p *typedProgram) NewPartsEncoder() (func(parts []unsafe.Pointer) (key, value []byte), error) {
	codecs, err := p.compileResultCodecs()
	var key, value []byte
	return func(parts []unsafe.Pointer) (_, _ []byte) {
		last := len(parts) - 1
		if last > 0 {
			key = codecs[0].Append(key[:0], parts[0])
		}
		value = codecs[last].Append(value[:0], parts[last])
		return key, value
	}, err
}

func (p *typedProgram) PrintDataset(readPairs PairIterator, printer *output.Printer) error {
	codecs, err := p.compileResultCodecs()
	if err != nil {
		return err
	}
	var parts []unsafe.Pointer
	for _, part := range p.GetResultParts(false) {
		parts = append(parts, reflect.New(part.Type).UnsafePointer())
	}
	return readPairs(func(key, value []byte) (err error) {
		last := len(parts) - 1
		if last > 0 {
			err = codecs[0].Decode(key, parts[0])
		}
		if err = cmp.Or(err, codecs[last].Decode(value, parts[last])); err != nil {
			return err
		}
		printer.EmitParts(parts...)
		return printer.Err()
	})
}

func (p *typedProgram) MapDataset(attempt *Attempt, name string, readPairs PairIterator, sink Sink) error {
	return p.runMap(attempt, "", sink, func(task *app.Task, emit adapter.FuncValue, _ *adapter.Stage) error {
		var record unsafe.Pointer
		var callMap func() error
		switch p.funcs.Record.Kind() {
		case reflect.Pointer:
			mapPointer := bindMap[unsafe.Pointer](p.funcs.Map, task)
			callMap = func() error { return mapPointer(record, emit) }
		case reflect.String:
			mapString := bindMap[string](p.funcs.Map, task)
			callMap = func() error { return mapString(*(*string)(record), emit) }
		default:
			mapBytes := bindMap[[]byte](p.funcs.Map, task)
			callMap = func() error { return mapBytes(*(*[]byte)(record), emit) }
		}
		const recordsPerCheck = 256
		var recordCount uint
		return readPairs(func(key, value []byte) (err error) {
			if record, err = p.records.decodeRecord(key, value); err != nil {
				return err
			}
			attempt.Tracker.Mark()
			if err := apptask.CallApp(callMap); err != nil {
				text := fmt.Sprintf("%+v", reflect.NewAt(p.records.recordType, record).Elem())
				return fmt.Errorf("%s, at the record %.200s: %w", formatDatasetLocation(name), text, err)
			}
			if recordCount++; recordCount%recordsPerCheck == 0 {
				return cmp.Or(apptask.GetTaskError(task), attempt.CheckSink(sink))
			}
			return nil
		})
	})
}

// A recordDecoder turns the pairs of a dataset into variables of one type.
type recordDecoder struct {
	recordType reflect.Type
	decode     func(key, value []byte, record unsafe.Pointer) error

	allowsReuse bool // nobody retains a record
	slab        unsafe.Pointer
	freeCount   uintptr // of records at the start of slab
	decodedSize int     // of the pairs of the other records, whose memory slab keeps alive
}

// newRecordDecoder requires that [app.App.Validate] has accepted parameterType for datasetType.
func newRecordDecoder(datasetType app.DatasetType, parameterType reflect.Type) (*recordDecoder, error) {
	d := &recordDecoder{recordType: parameterType}
	if parameterType.Kind() == reflect.Pointer {
		d.recordType = parameterType.Elem()
	}
	if datasetType.Key == nil && (datasetType.Value != nil || parameterType.Kind() != reflect.Pointer) {
		codec, err := typecodec.CompileValue(d.recordType)
		var line []byte
		d.decode = func(key, value []byte, record unsafe.Pointer) error {
			if len(key) > 0 {
				line = appendPairAsLine(line[:0], key, value)
				value = line
			}
			return codec.Decode(value, record)
		}
		return d, err
	}
	keyField, valueField := d.recordType.Field(0), d.recordType.Field(1)
	keyCodec, keyErr := typecodec.CompileKey(keyField.Type)
	valueCodec, valueErr := typecodec.CompileValue(valueField.Type)
	decodeValue := valueCodec.Decode
	if datasetType.Value == nil && valueField.Type.Kind() == reflect.Int64 {
		decodeValue = decodeDecimal
	}
	d.decode = func(key, value []byte, record unsafe.Pointer) error {
		if err := keyCodec.Decode(key, record); err != nil {
			return err
		}
		return decodeValue(value, unsafe.Add(record, valueField.Offset))
	}
	return d, cmp.Or(keyErr, valueErr)
}

func decodeDecimal(text []byte, variable unsafe.Pointer) (err error) {
	if *(*int64)(variable), err = strconv.ParseInt(string(text), 10, 64); err != nil {
		return &apptask.Error{Err: fmt.Errorf("the value %.200q of a record-form stage is read as an int64: %w", text, errors.Unwrap(err))}
	}
	return nil
}

// decodeRecord returns the address of the record of a pair.
func (d *recordDecoder) decodeRecord(key, value []byte) (record unsafe.Pointer, _ error) {
	const slabSize, maxDecodedSize = 8 << 10, 256 << 10
	size := d.recordType.Size()
	if d.freeCount == 0 || d.decodedSize > maxDecodedSize {
		d.freeCount, d.decodedSize = slabSize/(size+1)+1, 0
		d.slab = reflect.MakeSlice(reflect.SliceOf(d.recordType), int(d.freeCount), int(d.freeCount)).UnsafePointer()
	}
	if record = unsafe.Add(d.slab, (d.freeCount-1)*size); !d.allowsReuse {
		d.freeCount, d.decodedSize = d.freeCount-1, d.decodedSize+len(key)+len(value)
	}
	return record, d.decode(key, value, record)
}

// A SideInputLoader returns the value that an app builds from a dataset.
type SideInputLoader func(readPairs PairIterator) (any, error)

var errLoadEnded = errors.New("the app has left its loop over the records")

// NewSideInputLoader returns the loader of a side input of the valid app a.
func NewSideInputLoader(a *app.App, sideInput app.SideInput) (SideInputLoader, error) {
	if a.GetPythonModule() != nil {
		return loadPythonSideInput, nil
	}
	datasetType, _ := a.FindDatasetType(sideInput.From)
	decoder, err := newRecordDecoder(datasetType, sideInput.GetRecordType())
	return func(readPairs PairIterator) (value any, _ error) {
		var readErr error
		records := func(yield func(unsafe.Pointer) bool) {
			readErr = cmp.Or(readErr, readPairs(func(key, value []byte) error {
				record, err := decoder.decodeRecord(key, value)
				if err == nil && !yield(record) {
					return errLoadEnded
				}
				return err
			}))
			if readErr == errLoadEnded { // only the end of a file shows that its records were intact
				readErr = readPairs(func(_, _ []byte) error { return nil })
			}
		}
		err := apptask.CallApp(func() error {
			results := sideInput.Load.Call([]reflect.Value{reflect.NewAt(sideInput.Load.Type().In(0), unsafe.Pointer(&records)).Elem()})
			value = results[0].Interface()
			err, _ := results[1].Interface().(error)
			return err
		})
		if err = cmp.Or(readErr, err); err != nil {
			return nil, fmt.Errorf("loading the side input %s: %w", sideInput.From, err)
		}
		return value, nil
	}, err
}
