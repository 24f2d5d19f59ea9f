package rows

import (
	"fmt"
	"math/rand/v2"
	"reflect"
	"strings"
	"testing"
	"time"
)

const benchmarkSize = 8 << 20

// generateText returns header followed by at least size bytes of records.
func generateText(size int, header string, formatRecord func(*rand.Rand) string) []byte {
	random := rand.New(rand.NewPCG(1, 2))
	text := []byte(header)
	for len(text) < size {
		text = append(append(text, formatRecord(random)...), '\n')
	}
	return text
}

func generateWords(random *rand.Rand, count int, separators ...string) string {
	var text strings.Builder
	for i := range count {
		if i > 0 {
			text.WriteString(separators[random.IntN(len(separators))])
		}
		start := random.IntN(16)
		text.WriteString("abcdefghijklmnopqrstuvwxyz"[start : start+2+random.IntN(8)])
	}
	return text.String()
}

func generateEventMembers(random *rand.Rand) []string {
	return []string{
		fmt.Sprintf(`"id":%d`, random.IntN(1e9)),
		fmt.Sprintf(`"timestamp":"2024-03-%02dT10:%02d:07Z"`, 1+random.IntN(28), random.IntN(60)),
		fmt.Sprintf(`"type":%q`, []string{"click", "view", "purchase"}[random.IntN(3)]),
		fmt.Sprintf(`"user":{"id":%d,"name":%q,"country":"C%d","premium":%t}`, random.IntN(1e6), generateWords(random, 2, " "), random.IntN(50), random.IntN(2) == 0),
		fmt.Sprintf(`"tags":["%s"]`, generateWords(random, 1+random.IntN(4), `","`)),
		fmt.Sprintf(`"device":{"os":%q,"version":"%d.1","screen":{"width":1920,"height":1080}}`, generateWords(random, 1), random.IntN(20)),
		fmt.Sprintf(`"order":{"amount":%.2f,"currency":"EUR","items":%d}`, random.Float64()*500, random.IntN(9)),
		fmt.Sprintf(`"message":%q`, generateWords(random, 5+random.IntN(10), " ")),
	}
}

func formatEvent(random *rand.Rand) string {
	return "{" + strings.Join(generateEventMembers(random), ",") + "}"
}

func formatShuffledEvent(random *rand.Rand) string {
	members := generateEventMembers(random)
	random.Shuffle(len(members), reflect.Swapper(members))
	return "{" + strings.Join(members, ",") + "}"
}

const orderHeader = "id,date,customer,region,quantity,price,note,status\n"

func formatOrder(random *rand.Rand) string {
	note := generateWords(random, 1+random.IntN(5), " ", " ", " ", " ", ", ", "\n", `""`)
	if strings.ContainsAny(note, ",\n\"") {
		note = `"` + note + `"`
	}
	return fmt.Sprintf("%d,2024-03-%02d,%q,r%d,%d,%.2f,%s,%s", random.IntN(1e7), 1+random.IntN(28),
		generateWords(random, 2, ", "), random.IntN(200), random.IntN(20), random.Float64()*500, note, generateWords(random, 1))
}

func formatStation(random *rand.Rand) string {
	return fmt.Sprintf("%s%d,%.1f", generateWords(random, 1), random.IntN(30), random.NormFloat64()*15+10)
}

func joinCells(count int, formatCell func(int) string) string {
	cells := make([]string, count)
	for i := range cells {
		cells[i] = formatCell(i)
	}
	return strings.Join(cells, ",")
}

type (
	eventSummary struct {
		Type  string
		User  struct{ Country string }
		Order struct{ Amount float64 }
	}
	fullEvent struct {
		ID        int64
		Timestamp time.Time
		Type      string
		User      struct {
			ID            int
			Name, Country string
			Premium       bool
		}
		Tags   []string
		Device struct {
			OS, Version string
			Screen      *struct{ Width, Height int }
		}
		Order struct {
			Amount   float64
			Currency string
			Items    int
		}
		Message string
	}
	orderSummary struct {
		Region string
		Price  float64
	}
	fullOrder struct {
		ID, Quantity                   int
		Date                           time.Time
		Customer, Region, Note, Status string
		Price                          float64
	}
	stationRow struct {
		Station     string
		Temperature float64
	}
	wideRow struct{ Field7, Field93 int }
	textRow struct{ Text string }
)

type benchmarkInput struct {
	name, header string
	rowType      reflect.Type
	formatRecord func(*rand.Rand) string
}

var benchmarkInputs = []benchmarkInput{
	{"JSONEvents", "", reflect.TypeFor[eventSummary](), formatEvent},
	{"JSONKeyOrder", "", reflect.TypeFor[eventSummary](), formatShuffledEvent},
	{"JSONAllFields", "", reflect.TypeFor[fullEvent](), formatEvent},
	{"JSONArray", "[", reflect.TypeFor[eventSummary](), func(r *rand.Rand) string { return formatEvent(r) + "," }},
	{"JSONWide", "", reflect.TypeFor[wideRow](), func(r *rand.Rand) string {
		return "{" + joinCells(100, func(i int) string { return fmt.Sprintf(`"field%d":%d`, i, r.IntN(1e5)) }) + "}"
	}},
	{"JSONEscapes", "", reflect.TypeFor[textRow](), func(r *rand.Rand) string {
		return `{"id":1,"text":"` + generateWords(r, 100+r.IntN(500), append(strings.Split(strings.Repeat(" ", 27), ""), `\n`, `\"`, `\u00e9`)...) + `"}`
	}},
	{"CSVOrders", orderHeader, reflect.TypeFor[orderSummary](), formatOrder},
	{"CSVAllFields", orderHeader, reflect.TypeFor[fullOrder](), formatOrder},
	{"CSVStations", "station,temperature\n", reflect.TypeFor[stationRow](), formatStation},
	{"CSVLongFloats", "station,temperature\n", reflect.TypeFor[stationRow](), func(r *rand.Rand) string {
		return fmt.Sprintf("%s,%v", generateWords(r, 1), r.Float64()*100)
	}},
	{"CSVQuoteAll", "station,temperature\n", reflect.TypeFor[stationRow](), func(r *rand.Rand) string {
		return `"` + strings.Replace(formatStation(r), ",", `","`, 1) + `"`
	}},
	{"CSVWide", joinCells(100, func(i int) string { return fmt.Sprint("field", i) }) + "\n", reflect.TypeFor[wideRow](), func(r *rand.Rand) string {
		return joinCells(100, func(int) string { return fmt.Sprint(r.IntN(1e5)) })
	}},
	{"CSVEscapes", "id,text\n", reflect.TypeFor[textRow](), func(r *rand.Rand) string {
		return `1,"` + generateWords(r, 100+r.IntN(500), append(strings.Split(strings.Repeat(" ", 27), ""), "\n", `""`, ", ")...) + `"`
	}},
}

func (input benchmarkInput) generate(t testing.TB, size int) (*Schema, Layout, []byte) {
	text := generateText(size, input.header, input.formatRecord)
	s, err := Compile(input.rowType)
	if err != nil {
		t.Fatal(err)
	}
	layout, err := Detect(text, true, AutoFormat, s)
	if err != nil {
		t.Fatal(err)
	}
	return s, layout, text[layout.DataOffset:]
}

// countRows decodes data in blocks of 256 KiB.
func countRows(t testing.TB, decoder *Decoder, layout Layout, data []byte) (rowCount int) {
	decoder.SetLayout(layout)
	for isLast := false; !isLast; data = data[decoder.GetConsumedSize():] {
		isLast = len(data) <= 256<<10
		decoder.SetBlock(data[:min(len(data), 256<<10)], NoLimit, false)
		for {
			batch, err := decoder.DecodeBatch()
			if err != nil {
				t.Fatal(err)
			}
			if len(batch.Spans) == 0 {
				break
			}
			rowCount += len(batch.Spans)
		}
	}
	return rowCount
}

func BenchmarkDecode(b *testing.B) {
	for _, input := range benchmarkInputs {
		b.Run(input.name, func(b *testing.B) {
			s, layout, data := input.generate(b, benchmarkSize)
			decoder, rowCount := NewDecoder(s), 0
			b.SetBytes(int64(len(data)))
			for b.Loop() {
				rowCount += countRows(b, decoder, layout, data)
			}
			b.ReportMetric(float64(b.Elapsed())/float64(rowCount), "ns/row")
		})
	}
}

func BenchmarkFindLastRecordEnd(b *testing.B) {
	for _, input := range benchmarkInputs {
		if input.name == "JSONArray" || input.name == "CSVOrders" {
			b.Run(input.name, func(b *testing.B) {
				_, layout, data := input.generate(b, benchmarkSize)
				b.SetBytes(int64(len(data)))
				for b.Loop() {
					FindLastRecordEnd(data, layout)
				}
			})
		}
	}
}

func BenchmarkDetect(b *testing.B) {
	s, err := Compile(reflect.TypeFor[orderSummary]())
	if err != nil {
		b.Fatal(err)
	}
	head := generateText(4<<10, orderHeader, formatOrder)
	for b.Loop() {
		if _, err := Detect(head, false, AutoFormat, s); err != nil {
			b.Fatal(err)
		}
	}
}
