package python_test

import (
	"strings"
	"testing"

	"mapreduce/mr"
)

func TestNamedOutputs(t *testing.T) {
	f := newFixture(t, `
def mapper(line, outputs):
    outputs["odd" if int(line) % 2 else "even"].append({"n": int(line)})
    yield int(line) % 2, 1
def reducer(key, values, outputs):
    outputs["keys"].append((key, None))
    yield key, sum(values)
`, "in/a", formatSeeds(5))
	job := mr.Job{Out: f.getPath("out"), OutputFormat: "csv", Split: 4}
	_, _, err := f.runEngine(job)
	f.requireNoError(err)
	result, err := f.runOracle(job)
	f.requireNoError(err)
	for name, expected := range map[string]string{"even": "n\n0\n2\n4\n", "odd": "n\n1\n3\n", "keys": "key,value\n0,\n1,\n"} {
		if actual := f.readFile("out/" + name + "/mr-out-0.csv"); actual != expected || result.NamedOutputs[name] != expected {
			t.Errorf("%s: the engine has %q and the oracle %q, expected %q", name, actual, result.NamedOutputs[name], expected)
		}
	}
}

func TestChainOfStages(t *testing.T) {
	f := newFixture(t, `
import operator
class Count:
    def mapper(line):
        for word in line.split():
            yield word, 1
    combiner = operator.add
class Group:
    TOTAL_ORDER = True
    def mapper(pair, counters):
        counters["words"] += 1
        yield pair[1], [pair[0]]
    def combiner(a, b):
        return a + b
    def reducer(count, values):
        yield {"count": count, "words": next(values)}
STAGES = [Count, Group]
`, "in/a", "a b c d e f g a\nb h a\n")
	actual := f.compareWithOracle(mr.Job{Split: 4, Reduces: 3})
	if !strings.HasSuffix(actual, `{"count":2,"words":["b"]}`+"\n"+`{"count":3,"words":["a"]}`+"\n") {
		t.Errorf("got %q", actual)
	}
}

func TestJoinAndSideInput(t *testing.T) {
	f := newFixture(t, `
class Users:
    INPUT, FORMAT = "Input1", "csv"
    def mapper(user):
        yield int(user["id"]), user["name"]
class Orders:
    INPUT, FORMAT = "Input2", "jsonl"
    def mapper(order):
        yield order["user"], order["amount"]
    combiner = lambda a, b: a + b
class Totals:
    INPUTS = [Users, Orders]
    def reducer(user, names, amounts):
        yield next(names, "?"), sum(amounts)
class Shares:
    TOTAL_ORDER = True
    SIDE_INPUTS = {Totals: lambda totals: sum(amount for _, amount in totals)}
    def mapper(total, side_inputs):
        yield total[0], total[1] / side_inputs["Totals"]
STAGES = [Totals, Shares]
`, "users", "id,name\n1,ann\n2,bob\n", "orders", `{"user":1,"amount":2}`+"\n"+`{"user":3,"amount":1}`+"\n"+`{"user":1,"amount":1}`)
	f.expectOutput(mr.Job{Inputs: []string{f.getPath("users"), f.getPath("orders")}, Split: 20}, "? 0.25\nann 0.75\nbob 0.0\n")
}

func TestSelectionByRecordID(t *testing.T) {
	for option, expected := range map[string]string{"ONLY": "b\na\nc\n", "EXCEPT": "b\na\n"} {
		t.Run(option, func(t *testing.T) {
			f := newFixture(t, `
class First:
    def mapper(line, record_id):
        yield line, record_id
    combiner = min
    def reducer(line, ids):
        yield from ids
class Select:
    INPUT = "Input"
    `+option+` = First
    def mapper(line):
        yield line
STAGES = [First, Select]
`, "in/a", "b\na\nb\n", "in/b", "c\na\n")
			f.expectOutput(mr.Job{Split: 3}, expected)
		})
	}
}

func TestDriverLoopsInOneInterpreter(t *testing.T) {
	f := newFixture(t, logCall+`
def setup():
    log_call("setup")
class Read:
    OUTPUT = "Numbers"
    def mapper(line):
        yield line, int(line)
class Halve:
    OUTPUT = "Numbers"
    def mapper(pair, params, counters):
        name, n = pair
        counters["large"] += n > 3
        yield name + params["round"], n // 2
STAGES = [Read, Halve]
def driver(job):
    job.run(Read)
    for number in range(int(job.params["limit"])):
        job.params["round"] = str(number)
        job.run(Halve)
        if job.get_counter(Halve, "large") == 0:
            return
    raise RuntimeError("no convergence")
`, "in/a", "9\n2\n")
	actual := f.compareWithOracle(mr.Job{Params: map[string]string{"limit": "5"}})
	if calls := f.readFile("calls"); !strings.Contains(actual, "9012 1\n") || calls != "setup\n" {
		t.Errorf("got %q and the calls %q, expected 3 rounds and one setup", actual, calls)
	}
	f.expectFailure(mr.Job{Params: map[string]string{"limit": "1"}}, "driver: RuntimeError: no convergence")
}
