package loader

import (
	"errors"
	"os/exec"
	"plugin"
	"slices"
	"testing"

	"mapreduce/mr/app"
	"mapreduce/mr/mrtest"
)

const stagedApp = `package main
import ("fmt"; "iter"; "slices"; "strconv"; "unicode")
type Task interface{ Param(string) string; GetSideInput(string) any; GetRecordID() int64 }
type Driver interface{ RunStage(string); SetParam(name, value string) }
var prefix string
func Setup(t Task) error { prefix = t.Param("prefix"); return nil }

var WordsWord = unicode.IsLetter
func WordsMapInput1(t interface{ EmitInt([]byte, int64) }, word []byte) error { t.EmitInt(word, 1); return nil }
func WordsCombine(a, b int64) int64 { return a + b }
const WordsOutput = "Counts"

func JoinMapCounts(pair *struct{ Key string; Value int64 }, emit func(string, int64)) error { emit(pair.Key, pair.Value); return nil }
const JoinSortValuesCounts, JoinTotalOrder = true, true
func JoinReduce(word string, counts iter.Seq[int64], prices iter.Seq[float64], emit func(string)) error {
	emit(fmt.Sprint(word, slices.Collect(counts), slices.Collect(prices)))
	return nil
}

func FreeMapInput2(t Task, row *Price, emit func(int64)) error {
	if row.Price == 0 { emit(t.GetRecordID()) }
	return nil
}
const JoinExcept = "Free"

func PrintLoadFree(ids iter.Seq[*int64]) (int, error) { return len(slices.Collect(ids)), nil }
func PrintMapJoin(t Task, line string, emit func(string)) error {
	emit(prefix + line + t.Param("suffix") + strconv.Itoa(t.GetSideInput("Free").(int) + len(BuildMap())))
	return nil
}
func BuildMap() map[int]int { return nil }

func Drive(d Driver) error {
	d.SetParam("suffix", "!")
	for _, name := range []string{"Free", "Words", "Join", "Print"} { d.RunStage(name) }
	return nil
}
`

func TestStagesAreBoundFromSource(t *testing.T) {
	enterTempDirectory(t, map[string]string{"job.go": stagedApp + "const " + newUniqueName() + " = 0", "prices.go": `package main
type Price struct{ Word string; Price float64 }
func JoinMapInput2(row *Price, emit func(string, float64)) error { emit(row.Word, row.Price); return nil }
func JoinCombineInput2(a, b float64) float64 { return a + b }`})
	a, err := resolveAndOpen(t, ".")
	if err != nil {
		t.Fatal(err)
	}
	job := mrtest.Job{Params: map[string]string{"prefix": ">"}, Inputs: []mrtest.Input{{Text: "a b a\n"}, {Text: "Word,Price\na,1\nb,0\nc,3\na,0.5\n"}}}
	const expected = ">a[2] [1.5]!1\n>b[1] []!1\n>c[] [3]!1\n"
	if result, err := mrtest.Run(t.Context(), a, job); err != nil || result.Output != expected {
		t.Errorf("got %q, %v; expected %q", result.Output, err, expected)
	}
	var names []string
	for _, stage := range a.Stages {
		names = append(names, stage.Name)
	}
	if expected := []string{"Words", "Join", "Free", "Print"}; !slices.Equal(names, expected) {
		t.Fatalf("the stages are %q, expected %q", names, expected)
	}
	for _, input := range a.Stages[1].Inputs {
		if funcs := input.App.Typed.(*app.TypedFuncs); !funcs.AllowsRowReuse || !funcs.EmitsSerially || funcs.PairOperations.StageRows == nil {
			t.Errorf("the Map of %s is %+v, expected escape proofs and a row loop", input.From, funcs)
		}
	}
}

func TestStagesNeedGeneratedCode(t *testing.T) {
	enterTempDirectory(t, map[string]string{"job.go": sourcePrologue + "func CopyMap(t Task, " + newUniqueName() + " []byte) error { return nil }"})
	host, err := readHostSettings()
	if err != nil {
		t.Fatal(err)
	}
	arguments := slices.Concat([]string{"build", "-buildmode=plugin", "-o", "job.so"}, host.formatFlags(), []string{"job.go"})
	if output, err := exec.CommandContext(t.Context(), "go", arguments...).CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, output)
	}
	if _, err := resolveAndOpen(t, "job.so"); !errors.Is(err, errNoStageList) {
		t.Errorf("got %v, expected errNoStageList", err)
	}
}

func TestStageNearMisses(t *testing.T) {
	for text, isMistake := range map[string]bool{
		"func CountReducer(k string, v iter.Seq[int], emit func(int)) error": true,
		"func RankReduce(k string, v iter.Seq[int], emit func(int)) error":   true,
		"func rankMap(row *Row, emit func(int)) error":                       true,
		"func RankMpa(t Task, line []byte) error":                            true,
		"func CountLaodWords(words iter.Seq[*string]) (int, error)":          true,
		"func Driver(d interface{ RunStage(string) }) error":                 true,
		"func Combine(a, b int) int":                                         true,
		"func CuontCombine(a, b int) int":                                    true,
		"func countCombiner(a, b int) int":                                   true,
		"func CountCombineOther(a, b int) int":                               true,
		"const CountSortedValues = true":                                     true,
		"const TotalOrder = true":                                            true,
		`const CountOuptut = "Words"`:                                        true,
		`const CountOlny = "IDs"`:                                            true,
		"var CountWords = unicode.IsLetter":                                  true,

		"func CountCombine(a, b int) int; const CountTotalOrder = true":             false,
		"func buildMap() map[int]int; func formatOutput(int) string":                false,
		"func mapRow(row *Row, emit func(int)) error; var RankMapCount = mapRow":    false,
		"type CountResult struct{}; type Reduce int; const CountBlockSize = 1 << 9": false,
	} {
		parsed, err := parseText("func CountMap(line string, emit func(string, int)) error\n" + text)
		if err != nil {
			t.Fatal(err)
		}
		if err := checkStageNearMisses(parsed); errors.Is(err, errUnusedDeclaration) != isMistake {
			t.Errorf("%s: got %v, expected an error: %t", text, err, isMistake)
		}
	}
}

func TestPlainMapExcludesStages(t *testing.T) {
	const plainApp = "func Map(t Task, r []byte) error; func BuildMap(t Task, r []byte) error; func buildMap()\n"
	for text, expected := range map[string]error{"func Drive() {}": nil, `func Drive(d Driver) { d.RunStage("Build") }`: errUnusedDeclaration} {
		parsed, err := parseText(plainApp + text)
		if err != nil {
			t.Fatal(err)
		}
		if names, err := parsed.findStageFunctions(), checkUnusedDriver(parsed); names != nil || !errors.Is(err, expected) {
			t.Errorf("%s: got the stage functions %q and %v, expected none and %v", text, names, err, expected)
		}
	}
}

func TestStageSymbolsAreChecked(t *testing.T) {
	for name, symbol := range map[string]plugin.Symbol{
		"Drive":         func(interface{ RunStage(int) }) error { return nil },
		"CopyOutput":    new(1),
		"CopyLoadWords": func([]string) (int, error) { return 0, nil },
	} {
		functionNames := []string{"CopyMap"}
		if name == "CopyLoadWords" {
			functionNames = append(functionNames, name)
		}
		_, err := symbols{generatedPrefix + stageListSymbol: &functionNames, "CopyMap": emitLine, name: symbol}.bind()
		if !errors.Is(err, app.ErrSignature) {
			t.Errorf("%s: got %v, expected ErrSignature", name, err)
		}
	}
}

func TestAdapterOfAnotherVersionIsRejected(t *testing.T) {
	_, err := symbols{"Map": func(string, func(string, int)) error { return nil }, generatedPrefix + pairOperationsSymbol: new(*struct{})}.bind()
	if !errors.Is(err, errOtherAdapter) {
		t.Errorf("got %v, expected errOtherAdapter", err)
	}
}
