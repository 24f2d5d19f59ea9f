package streaming

import (
	"cmp"
	"encoding/xml"
	"fmt"
	"math"
	"os"
	"slices"
	"strings"
	"time"

	"mapreduce/mr"
	"mapreduce/mr/internal/hadoop"
)

// ErrUnsupported means that an option or property would change the results, and is not implemented.
var ErrUnsupported = hadoop.ErrUnsupported

// unsupportedProperties change the results if they have any value but the one here.
var unsupportedProperties = [][2]string{
	{"textinputformat.record.delimiter", ""},
	{"mapreduce.input.linerecordreader.line.maxlength", "2147483647"},
	{"mapreduce.input.pathFilter.class", ""},
	{"mapreduce.job.output.group.comparator.class", ""},
	{"mapred.mapper.class", ""},
	{"mapred.combiner.class", ""},
	{"mapred.reducer.class", ""},
	{"stream.io.identifier.resolver.class", ""},
	{"stream.stderr.reporter.prefix", "reporter:"},
}

// collectProperties returns the properties under their current names. In increasing
// precedence they come from -conf, -D, -jobconf and the options that stand for one.
func (o *Options) collectProperties() (map[string]string, error) {
	properties := map[string]string{hadoop.ReducesProperty: "1"}
	setProperty := func(name, value string) { properties[hadoop.GetCurrentName(strings.TrimSpace(name))] = value }
	for _, path := range o.configurationFiles {
		if err := readConfiguration(path, setProperty); err != nil {
			return nil, fmt.Errorf("reading -conf %s: %w", path, err)
		}
	}
	for _, definition := range slices.Concat(o.definitions, o.overridingDefinitions) {
		name, value, hasValue := strings.Cut(definition, "=")
		if !hasValue {
			return nil, fmt.Errorf("invalid property %q, expected NAME=VALUE without spaces around =", definition)
		}
		setProperty(name, value)
	}
	delete(properties, hadoop.InputFormatProperty) // Hadoop Streaming always replaces it
	for name, value := range map[string]string{
		hadoop.ReducesProperty: o.reduceCount, hadoop.PartitionerProperty: o.partitioner, hadoop.InputFormatProperty: o.inputFormat,
		"stream.map.input": o.protocol, "stream.map.output": o.protocol, "stream.reduce.input": o.protocol, "stream.reduce.output": o.protocol,
	} {
		if value != "" {
			setProperty(name, value)
		}
	}
	if o.reducer == "NONE" {
		properties[hadoop.ReducesProperty] = "0"
	}
	return properties, nil
}

func readConfiguration(path string, setProperty func(name, value string)) error {
	content, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	var configuration struct {
		XMLName    xml.Name `xml:"configuration"`
		Properties []struct {
			Name  string `xml:"name"`
			Value string `xml:"value"`
		} `xml:"property"`
	}
	err = xml.Unmarshal(content, &configuration)
	for _, property := range configuration.Properties {
		setProperty(property.Name, property.Value)
	}
	return err
}

// applyProperties sets the fields of job that properties determine. It rejects the
// properties and options that are not supported.
func (o *Options) applyProperties(properties map[string]string, job *mr.Job) error {
	switch {
	case o.inputReader != "":
		return fmt.Errorf("-inputreader %s %w: parse the records in the mapper", o.inputReader, ErrUnsupported)
	case o.outputFormat != "" && !hadoop.IsClass(o.outputFormat, "TextOutputFormat"):
		return fmt.Errorf("-outputformat %s %w: expected TextOutputFormat", o.outputFormat, ErrUnsupported)
	}
	r := &hadoop.PropertyReader{Properties: properties}
	for _, property := range unsupportedProperties {
		if value := properties[property[0]]; value != "" && value != property[1] {
			r.Reject(property[0], "it would change the results")
		}
	}
	job.Reduces = r.GetCount(hadoop.ReducesProperty, 1)
	job.MapOnly = job.Reduces == 0
	if milliseconds := r.GetCount("mapreduce.task.timeout", -1); milliseconds == 0 || milliseconds > math.MaxInt64/int(time.Millisecond) {
		job.Timeout = -1
	} else if milliseconds > 0 {
		job.Timeout = time.Duration(milliseconds) * time.Millisecond
	}
	if r.GetBool("mapreduce.output.fileoutputformat.compress", false) {
		const codecProperty = "mapreduce.output.fileoutputformat.compress.codec"
		if r.Get(codecProperty) == "" {
			properties[codecProperty] = "org.apache.hadoop.io.compress.DefaultCodec"
		}
		job.Compress = map[string]string{"GzipCodec": "gzip", "ZStandardCodec": "zstd"}[r.GetClass(codecProperty, "GzipCodec", "ZStandardCodec")]
	}
	_, err := hadoop.ParseSettings(properties, true, false)
	return cmp.Or(r.Err, err)
}

// buildEnvironment returns the variables of -cmdenv, after those of the property name,
// which are separated by commas. Hadoop ends a value of -cmdenv at a space.
func (o *Options) buildEnvironment(properties map[string]string, name string) []string {
	list := cmp.Or(properties[name], properties["mapred.child.env"])
	variables := append(strings.Split(os.ExpandEnv(list), ","), strings.Split(strings.Join(o.variables, " "), " ")...)
	return slices.DeleteFunc(variables, func(variable string) bool { return strings.IndexByte(variable, '=') < 1 })
}
