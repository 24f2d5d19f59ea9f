#!/bin/sh
# The map step of wc, as a mapper that lets a test choose the moment of a fault.
# The first two attempts of a job run freely; the others wait until the test has
# released their host. Each leaves a file in $GATE. An attempt runs this once for
# each of its input files.
set -e
host=$(uname -n) attempt=${mapreduce_task_attempt_id:?}
attempt=${attempt%-mapper-*}

has_ticket() {
	ln -s "$attempt" "$GATE/ticket-$1" 2>/dev/null || [ "$(readlink "$GATE/ticket-$1")" = "$attempt" ]
}

if has_ticket 1 || has_ticket 2; then
	touch "$GATE/free-task-${mapreduce_task_partition:?}"
else
	touch "$GATE/held-$host-$attempt" "$GATE/later-task-$mapreduce_task_partition"
	until [ -e "$GATE/open-$host" ]; do sleep 0.1; done
fi
exec mrworker -step map wc
