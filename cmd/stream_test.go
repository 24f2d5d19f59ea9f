package cmd_test

import "testing"

func TestSequentialSourceCommands(t *testing.T) {
	const run = "mrrun -overwrite -out out -reduces 0 -mapper cat "
	for name, script := range map[string]string{
		"gzip":         "seq 20000 | tee expected | gzip > in.gz; " + run + "-split 16K in.gz; test $(ls out | wc -l) -gt 5",
		"piped gzip":   "seq 20000 | tee expected | gzip | " + run + "-split 16K -; test $(ls out | wc -l) -gt 5",
		"endless pipe": "yes | head -n 1000 > expected; yes | " + run + "-limit 1000 -",
		"limit":        "seq 3 > a; seq 4 9 | gzip > b.gz; seq 5 > expected; " + run + "-limit 5 a b.gz",
	} {
		t.Run(name, func(t *testing.T) {
			newTestEnvironment(t, nil).expectOutput(script+" && cat out/mr-out-* | cmp - expected && echo equal", "equal\n")
		})
	}
}
