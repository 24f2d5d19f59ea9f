#!/usr/bin/env bash
# Seven tests with real processes, run side by side. With RACE=1 they use the race
# detector. Name some of them to run only those:
#
#	scripts/test-mr.sh [wc indexer map-parallelism reduce-parallelism job-count early-exit crash]
set -u
cd "$(dirname "$0")/.." || exit
unset MR_ADDR MR_KEY_FILE
export LC_ALL=C

all=(wc indexer map-parallelism reduce-parallelism job-count early-exit crash)
limit=240 # seconds, after which a test counts as hung
inputs=("$PWD"/testdata/pg-*.txt)

# Each test runs in a folder of its own, and so has its own default socket. It
# fails with its first failing command.

test_wc() { same_as_sequential wc; }
test_indexer() { same_as_sequential indexer; }

test_map_parallelism() {
	run_job overlap 2
	[[ -e map-overlapped ]] || fail "no two map tasks ran at the same time"
}

test_reduce_parallelism() {
	run_job overlap 2
	[[ -e reduce-overlapped ]] || fail "no two reduce tasks ran at the same time"
}

test_job_count() {
	run_job jobcount 4
	local calls=(call-*)
	((${#calls[@]} == ${#inputs[@]})) || fail "Map ran ${#calls[@]} times for ${#inputs[@]} files"
	[[ $(cat mr-out-*) == "maps ${#inputs[@]}" ]] || fail "the result is: $(cat mr-out-*)"
}

test_early_exit() {
	expect earlyexit
	start checked "$bin/mrcoordinator" "${inputs[@]}"
	for _ in 1 2 3; do start checked "$bin/mrworker" "$bin/earlyexit.so"; done
	finish
}

test_crash() {
	NO_FAULTS=1 expect crash
	start "$bin/mrcoordinator" "${inputs[@]}"
	start "$bin/mrworker" -workers 4 "$bin/crash.so"
	wait "${started[0]}"
	check
}

same_as_sequential() {
	expect "$1"
	run_job "$1" 3
	check
}

# run_job APP N runs a coordinator and N workers, which must all succeed.
run_job() {
	local i
	for ((i = 0; i < $2; i++)); do start "$bin/mrworker" "$bin/$1.so"; done
	start "$bin/mrcoordinator" "${inputs[@]}"
	finish
}

# expect APP computes the results against which check compares.
expect() {
	"$bin/mrsequential" -out expected "$bin/$1.so" "${inputs[@]}"
	[[ -s expected/mr-out-0 ]] || fail "mrsequential gave no results"
}

check() {
	[[ -e _SUCCESS ]] || fail "there is no _SUCCESS"
	diff <(sort expected/mr-out-0) <(sort mr-out-*) || fail "the results differ from those of mrsequential"
}

# checked COMMAND... requires the results to be final as soon as the command exits.
checked() { "$@" && check; }

start() { "$@" & started+=($!); }
finish() { for pid in "${started[@]}"; do wait "$pid"; done; }
fail() { echo "$*"; return 1; }

# run_test NAME runs a test in a process group of its own, and ends all that it
# started.
run_test() {
	local dir=$tmp/$1 status
	mkdir "$dir"
	set -m
	(
		set +m -e
		cd "$dir"
		started=()
		{ sleep "$limit"; echo "still running after $limit s"; kill 0; } &
		"test_${1//-/_}"
	) >"$dir.log" 2>&1 </dev/null &
	group=$!
	set +m
	trap 'kill -9 -- "-$group"; exit 1' TERM
	wait "$group"
	status=$?
	kill -- "-$group" 2>/dev/null
	if ((status == 0)) && ! grep -q 'DATA RACE' "$dir.log"; then
		echo "--- ${1//-/ } test: PASS"
	else
		echo "$(tail -n 60 "$dir.log")"$'\n'"--- ${1//-/ } test: FAIL"
		return 1
	fi
}

(($#)) || set -- "${all[@]}"
for name; do
	[[ " ${all[*]} " == *" $name "* ]] || { echo "there is no test $name, only: ${all[*]}" >&2; exit 2; }
done

tmp=$(mktemp -d) || exit
bin=$tmp/bin
trap 'kill $(jobs -p) 2>/dev/null; wait; rm -rf "$tmp"' EXIT
make -s BIN="$bin" RACE="${RACE-}" commands "$bin"/{wc,indexer,overlap,jobcount,earlyexit,crash}.so || exit 1

tests=()
for name; do
	run_test "$name" &
	tests+=($!)
done
failed=0
for pid in "${tests[@]}"; do wait "$pid" || ((++failed)); done
echo "$(($# - failed)) passed, $failed failed"
((failed == 0))
