package main

import (
	"fmt"
	"math/rand/v2"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"
)

// The generators use no lookup tables, because Linux includes this process's peak
// memory in the Maxrss of every child. A word or client is computed from its rank.

// mixBits is the finalizer of SplitMix64, a bijective hash function.
func mixBits(x uint64) uint64 {
	x = (x ^ x>>30) * 0xbf58476d1ce4e5b9
	x = (x ^ x>>27) * 0x94d049bb133111eb
	return x ^ x>>31
}

// newZipfSampler returns a function that samples ranks in [0, n) from a Zipf
// distribution.
func newZipfSampler(r *rand.Rand, n uint64) func() uint64 {
	return rand.NewZipf(r, 1.05, 1, n-1).Uint64
}

// newCounter returns a function that yields 1, 2, 3 and so on.
func newCounter() func() uint64 {
	var n uint64
	return func() uint64 { n++; return n }
}

// generateAccessLog generates Common Log Format as nginx writes it, 81.9 bytes per
// line on average.
func generateAccessLog(r *rand.Rand, client func() uint64) lineGenerator {
	methods := strings.Fields("GET GET GET GET GET GET GET GET POST HEAD")
	pathPrefixes := strings.Fields("/ /api/ /img/ /blog/ /item/ /static/ /user/ /docs/ /search?q= /a/")
	statuses := strings.Fields("200 200 200 200 200 200 200 206 301 304 404 500")
	page := newZipfSampler(r, 100_000_000)
	now, timestamp := time.Date(2025, 3, 1, 0, 0, 0, 0, time.UTC), ""
	return func(b []byte) []byte {
		if timestamp == "" || r.IntN(100) == 0 {
			now = now.Add(time.Second)
			timestamp = now.Format("02/Jan/2006:15:04:05 -0700")
		}
		ip := mixBits(client() + 1)
		status, size := pickRandom(r, statuses), 100+r.IntN(1<<(9+r.IntN(11)))
		if status == "304" {
			size = 0
		}
		return fmt.Appendf(b, `%d.%d.%d.%d - - [%s] "%s %s%d HTTP/1.1" %s %d`,
			1+ip>>32%223, byte(ip>>16), byte(ip>>8), byte(ip), timestamp, pickRandom(r, methods), pickRandom(r, pathPrefixes), page(), status, size)
	}
}

// generateZipfLog generates an access log with 1.7 million clients in its first 10
// million lines.
func generateZipfLog(r *rand.Rand) lineGenerator {
	return generateAccessLog(r, newZipfSampler(r, 16_000_000))
}

func generateDistinctClientLog(r *rand.Rand) lineGenerator { return generateAccessLog(r, newCounter()) }

// generateJSONLog generates a service log with one JSON object per line.
func generateJSONLog(r *rand.Rand) lineGenerator {
	route, user := newZipfSampler(r, 1000), newZipfSampler(r, 1_000_000)
	levels := strings.Fields("info info info info warn error")
	return func(b []byte) []byte {
		return fmt.Appendf(b, `{"time":%d,"level":"%s","route":"/api/v1/%d","user":%d,"bytes":%d,"trace":"%016x","tags":["edge","zone-%d"]}`,
			1_740_000_000+r.IntN(86_400), pickRandom(r, levels), route(), user(), r.IntN(100_000), r.Uint64(), r.IntN(8))
	}
}

func pickRandom(r *rand.Rand, from []string) string { return from[r.IntN(len(from))] }

// Alphabets of 64 bytes, for appendRandom.
const (
	base64Alphabet      = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz+/"
	specialByteAlphabet = `""""""""\\\\` + "\x80\xbf\xc0\xe2\xfe\xff\t\x1b" + "0123456789ABCDEFGHabcdefghijklmnopqrstuvwxyz"
)

func appendRandom(b []byte, r *rand.Rand, alphabet string, n int) []byte {
	var bits uint64
	for i := range n {
		if i%10 == 0 {
			bits = r.Uint64()
		}
		b = append(b, alphabet[bits&63])
		bits >>= 6
	}
	return b
}

// newRecordFactory returns a factory of 100-byte lines: prefix, then random bytes of
// alphabet.
func newRecordFactory(prefix, alphabet string) generatorFactory {
	return func(r *rand.Rand) lineGenerator {
		return func(b []byte) []byte { return appendRandom(append(b, prefix...), r, alphabet, 99-len(prefix)) }
	}
}

// generateSortedRecords generates random 100-byte lines in ascending order.
func generateSortedRecords(r *rand.Rand) lineGenerator {
	var key uint64
	return func(b []byte) []byte {
		key += 1 + r.Uint64N(1<<42)
		return appendRandom(fmt.Appendf(b, "%016x", key), r, base64Alphabet, 99-16)
	}
}

// addHotLine wraps lines so that 90% of the generated lines repeat the first one.
func addHotLine(lines generatorFactory) generatorFactory {
	return func(r *rand.Rand) lineGenerator {
		next := lines(r)
		first := next(nil)
		return func(b []byte) []byte {
			if r.IntN(10) == 0 {
				return next(b)
			}
			return append(b, first...)
		}
	}
}

// generateTableRows generates rows of rowSize bytes whose first column is a hash of key().
func generateTableRows(r *rand.Rand, rowSize int, key func() uint64) lineGenerator {
	return func(b []byte) []byte {
		b = append(strconv.AppendUint(b, mixBits(key())%1e12, 10), '\t')
		return appendRandom(b, r, base64Alphabet, rowSize-1-len(b))
	}
}

func newJoinInput() *input       { return newTablePairInput("tables", 500_000, 4, 100) }
func newNarrowJoinInput() *input { return newTablePairInput("narrow-tables", 2_000_000, 5, 32) }

// newTablePairInput returns the tables left and right. Each right row matches one left row.
func newTablePairInput(name string, leftRowCount, rightRowsPerLeftRow, rowSize int64) *input {
	return &input{name: name, generate: func(m *inputBuilder) error {
		keyCount := m.scaleSize(leftRowCount)
		if err := m.writeLines("left", rowSize*keyCount, generateTableRows(m.rand, int(rowSize), newCounter())); err != nil {
			return err
		}
		pickKey := func() uint64 { return 1 + m.rand.Uint64N(uint64(keyCount)) }
		return m.writeLines("right", rightRowsPerLeftRow*rowSize*keyCount, generateTableRows(m.rand, int(rowSize), pickKey))
	}}
}

// A letterRange is a range of consecutive Unicode letters.
type letterRange struct {
	first       rune
	letterCount uint64
}

// appendWord appends the n letters of the word of a given rank.
func (s letterRange) appendWord(b []byte, rank uint64, n int) []byte {
	for seed := mixBits(rank + 1); n > 0; n-- {
		seed = mixBits(seed + 1)
		b = utf8.AppendRune(b, s.first+rune(seed%s.letterCount))
	}
	return b
}

// generateLatinWords generates lines of 10 words of n Latin letters each.
func generateLatinWords(n int, rank func() uint64) lineGenerator {
	return func(b []byte) []byte {
		for range 10 {
			b = append(letterRange{'a', 26}.appendWord(b, rank(), n), ' ')
		}
		return b
	}
}

func generateLongWords(r *rand.Rand) lineGenerator {
	return generateLatinWords(100, newZipfSampler(r, 300_000))
}
func generateDistinctWords(*rand.Rand) lineGenerator { return generateLatinWords(12, newCounter()) }

func generateHalfMillionWords(r *rand.Rand) lineGenerator {
	return generateLatinWords(9, func() uint64 { return r.Uint64N(500_000) })
}

// generateRussian generates Cyrillic words. Frequent words are shorter.
func generateRussian(r *rand.Rand) lineGenerator {
	word, separators := newZipfSampler(r, 500_000), []string{" ", " ", " ", " ", " ", ", ", ". ", " — "}
	return func(b []byte) []byte {
		for range 12 {
			rank := word()
			b = letterRange{'а', 32}.appendWord(b, rank, 1+int(min(rank/3, 3)+mixBits(rank)%min(rank+1, 9)))
			b = append(b, pickRandom(r, separators)...)
		}
		return b
	}
}

// generateChinese generates clauses of Han words without spaces. Each run of letters
// is therefore a whole clause, and most occur once.
func generateChinese(r *rand.Rand) lineGenerator {
	word, punctuation := newZipfSampler(r, 50_000), []string{"，", "，", "，", "。", "、"}
	return func(b []byte) []byte {
		for range 6 {
			for range 1 + r.IntN(7) {
				rank := word()
				b = letterRange{'一', 3500}.appendWord(b, rank, 1+int(min(rank/30, 1)))
			}
			b = append(b, pickRandom(r, punctuation)...)
		}
		return b
	}
}
