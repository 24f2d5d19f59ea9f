package python_test

import (
	"fmt"
	"strings"
	"testing"

	"mapreduce/mr"
)

// randomValues defines make_value(random, depth, is_key), whose values are near the edges of the encodings.
const randomValues = `
import math, operator, random

TEXT = ["", " ", "!", "\0", "\n", "a", "b", "ab", '"', ",", "\\", "=", "#", "é", "\ud7ff", "\uffff", "\U0001f600", "\udcff", "0123456789abcde"]

def make_number(r):
    n = r.choice([0, 1, 9, 10, 2**31, 2**53, 10**18, 2**60, 2**63, 2**64, 10**19, 10**40]) + r.randint(-1, 1)
    return r.choice([1, -1]) * r.choice([n, n, float(n), n / 8, 1e-7, 1e300, math.inf, 0.0]) if r.random() < 0.9 else r.random() < 0.5

def make_value(r, depth, is_key):
    kind = r.randrange(4 if depth == 0 else 5 if is_key else 7)
    if kind == 0:
        return r.choice([None, math.nan, b"", b"a", b"\0 !", b"\xff"])
    if kind == 1:
        return "".join(r.choices(TEXT, k=r.randrange(3)))
    if kind < 4:
        return make_number(r)
    items = [make_value(r, depth - 1, is_key) for _ in range(r.randrange(3))]
    return tuple(items) if kind == 4 else items if kind == 5 else {r.choice(["a", "b", 1, None]): item for item in items}
`

func formatSeeds(count int) string {
	var text strings.Builder
	for seed := range count {
		fmt.Fprintln(&text, seed)
	}
	return text.String()
}

func TestKeysAndValuesKeepTheirTypesAndOrder(t *testing.T) {
	for name, declarations := range map[string]string{"input order": "", "sorted": "SORT_VALUES = True", "total order": "TOTAL_ORDER = True"} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t, randomValues+declarations+`
def mapper(line, params):
    r = random.Random(int(line))
    yield make_value(r, 2, True), make_value(r, 2, params["values"] == "immutable")

def reducer(key, values):
    yield ascii((key, list(values)))
`, "in/seeds", formatSeeds(3000))
			for _, values := range []string{"immutable", "any"} {
				job := mr.Job{Params: map[string]string{"values": values}, Split: 8 << 10, Memory: 64 << 10}
				if name == "total order" {
					job.Reduces = 3
				}
				f.compareWithOracle(job)
			}
		})
	}
}

func TestBatchedItemsEqualThoseOfTheOracle(t *testing.T) {
	f := newFixture(t, randomValues+`
def has_bytes(value):
    return isinstance(value, bytes) or isinstance(value, tuple) and any(map(has_bytes, value))

def mapper(line):
    r = random.Random(int(line))
    pair = make_value(r, 2, True), make_value(r, 2, True)
    if not has_bytes(pair):
        yield from [pair, pair, (pair, pair)]

def reducer(key, values):
    yield ascii((key, list(values)))
`, "in/seeds", formatSeeds(2000))
	f.compareWithOracle(mr.Job{Split: 1 << 10}) // the tasks after the first are batched
}

func TestNativeCombinersEqualPythons(t *testing.T) {
	for _, combiner := range []string{"operator.add", "min", "max"} {
		t.Run(combiner, func(t *testing.T) {
			f := newFixture(t, randomValues+"combiner = "+combiner+`
def mapper(line):
    r = random.Random(int(line))
    for attempt in range(10):
        shared = make_value(r, 2, False)
        values = [make_value(r, 1, False) for _ in range(2)] if attempt > 1 else [r.randrange(30) for _ in range(9)]
        if attempt % 2 and "nan" not in repr(shared):
            values = [(shared, value) for value in values]
        try:
            combiner(*values[:2])
        except (TypeError, OverflowError):
            continue
        if not any(isinstance(value, (tuple, list)) and "nan" in repr(value) for value in values):
            yield from (((int(line), attempt), value) for value in values)

def reducer(key, values):
    yield ascii((key, list(values)))
`, "in/seeds", formatSeeds(700))
			f.compareWithOracle(mr.Job{})
		})
	}
}

func TestCombiningIncompatibleTypesFails(t *testing.T) {
	f := newFixture(t, "import operator\ncombiner = operator.add\ndef mapper(line):\n    yield 'k', eval(line)\n", "in/a", "1\n'one'\n")
	f.expectFailure(mr.Job{}, `combining key "k": `, `cannot add 1 and "one"`)
}

func TestNumPyArrayIsRejected(t *testing.T) {
	f := newFixture(t, "import numpy\ndef mapper(line):\n    yield 1, numpy.ndarray()\n", "in/a", "x\n", "numpy.py", "class ndarray(bytearray):\n    ndim = 1\n")
	f.expectFailure(mr.Job{}, "in/a:1: TypeError: the app yielded a NumPy ndarray")
}

func TestRandomResultsInEveryFormat(t *testing.T) {
	f := newFixture(t, randomValues+`
def mapper(line, params):
    r = random.Random(int(line))
    a, b = make_value(r, 0, True), make_value(r, 2, False)
    text = ascii((a, b))
    if params["format"] == "jsonl" and ("nan" in text or "inf" in text or "\\xff" in text):
        return
    result = {"pair": ((a, int(line)), [b]), "dict": {"a": a, "b,": b, "n": r.randrange(-9, 9) / 2}}
    yield result[params["shape"]]
`, "in/seeds", formatSeeds(400))
	for _, format := range []string{"text", "csv", "tsv", "jsonl", "excel"} {
		for _, shape := range []string{"pair", "dict"} {
			for _, top := range []int{0, 20} {
				f.compareWithOracle(mr.Job{MapOnly: true, OutputFormat: format, Top: top, Split: 1 << 10, Params: map[string]string{"format": format, "shape": shape}})
			}
		}
	}
}

func TestResultShapes(t *testing.T) {
	f := newFixture(t, "def mapper(line, params):\n    yield eval(params['result'])\n", "in/a", "x\n")
	for _, c := range []struct{ result, format, expected string }{
		{`("a b", 2**64)`, "text", "a b 18446744073709551616\n"},
		{`(("a", 1), None)`, "text", "a 1\n"},
		{`(("a", 1), 1e16)`, "csv", "key_1,key_2,value\na,1,1e+16\n"},
		{`("a", [1.0, None])`, "jsonl", `{"key":"a","value":[1.0,null]}` + "\n"},
		{`{"a": "=1", "b": None}`, "excel", "\ufeff\"a\",\"b\"\r\n\"'=1\",\r\n"},
		{`{"a": "\udcff"}`, "text", "{\"a\":\"\xff\"}\n"},
		{`"a,b"`, "csv", "result\n\"a,b\"\n"},
	} {
		f.expectOutput(mr.Job{OutputFormat: c.format, Params: map[string]string{"result": c.result}}, c.expected)
	}
}

func TestResultsWithDifferentColumnsFail(t *testing.T) {
	f := newFixture(t, "def mapper(line):\n    yield {line: 1}\n", "in/a", "first\n", "in/b", "other\n")
	for _, job := range []mr.Job{{}, {Split: 1}, {Split: 1, Top: 5}} { // in one task, and in two
		job.OutputFormat = "csv"
		f.expectFailure(job, "first", "other")
	}
}

// The items of the first records are immutable, so those of the last are batched.
func TestLateItemsThatCannotBeBatched(t *testing.T) {
	for name, c := range map[string]struct{ statements, expected string }{
		"modified list": {"items = [1]; yield 'z', items; items.append(2); yield 'z', items", "z [1]\nz [1,2]\n"},
		"namedtuple":    {"yield 'z', collections.namedtuple('Point', 'x y')(1, 2)", "z 1 2\n"},
		"numpy scalar":  {"import numpy; yield 'z', numpy.float64()", "z 0.5\n"},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t, `
import collections
def mapper(line, counters):
    counters["lines"] += 1
    if line == "last":
        `+c.statements+`
    else:
        yield 'a', 0
`, "in/a", strings.Repeat(strings.Repeat("x", 999)+"\n", 500)+"last\n",
				// As in NumPy, a number has the buffer protocol, so marshal takes it for bytes.
				"numpy.py", "class float64(bytearray):\n    ndim = 0\n    def tolist(self): return 0.5\n")
			f.expectOutput(mr.Job{}, strings.Repeat("a 0\n", 500)+c.expected)
		})
	}
}

func TestEqualNumbersAreOneKey(t *testing.T) {
	const pairs = "(1.0, 2), (True, 1), (1, 3.0), ((0, 'b'), 1), ((-0.0, 'a'), 2), ((False, 'b'), 4), (1.5, 1)"
	const listValues = "def reducer(key, values):\n    yield key, list(values)"
	for name, c := range map[string]struct{ declarations, expected string }{
		"reducer":         {listValues, "1.0 [2,1,3.0]\n1.5 [1]\n-0.0 a [2]\n0 b [1,4]\n"},
		"sorted values":   {"SORT_VALUES = True\n" + listValues, "True [1,2,3.0]\n1.5 [1]\n-0.0 a [2]\n0 b [1,4]\n"},
		"native combiner": {"combiner = operator.add", "1.0 6.0\n1.5 1\n-0.0 a 2\n0 b 5\n"},
		"maximum":         {"combiner = max", "1.0 3.0\n1.5 1\n-0.0 a 2\n0 b 4\n"},
		"custom combiner": {"def combiner(a, b):\n    return a + b", "1.0 6.0\n1.5 1\n-0.0 a 2\n0 b 5\n"},
		"no reducer":      {"", "1.0 2\nTrue 1\n1 3.0\n1.5 1\n-0.0 a 2\n0 b 1\nFalse b 4\n"},
	} {
		t.Run(name, func(t *testing.T) {
			source := "import operator\nTOTAL_ORDER = True\ndef mapper(line):\n    yield [" + pairs + "][int(line)]\n" + c.declarations
			f := newFixture(t, source, "in/a", formatSeeds(7))
			f.expectOutput(mr.Job{}, c.expected)
			f.expectOutput(mr.Job{Split: 1, Reduces: 3}, c.expected)
		})
	}
}

func TestSortedValuesCompareNumbersOfAllTypes(t *testing.T) {
	f := newFixture(t, "SORT_VALUES = True\ndef mapper(line):\n    yield 'k', eval(line)\n", "in/a", "1, 'c'\nTrue, 'b'\n1.0, 'a'\n")
	f.expectOutput(mr.Job{}, "k 1.0 a\nk True b\nk 1 c\n")
}

func TestPairsWithoutReduceKeepInputOrder(t *testing.T) {
	for name, statement := range map[string]string{"yield": "yield line, 1", "list": "return list(zip(line, [1]))"} {
		t.Run(name, func(t *testing.T) {
			newFixture(t, "def mapper(line):\n    "+statement+"\n", "in/a", "b\na\n").expectOutput(mr.Job{}, "b 1\na 1\n")
		})
	}
}
