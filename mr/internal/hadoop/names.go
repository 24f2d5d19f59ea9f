package hadoop

// currentNames maps the old name of a property to its current one. It has the properties
// that affect results, and those that scripts commonly read.
var currentNames = map[string]string{
	"mapred.reduce.tasks":   ReducesProperty,
	"mapred.map.tasks":      "mapreduce.job.maps",
	"mapred.job.name":       "mapreduce.job.name",
	"mapred.job.queue.name": "mapreduce.job.queuename",
	"mapred.task.timeout":   "mapreduce.task.timeout",
	"mapred.min.split.size": "mapreduce.input.fileinputformat.split.minsize",
	"mapred.input.dir":      "mapreduce.input.fileinputformat.inputdir",
	"mapred.output.dir":     "mapreduce.output.fileoutputformat.outputdir",
	"mapred.cache.files":    "mapreduce.job.cache.files",
	"mapred.cache.archives": "mapreduce.job.cache.archives",

	"mapred.map.child.env":    "mapreduce.map.env",
	"mapred.reduce.child.env": "mapreduce.reduce.env",

	"map.output.key.field.separator":      keySeparatorProperty,
	"mapred.output.key.comparator.class":  "mapreduce.job.output.key.comparator.class",
	"mapred.output.value.groupfn.class":   "mapreduce.job.output.group.comparator.class",
	"mapred.text.key.comparator.options":  "mapreduce.partition.keycomparator.options",
	"mapred.text.key.partitioner.options": "mapreduce.partition.keypartitioner.options",
	"mapreduce.job.partitioner.class":     PartitionerProperty,
	"mapreduce.partitioner.class":         PartitionerProperty,

	"key.value.separator.in.input.line":    "mapreduce.input.keyvaluelinerecordreader.key.value.separator",
	"mapred.line.input.format.linespermap": "mapreduce.input.lineinputformat.linespermap",
	"mapred.linerecordreader.maxlength":    "mapreduce.input.linerecordreader.line.maxlength",
	"mapred.input.pathFilter.class":        "mapreduce.input.pathFilter.class",
	"mapred.textoutputformat.separator":    "mapreduce.output.textoutputformat.separator",
	"mapred.output.compress":               "mapreduce.output.fileoutputformat.compress",
	"mapred.output.compression.codec":      "mapreduce.output.fileoutputformat.compress.codec",

	"mapred.job.id":         "mapreduce.job.id",
	"mapred.tip.id":         "mapreduce.task.id",
	"mapred.task.id":        "mapreduce.task.attempt.id",
	"mapred.task.is.map":    "mapreduce.task.ismap",
	"mapred.task.partition": "mapreduce.task.partition",
	"map.input.file":        "mapreduce.map.input.file",
	"map.input.start":       "mapreduce.map.input.start",
	"map.input.length":      "mapreduce.map.input.length",
}

// GetCurrentName returns the current name of the property name.
func GetCurrentName(name string) string {
	if currentName, isOld := currentNames[name]; isOld {
		return currentName
	}
	return name
}

// ListPropertyNames returns currentName and its old names.
func ListPropertyNames(currentName string) []string {
	names := []string{currentName}
	for oldName, name := range currentNames {
		if name == currentName {
			names = append(names, oldName)
		}
	}
	return names
}
