package main

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"mapreduce/mr"
	"mapreduce/mrapps/internal/apptest"
)

func TestFirstDocumentsAreKept(t *testing.T) {
	a := apptest.LoadApp(t, "dedup.go")
	type testCase struct {
		name     string
		job      mr.Job
		inputs   []string
		expected string // "" for an error
	}
	random := testCase{name: "random", job: mr.Job{Split: 1000}, inputs: make([]string, 3)}
	r, isSeen := rand.New(rand.NewPCG(1, 1)), map[int]bool{}
	for index := range 900 {
		number := r.IntN(400)
		line := fmt.Sprintf(`{"id":%d,"text":"document %d"}`+"\n", index, number)
		if random.inputs[index/300] += line; !isSeen[number] {
			random.expected, isSeen[number] = random.expected+line, true
		}
	}
	const first, spaced = `{"text":"é\n"}` + "\n", ` { "n": [1], "text" : "" } ` + "\n"
	const malformed = `{"text":"\ud800"}
{"text":"\ud801"}
{"text":"\ufffd"}
` + "{\"text\":\"\xfe\"}\n{\"text\":\"\xff\"}\n"
	for _, test := range []testCase{
		random,
		{"equal once decoded", mr.Job{}, []string{first + spaced, `{"n":2,"text":"\u00e9\u000a"}` + "\n" + `{"text":""}`}, first + spaced},
		{"malformed Unicode", mr.Job{}, []string{malformed, `{"text":"\uD800"}`}, malformed},
		{"saved on Windows", mr.Job{}, []string{"\uFEFF" + `{"text":"é\n"}` + "\r\n\r\n" + first}, first},
		{"skipped records", mr.Job{SkipBad: 2}, []string{first + `{"title":"a"}` + "\n" + `{"text":"a` + "\n"}, first},
		{"no text", mr.Job{}, []string{first + `{"title":"a"}`}, ""},
		{"truncated", mr.Job{}, []string{first + `{"text":"a`}, ""},
		{"two objects on a line", mr.Job{}, []string{`{"text":"a"} {"text":"b"}`}, ""},
		{"indented array", mr.Job{}, []string{"[\n  {\n    \"text\": \"a\"\n  }\n]\n"}, ""},
		{"CSV", mr.Job{}, []string{"id,text\n1,a\n"}, ""},
	} {
		output, err := apptest.RunJob(t, a, test.job, test.inputs...)
		if (err != nil) != (test.expected == "") || err == nil && output.ReadText(t, "") != test.expected {
			t.Errorf("%s: got %.200q, %v; expected %.200q", test.name, output.ReadText(t, ""), err, test.expected)
		}
	}
}
