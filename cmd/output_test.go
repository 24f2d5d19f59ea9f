package cmd_test

import "testing"

func TestPathsAfterSymbolicLink(t *testing.T) {
	env := newTestEnvironment(t, map[string]string{"in": sampleText})
	env.expectOutput("mkdir -p real/sub real/reports res; ln -s real/sub link; echo other >res/mr-out-0; cp in real", "")
	for _, command := range []string{"mrsequential", "mrrun -addr ../job.sock -report ../reports/job.html -cpuprofile ../reports/cpu -workers 1"} {
		env.expectOutput("cd link; "+command+" -out ../res -overwrite -reduces 1 wc ../in; cat ../res/mr-out-0; rm -r ../res", sampleWordCounts)
	}
	env.expectOutput("mrsequential -out link/../res wc in; mrrun -out link/../res -overwrite -reduces 1 -report link/../reports/job.html wc in", "")
	env.expectOutput("cat res/*; ls real real/reports", "other\nreal:\nin\nreports\nres\nsub\n\nreal/reports:\ncpu.1\njob.html\n")
}

func TestCommandsRejectForeignMarkers(t *testing.T) {
	env := newTestEnvironment(t, map[string]string{"in": sampleText})
	for _, name := range []string{"_SUCCESS", "_SKIPPED"} {
		env.expectOutput("rm -rf o; mkdir o; touch o/part-00000 o/"+name, "")
		for _, command := range []string{"mrrun -mapper 'touch ran'", "mrsequential -mapper 'touch ran'", "mrcoordinator"} {
			env.startCommand(command + " -out o in").expectExitCode(1).expectStderrOnce("was not written by a job")
			env.startCommand(command + " -out o -overwrite in").expectExitCode(1).expectStderrOnce("was not written by a job")
		}
		env.expectOutput("test ! -e ran; ls -A o", name+"\npart-00000\n")
	}
	env.expectOutput("touch empty; mrrun -out e -reduces 0 wc empty; mrrun -out e -overwrite wc in", "")
}

func TestReportReplacesOnlyReports(t *testing.T) {
	env := newTestEnvironment(t, map[string]string{"in": sampleText, "notes": "notes\n", "empty": ""})
	env.expectOutput("ln -s o/_SUCCESS dangling; ln -s notes link; ln -s empty alias", "")
	for _, path := range []string{"in", "notes", "link", "empty", "alias", "dangling", "o", "o/mr-out-3", "o/_SUCCESS", "o/.mr-work/journal"} {
		env.startCommand("mrrun -out o -report " + path + " -mapper 'touch ran' in empty").expectExitCode(2).expectStderrOnce("invalid report path")
	}
	env.expectOutput("test ! -e ran; cat in notes empty; ls -A o", sampleText+"notes\n")
	const job = "mrrun -out o -overwrite wc in -report "
	env.expectOutput(job+"empty; "+job+"empty; "+job+"/dev/null; head -1 empty", "<!doctype html>\n")
	env.expectOutput(job+"/dev/stdout >>notes; head -2 notes", "notes\n<!doctype html>\n")
	env.startCommand("mrrun -out p -report late -mapper 'echo late >late' in").expectExitCode(1).expectStderrOnce("invalid report path")
	env.expectOutput("cat late", "late\n")
}

func TestAuxiliaryFilesReplaceNoUserFile(t *testing.T) {
	env := newTestEnvironment(t, map[string]string{"in": sampleText, "log.2": "a\n", "job.sock.starting": "b\n", ".mr-out-0-tmp": "c\n"})
	env.startCommand("mrrun -out o -workers 2 -cpuprofile log -mapper 'touch ran' in").expectExitCode(2).expectStderrOnce("log.2 exists and is not a profile")
	env.startCommand("gzip -1 <in >archive.1; mrrun -out o -cpuprofile archive wc in").expectExitCode(2).expectStderrOnce("archive.1 exists and is not a profile")
	env.startCommand("mrrun -out o -addr ./job.sock wc in").expectExitCode(1).expectStderrOnce("is not an empty lock file")
	env.expectOutput("mrsequential wc in; test ! -e ran; cat log.2 job.sock.starting .mr-out-0-tmp", "a\nb\nc\n")
	env.expectOutput("for i in 1 2; do mrrun -out o -overwrite -workers 1 -cpuprofile cpu wc in; gzip -t <cpu.1; done", "")
}

func TestRecreatedOutputDirectoryHoldsOneJob(t *testing.T) {
	env := newTestEnvironment(t, map[string]string{"in": sampleText})
	firstJob := env.startCommand("mrrun -out o -reduces 1 -report o/job.html -mapper cat -reducer 'touch started; until test -e continue; do sleep 0.02; done; echo OLD' in")
	env.waitUntil("test -e started")
	env.expectOutput("rm -rf o; mrrun -out o -reduces 1 -mapper cat -reducer 'echo NEW' in; touch continue", "")
	firstJob.expectExitCode(1).expectStderrOnce("no longer owns the output directory")
	env.expectOutput("cat o/mr-out-*; ls -A o", "NEW\n_SUCCESS\nmr-out-0\n")
}
