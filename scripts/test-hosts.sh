#!/usr/bin/env bash
# Jobs on three hosts, which are network namespaces, under faults. It needs Linux,
# root or sudo, iproute2 and nftables, and for the bucket minio and rclone. Name
# some tests to run only those:
#
#	scripts/test-hosts.sh [host-killed short-partition long-partition packet-loss unshared-files bucket live]
set -euo pipefail
# shellcheck source=scripts/cluster/lib.sh
source "$(dirname "$0")/cluster/lib.sh"

all=(host-killed short-partition long-partition packet-loss unshared-files bucket live)
limit=180

prepare() {
	hash ip nft unshare setpriv
	[[ " $* " != *" bucket "* ]] || hash minio rclone
}

test_host_killed() {
	start_held_job
	kill_host c
	await_silence c
	release a b
	finish a b
}

# The connection outlives this partition, so the coordinator gets the report of an
# attempt that it has given up.
test_short_partition() {
	start_held_job
	drop c
	await_silence c
	rejoin c
}

# This one lasts until the connection breaks, so the worker has to make another.
test_long_partition() {
	start_held_job
	drop c
	await_silence c
	await grep 'connection to the coordinator broke' c.log
	rejoin c
}

test_packet_loss() {
	start_held_job
	drop a numgen inc mod 10 == 0
	release a b c
	wait "$coordinator"
	for host in a b c; do has_dropped "$host"; done
	finish a b c
}

test_unshared_files() {
	start_coordinator
	work_without b in
	grep 'does not see the job.s input' b.log
	grep 'rejected the worker b:.* does not see the job.s input' coordinator.log
	work_without c out
	grep 'cannot write in the work directory' c.log
	grep 'rejected the worker c:.* cannot write in the work directory' coordinator.log
	start_worker b wc
	finish b
}

# The hosts share only a bucket. One is killed after the job's first two maps are
# committed, both of which it has run.
test_bucket() {
	set_up
	start_minio
	rclone copy in minio:bucket/in
	run_isolated a mrcoordinator -deadline 5s -split "$split" -work s3://bucket/tmp -out s3://bucket/out s3://bucket/in/ 2>coordinator.log &
	coordinator=$!
	await grep 'waiting for mrworker' coordinator.log
	start_isolated_worker c
	await_held c
	await has_journaled_maps 2
	start_isolated_worker a
	start_isolated_worker b
	await_held a b
	kill_host c
	await_silence c
	release a b
	for pid in "$coordinator" "${workers[a]}" "${workers[b]}"; do wait "$pid"; done
	rclone copy minio:bucket/out out
	[[ -e out/_SUCCESS ]]
	check_counts out/mr-out-*
	[[ -z $(rclone lsf -R minio:bucket/tmp) ]]
	for ticket in "$GATE"/free-task-*; do [[ ! -e ${ticket/free-task/later-task} ]]; done # no committed map ran again
}

# start_minio makes the server 127.0.0.1:9000 for the test and for each host.
start_minio() {
	unset "${!AWS_@}" "${!RCLONE_@}"
	export AWS_ACCESS_KEY_ID=test-access-key AWS_SECRET_ACCESS_KEY=test-secret-key AWS_EC2_METADATA_DISABLED=true
	export AWS_ENDPOINT_URL=http://127.0.0.1:9000 RCLONE_CONFIG=/dev/null RCLONE_CONFIG_MINIO_TYPE=s3
	export RCLONE_CONFIG_MINIO_PROVIDER=Minio RCLONE_CONFIG_MINIO_ENV_AUTH=true RCLONE_CONFIG_MINIO_ENDPOINT=$AWS_ENDPOINT_URL
	mkdir -p minio/data/bucket
	MINIO_ROOT_USER=$AWS_ACCESS_KEY_ID MINIO_ROOT_PASSWORD=$AWS_SECRET_ACCESS_KEY MINIO_BROWSER=off MINIO_UPDATE=off \
		minio server --quiet --address :9000 --certs-dir minio/certs minio/data >minio.log 2>&1 &
	for host in a b c; do
		on "$host" sh -c 'echo 1 >/proc/sys/net/ipv4/conf/all/route_localnet'
		on "$host" nft "add table bucket;" \
			"add chain bucket redirecting { type nat hook output priority -100; };" \
			"add chain bucket leaving { type nat hook postrouting priority 100; };" \
			"add rule bucket redirecting tcp dport 9000 dnat to 10.0.0.254;" \
			"add rule bucket leaving tcp dport 9000 masquerade"
	done
	await rclone lsf --retries 1 --low-level-retries 1 minio:bucket
}

# run_isolated HOST COMMAND... is on, with private mounts over all directories that hold data.
run_isolated() {
	# shellcheck disable=SC2016
	on "$1" sh -ec 'for directory in ../in ../minio "$TMPDIR" "$PWD"; do mount -t tmpfs tmpfs "$directory"; done
		cd "$PWD" && exec "$@"' sh "${@:2}"
}

start_isolated_worker() {
	run_isolated "$1" mrworker "${held_wc[@]}" 2>"$1.log" &
	workers[$1]=$!
}

has_journaled_maps() { (($(rclone cat --include '*/journal/**' minio:bucket/tmp | grep -ao 'all-tmp' | wc -l || true) >= $1)); }

test_live() {
	set_up
	local files=("$PWD"/in/*) server sender
	on a mrlive serve wc 2>a.log &
	server=$!
	on b mrlive send "${files[0]}"
	drop a numgen inc mod 20 == 0
	on b mrlive send "${files[@]:1:3}" &
	sender=$!
	on c mrlive send "${files[@]:4}"
	wait "$sender"
	has_dropped a
	heal

	(umask 077 && head -c 32 /dev/urandom | base64 >other-key)
	exits 1 on c mrlive send -key ../other-key "${files[0]}" 2>c.log
	grep 'another key' c.log
	on c mrlive show >counts
	check_counts counts
	on b mrlive stop
	wait "$server"
}

set_up() {
	make_hosts
	export MR_ADDR=${address[a]}:7070 MR_KEY_FILE=$PWD/key
	(umask 077 && head -c 32 /dev/urandom | base64 >key)
}

start_coordinator() {
	set_up
	on a mrcoordinator -deadline 5s -split "$split" -out ../out ../in 2>coordinator.log &
	coordinator=$!
	await grep 'waiting for mrworker' coordinator.log
}

declare -A workers

start_worker() {
	on "$1" mrworker "${@:2}" 2>"$1.log" &
	workers[$1]=$!
}

# start_held_job returns when two maps are committed and each host is inside another.
start_held_job() {
	start_coordinator
	for host in a b c; do start_worker "$host" "${held_wc[@]}"; done
	await_held a b c
}

# work_without HOST FOLDER requires a worker to fail if the folder is empty for it.
work_without() {
	# shellcheck disable=SC2016
	exits 1 on "$1" sh -c 'mount -t tmpfs tmpfs "../$0" && exec mrworker wc' "$2" 2>"$1.log"
}

await_silence() { await grep "lost its attempt .* on $1:.* was silent" coordinator.log; }

# rejoin HOST lets a host go on with its lost attempt, heals its partition, and
# finishes the job once the host has been given more tasks.
rejoin() {
	local before
	before=$(held "$1")
	release "$1"
	await has_dropped "$1"
	heal
	await has_held "$1" $((before + 2))
	release a b c
	finish a b c
}

# finish HOST... requires the right results, and success of the hosts' workers.
finish() {
	wait "$coordinator"
	for host; do wait "${workers[$host]}"; done
	[[ -e out/_SUCCESS ]]
	check_counts out/mr-out-*
}

# drop HOST [MATCH...] drops the packets that reach a host from the others, and
# those that reach them from it; or only the ones that match. Dropping them on
# arrival leaves the sender without an error, as a real network would.
drop() {
	for peer in a b c; do
		local from=(ip saddr "${address[$1]}")
		[[ $peer != "$1" ]] || from=()
		on "$peer" nft "add table faults;" \
			"add chain faults arriving { type filter hook input priority 0; };" \
			"add rule faults arriving iifname eth0 ${from[*]} ${*:2} counter drop"
	done
}

heal() { for peer in a b c; do on "$peer" nft delete table faults; done; }
has_dropped() { on "$1" nft list table faults | grep 'counter packets [1-9]'; }

main "$@"
