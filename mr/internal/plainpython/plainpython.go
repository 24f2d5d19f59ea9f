// Package plainpython is the oracle's way to run a Python app. It finds records with package
// plainrows, and leaves all else to mr_oracle.py, which uses Python's own json, sorted and +.
package plainpython

import (
	"bufio"
	"cmp"
	"context"
	"fmt"
	"hash/fnv"
	"os"
	"strings"
	"sync"

	"mapreduce/mr/internal/manifest"
	"mapreduce/mr/internal/plainrows"
	"mapreduce/mr/internal/python"
	"mapreduce/mr/internal/pyvalue"
)

// An Input is the text of a file.
type Input struct {
	Name, Text    string
	FirstRecordID int64
}

// A Source is what one step reads of the job's inputs.
type Source struct {
	Format  string
	Columns []string
	Inputs  []Input
}

// A Job is an app with its settings.
type Job struct {
	Module         *python.Module
	Sources        []Source // for each step
	Limit          int      // of the records that a step maps; 0 for none
	Params         map[string]string
	Files          []string
	PartitionCount int // of a dataset
}

// A Result has the content of the result file, the counters, and the content of each named output.
type Result struct {
	Output       string
	Counters     map[string]int64
	NamedOutputs map[string]string
}

// The arguments of a read that is not for the records of a step; see mr_oracle.py.
const (
	readStdin      = -1
	readPartitions = -2
)

// Run runs the job.
func (j *Job) Run(ctx context.Context, isMapOnly bool, outputFormat string, top int) (result Result, _ error) {
	request := j.newRequest("write_results", 3)
	request.AddBool(isMapOnly)
	request.AddString(cmp.Or(outputFormat, "text"))
	request.AddInt(int64(top))
	handleResult := python.NewResultHandler(&result.Counters)
	err := j.call(ctx, request, func(kind python.FrameKind, payload []byte) error {
		if kind != python.Items {
			return handleResult(kind, payload)
		}
		var decoder pyvalue.Decoder
		decoder.Reset(payload)
		namedCount := decoder.ReadListLength() / 2
		if result.Output = string(decoder.ReadOptionalBytes()); namedCount > 0 {
			result.NamedOutputs = map[string]string{}
		}
		for range namedCount {
			name := string(decoder.ReadOptionalBytes())
			if _, err := manifest.EscapeOutputName(name); err != nil {
				return err
			}
			result.NamedOutputs[name] = string(decoder.ReadOptionalBytes())
		}
		return decoder.Err()
	})
	return result, err
}

// FindCombinerMistake returns nothing if the combiner changes no result. Otherwise it returns a
// stage, a key, some of its values, and two descriptions of results that should be equal.
func (j *Job) FindCombinerMistake(ctx context.Context) (example []string, _ error) {
	err := j.call(ctx, j.newRequest("find_combiner_mistake", 0), python.NewResultHandler(&example))
	return example, err
}

func (j *Job) newRequest(method string, argumentCount int) *pyvalue.Encoder {
	request := python.NewRequest("run_oracle", 3+argumentCount)
	python.AddEnvironment(request, j.Params, j.Files)
	request.AddString(method)
	return request
}

var getStdin = sync.OnceValue(func() *bufio.Reader { return bufio.NewReader(os.Stdin) })

// readStdinLine returns "" at the end of standard input, and when ctx ends.
func readStdinLine(ctx context.Context) string {
	lines := make(chan string, 1)
	go func() {
		line, _ := getStdin().ReadString('\n')
		lines <- line
	}()
	select {
	case line := <-lines:
		return line
	case <-ctx.Done():
		return ""
	}
}

// call sends request, and answers its reads. An exception leaves the interpreter running.
func (j *Job) call(ctx context.Context, request *pyvalue.Encoder, handle python.FrameHandler) error {
	session, err := j.Module.OpenSession(ctx)
	if err != nil {
		return err
	}
	defer session.Close()
	var appErr error
	var partitions pyvalue.Encoder
	err = session.Call(request, func(kind python.FrameKind, payload []byte) error {
		switch kind {
		case python.Failure:
			exception, err := python.DecodeException(payload)
			appErr = fmt.Errorf("%s: %w", exception.Location, exception)
			return err
		case python.Batch:
			return j.listPartitions(&partitions, payload)
		case python.Read:
			var arguments [1]int
			var reply pyvalue.Encoder
			if err := python.DecodePayload(payload, &arguments); err != nil {
				return err
			}
			if arguments[0] == readStdin {
				reply.AddString(readStdinLine(ctx))
			} else if arguments[0] == readPartitions {
				reply = partitions
			} else if err := j.addRecords(&reply, j.Sources[arguments[0]]); err != nil {
				return err
			}
			session.Reply(reply.Data)
			return nil
		}
		return handle(kind, payload)
	})
	return cmp.Or(err, appErr)
}

// listPartitions sets reply to the engine's partition for each of a marshalled list of pairs.
func (j *Job) listPartitions(reply *pyvalue.Encoder, pairs []byte) error {
	var decoder pyvalue.Decoder
	var codec pyvalue.PairCodec
	decoder.Reset(pairs)
	pairCount := decoder.ReadListLength()
	reply.Reset()
	reply.SetLength(reply.StartList(), pairCount)
	for range pairCount {
		key, value, err := decoder.ReadItem()
		if err != nil {
			return err
		}
		key, _ = codec.EncodePair(&decoder, key, value)
		hash := fnv.New32a()
		hash.Write(key)
		reply.AddInt(int64(hash.Sum32()&0x7FFFFFFF) % int64(j.PartitionCount))
	}
	return decoder.Err()
}

// addRecords adds the input format and a list of records, each a tuple of its file's name, its
// location, its ID and its content.
func (j *Job) addRecords(reply *pyvalue.Encoder, source Source) error {
	format, recordCount := source.Format, 0
	reply.StartTuple(2)
	reply.AddString(format)
	listOffset := reply.StartList()
	isLimitReached := func() bool { return j.Limit > 0 && recordCount == j.Limit }
	for _, in := range source.Inputs {
		file, err := source.splitRecords(in.Text)
		for _, record := range file.Records {
			if isLimitReached() {
				break
			}
			recordCount++
			reply.StartTuple(4)
			reply.AddString(in.Name)
			reply.AddString(fmt.Sprintf("mapping %s:%d, %.200q", in.Name, record.Line, record.Text))
			reply.AddInt(in.FirstRecordID + int64(record.Offset))
			if format == "csv" {
				addCells(reply, file, record)
			} else {
				reply.AddBytes([]byte(record.Text))
			}
		}
		if err != nil && !isLimitReached() {
			return fmt.Errorf("reading %s: %w", in.Name, err)
		}
	}
	reply.SetLength(listOffset, recordCount)
	return nil
}

func (s Source) splitRecords(text string) (*plainrows.File, error) {
	file, offset := new(plainrows.File), 0
	switch s.Format {
	case "raw":
		file.Records = []plainrows.Record{{Line: 1, Text: text}}
	case "lines":
		for line := range strings.Lines(text) {
			content := strings.TrimSuffix(strings.TrimSuffix(line, "\n"), "\r")
			file.Records = append(file.Records, plainrows.Record{Line: len(file.Records) + 1, Offset: offset, Text: content})
			offset += len(line)
		}
	default:
		return plainrows.SplitUntypedFile(text, s.Format, s.Columns)
	}
	return file, nil
}

// addCells adds a list of names with their cells or, as a str, the reason why record is invalid.
func addCells(reply *pyvalue.Encoder, file *plainrows.File, record plainrows.Record) {
	cells, err := file.ListCells(record)
	if err != nil {
		reply.AddString(err.Error())
		return
	}
	reply.SetLength(reply.StartList(), len(cells))
	for _, cell := range cells {
		reply.StartTuple(2)
		reply.AddBytes([]byte(cell[0]))
		reply.AddBytes([]byte(cell[1]))
	}
}
