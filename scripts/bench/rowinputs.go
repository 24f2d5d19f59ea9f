package main

import (
	"bufio"
	"fmt"
	"math/rand/v2"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
)

// newTableInput returns one file of about size bytes: header, unless it is empty, and
// then lines.
func newTableInput(name, fileName, header string, size int64, lines generatorFactory) *input {
	return &input{name: name, generate: func(m *inputBuilder) error {
		next, isHeaderPending := lines(m.rand), header != ""
		return m.writeLines(fileName, m.scaleSize(size), func(b []byte) []byte {
			if isHeaderPending {
				isHeaderPending = false
				return append(b, header...)
			}
			return next(b)
		})
	}}
}

// newCompressedInput returns a copy of in with each file compressed by program, at its
// default level, and named with extension.
func newCompressedInput(in *input, program, extension string) *input {
	return newDerivedInput(in.name+"-"+program, in, func(m *inputBuilder, paths []string) error {
		if _, err := exec.LookPath(program); err != nil {
			return fmt.Errorf("%w: %v", errUnavailable, err)
		}
		for _, path := range paths {
			err := m.createFile(filepath.Base(path)+extension, func(w *bufio.Writer) error {
				cmd := exec.CommandContext(m.ctx, program, "-c", path)
				cmd.Stdout = w
				return cmd.Run()
			})
			if err != nil {
				return err
			}
		}
		return nil
	})
}

// appendInteger appends prefix and n.
func appendInteger(b []byte, prefix string, n int) []byte {
	return strconv.AppendInt(append(b, prefix...), int64(n), 10)
}

// appendString appends prefix and s.
func appendString(b []byte, prefix, s string) []byte { return append(append(b, prefix...), s...) }

// appendAmount appends prefix and a random number in [0, 1000) with 2 decimals.
func appendAmount(b []byte, prefix string, r *rand.Rand) []byte {
	cents := r.IntN(100_000)
	return append(appendInteger(b, prefix, cents/100), '.', byte('0'+cents/10%10), byte('0'+cents%10))
}

// appendName appends prefix and the name of a given rank, of minLength to maxLength
// lowercase letters.
func appendName(b []byte, prefix string, rank, minLength, maxLength int) []byte {
	length := minLength + rank%(maxLength-minLength+1)
	return letterRange{'a', 26}.appendWord(append(b, prefix...), uint64(rank), length)
}

// newEventFactory returns a factory of nested JSON events, 379 bytes per line on
// average. With shuffleKeys, each event has its top-level keys in a random order.
func newEventFactory(shuffleKeys bool) generatorFactory {
	var (
		types      = strings.Fields("view view click purchase")
		methods    = strings.Fields("GET GET GET POST")
		currencies = strings.Fields("USD EUR GBP JPY")
		tags       = []string{``, `"web"`, `"mobile","beta"`, `"web","promo","returning"`}
		agents     = []string{"Mozilla/5.0 (X11; Linux x86_64) Firefox/128.0", "Mozilla/5.0 (Windows NT 10.0) Chrome/126.0", "Mozilla/5.0 (iPhone) Safari/604.1"}
	)
	return func(r *rand.Rand) lineGenerator {
		id := 0
		members := []lineGenerator{
			func(b []byte) []byte { return appendInteger(b, `"id":`, id) },
			func(b []byte) []byte {
				b = appendInteger(b, `"time":"2025-03-`, 10+r.IntN(20))
				b = appendInteger(appendInteger(b, "T", 10+r.IntN(14)), ":", 10+r.IntN(50))
				return append(appendInteger(b, ":", 10+r.IntN(50)), `Z"`...)
			},
			func(b []byte) []byte { return append(appendString(b, `"type":"`, pickRandom(r, types)), '"') },
			func(b []byte) []byte {
				user := r.IntN(1_000_000)
				b = appendName(appendInteger(b, `"user":{"id":`, user), `,"name":"`, user, 5, 12)
				return append(appendName(b, `","country":"`, user%200, 4, 9), `"}`...)
			},
			func(b []byte) []byte {
				b = appendString(b, `"request":{"method":"`, pickRandom(r, methods))
				b = appendInteger(b, `","path":"/api/v1/catalog/products/items/`, r.IntN(100_000))
				b = appendInteger(b, `","status":`, 200+100*r.IntN(4))
				return append(appendInteger(b, `,"bytes":`, r.IntN(100_000)), '}')
			},
			func(b []byte) []byte {
				b = appendAmount(b, `"order":{"amount":`, r)
				return append(appendString(b, `,"currency":"`, pickRandom(r, currencies)), `"}`...)
			},
			func(b []byte) []byte {
				return append(appendRandom(append(b, `"trace":"`...), r, base64Alphabet, 36), '"')
			},
			func(b []byte) []byte { return append(appendString(b, `"agent":"`, pickRandom(r, agents)), '"') },
			func(b []byte) []byte { return append(appendString(b, `"tags":[`, pickRandom(r, tags)), ']') },
		}
		return func(b []byte) []byte {
			id++
			if shuffleKeys {
				r.Shuffle(len(members), func(i, j int) { members[i], members[j] = members[j], members[i] })
			}
			separator := byte('{')
			for _, appendMember := range members {
				b, separator = appendMember(append(b, separator)), ','
			}
			return append(b, '}')
		}
	}
}

// generateDocuments generates JSON objects with a text of about 4 KB, in which 1 word
// of 4 is followed by an escape sequence.
func generateDocuments(r *rand.Rand) lineGenerator {
	escapes := []string{`\n`, `\n\n`, `\"`, `\"`, `\t`, `\\`, `\u00e9 `, `\ud83d\ude00 `}
	id := 0
	return func(b []byte) []byte {
		id++
		b = append(appendInteger(b, `{"id":`, id), `,"text":"`...)
		for range 100 + r.IntN(900) {
			separator := " "
			if r.IntN(4) == 0 {
				separator = pickRandom(r, escapes)
			}
			b = append(appendName(b, "", r.IntN(50_000), 2, 10), separator...)
		}
		return append(appendName(b, `","source":"`, r.IntN(100), 6, 12), `"}`...)
	}
}

const orderHeader = "id,date,customer,category,quantity,note,amount,status"

// generateOrders generates CSV rows for orderHeader, 68 bytes on average. Every
// customer has a quoted comma, and 1 note of 8 has a quoted newline.
func generateOrders(r *rand.Rand) lineGenerator {
	notes := []string{"", "", "", "gift", "fragile", `"red, large"`, `"the ""XL"" one"`, "\"call first,\nring twice\""}
	statuses := strings.Fields("paid open shipped")
	id := 0
	return func(b []byte) []byte {
		id++
		b = appendInteger(appendInteger(b, "", id), ",2025-03-", 10+r.IntN(20))
		b = appendName(appendName(b, `,"`, r.IntN(50_000), 4, 8), ", ", r.IntN(2000), 3, 7)
		b = appendInteger(appendName(b, `",`, r.IntN(1000), 6, 10), ",", 1+r.IntN(20))
		b = appendAmount(appendString(b, ",", pickRandom(r, notes)), ",", r)
		return appendString(b, ",", pickRandom(r, statuses))
	}
}

const measurementHeader = "station,temperature"

// generateMeasurements generates CSV rows for measurementHeader with 3,000 stations,
// 14 bytes on average.
func generateMeasurements(r *rand.Rand) lineGenerator {
	names := make([]string, 3000)
	for i := range names {
		names[i] = string(appendName(nil, "", i, 5, 11))
	}
	return func(b []byte) []byte {
		station := r.IntN(len(names))
		tenths, prefix := station%400-50+r.IntN(301)-r.IntN(301), ","
		if tenths < 0 {
			tenths, prefix = -tenths, ",-"
		}
		return append(appendInteger(append(b, names[station]...), prefix, tenths/10), '.', byte('0'+tenths%10))
	}
}

const wideColumnCount, wideCategoryIndex, wideAmountIndex = 100, 30, 70

func buildWideHeader() string {
	columns := make([]string, wideColumnCount)
	for i := range columns {
		columns[i] = fmt.Sprint("c", i)
	}
	columns[wideCategoryIndex], columns[wideAmountIndex] = "category", "amount"
	return strings.Join(columns, ",")
}

// generateWideRows generates CSV rows for buildWideHeader.
func generateWideRows(r *rand.Rand) lineGenerator {
	return func(b []byte) []byte {
		b = appendInteger(b, "", r.IntN(1_000_000))
		for i := 1; i < wideColumnCount; i++ {
			switch {
			case i == wideAmountIndex:
				b = appendAmount(b, ",", r)
			case i == wideCategoryIndex || i%4 == 0:
				b = appendName(b, ",", r.IntN(1000), 6, 10)
			default:
				b = appendInteger(b, ",", r.IntN(100_000))
			}
		}
		return b
	}
}

const millionKeysHeader = "category,amount"

// generateMillionKeys generates CSV rows for millionKeysHeader with 1,000,000 uniformly
// distributed categories.
func generateMillionKeys(r *rand.Rand) lineGenerator {
	return func(b []byte) []byte { return appendAmount(appendName(b, "", r.IntN(1_000_000), 10, 16), ",", r) }
}
