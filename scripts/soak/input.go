package main

import (
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strconv"
)

// writeInput writes the inputs of all jobs into directory, about a megabyte each.
func writeInput(directory string) error {
	err := os.MkdirAll(filepath.Join(directory, "logs"), 0o777)
	writeFile := func(name string, content []byte) {
		err = errors.Join(err, os.WriteFile(filepath.Join(directory, name), content, 0o666))
	}
	random := rand.New(rand.NewPCG(1, 1))
	var allLogs []byte
	for i := range 12 {
		log := generateAccessLog(random)
		writeFile(fmt.Sprintf("logs/%02d.log", i), log)
		allLogs = append(allLogs, log...)
	}
	writeFile("logs.gz", compressText(allLogs))
	measurements := generateMeasurements(random)
	writeFile("stations.csv", measurements)
	writeFile("stations.csv.gz", compressText(measurements))
	writeFile("documents.jsonl", generateDocuments(random))
	return err
}

// generateDocuments returns JSON Lines whose texts are overlapping ranges of a few sequences
// of words, so that near-duplicates form chains.
func generateDocuments(random *rand.Rand) (text []byte) {
	for id := range 2000 {
		text = fmt.Appendf(text, `{"id":%d,"text":"`, id)
		start := 1000*random.IntN(100) + random.IntN(60)
		for word := range 60 {
			text = fmt.Appendf(text, "w%d ", start+word)
		}
		text = append(text, "\"}\n"...)
	}
	return text
}

// generateAccessLog returns 1,000 requests, and some malformed lines.
func generateAccessLog(random *rand.Rand) (text []byte) {
	for range 1000 {
		page := strconv.FormatInt(random.Int64N(50_000), 36)
		text = fmt.Appendf(text, "10.0.%d.%d - - [02/Jan/2026:15:04:05 +0000] \"GET /café/%s HTTP/1.1\" 200 %d\n",
			random.IntN(8), random.IntN(256), page, random.IntN(9000))
		if random.IntN(20) == 0 {
			text = fmt.Appendf(text, "malformed %s\n", page)
		}
	}
	return text
}

// generateMeasurements returns CSV whose quoted notes contain lines that look like rows, so
// that a split can guess its first record wrongly. Its integers sum exactly in any order.
func generateMeasurements(random *rand.Rand) []byte {
	text := []byte("station,note,temperature\n")
	for range 4000 {
		note := bytes.Repeat([]byte("\nnowhere,,99"), random.IntN(40))
		text = fmt.Appendf(text, "station%d,\"%s\",%d\n", random.IntN(300), note, random.IntN(80)-40)
	}
	return text
}

func compressText(text []byte) []byte {
	var compressed bytes.Buffer
	writer := gzip.NewWriter(&compressed)
	writer.Write(text) // writing to a buffer cannot fail
	writer.Close()
	return compressed.Bytes()
}
