// Package hadoop holds the rules by which Hadoop Streaming treats data: how lines become
// pairs and pairs lines, how keys are ordered and partitioned, and the aggregate reducer.
// It does no I/O.
package hadoop

import (
	"cmp"
	"errors"
	"fmt"
	"strconv"
	"strings"
)

// The properties that options of a command line also set.
const (
	ReducesProperty     = "mapreduce.job.reduces"
	InputFormatProperty = "mapred.input.format.class"
	PartitionerProperty = "mapred.partitioner.class"
)

// ErrUnsupported means that a setting would change the results, and is not implemented.
var ErrUnsupported = errors.New("is not supported")

// Settings are the properties of a job that determine its results.
type Settings struct {
	Input Input

	MapInput, ReduceInput, Output          Joiner
	MapOutput, CombineOutput, ReduceOutput Splitter
	Keys                                   KeyCodec

	IgnoresExitStatus bool
	MinSplitSize      int64
}

// ParseSettings interprets properties, which have their current names. hasMapper and
// hasCombiner say whether those steps are programs.
func ParseSettings(properties map[string]string, hasMapper, hasCombiner bool) (*Settings, error) {
	r := &PropertyReader{Properties: properties}
	s := &Settings{
		Input:             r.readInput(),
		MapInput:          r.readJoiner("map"),
		ReduceInput:       r.readJoiner("reduce"),
		MapOutput:         r.readSplitter("map"),
		ReduceOutput:      r.readSplitter("reduce"),
		IgnoresExitStatus: !r.GetBool("stream.non.zero.exit.is.failure", true),
		MinSplitSize:      int64(r.GetCount("mapreduce.input.fileinputformat.split.minsize", 0)),
	}
	if !s.MapInput.OmitsValue {
		s.MapInput.OmitsKey = r.GetBool("stream.map.input.ignoreKey", s.Input.isPlainText())
	}
	s.Output = Joiner{Separator: r.getSeparator("mapreduce.output.textoutputformat.separator"), OmitsValue: s.ReduceOutput.FieldCount == 0}
	reduces := r.GetCount(ReducesProperty, 1)
	if reduces == 0 {
		s.Output.OmitsValue = s.MapOutput.FieldCount == 0
	}

	// Hadoop splits a combiner's lines as a reducer's. By default that truncates a key of
	// several fields, and the order would then depend on the number of map tasks.
	s.CombineOutput = s.ReduceOutput
	if r.Get("stream.num.reduce.output.key.fields") == "" && s.ReduceOutput.FieldCount > 0 && string(s.ReduceOutput.Separator) == string(s.MapOutput.Separator) {
		s.CombineOutput.FieldCount = s.MapOutput.FieldCount
	}
	s.Keys = r.readKeyCodec(!hasMapper && s.Input.HasOffsetKeys())
	if hasCombiner && reduces > 1 {
		s.Keys.storedPartitionCount = reduces
	}
	return s, r.Err
}

// A PropertyReader reads typed properties, and records the first error. An empty property
// counts as unset.
type PropertyReader struct {
	Properties map[string]string
	Err        error
}

// Get returns the property name without surrounding white space.
func (r *PropertyReader) Get(name string) string { return strings.TrimSpace(r.Properties[name]) }

// GetCount returns the non-negative integer property name.
func (r *PropertyReader) GetCount(name string, defaultValue int) int {
	if r.Get(name) == "" {
		return defaultValue
	}
	count, err := strconv.Atoi(r.Get(name))
	if err != nil || count < 0 {
		r.recordError(fmt.Errorf("%s is %q, expected an integer of at least 0", describeProperty(name), r.Get(name)))
		return defaultValue
	}
	return count
}

// GetBool returns the property name if it is true or false, and otherwise defaultValue.
func (r *PropertyReader) GetBool(name string, defaultValue bool) bool {
	value := strings.ToLower(r.Get(name))
	return value == "true" || defaultValue && value != "false"
}

// GetClass returns the simple name of the class in the property name, which must be one of
// Hadoop's own and among supported. The default is supported[0].
func (r *PropertyReader) GetClass(name string, supported ...string) string {
	class := cmp.Or(r.Get(name), supported[0])
	for _, simpleName := range supported {
		if IsClass(class, simpleName) {
			return simpleName
		}
	}
	r.Reject(name, "expected "+strings.Join(supported, " or "))
	return supported[0]
}

// IsClass reports whether class names Hadoop's class simpleName, in any of its packages.
func IsClass(class, simpleName string) bool {
	return class == simpleName || strings.HasPrefix(class, "org.apache.hadoop.") && strings.HasSuffix(class, "."+simpleName)
}

// Reject records an [ErrUnsupported] for the property name.
func (r *PropertyReader) Reject(name, advice string) {
	r.recordError(fmt.Errorf("%s=%s %w: %s", describeProperty(name), r.Properties[name], ErrUnsupported, advice))
}

// describeProperty returns name, after the option that also sets that property, if any.
func describeProperty(name string) string {
	options := map[string]string{ReducesProperty: "-numReduceTasks", InputFormatProperty: "-inputformat", PartitionerProperty: "-partitioner", "stream.map.input": "-io"}
	if option, exists := options[name]; exists {
		return option + " or " + name
	}
	return name
}

func (r *PropertyReader) recordError(err error) { r.Err = cmp.Or(r.Err, err) }

func (r *PropertyReader) getSeparator(name string) string { return cmp.Or(r.Properties[name], "\t") }

// isKeyOnly reports whether the property name, which selects a protocol, omits values.
func (r *PropertyReader) isKeyOnly(name string) bool {
	protocol := strings.ToLower(r.Get(name))
	if protocol == "typedbytes" || protocol == "rawbytes" {
		r.Reject(name, "expected text or keyonlytext")
	}
	return protocol == "keyonlytext"
}

func (r *PropertyReader) readJoiner(step string) Joiner {
	return Joiner{Separator: r.getSeparator("stream." + step + ".input.field.separator"), OmitsValue: r.isKeyOnly("stream." + step + ".input")}
}

func (r *PropertyReader) readSplitter(step string) Splitter {
	if r.isKeyOnly("stream." + step + ".output") {
		return Splitter{}
	}
	return Splitter{
		Separator:  []byte(r.getSeparator("stream." + step + ".output.field.separator")),
		FieldCount: max(r.GetCount("stream.num."+step+".output.key.fields", 1), 1),
	}
}

func (r *PropertyReader) readInput() (input Input) {
	switch r.GetClass(InputFormatProperty, "TextInputFormat", "KeyValueTextInputFormat", "NLineInputFormat") {
	case "KeyValueTextInputFormat":
		separator := r.getSeparator("mapreduce.input.keyvaluelinerecordreader.key.value.separator")
		input.KeyValue = Splitter{Separator: []byte(separator[:1]), FieldCount: 1}
	case "NLineInputFormat":
		input.LinesPerMapper = max(r.GetCount("mapreduce.input.lineinputformat.linespermap", 1), 1)
	}
	return input
}

// readKeyCodec reads the comparator and the partitioner. Without their class, their options
// have no effect. hasOffsetKeys means that keys are Hadoop's integers, and not text.
func (r *PropertyReader) readKeyCodec(hasOffsetKeys bool) KeyCodec {
	codec := KeyCodec{hashKey: hashText}
	if hasOffsetKeys {
		codec = KeyCodec{hashKey: hashOffset, order: keyFields{specs: []keySpec{{startField: 1, startByte: 1, isNumeric: true}}}}
	}
	if r.GetClass("mapreduce.job.output.key.comparator.class", "Text$Comparator", "KeyFieldBasedComparator") == "KeyFieldBasedComparator" {
		codec.order = r.readKeyFields("mapreduce.partition.keycomparator.options")
	}
	if r.GetClass(PartitionerProperty, "HashPartitioner", "KeyFieldBasedPartitioner") == "KeyFieldBasedPartitioner" {
		const countProperty = "num.key.fields.for.partition"
		fields := keyFields{separator: []byte(r.getSeparator(keySeparatorProperty))}
		if r.Get(countProperty) == "" {
			fields = r.readKeyFields("mapreduce.partition.keypartitioner.options")
		} else if count := r.GetCount(countProperty, 0); count > 0 {
			fields.specs = []keySpec{{startField: 1, startByte: 1, endField: count}}
		}
		codec.hashKey = fields.hashKey
	}
	return codec
}

const keySeparatorProperty = "mapreduce.map.output.key.field.separator"

func (r *PropertyReader) readKeyFields(name string) keyFields {
	specs, err := parseKeySpecs(r.Properties[name])
	if err != nil {
		r.recordError(fmt.Errorf("%s: %w", name, err))
	}
	return keyFields{specs: specs, separator: []byte(r.getSeparator(keySeparatorProperty))}
}
