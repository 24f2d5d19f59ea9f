package mrtest_test

import (
	"context"
	"fmt"
	"log"
	"unicode"

	"mapreduce/mr/app"
	"mapreduce/mr/mrtest"
)

func ExampleRun() {
	wordCount := &app.App{
		Word: unicode.IsLetter,
		Map: func(t *app.Task, word []byte) error {
			t.EmitInt(word, 1)
			t.Count("words", 1)
			return nil
		},
		Combine: func(a, b int64) int64 { return a + b },
	}
	result, err := mrtest.Run(context.Background(), wordCount, mrtest.Job{
		Inputs: []mrtest.Input{{Name: "tide.txt", Text: "tide in, tide out\n"}},
	})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Print(result.Output)
	fmt.Println(result.Counters)
	// Output:
	// in 1
	// out 1
	// tide 2
	// map[words:4]
}
