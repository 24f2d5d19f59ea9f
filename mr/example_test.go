package mr_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"strings"
	"unicode"

	"mapreduce/mr"
)

// wordCount is a whole app: the engine finds the words, and adds up the ones.
func wordCount() *mr.App {
	return &mr.App{
		Word: unicode.IsLetter,
		Map: func(t *mr.Task, word []byte) error {
			t.EmitInt(word, 1)
			return nil
		},
		Combine: func(a, b int64) int64 { return a + b },
	}
}

func ExampleRun() {
	out, err := os.MkdirTemp("", "wc")
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(out)

	job := mr.Job{Inputs: []string{"-"}, Stdin: strings.NewReader("one fish, two fish\n"), Out: out, Reduces: 1}
	summary, err := mr.Run(context.Background(), wordCount(), job)
	if err != nil {
		log.Fatal(err)
	}
	counts, err := os.ReadFile(filepath.Join(out, summary.Files[0].Name))
	if err != nil {
		log.Fatal(err)
	}
	fmt.Print(string(counts))
	// Output:
	// fish 2
	// one 1
	// two 1
}

// A coordinator and its workers are usually processes of their own, which need
// only agree on the address.
func ExampleCoordinator() {
	out, err := os.MkdirTemp("", "wc")
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(out)

	c, err := mr.NewCoordinator(mr.Job{
		Inputs: []string{"-"}, Stdin: strings.NewReader("one fish, two fish\n"),
		Out: out, Addr: filepath.Join(out, "socket"),
	})
	if err != nil {
		log.Fatal(err)
	}
	ctx := context.Background()
	worked := make(chan error)
	go func() { worked <- mr.Work(ctx, wordCount(), mr.Worker{Addr: c.Addr()}) }()

	summary, err := c.Run(ctx)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(len(summary.Files), "result files; the worker's error:", <-worked)
	// Output: 10 result files; the worker's error: <nil>
}
