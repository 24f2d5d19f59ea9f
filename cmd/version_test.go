package cmd_test

import "testing"

// newEnvironmentWithInputs adds the inputs a and b to files.
func newEnvironmentWithInputs(t *testing.T, files map[string]string) *testEnvironment {
	files["a"], files["b"] = "1\n", "2\n"
	return newTestEnvironment(t, files)
}

func TestCacheDetectsEditedCode(t *testing.T) {
	for mapper, editedFile := range map[string]string{
		"python3 -B map.py":           "helper.py",
		"python3 -B -m pkg.m":         "pkg/m.py",
		"cd sub && sh m.sh":           "sub/m.sh",
		"sh $(echo neddih | rev).txt": "hidden.txt",
	} {
		t.Run(editedFile, func(t *testing.T) {
			env := newEnvironmentWithInputs(t, map[string]string{"map.py": "import helper\n", "helper.py": "print('old')\n", "hidden.txt": "echo old\n"})
			job := "mrrun -cache c -overwrite -out o -mapper '" + mapper + "' a b; cat o/mr-out-*;"
			env.expectOutput("mkdir pkg sub; cp helper.py pkg/m.py; cp hidden.txt sub/m.sh;"+job, "old\nold\n")
			env.expectOutput("sed -i s/old/new/ "+editedFile+";"+job, "new\nnew\n")
			env.expectOutput(job, "new\nnew\n").expectStderrOnce("2 of 2 map tasks from the cache")
		})
	}
}

func TestEditedReducerKeepsMapCache(t *testing.T) {
	env := newEnvironmentWithInputs(t, map[string]string{"r.sh": "cut -f1\n"})
	const job = "mrrun -cache c -overwrite -out o -reduces 1 -mapper cat a b -reducer "
	env.expectOutput(job+"'sh r.sh'; cat o/mr-out-0", "1\n2\n")
	env.expectOutput("echo wc -l >r.sh;"+job+"'sh r.sh'; cat o/mr-out-0", "2\n").expectStderrOnce("2 of 2 map tasks from the cache")
	env.expectOutput(job+"'sed 1q'; cat o/mr-out-0", "1\t\n").expectStderrOnce("2 of 2 map tasks from the cache")
}

func TestResumeAfterScriptEditStartsFromScratch(t *testing.T) {
	// The edit does not change what the mapper prints for a, so only the fingerprint detects it.
	env := newEnvironmentWithInputs(t, map[string]string{"m.sh": "test $map_input_file = a || { touch started; sleep 100; }; cat\n"})
	const job = "mrrun -resume -workers 1 -split 2 -mapper 'sh m.sh' a b"
	p := env.startCommand("exec " + job)
	env.waitUntil("test -e started")
	p.cmd.Process.Kill()
	p.expectExitCode(-1)
	env.expectOutput("echo cat >m.sh;"+job+"; sort mr-out-*", "1\n2\n").expectStderrOnce("another version of m.sh")
}

func TestFileTakesDirectoriesAndPatterns(t *testing.T) {
	env := newEnvironmentWithInputs(t, map[string]string{})
	env.expectOutput("mkdir -p lib/deep; echo 1 >lib/deep/_x.dat", "")
	for _, file := range []string{"lib", "'lib/*/_*.dat'"} {
		job := "mrrun -cache c -overwrite -out o -mapper cat -file " + file + " a b 2>&1 | grep -c 'from the cache' || true;"
		env.expectOutput(job+job+"echo 1 >>lib/deep/_x.dat;"+job+"rm -r c", "0\n1\n0\n")
	}
	env.startCommand("mrrun -mapper cat -file 'lib/*.none' a").expectExitCode(1).expectStderrOnce("matches no regular file")
}

func TestWorkerWithoutMapperDoesNotFailJob(t *testing.T) {
	env := newTestEnvironment(t, map[string]string{})
	env.expectOutput("mkdir tools in; printf '#!/bin/sh\\ntouch started; until grep -q failed seen; do sleep 0.02; done; cat\\n' >tools/mapper; chmod +x tools/mapper; touch seen; for i in 1 2 3 4 5 6; do echo $i >in/$i; done", "")
	const mapper = ` -mapper 'mapper || { echo failed >>seen; exit 127; }'`
	coordinator := env.startCommand("exec mrcoordinator -split 2 in")
	healthy := env.startCommand("PATH=$PWD/tools:$PATH exec mrworker" + mapper)
	env.waitUntil("test -e started")
	faulty := env.startCommand("exec mrworker -workers 5" + mapper)
	coordinator.expectExitCode(0)
	healthy.expectExitCode(0)
	faulty.cmd.Wait() // a process that starts after the job has ended finds no coordinator
	env.expectOutput("sort mr-out-*", "1\n2\n3\n4\n5\n6\n")
}
