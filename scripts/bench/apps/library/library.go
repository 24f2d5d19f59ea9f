// Library is wc as a program that imports mr: library [flags] OUT INPUT...
package main

import (
	"context"
	"flag"
	"log"
	"unicode"

	"mapreduce/mr"
)

func main() {
	var job mr.Job
	flag.StringVar(&job.OutputFormat, "output-format", "", "as for mrrun")
	flag.StringVar(&job.Compress, "compress", "", "as for mrrun")
	if flag.Parse(); flag.NArg() < 2 {
		log.Fatal("usage: library [flags] OUT INPUT...")
	}
	job.Out, job.Inputs = flag.Arg(0), flag.Args()[1:]
	wc := &mr.App{
		Word: unicode.IsLetter,
		Map: func(t *mr.Task, word []byte) error {
			t.EmitInt(word, 1)
			return nil
		},
		Combine: func(a, b int64) int64 { return a + b },
	}
	if _, err := mr.Run(context.Background(), wc, job); err != nil {
		log.Fatal(err)
	}
}
