package cmd_test

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"unicode"

	"mapreduce/mr"
	"mapreduce/mr/mrtest"
)

const booksDigest = "08d25f8329d8b7054a8330033736775249ffd98ca861f12e24e0cda079322c19"

// forEachCorpus runs test on eight texts, with the digest of their sorted word counts.
func forEachCorpus(t *testing.T, test func(env *testEnvironment, files []string, digest string)) {
	for name, pattern := range map[string]string{"testdata": "../testdata/pg-*.txt", "books": "../../shared/books/*.txt"} {
		t.Run(name, func(t *testing.T) {
			pattern, _ := filepath.Abs(pattern)
			files, _ := filepath.Glob(pattern)
			if len(files) == 0 && name == "books" {
				t.Skip("the books corpus is not installed")
			}
			digest := booksDigest
			if name != "books" {
				digest = computeWordCountDigest(t, files)
			}
			test(newTestEnvironment(t, nil), files, digest)
		})
	}
}

func computeWordCountDigest(t *testing.T, files []string) string {
	inputs, err := mrtest.ReadInputs(t.Context(), files, "")
	if err != nil {
		t.Fatal(err)
	}
	result, err := mrtest.Run(t.Context(), &mr.App{
		Word:    unicode.IsLetter,
		Map:     func(t *mr.Task, word []byte) error { t.EmitInt(word, 1); return nil },
		Combine: func(a, b int64) int64 { return a + b },
	}, mrtest.Job{Inputs: inputs})
	if err != nil {
		t.Fatal(err)
	}
	return fmt.Sprintf("%x", sha256.Sum256([]byte(result.Output)))
}

func (env *testEnvironment) expectLiveDigest(digest string) {
	env.Helper()
	if actual := fmt.Sprintf("%x", sha256.Sum256(env.startCommand("mrlive show").expectExitCode(0).stdout.Bytes())); actual != digest {
		env.Errorf("the results have the digest %s, expected %s", actual, digest)
	}
}

// serveLive starts a server, and waits until it listens.
func (env *testEnvironment) serveLive(args string) *process {
	env.expectOutput(": >log", "")
	server := env.startCommand("exec mrlive serve " + args + " 2>log")
	env.waitUntil("grep -q listening log")
	return server
}

func TestLiveEightSenders(t *testing.T) {
	forEachCorpus(t, func(env *testEnvironment, files []string, digest string) {
		server := env.serveLive("wc")
		var senders []*process
		for _, file := range files {
			senders = append(senders, env.startCommand(fmt.Sprintf("exec mrlive send %q", file)))
		}
		for _, p := range senders {
			p.expectExitCode(0)
		}
		env.expectLiveDigest(digest)
		env.expectOutput("mrlive stop; grep -c 'in memory only' log", "1\n")
		server.expectExitCode(0)
	})
}

// The test feeds the senders a quarter of their text at a time, and kills the
// server as soon as some of each quarter is counted.
func TestLiveEightSendersAcrossKills(t *testing.T) {
	const rounds = 4
	forEachCorpus(t, func(env *testEnvironment, files []string, digest string) {
		server := env.serveLive("-state state wc")
		var senders []*process
		for i, file := range files {
			text, err := os.ReadFile(file)
			for round := 0; round < rounds && err == nil; round++ {
				err = os.WriteFile(fmt.Sprintf("%s/chunk%d-%d", env.directory, i, round), text[len(text)*round/rounds:len(text)*(round+1)/rounds], 0o666)
			}
			if err != nil {
				env.Fatal(err)
			}
			senders = append(senders, env.startCommand(fmt.Sprintf(
				`for chunk in chunk%d-*; do until test -e "go${chunk#*-}"; do sleep 0.02; done; cat $chunk; done | mrlive send`, i)))
		}
		for round := range rounds {
			env.expectOutput(fmt.Sprintf("mrlive show >before; touch go%d; while mrlive show | cmp -s before; do sleep 0.01; done", round), "")
			server.cmd.Process.Kill()
			server.expectExitCode(-1)
			server = env.serveLive(fmt.Sprintf("-state state -reducers %d wc", round+1))
		}
		for _, p := range senders {
			p.expectExitCode(0)
		}
		env.expectLiveDigest(digest)
		server.cmd.Process.Kill()
		server.expectExitCode(-1)

		server = env.serveLive("-state state wc")
		env.expectLiveDigest(digest)
		server.cmd.Process.Signal(os.Interrupt)
		server.expectExitCode(0)
	})
}

func TestLiveOverTCP(t *testing.T) {
	const request = ` - - [01/Mar/2025:00:00:00 +0000] "GET / HTTP/1.1" 200 `
	env := newTestEnvironment(t, map[string]string{"access": "a" + request + "5\nb" + request + "7\nnoise\na" + request + "1\n"})
	env.expectOutput("umask 077; echo "+strings.Repeat("right", 10)+" >key; echo "+strings.Repeat("wrong", 10)+" >other", "")
	server := env.serveLive("-addr 127.0.0.1:0 -key key logstats")
	const remote = "export MR_ADDR=$(sed -n 's/.*listening at //p' log); "
	env.startCommand(remote + "mrlive send access").expectExitCode(2).expectStderrOnce("-key")
	env.startCommand(remote + "mrlive stop -key other").expectExitCode(1).expectStderrOnce("denied")
	env.expectOutput(remote+"export MR_KEY_FILE=key; gzip <access | mrlive send; mrlive show -top 1; mrlive stop", "b 7\n").expectStderrOnce("malformed lines: 1")
	server.expectExitCode(0)
}

func TestLiveUsageErrors(t *testing.T) {
	env := newTestEnvironment(t, nil)
	for args, message := range map[string]string{
		"":                  "serve, send, show or stop",
		"serve":             "name one app",
		"serve indexer":     "not in record form",
		"serve grep":        "no combiner",
		"serve -adopt wc":   "needs -state",
		"serve -salvage wc": "needs -state",
		"show -top 0":       "at least 1",
		"show 10":           "unexpected argument",
		"stop -state here":  "not defined",
	} {
		env.startCommand("mrlive " + args).expectExitCode(2).expectStderrOnce(message)
	}
	server := env.serveLive("-state state wc")
	env.startCommand("mrlive serve wc").expectExitCode(1).expectStderrOnce("in use")
	env.startCommand("mrlive serve -addr ./other -state state wc").expectExitCode(1).expectStderrOnce("another server")
	env.startCommand("mrlive send missing").expectExitCode(1).expectStderrOnce("missing")
	env.expectOutput("mrlive stop", "")
	env.startCommand("mrlive serve -state state logstats").expectExitCode(1).expectStderrOnce("another app, wc")
	server.expectExitCode(0)
}
