package app

// HadoopOptions make an app of commands follow the rules of Hadoop Streaming. Package
// mapreduce/mr/streaming derives them from a command line. The Mapper, Combiner and
// Reducer of the [App] then only identify the steps; they are not run.
type HadoopOptions struct {
	// Mapper, Combiner and Reducer are each a program and its arguments. A step without a
	// program passes its pairs through.
	Mapper, Combiner, Reducer []string
	// Aggregates replaces Combiner and Reducer with those of Hadoop's aggregate package.
	Aggregates bool

	// Properties configure keys, separators, order and partitions, under their current
	// names. mapreduce.job.reduces must be the job's number of partitions.
	Properties map[string]string
	// MapEnvironment and ReduceEnvironment hold NAME=VALUE for the commands of those tasks.
	MapEnvironment, ReduceEnvironment []string

	// Each command runs in a new directory below TaskDirectory, which has a symbolic link
	// to each entry of ShippedDirectory. Neither path is part of the app's identity.
	TaskDirectory, ShippedDirectory string
}
