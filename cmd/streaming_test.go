package cmd_test

import "testing"

func TestStreamingJobsChain(t *testing.T) {
	env := newTestEnvironment(t, map[string]string{"in": sampleText, "map.sh": "tr -cs a-z '\\n' | sed 's/.*/LongValueSum:&\t1/'"})
	const count = "mrstreaming jar hadoop-streaming.jar -D mapred.reduce.tasks=2 -file map.sh -mapper map.sh -reducer aggregate -input in -output counts"
	env.expectOutput(count+"; ls counts", "_SUCCESS\npart-00000\npart-00001\n")
	env.startCommand(count).expectExitCode(1).expectStderrOnce("already exists")
	env.expectOutput("mrstreaming -input counts/* -output all -mapper cat; cat all/part-00000", "in\t1\nout\t1\ntide\t2\n")
	env.expectOutput("mrstreaming -decoder 'tr a-z A-Z' -input all -output upper -mapper cat; cat upper/part-00000", "IN\t1\nOUT\t1\nTIDE\t2\n")
	env.startCommand("rm counts/part-00001; mrrun -out - -mapper cat counts").expectExitCode(1).expectStderrOnce("part-00001, which is missing")

	env.startCommand("mrstreaming -input in -output o -mapper no-such-program").expectExitCode(2).expectStderrOnce("no executable no-such-program")
	env.startCommand("mrstreaming -input in -output o -mapper python3 map.py").expectExitCode(2).expectStderrOnce("quote a command")
	env.startCommand("mrstreaming -input in -output o1 -mapper 'grep nothing'").expectExitCode(1).expectStderrOnce("stream.non.zero.exit.is.failure=false")
	env.startCommand("printf '#!/bin/sh\\r\\n' >crlf; mrstreaming -input in -output o2 -mapper crlf").expectExitCode(1).expectStderrOnce("ends in CRLF")
}

func TestStreamingJobResumes(t *testing.T) {
	env := newTestEnvironment(t, map[string]string{"in": sampleText, "reduce.sh": `touch "$D/started"; until test -e "$D/continue"; do sleep 0.02; done; wc -l | tr -d ' '`})
	const job = `mkdir -p tmp; TMPDIR=$PWD/tmp exec mrstreaming -cmdenv D=$PWD -files reduce.sh -mapper cat -reducer reduce.sh -input in -output o`
	first := env.startCommand(job)
	env.waitUntil("test -e started")
	first.cmd.Process.Kill()
	first.expectExitCode(-1)
	env.waitUntil(`test -z "$(ls tmp)"`)
	env.startCommand(job).expectExitCode(1).expectStderrOnce("-resume")
	env.expectOutput("touch continue; ("+job+" -resume); cat o/part-00000; ls tmp", "1\t\n").expectStderrOnce("which did 1 of 2 tasks")
}

func TestSortValuesFlag(t *testing.T) {
	env := newTestEnvironment(t, map[string]string{"in": "k\tb\nk\ta\n"})
	for _, command := range []string{"mrrun", "mrsequential"} {
		env.expectOutput(command+" -out - -sort-values -mapper cat -reducer 'cut -f2' in", "a\nb\n")
		env.startCommand(command + " -sort-values wc in").expectExitCode(2).expectStderrOnce("needs -mapper")
	}
}
