// Package streaming turns a Hadoop Streaming command line into an app and a job.
//
// Define the flags with [Options.AddFlags], parse the result of [NormalizeArguments], and
// call [Options.Build]. The command mrstreaming does that; docs/hadoop.md has the rules.
package streaming

import (
	"cmp"
	"flag"
	"os"
	"slices"
	"strings"
)

// Options are the options of one command line.
type Options struct {
	inputs                             []string
	output                             string
	mapper, combiner, reducer          string
	reduceCount, partitioner           string
	inputFormat, outputFormat          string
	inputReader, protocol              string
	files, fileLists, archiveLists     []string
	variables                          []string
	configurationFiles                 []string
	definitions, overridingDefinitions []string
	hdfsRoot                           string
}

// multiValueFlags take every argument up to the next option.
var multiValueFlags = []string{"input", "file", "cacheFile", "cacheArchive"}

// AddFlags defines Hadoop's streaming and generic options, and -hdfs-root, in flags.
func (o *Options) AddFlags(flags *flag.FlagSet) {
	addList := func(values *[]string, name, usage string) {
		flags.Func(name, usage, func(value string) error {
			*values = append(*values, value)
			return nil
		})
	}
	addString := func(first *string, name, usage string) { // Hadoop uses the first of several
		flags.Func(name, usage, func(value string) error {
			*first = cmp.Or(*first, value)
			return nil
		})
	}
	addList(&o.inputs, "input", "read the comma-separated files, directories or patterns `PATHS`; repeatable")
	addString(&o.output, "output", "write the results to `DIR`, which must not exist")
	addString(&o.mapper, "mapper", "map with `CMD`, a program and its arguments")
	addString(&o.combiner, "combiner", "combine a mapper's pairs with `CMD`")
	addString(&o.reducer, "reducer", "reduce with `CMD`, or with aggregate; NONE for a map-only job")
	addString(&o.reduceCount, "numReduceTasks", "create `N` partitions; 0 for a map-only job (default 1)")
	addString(&o.partitioner, "partitioner", "partition with `CLASS`: HashPartitioner or KeyFieldBasedPartitioner")
	addString(&o.inputFormat, "inputformat", "read with `CLASS`: TextInputFormat, KeyValueTextInputFormat or NLineInputFormat")
	addString(&o.outputFormat, "outputformat", "write with `CLASS`: TextOutputFormat")
	addString(&o.inputReader, "inputreader", "not supported: read with the Java class in `SPEC`")
	addString(&o.protocol, "io", "exchange pairs with commands in `PROTOCOL`: text or keyonlytext")
	addList(&o.files, "file", "ship the file or directory `PATH` to each task's directory; repeatable")
	addList(&o.fileLists, "files", "ship the comma-separated `PATHS`, each as PATH or PATH#NAME")
	addList(&o.fileLists, "cacheFile", "the same as -files `PATHS`")
	addList(&o.archiveLists, "archives", "extract and ship the comma-separated zip or tar `PATHS`, each as PATH or PATH#NAME")
	addList(&o.archiveLists, "cacheArchive", "the same as -archives `PATHS`")
	addList(&o.variables, "cmdenv", "give commands the environment variable `NAME=VALUE`; repeatable")
	addList(&o.configurationFiles, "conf", "read properties from the XML `FILE`; repeatable")
	addList(&o.configurationFiles, "additionalconfspec", "the same as -conf `FILE`")
	addList(&o.definitions, "D", "set the property `NAME=VALUE`; repeatable")
	addList(&o.overridingDefinitions, "jobconf", "the same as -D `NAME=VALUE`")
	for _, name := range []string{"fs", "dfs", "jt", "libjars", "tokenCacheFile", "mapdebug", "reducedebug"} {
		flags.String(name, "", "ignored, with its `VALUE`")
	}
	for _, name := range []string{"verbose", "debug", "background", "lazyOutput"} {
		flags.Bool(name, false, "ignored")
	}
	flags.StringVar(&o.hdfsRoot, "hdfs-root", os.Getenv("MR_HDFS_ROOT"), "resolve hdfs:// paths, and absolute inputs and outputs, below `DIR`, or $MR_HDFS_ROOT")
}

// NormalizeArguments rewrites a Hadoop command line in the syntax of flags, to which
// [Options.AddFlags] has been applied. It removes a leading "streaming" or "jar FILE".
func NormalizeArguments(flags *flag.FlagSet, args []string) (normalized []string) {
	for args = removeLauncher(args); len(args) > 0; {
		arg := args[0]
		args = args[1:]
		name := strings.TrimLeft(arg, "-")
		definition := flags.Lookup(name)
		switch {
		case arg == "-info":
			normalized = append(normalized, "-help")
		case definition == nil && strings.HasPrefix(arg, "-D"):
			normalized = append(normalized, "-D", arg[len("-D"):])
		case definition == nil || name == arg || isBoolFlag(definition) || len(args) == 0:
			normalized = append(normalized, arg)
		default:
			count := 1
			for slices.Contains(multiValueFlags, name) && count < len(args) && !strings.HasPrefix(args[count], "-") {
				count++
			}
			for _, value := range args[:count] {
				normalized = append(normalized, arg, removeEnclosingQuotes(value))
			}
			args = args[count:]
		}
	}
	return normalized
}

// removeLauncher removes the arguments of the hadoop, yarn or mapred command itself.
func removeLauncher(args []string) []string {
	if len(args) > 2 && args[0] == "--config" {
		args = args[2:]
	}
	switch {
	case len(args) > 0 && args[0] == "streaming":
		return args[1:]
	case len(args) > 1 && args[0] == "jar" && !strings.HasPrefix(args[1], "-"):
		return args[2:]
	case len(args) > 0 && args[0] == "jar": // the variable that named the file is not set here
		return args[1:]
	}
	return args
}

func isBoolFlag(definition *flag.Flag) bool {
	value, ok := definition.Value.(interface{ IsBoolFlag() bool })
	return ok && value.IsBoolFlag()
}

// removeEnclosingQuotes removes a pair of double quotes that are the only ones in value, as
// Hadoop's option parser does.
func removeEnclosingQuotes(value string) string {
	if strings.Count(value, `"`) == 2 && value[0] == '"' && value[len(value)-1] == '"' {
		return value[1 : len(value)-1]
	}
	return value
}
