package program

// The working directory and the environment of the commands of a hadoopProgram.

import (
	"fmt"
	"hash/crc32"
	"io"
	"os"
	"slices"
	"strconv"
	"strings"

	"mapreduce/mr/internal/command"
	"mapreduce/mr/internal/fspath"
	"mapreduce/mr/internal/hadoop"
)

// runStep runs the command of role in a directory of its own. source is nil except for a mapper.
func (p *hadoopProgram) runStep(attempt *Attempt, role command.Role, source *Source, writeInput func(io.Writer) error, consumeOutput func([]byte) error) error {
	options := p.app.Hadoop
	c, args, environment := command.Command{Role: role, Partition: attempt.TaskIndex}, options.Mapper, options.MapEnvironment
	switch role {
	case command.Mapper:
		c.Line, c.InputName, c.Partition = p.app.Mapper, source.Name, source.Index
	case command.Combiner:
		c.Line, args = p.app.Combiner, options.Combiner
	default:
		c.Line, args, environment = p.app.Reducer, options.Reducer, options.ReduceEnvironment
	}
	temporaryDirectory, err := os.MkdirTemp(options.TaskDirectory, role.String()+"-")
	if err != nil {
		return fmt.Errorf("creating the directory of the %v: %w", role, err)
	}
	defer os.RemoveAll(temporaryDirectory) // what remains is removed with TaskDirectory
	workingDirectory := temporaryDirectory + "/work"
	if err := linkEntries(options.ShippedDirectory, workingDirectory); err != nil {
		return fmt.Errorf("linking the shipped files of the %v: %w", role, err)
	}
	taskProperties, err := buildTaskProperties(attempt, &c, source)
	if err != nil {
		return err
	}
	c.Direct = &command.Direct{
		Args: args, Directory: workingDirectory, IgnoresExitStatus: p.settings.IgnoresExitStatus,
		Env: slices.Concat(formatVariables(options.Properties), formatVariables(taskProperties), environment, []string{"TMPDIR=" + temporaryDirectory}),
	}
	return runCommand(attempt, c, writeInput, consumeOutput)
}

// linkEntries creates directory, with a symbolic link to each entry of targetDirectory.
func linkEntries(targetDirectory, directory string) error {
	entries, err := os.ReadDir(targetDirectory)
	if err == nil {
		err = os.Mkdir(directory, 0o700)
	}
	for _, entry := range entries {
		if err == nil {
			err = os.Symlink(targetDirectory+"/"+entry.Name(), directory+"/"+entry.Name())
		}
	}
	return err
}

// buildTaskProperties returns the properties that Hadoop sets for each task.
func buildTaskProperties(attempt *Attempt, c *command.Command, source *Source) (map[string]string, error) {
	const jobID = "local_0001"
	isMap, kind := c.Role != command.Reducer, 'r'
	if isMap {
		kind = 'm'
	}
	taskID := fmt.Sprintf("%s_%c_%06d", jobID, kind, c.Partition)
	properties := map[string]string{
		"mapreduce.job.id":          "job_" + jobID,
		"mapreduce.task.id":         "task_" + taskID,
		"mapreduce.task.attempt.id": fmt.Sprintf("attempt_%s_%d", taskID, crc32.ChecksumIEEE([]byte(attempt.ID))),
		"mapreduce.task.ismap":      strconv.FormatBool(isMap),
		"mapreduce.task.partition":  strconv.Itoa(c.Partition),
	}
	if source == nil {
		return properties, nil
	}
	uri := source.Name
	if !strings.Contains(uri, "://") {
		path, err := fspath.Abs(source.Name)
		if err != nil {
			return nil, err
		}
		uri = "file:" + path
	}
	properties["mapreduce.map.input.file"] = uri
	properties["mapreduce.map.input.start"] = strconv.FormatInt(source.Start, 10)
	properties["mapreduce.map.input.length"] = strconv.FormatInt(source.Length, 10)
	return properties, nil
}

// formatVariables returns NAME=VALUE for each property, under its current and old names.
func formatVariables(properties map[string]string) (variables []string) {
	for name, value := range properties {
		for _, alias := range hadoop.ListPropertyNames(name) {
			variables = append(variables, command.FormatVariableName(alias)+"="+value)
		}
	}
	slices.Sort(variables) // two names may map to one variable
	return variables
}
