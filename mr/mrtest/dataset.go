package mrtest

import (
	"cmp"
	"context"
	"fmt"
	"hash/fnv"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"mapreduce/mr/app"
	"mapreduce/mr/internal/resultformat"
	"mapreduce/mr/internal/typecodec"
)

// minDatasetPartitions is the engine's lower bound for the partitions of a dataset.
const minDatasetPartitions = 10

// A dataset holds the results of one run of a stage.
type dataset struct {
	app.DatasetType
	records []datasetRecord

	partitionCount int
	partition      int // of the key that is being reduced
}

// A datasetRecord is a typed result, a typed key and value, or two strings.
type datasetRecord struct {
	parts     []reflect.Value
	isInteger bool // a record-form value came from EmitInt or Combine
	partition int
}

func (d *dataset) addRecord(isInteger bool, parts ...reflect.Value) {
	record := datasetRecord{isInteger: isInteger, partition: d.partition}
	for _, part := range parts {
		record.parts = append(record.parts, copyValue(part, false))
	}
	d.records = append(d.records, record)
}

// selectPartition makes the next records of r's dataset, if it has one, part of the partition of key.
func (r *jobRun) selectPartition(key reflect.Value) error {
	d := r.results.dataset
	if d == nil || r.app.TotalOrder {
		return nil
	}
	codec, err := typecodec.CompileKey(key.Type())
	if err != nil {
		return err
	}
	encoded := codec.Append(nil, makeAddressable(key).Addr().UnsafePointer())
	if r.app.Partition != nil {
		if d.partition = r.app.Partition(encoded, d.partitionCount); d.partition < 0 || d.partition >= d.partitionCount {
			return fmt.Errorf("the app's Partition returned %d, expected 0 to %d", d.partition, d.partitionCount-1)
		}
		return nil
	}
	hash := fnv.New32a()
	hash.Write(encoded)
	d.partition = int(hash.Sum32()&0x7FFFFFFF) % d.partitionCount
	return nil
}

func (d *dataset) sortByPartition() {
	slices.SortStableFunc(d.records, func(a, b datasetRecord) int { return cmp.Compare(a.partition, b.partition) })
}

// formatLine returns a record that is text, or a record-form pair as it is printed.
func (r datasetRecord) formatLine() string {
	line := r.parts[0].Convert(reflect.TypeFor[string]()).String()
	if len(r.parts) == 2 && r.parts[1].Len() > 0 {
		line += " " + r.parts[1].String()
	}
	return line
}

func (d *dataset) formatLines() string {
	var text strings.Builder
	for _, record := range d.records {
		text.WriteString(record.formatLine() + "\n")
	}
	return text.String()
}

// convertRecord returns a copy of record as the parameter of a Map or Load.
func (d *dataset) convertRecord(record datasetRecord, parameterType reflect.Type) (reflect.Value, error) {
	if parameterType.Kind() != reflect.Pointer {
		return reflect.ValueOf(record.formatLine()).Convert(parameterType), nil
	}
	variable := reflect.New(parameterType.Elem())
	targets := []reflect.Value{variable.Elem()}
	if len(record.parts) == 2 {
		targets = listElements(variable.Elem())
	}
	for index, target := range targets {
		part := copyValue(record.parts[index], false)
		if d.Value == nil && target.CanInt() {
			number, err := strconv.ParseInt(part.String(), 10, 64)
			if err != nil {
				return variable, fmt.Errorf("the value of a record-form stage is read as an int64: %w", err)
			}
			part = reflect.ValueOf(number)
		}
		target.Set(part.Convert(target.Type()))
	}
	return variable, nil
}

// mapDataset calls a typed Map for each record of r's input dataset.
func (r *typedRun) mapDataset(ctx context.Context, t *app.Task, name string, emit func(...reflect.Value)) error {
	for _, record := range r.inputDataset.records {
		argument, err := r.inputDataset.convertRecord(record, r.funcs.Record)
		if err == nil {
			err = callTyped(ctx, r.funcs.Map, t, emit, argument)
		}
		if err != nil {
			return fmt.Errorf("mapping the dataset %s, at the record %.200s: %w", name, fmt.Sprintf("%+v", reflect.Indirect(argument)), err)
		}
	}
	return nil
}

// loadSideInput returns the value that the app builds from d.
func (d *dataset) loadSideInput(ctx context.Context, sideInput app.SideInput) (value any, err error) {
	var arguments []reflect.Value
	for _, record := range d.records {
		argument, err := d.convertRecord(record, sideInput.GetRecordType())
		if err != nil {
			return nil, err
		}
		arguments = append(arguments, argument)
	}
	err = callApp(ctx, func() error {
		records := reflect.MakeFunc(sideInput.Load.Type().In(0), func(yield []reflect.Value) []reflect.Value {
			return makeSequence(sideInput.Load.Type().In(0), arguments).Call(yield) // each loop starts at the first record
		})
		results := sideInput.Load.Call([]reflect.Value{records})
		value = results[0].Interface()
		err, _ := results[1].Interface().(error)
		return err
	})
	return value, err
}

// printRecords adds the records of d to results.
func (d *dataset) printRecords(results *resultList) error {
	if d.Value == nil {
		for _, record := range d.records {
			results.addPair(record.formatLine()+"\n", record.parts[0].String(), record.parts[1].String(), record.isInteger)
		}
		return nil
	}
	if err := results.setParts(listResultParts(d.DatasetType)...); err != nil {
		return err
	}
	for _, record := range d.records {
		results.addParts(record.parts...)
	}
	return nil
}

func listResultParts(t app.DatasetType) []resultformat.Part {
	if t.Key == nil {
		return []resultformat.Part{{Name: "result", Type: t.Value}}
	}
	return []resultformat.Part{{Name: "key", Type: t.Key}, {Name: "value", Type: t.Value}}
}
