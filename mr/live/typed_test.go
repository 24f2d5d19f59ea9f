package live

import (
	"encoding/csv"
	"encoding/json"
	"fmt"
	"io"
	"iter"
	"math/rand/v2"
	"strings"
	"testing"
	"testing/iotest"

	"mapreduce/mr/app"
	"mapreduce/mr/internal/rows"
	"mapreduce/mr/mrtest"
)

type orderRow struct {
	Customer string
	Quantity int `json:"item_count"`
}

type customerKey struct {
	NameLength int
	Name       string
}

type orderSummary struct {
	Quantities []int // in input order
	Total      int
}

type orderResult struct {
	Name       string
	Quantities []int
	Total      int
}

func newOrdersApp() *app.App {
	return &app.App{ID: "orders", Typed: app.Funcs[*orderRow, customerKey, orderSummary, orderResult]{
		Map: func(row *orderRow, emit func(customerKey, orderSummary)) error {
			emit(customerKey{-len(row.Customer), row.Customer}, orderSummary{[]int{row.Quantity}, row.Quantity})
			return nil
		},
		Combine: func(a, b orderSummary) orderSummary {
			if b.Total == 666 {
				panic("invalid total")
			}
			return orderSummary{append(a.Quantities, b.Quantities...), a.Total + b.Total}
		},
		Reduce: func(key customerKey, values iter.Seq[orderSummary], emit func(orderResult)) error {
			for summary := range values {
				emit(orderResult{key.Name, summary.Quantities, summary.Total})
			}
			return nil
		},
	}}
}

// generateOrders returns a file of CSV, JSON Lines or one JSON array.
func generateOrders(random *rand.Rand) string {
	orders := make([]orderRow, random.IntN(30))
	for i := range orders {
		orders[i] = orderRow{[]string{"a", "b;c", "d\r\n1;e", `"`, "},{\"", "é\n"}[random.IntN(6)], random.IntN(20) - 5}
	}
	var text strings.Builder
	switch encoder := json.NewEncoder(&text); random.IntN(3) {
	case 0:
		text.WriteString("Orders\n\n")
		writer := csv.NewWriter(&text)
		writer.Comma = rune(",;\t"[random.IntN(3)])
		writer.Write([]string{"Item Count", "customer"})
		for _, order := range orders {
			writer.Write([]string{fmt.Sprint(order.Quantity), order.Customer})
		}
		writer.Flush()
	case 1:
		for _, order := range orders {
			encoder.Encode(order)
		}
	default:
		encoder.SetIndent("", strings.Repeat(" ", random.IntN(2)))
		encoder.Encode(orders)
	}
	return strings.TrimSuffix(text.String(), strings.Repeat("\n", random.IntN(2)))
}

func TestRowsMatchOracleAcrossRestarts(t *testing.T) {
	random, config := rand.New(rand.NewPCG(1, 2)), Config{State: t.TempDir(), Mappers: 3}
	var job mrtest.Job
	for range 6 {
		config.Reducers = 1 + random.IntN(3)
		server := startServer(t, newOrdersApp(), config)
		for range 5 {
			text := generateOrders(random)
			job.Inputs, server.batchSize = append(job.Inputs, mrtest.Input{Text: text}), 1+random.IntN(300)
			inputName := "-"
			if random.IntN(3) == 0 {
				inputName = writeFile(t, t.TempDir(), "orders", text)
			}
			requireNoError(t, server.Send(t.Context(), []string{inputName}, iotest.OneByteReader(strings.NewReader(text))))
		}
		for _, job.Top = range []int{0, 2} {
			expected, err := mrtest.Run(t.Context(), newOrdersApp(), job)
			requireNoError(t, err)
			if actual := server.showResults(job.Top); actual != expected.Output {
				t.Fatalf("top %d: got %q, expected %q", job.Top, actual, expected.Output)
			}
		}
		requireNoError(t, server.shutDown())
	}
}

func TestInvalidRowsAreRejected(t *testing.T) {
	const header, order = "title\ncustomer,item_count\n", `{"customer":"a","item_count":1}`
	for _, test := range []struct{ text, expectedError, expectedResults string }{
		{header + "\"a\nb\",1\nc,many\nd,1\n", `-:5: column 2 ("item_count"), value "many"`, "a\nb [1] 1\n"},
		{header + "a,1\nb,\"1\n", "closing quote", "a [1] 1\n"},
		{header + "a,1\na,666\n", "invalid total", "a [1] 1\n"},
		{"customer,price\na,1\n", `no column named "item_count"`, ""},
		{order + "\n[" + order + "]\n", "-:2: the line is not a JSON object", "a [1] 1\n"},
		{"[" + order + ",\n" + order, "invalid JSON array", "a [1] 1\n"},
	} {
		server := startServer(t, newOrdersApp(), Config{})
		server.batchSize = 1
		requireErrorText(t, server.Send(t.Context(), []string{"-"}, iotest.OneByteReader(strings.NewReader(test.text))), test.expectedError)
		server.expectResults(test.expectedResults)
	}
}

func TestPanicOfTypedCombineRejectsOnlyItsBatch(t *testing.T) {
	server := startServer(t, newOrdersApp(), Config{Mappers: 1})
	requireErrorText(t, server.sendText("customer,item_count\na,1\na,666\n"), "invalid total")
	requireNoError(t, server.sendText("customer,item_count\nb,2\nb,3\n"))
	server.expectResults("b [2,3] 5\n")
}

func TestUnclosedQuoteEndsAnEndlessStream(t *testing.T) {
	server := startServer(t, newOrdersApp(), Config{})
	stream := io.MultiReader(strings.NewReader("customer,item_count\na,1\n\"b,1\n"), repeatedByte('\n'))
	requireErrorIs(t, server.Send(t.Context(), []string{"-"}, stream), rows.ErrRecordTooLong)
	server.expectResults("a [1] 1\n")
}

// A repeatedByte is an endless reader.
type repeatedByte byte

func (b repeatedByte) Read(buffer []byte) (int, error) {
	return copy(buffer, strings.Repeat(string(b), len(buffer))), nil
}

func TestAdoptRequiresTheSameTypeStructure(t *testing.T) {
	config := Config{State: t.TempDir(), Adopt: true}
	type lineCount int
	server := startServer(t, newLineCountApp[int](), config)
	requireNoError(t, server.sendText("a\na\n"))
	requireNoError(t, server.shutDown())
	_, err := tryStartServer(t, newLineCountApp[float64](), config)
	requireErrorIs(t, err, errAppMismatch)
	startServer(t, newLineCountApp[lineCount](), config).expectResults("a 2\n")
}

func newLineCountApp[Count ~int | ~float64]() *app.App {
	return &app.App{ID: fmt.Sprintf("%T", Count(0)), Typed: app.Funcs[string, string, Count, any]{
		Map:     func(line string, emit func(string, Count)) error { emit(line, 1); return nil },
		Combine: func(a, b Count) Count { return a + b },
	}}
}
