#!/usr/bin/env bash
# Shows that the tests can fail. In a copy of the tree it removes one safeguard at
# a time, and expects both a scripted test and the simulation to notice.
set -euo pipefail
cd "$(dirname "$0")/.."

copy=$(mktemp -d)
trap 'rm -rf "$copy"' EXIT
export GOTMPDIR=$copy # a test that panics leaves its folders
cp -R go.mod mr "$copy"
cd "$copy/mr"

fail() {
	echo "mutate.sh: $*" >&2
	exit 1
}

build() { go test -c -trimpath -vet=off -o ../tests . || fail "$1 does not compile"; }

passes() { ../tests -test.v -test.failfast -test.timeout 5m -test.run "^$1\$" -seeds 500 >../log 2>&1; }

# mutate SAFEGUARD FILE OLD NEW TEST
mutate() {
	local safeguard=$1 file=$2 old=$3 new=$4 original test
	original=$(<"$file")
	[[ $original == *"$old"* ]] || fail "$safeguard is no longer in mr/$file in the form that this script knows"
	printf '%s\n' "${original/"$old"/"$new"}" >"$file"
	build "the tree without $safeguard"
	for test in "$5" TestSimulation; do
		! passes "$test" || fail "$test passes without $safeguard"
		echo "--- without $safeguard: caught by $test"
		grep -a -m 1 -E '^panic: |_test\.go:[0-9]+: .' ../log | cut -c 1-160
	done
	printf '%s\n' "$original" >"$file"
}

build "the tree"
if ! passes '(TestExpiredAttemptReportIsIgnored|TestCorruptMapOutputIsRecomputed|TestCrashAtEachFileOperation|TestReducesThatUsedOldMapOutputRunAgain|TestSimulation)'; then
	grep -a -v -E '^=== |--- PASS' ../log >&2
	fail "the tests fail even with nothing removed"
fi

mutate "the attempt check" internal/coordinator/task.go \
	'case a.outcome != status.Live:' 'case false:' TestExpiredAttemptReportIsIgnored
mutate "the checksum" internal/kvfile/checksum.go \
	'case actual.CRC != s.CRC:' 'case false:' TestCorruptMapOutputIsRecomputed
mutate "the recovery of a publication" internal/workdir/publish.go \
	'if h.intent == nil {' 'if true {' TestCrashAtEachFileOperation
mutate "the check for stale reduces" internal/coordinator/lineage.go \
	'if len(staleTasks) == 0 {' 'if true {' TestReducesThatUsedOldMapOutputRunAgain
echo "every mutation was caught"
