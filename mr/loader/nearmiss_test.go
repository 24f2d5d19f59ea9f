package loader

import (
	"errors"
	"go/token"
	"testing"
)

const sourcePrologue = "package main\ntype Task interface{ Emit(k, v []byte) }\n"

func parseText(text string) (*sourcePackage, error) {
	parsed := &sourcePackage{positions: token.NewFileSet()}
	return parsed, parsed.addFile("job.go", []byte(sourcePrologue+text))
}

// nearMissCases maps declarations to the export that they misspell, or to "".
var nearMissCases = map[string]string{
	"var SortedValues = true":                                         "SortValues",
	"const sortValues = true":                                         "SortValues",
	"var Sort_Values bool":                                            "SortValues",
	"const on = !false; var TotalOrdering = on":                       "TotalOrder",
	"var Block = 1 < 2":                                               "Blocks",
	"func Combiner(a, b int64) int64":                                 "Combine",
	"func CombineBytes(a, b []byte) ([]byte, error)":                  "Combine",
	"var combineFn = func(a, b int64) int64 { return a }":             "Combine",
	"func reduce(t Task, k []byte, v iter.Seq[[]byte]) error":         "Reduce",
	"func Reducer(k string, v []string) string":                       "Reduce",
	"func Redcue(t *mr.Task, k []byte, v iter.Seq[[]byte]) error":     "Reduce",
	"func reduce(k string, v []string) string { return reduce(k,v) }": "Reduce",
	"func Mapper(t Task, r []byte) error":                             "Map",
	"func Partitioner(k []byte, n int) int":                           "Partition",
	"func SetUp(t Task) error":                                        "Setup",
	"func isWord(r rune) bool":                                        "Word",
	"func Matcher(t Task) (*regexp.Regexp, error)":                    "Match",
	"var sortValues = true; var _ = options.sortValues":               "SortValues",
	"var sortValues = true; type T struct{ sortValues bool }":         "SortValues",

	"func Combiner(a, b int64) int64; func f() { Combiner(1, 2) }":    "",
	"func Combiner(a, b int64) int64; var Combine = Combiner":         "",
	"func Combiner(a, b int64) int64; func Combine(a, b int64) int64": "",
	"func reduce(v []int, f func(int, int) int) int":                  "",
	"func sortValues(v []string)":                                     "",
	"var blocks = 3; var words []string; func setup()":                "",
	"type Reducer func(string, []string) string":                      "",
	"func (T) Combiner(a, b int64) int64":                             "",
	"func Max(t Task, r []byte) error; func Work(r rune) bool":        "",
	"var sortValues = a; var a = b; var b = a":                        "",
}

func TestNearMisses(t *testing.T) {
	for text, expected := range nearMissCases {
		parsed, err := parseText(text)
		if err != nil {
			t.Fatal(err)
		}
		var actual string
		if nearMiss, ok := errors.AsType[*nearMissError](checkNearMisses(parsed)); ok {
			actual = nearMiss.expected.name
		}
		if actual != expected {
			t.Errorf("%s: got a near miss of %q, expected %q", text, actual, expected)
		}
	}
}

func TestEveryExportHasANearMissRule(t *testing.T) {
	for _, e := range exports {
		if nearMissRules[e.name].typePattern == "" {
			t.Errorf("nearMissRules lacks %s", e.name)
		}
	}
}

func TestOnlyFlagConstantsGenerateCode(t *testing.T) {
	for text, expected := range map[string]bool{
		"const SortValues = true":                             true,
		"const ( a = true; Blocks ); var _ = Blocks":          true,
		"const TotalOrder = config.Ordered":                   true,
		"var SortValues = true":                               false,
		"const Blocks = 4 << 2; var table [Blocks]int":        false,
		"const Word = true; func f() { const Blocks = true }": false,
	} {
		parsed, err := parseText(text)
		if err != nil {
			t.Fatal(err)
		}
		if code := generateDeclarations(t, parsed); (code != "") != expected {
			t.Errorf("%s: generated %q, expected code: %v", text, code, expected)
		}
	}
}

func generateDeclarations(t *testing.T, source *sourcePackage) (declarations string) {
	code, err := generateCode(source)
	if err != nil {
		t.Fatal(err)
	}
	for _, addition := range code {
		declarations += addition.declarations
	}
	return declarations
}

// FuzzInspection checks that inspection terminates, and generates valid syntax.
func FuzzInspection(f *testing.F) {
	f.Add("const SortValues = true")
	for text := range nearMissCases {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		parsed, err := parseText(text)
		if err != nil || checkNearMisses(parsed) != nil {
			return
		}
		if _, err := parseText(text + "\n" + generateDeclarations(t, parsed)); err != nil {
			t.Error(err)
		}
	})
}
