package streaming

import (
	"archive/zip"
	"bytes"
	"cmp"
	"errors"
	"flag"
	"fmt"
	"io"
	"maps"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"mapreduce/mr"
)

const (
	comparator  = " -D mapred.output.key.comparator.class=org.apache.hadoop.mapred.lib.KeyFieldBasedComparator "
	partitioner = " -partitioner org.apache.hadoop.mapred.lib.KeyFieldBasedPartitioner "
	sumScript   = "#!/bin/sh\nexec awk -F'\\t' '{ key = $0; sub(/\\t[^\\t]*$/, \"\", key) } NR > 1 && key != last { print last \"\\t\" sum; sum = 0 } { last = key; sum += $NF } END { print last \"\\t\" sum }'\n"
)

// createFiles changes to a new directory that holds files, which are not executable.
func createFiles(t *testing.T, files map[string]string) {
	t.Chdir(t.TempDir())
	for name, text := range files {
		if err := errors.Join(os.MkdirAll(filepath.Dir(name), 0o777), os.WriteFile(name, []byte(text), 0o666)); err != nil {
			t.Fatal(err)
		}
	}
}

// runCommandLine runs the shell words of line, with -output out and the settings in job, and
// returns the text of each part file.
func runCommandLine(t *testing.T, job mr.Job, line string) (parts []string, _ error) {
	words, err := exec.Command("sh", "-c", `printf '%s\0' `+line+" -output out").Output()
	if err != nil {
		t.Fatal(err)
	}
	var options Options
	flags := flag.NewFlagSet("", flag.ContinueOnError)
	flags.SetOutput(io.Discard)
	options.AddFlags(flags)
	if err := flags.Parse(NormalizeArguments(flags, strings.Split(strings.TrimSuffix(string(words), "\x00"), "\x00"))); err != nil || flags.NArg() > 0 {
		t.Fatalf("parsing left %q and returned %v", flags.Args(), err)
	}
	a, err := options.Build(t.Context(), &job, t.TempDir())
	if err == nil {
		err = CheckOutput(&job)
	}
	if err != nil {
		return nil, err
	}
	summary, err := mr.Run(t.Context(), a, job)
	if err != nil {
		return nil, err
	}
	for index := range summary.Files {
		text, err := os.ReadFile(fmt.Sprintf("out/part-%05d", index))
		if err != nil {
			t.Fatal(err)
		}
		parts = append(parts, string(text))
	}
	return parts, nil
}

func TestCommandLines(t *testing.T) {
	files := map[string]string{
		"in": "b\t2\na\t10\nb\t1\n", "words": "b\r\na\rb", "dotted": "11.12.1.2\n11.14.2.3\n11.9.4.1\n11.12.1.1\n",
		"data/_skipped": "x\n", "data/one": "1\n", "data/two": "2\n", "empty": "",
		"src/sum.sh": sumScript, "plain.sh": "echo no interpreter line\n", "src/table": "shipped\n",
		"site.xml": "<configuration><property><name>mapred.reduce.tasks</name><value>0</value></property></configuration>",
	}
	for name, test := range map[string]struct {
		line     string
		expected string // the part files, separated by |
	}{
		"one reducer":           {"jar x.jar -input in -mapper cat -reducer cat", "a\t10\nb\t2\nb\t1\n"},
		"no reducer":            {"streaming --input in -mapper /bin/cat -mapper false", "a\t10\nb\t2\nb\t1\n"},
		"line ends":             {"-input words -mapper cat -reducer cat", "a\t\nb\t\nb\t\n"},
		"hash partitions":       {"-Dmapred.reduce.tasks=3 -input in -mapper cat", "b\t2\nb\t1\n||a\t10\n"},
		"NONE":                  {"-input words -mapper cat -reducer NONE -numReduceTasks 2", "b\t\na\t\nb\t\n"},
		"precedence":            {"-jobconf mapreduce.job.reduces=0 -D mapred.reduce.tasks=5 -input in -mapper cat -reducer missing", "b\t2\na\t10\nb\t1\n"},
		"configuration file":    {"-conf site.xml -input in -mapper cat", "b\t2\na\t10\nb\t1\n"},
		"input lists":           {"-input 'data/{one,two},data' \"file://$PWD/data/o*\" -input empty -mapper cat -reducer 'uniq -c' -D stream.reduce.output=keyonlytext", "      3 1\t\n      2 2\t\n"},
		"HDFS root":             {"-hdfs-root data -input hdfs://host:9000/one,/two -mapper cat", "1\t\n2\t\n"},
		"shipped program":       {"-input in -file src/sum.sh plain.sh -mapper cat -combiner src/sum.sh -reducer sum.sh", "a\t10\nb\t3\n"},
		"link name":             {"-files src/table#t,src -input empty -mapper 'cat t src/table'", "shipped\t\nshipped\t\n"},
		"file not shipped":      {"-input in -mapper ./plain.sh -reducer 'cat src/table -'", "shipped\t\nno interpreter line\t\n"},
		"words":                 {`-input empty -mapper 'echo  a|b $HOME "c  d"e '"''"' \n' -reducer NONE`, "a|b $HOME c  d e \\n\t\n"},
		"own directory":         {`-input data -mapper 'sh -c "ls; echo x >scratch; test $TMPDIR -ef .. && echo done"'`, "done\t\ndone\t\n"},
		"exit status":           {"-D stream.non.zero.exit.is.failure=false -input in data -mapper 'grep a'", "a\t10\n"},
		"aggregate":             {`-input in -mapper 'sed "h; s/^/LongValueSum:/p; g; s/^/UniqValueCount:/"' -reducer aggregate -numReduceTasks 1`, "a\t10\nb\t3\na\t1\nb\t2\n"},
		"key fields":            {"-D stream.num.map.output.key.fields=2 -input in -mapper cat -reducer cat", "a\t10\t\nb\t1\t\nb\t2\t\n"},
		"separators":            {"-D stream.map.output.field.separator=. -D stream.reduce.input.field.separator=: -D stream.reduce.output.field.separator=. -D mapred.textoutputformat.separator=, -input dotted -mapper 'head -1' -reducer cat", "11:12,1.2\n"},
		"comparator":            {comparator + "-D map.output.key.field.separator=. -D mapred.text.key.comparator.options=-k2,2nr -input dotted -mapper cat", "11.14.2.3\t\n11.12.1.1\t\n11.12.1.2\t\n11.9.4.1\t\n"},
		"options without class": {"-D mapred.text.key.comparator.options=-r -input in -mapper cat", "a\t10\nb\t2\nb\t1\n"},
		"partitioner":           {partitioner + "-D num.key.fields.for.partition=1 -D stream.num.map.output.key.fields=2 -numReduceTasks 2 -input in -mapper cat", "b\t1\t\nb\t2\t\n|a\t10\t\n"},
		"combiner partition":    {"-numReduceTasks 2 -input in -mapper cat -combiner 'tr ab zz'", "z\t10\n|z\t2\nz\t1\n"},
		"identity, offsets":     {"-input in words -mapper org.apache.hadoop.mapred.lib.IdentityMapper", "0\tb\t2\n0\tb\n3\ta\n4\ta\t10\n5\tb\n9\tb\t1\n"},
		"identity, command":     {"-input in -reducer 'head -1'", "a\t10\n"},
		"key-value input":       {"-inputformat KeyValueTextInputFormat -D key.value.separator.in.input.line=. -input dotted -mapper 'head -1'", "11\t12.1.2\n"},
		"mapper for two lines":  {"-inputformat org.apache.hadoop.mapred.lib.NLineInputFormat -D mapred.line.input.format.linespermap=2 -input in -mapper 'head -1'", "0\tb\t2\n9\tb\t1\n"},
		"environment": {"-D my.name='x y' -D mapreduce.job.name=j -D mapreduce.map.env=A=1,B=2 -cmdenv B=3 -input in -reducer NONE " +
			`-mapper 'sh -c "echo $my_name $mapred_job_name $A $B $mapred_reduce_tasks $mapred_task_is_map $map_input_start ${mapreduce_task_id##*1} ${map_input_file%%/*}"'`, "x y j 1 3 0 true 0 _m_000000 file:\t\n"},
	} {
		t.Run(name, func(t *testing.T) {
			createFiles(t, files)
			parts, err := runCommandLine(t, mr.Job{}, test.line)
			if actual := strings.Join(parts, "|"); err != nil || actual != test.expected {
				t.Errorf("got %q and %v, expected %q", actual, err, test.expected)
			}
		})
	}
}

func TestUnsupportedOptionsAreNamed(t *testing.T) {
	createFiles(t, map[string]string{"in": "a\n"})
	for _, option := range []string{
		"-inputformat org.apache.hadoop.mapred.SequenceFileAsTextInputFormat", "-outputformat com.example.TextOutputFormat", "-io typedbytes",
		"-inputreader StreamXmlRecordReader,begin=a", "-partitioner com.example.Partitioner", "-reducer org.apache.hadoop.mapred.lib.LongSumReducer",
		"-D textinputformat.record.delimiter=x", "-D mapred.output.key.comparator.class=com.example.Order", "-D mapred.output.compress=true", "-input hdfs:///in",
	} {
		_, err := runCommandLine(t, mr.Job{}, "-input in -mapper cat "+option)
		value := option[strings.LastIndexAny(option, " =")+1:]
		if !errors.Is(err, ErrUnsupported) || value != "true" && !strings.Contains(err.Error(), value) {
			t.Errorf("%s: got %v, expected ErrUnsupported with %s", option, err, value)
		}
	}
	if _, err := os.Stat("out"); err == nil {
		t.Error("a rejected job has created its output directory")
	}
}

func TestExistingOutput(t *testing.T) {
	createFiles(t, map[string]string{"in": "a\nb\n", "out/notes": ""})
	const line = "-input in -mapper cat"
	if _, err := runCommandLine(t, mr.Job{}, line); !errors.Is(err, ErrOutputExists) {
		t.Errorf("got %v, expected ErrOutputExists", err)
	}
	for _, reduceCount := range []int{3, 1} {
		_, err := runCommandLine(t, mr.Job{Overwrite: true}, fmt.Sprint(line, " -numReduceTasks ", reduceCount))
		if names, _ := filepath.Glob("out/part-*"); err != nil || len(names) != reduceCount {
			t.Errorf("got %q and %v, expected %d files", names, err, reduceCount)
		}
	}
	if err := os.WriteFile("out/part-00007", nil, 0o666); err != nil {
		t.Fatal(err)
	}
	if _, err := runCommandLine(t, mr.Job{Overwrite: true}, line); !errors.Is(err, mr.ErrForeignFile) {
		t.Errorf("got %v, expected ErrForeignFile", err)
	}
}

func TestArchives(t *testing.T) {
	createFiles(t, map[string]string{"in": "", "env/bin/run": "#!/bin/sh\necho extracted\n"})
	const script = `cd env; ln -s bin/run link; ln bin/run hard; tar -czf ../env.tgz .; head -c 100 ../env.tgz >../truncated.tgz`
	if output, err := exec.Command("sh", "-ec", script).CombinedOutput(); err != nil {
		t.Fatal(err, string(output))
	}
	writeZip(t, "env.zip", "bin/run")
	writeZip(t, "outside.zip", "../run")
	parts, err := runCommandLine(t, mr.Job{}, `-archives env.tgz#e,env.zip -input in -mapper 'sh -c "e/link; e/hard; env.zip/bin/run"'`)
	if expected := strings.Repeat("extracted\t\n", 3); err != nil || parts[0] != expected {
		t.Errorf("got %q and %v, expected %q", parts, err, expected)
	}
	for _, option := range []string{"-archives truncated.tgz", "-archives outside.zip", "-files env.zip#../x", "-files env.zip#x,env.tgz#x", "-file missing"} {
		if _, err := runCommandLine(t, mr.Job{Overwrite: true}, "-input in -mapper cat "+option); err == nil {
			t.Errorf("%s: the job succeeded, expected an error", option)
		}
	}
}

func writeZip(t *testing.T, path, memberName string) {
	var archive bytes.Buffer
	writer := zip.NewWriter(&archive)
	content, err := writer.Create(memberName)
	if err == nil {
		_, err = io.WriteString(content, "#!/bin/sh\necho extracted\n")
	}
	if err := errors.Join(err, writer.Close(), os.WriteFile(path, archive.Bytes(), 0o666)); err != nil {
		t.Fatal(err)
	}
}

// TestSecondarySortMatchesModel sums by two fields, partitions by the first and orders the
// second numerically, with random numbers of files, partitions and workers, and with spills.
func TestSecondarySortMatchesModel(t *testing.T) {
	type key struct {
		name   byte
		number int
	}
	for seed := range uint64(8) {
		random := rand.New(rand.NewPCG(seed, 0))
		files, sums := map[string]string{"sum.sh": sumScript}, map[key]int{}
		for index := range 1 + random.IntN(4) {
			var text strings.Builder
			for range random.IntN(20_000) {
				k, amount := key{byte('a' + random.IntN(26)), random.IntN(1000) - 500}, random.IntN(100)
				sums[k] += amount
				fmt.Fprintf(&text, "%c\t%d\t%d\n", k.name, k.number, amount)
			}
			files[fmt.Sprint("in/", index)] = text.String()
		}
		texts := make([][]byte, 1+random.IntN(5))
		for _, k := range slices.SortedFunc(maps.Keys(sums), func(a, b key) int { return cmp.Or(cmp.Compare(a.name, b.name), cmp.Compare(b.number, a.number)) }) {
			partition := int(k.name) % len(texts)
			texts[partition] = fmt.Appendf(texts[partition], "%c\t%d\t%d\n", k.name, k.number, sums[k])
		}
		line := fmt.Sprint(comparator, partitioner, "-D stream.num.map.output.key.fields=2 -D mapred.text.key.partitioner.options=-k1,1 ",
			"-D mapred.text.key.comparator.options='-k1,1 -k2nr' -input in -mapper cat -reducer sum.sh -numReduceTasks ", len(texts))
		if seed%2 == 0 {
			line += " -combiner sum.sh"
		}
		createFiles(t, files)
		parts, err := runCommandLine(t, mr.Job{Workers: 1 + random.IntN(4), Memory: 256 << 10 << random.IntN(6)}, line)
		if err != nil || !slices.EqualFunc(parts, texts, func(part string, text []byte) bool { return part == string(text) }) {
			t.Errorf("seed %d: the results differ from the model; the error is %v", seed, err)
		}
	}
}

func FuzzSplitCommand(f *testing.F) {
	f.Add(`a "b 'c"d'e`)
	f.Fuzz(func(t *testing.T, line string) {
		removeDelimiters := strings.NewReplacer(" ", "", `"`, "", "'", "").Replace
		words := splitCommand(line)
		if slices.Contains(words, "") || removeDelimiters(strings.Join(words, "")) != removeDelimiters(line) {
			t.Errorf("got %q, expected all text of %q in nonempty words", words, line)
		}
	})
}
