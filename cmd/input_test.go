package cmd_test

import (
	"testing"
)

func TestArchiveMembersAreMappedAsFiles(t *testing.T) {
	requirePrograms(t, "zstd", "zip")
	env := newTestEnvironment(t, map[string]string{"job.go": rejectingApp, "a": "valid\nx\n", "b": "y\nvalid\nz\n"})
	env.expectOutput(`zstd -q --rm b && tar --zstd -cf in.tzst a b.zst && zip -q in.zip a b.zst`, "")
	for range 2 { // the second run is from the cache
		env.expectOutput(`mrrun -overwrite -cache cache -skip-bad 3 -out out job.go in.tzst && cut -f1,2,4 out/_SKIPPED && cat out/mr-out-*`,
			"in.tzst/a\t2\tx\nin.tzst/b.zst\t1\ty\nin.tzst/b.zst\t3\tz\nvalid\nvalid\n")
	}
	env.expectOutput(`mrrun -overwrite -cache cache -skip-bad 3 -include a -out out job.go in.tzst && cat out/mr-out-*`, "valid\n")
	env.startCommand(`mrrun -skip-bad 2 -out failed job.go in.zip`).expectExitCode(1).expectStderrOnce("in.zip/b.zst:3: ")
	env.expectOutput(`mrrun -out indexes -mapper 'echo $mapreduce_task_partition' in.zip in.tzst && cat indexes/mr-out-* | sort -u | grep -c .`, "4\n")
	env.expectOutput(`cat in.zip | mrrun -out piped -reduces 1 -mapper 'echo "$map_input_file"' - && cut -f1 piped/mr-out-*`, "-/a\n-/b.zst\n")
}

func TestDecoderAndRawFormat(t *testing.T) {
	env := newTestEnvironment(t, map[string]string{"in": "PAR1\x00\r\nb"})
	env.startCommand(`mrrun -out out -mapper cat in`).expectExitCode(1).expectStderrOnce("-decoder 'duckdb")
	env.expectOutput(`mrrun -out raw -format raw -mapper 'cmp - in && echo same' in && cat raw/mr-out-* | cut -f1`, "same\n")
	env.expectOutput(`mrrun -out decoded -decoder 'tail -c 1' -mapper cat in && cat decoded/mr-out-* | cut -f1`, "b\n")
	env.startCommand(`mrrun -out failed -decoder 'cat; exit 3' -mapper cat in`).expectExitCode(1).expectStderrOnce("exit status 3")
}
