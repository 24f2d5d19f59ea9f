#!/usr/bin/env bash
# Jobs on real Slurm and real Spark, each started for the test alone. It needs
# Linux and root or sudo. If Slurm is missing it installs Debian's packages, and if
# Spark is, conda-forge's into ~/.cache. Name some tests to run only those:
#
#	scripts/test-cluster.sh [slurm slurm-requeue spark ...]
set -euo pipefail
# shellcheck source=scripts/cluster/lib.sh
source "$(dirname "$0")/cluster/lib.sh"
# shellcheck source=scripts/cluster/slurm.sh
source "$root/scripts/cluster/slurm.sh"

all=(slurm slurm-requeue slurm-node-lost slurm-first-node-lost slurm-no-requeue slurm-private-data slurm-cpus-per-task spark)
limit=300

prepare() {
	[[ $* != *slurm* ]] || install_debian slurmctld:slurmctld slurmd:slurmd sbatch:slurm-client munged:munge
	install_debian ip:iproute2
	[[ $* != *spark* ]] || command -v spark-submit >/dev/null || install_spark
}

# install_debian PROGRAM:PACKAGE... installs the packages of the missing programs.
install_debian() {
	local pair missing=()
	for pair; do command -v "${pair%:*}" >/dev/null || missing+=("${pair#*:}"); done
	((${#missing[@]})) || return 0
	as_root apt-get update -qq
	as_root env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${missing[@]}"
}

install_spark() {
	local conda prefix=${XDG_CACHE_HOME:-$HOME/.cache}/mapreduce-test-spark
	PATH=$prefix/bin:$PATH
	[[ ! -x $prefix/bin/spark-submit ]] || return 0
	conda=$(command -v micromamba || command -v conda) ||
		{ echo "put Spark's spark-submit on the PATH, or else micromamba or conda to install it" >&2; return 1; }
	"$conda" create -q -y -p "$prefix" --override-channels -c conda-forge pyspark openjdk=17
}

test_slurm() {
	start_slurm
	local odd=$'it\'s "odd" $HOME *'
	cp -r in "./-$odd"
	submit wc -out "$odd" -memory=64M --reduces 3 -overwrite -- "-$odd"
	ends_with 0
	check_counts "$odd"/mr-out-{0,1,2}

	submit -param "pattern=the [\"']?[A-Z]" -out hits grep in
	ends_with 0
	grep -h "the [\"']\?[A-Z]" in/* | tr -d '\r' | cmp - <(cat hits/mr-out-*)

	submit -out none -no-such-flag 1 wc in
	ends_with 2
	submit -out none missing.so in # no worker ever joins
	ends_with 1
	grep missing.so "job-$job.log"
	exits 1 compgen -G '.mr-key-*'
}

test_slurm_requeue() {
	start_slurm
	submit -out out -split "$split" "${held_wc[@]}" in
	await has_held a 2 # a worker for each CPU
	await has_held b 1
	scontrol requeue "$job"
	await grep 'resuming an earlier run, which did 2 of' "job-$job.log"
	release a b
	ends_with 0
	check_counts out/mr-out-*
	for task in "$GATE"/free-task-*; do [[ ! -e $GATE/later-${task##*/free-} ]]; done # neither ran again
	exits 1 compgen -G '.mr-key-*'
}

test_slurm_node_lost() {
	start_slurm
	submit -out out -split "$split" -workers 1 -deadline 5s "${held_wc[@]}" in
	await_held a b
	fail_node b
	await grep 'lost its attempt .* on b:' "job-$job.log"
	release a
	await test -e out/_SUCCESS
	ends_with 0
	check_counts out/mr-out-*
}

test_slurm_first_node_lost() {
	start_slurm
	submit_with_options '--nodes=1-2 --exclusive --mem-per-cpu=400M --array=7' -out out -split "$split" "${held_wc[@]}" in
	await has_held a 2
	await has_held b 1
	scontrol show job "$job" | grep -x ' *BatchHost=a'
	fail_node a
	await grep 'resuming an earlier run, which did 2 of' "job-$job.log"
	release b
	ends_with 0
	scontrol show job "$job" | grep ' Restarts=1 '
	check_counts out/mr-out-*
	exits 1 compgen -G '.mr-key-*'
}

# A job that cannot be requeued must release its other nodes.
test_slurm_no_requeue() {
	start_slurm
	submit_with_options '--nodes=2 --exclusive --no-requeue' -out out -split "$split" "${held_wc[@]}" in
	await_held a b
	fail_node a
	await has_ended
	[[ ! -e out/_SUCCESS ]]
}

# PrivateData does not apply to root, so the job runs as nobody, in a directory and
# with copies of the commands that this user can access.
test_slurm_private_data() {
	local directory=/run/test-job
	start_slurm PrivateData=nodes,jobs,partitions
	mkdir "$directory"
	cp -r in "$root/scripts/slurm-job.sh" "$root/scripts/cluster/held-mapper.sh" "$directory"
	cp -r "$(dirname "$(command -v mrworker)")" "$directory/bin"
	mkdir "$directory"/{gate,tmp}
	chown -R nobody "$directory"
	ln -s "$directory/job.log" job.log
	cd "$directory"
	export PATH=$directory/bin:$PATH GATE=$directory/gate TMPDIR=$directory/tmp
	[[ $(run_as_nobody scontrol show node a 2>&1 || true) != *NodeAddr=* ]]
	job=$(run_as_nobody sbatch --parsable --nodes=2 --exclusive --output=job.log slurm-job.sh \
		-out out -split "$split" -mapper ./held-mapper.sh -reducer 'mrworker -step reduce wc' in)
	await_held a b
	release a b
	ends_with 0
	check_counts out/mr-out-*
}

# Slurm 22.05 passes sbatch -c on to srun only through SRUN_CPUS_PER_TASK, whereas
# other versions always do. Each allocated CPU must get a worker in either case.
test_slurm_cpus_per_task() {
	local options
	start_slurm
	for options in '--nodes=1 -c 2' '--nodes=1 --ntasks=2 -c 1' '--nodes=2 --exclusive --mem-per-cpu=400M -c 1'; do
		rm -rf out "${GATE:?}"/*
		SRUN_CPUS_PER_TASK=${options##* } submit_with_options "$options" -out out -split "$split" "${held_wc[@]}" in
		await has_held a 2
		release a b
		ends_with 0
		check_counts out/mr-out-*
	done
}

test_spark() {
	hostname localhost
	spark counts wc in
	check_counts counts/part-*

	awk 'BEGIN {
		for (i = 0; i < 50000; i++)
			printf "10.1.%d.%d - - [01/Feb/2026:10:00:00 +0000] \"GET /%d HTTP/1.1\" 200 %d\n", i % 13, i % 251, i, i * 7919 % 100003
		print "not a request"
	}' >access.txt
	same_as_mrrun logstats access.txt
	grep -x 'reporter:counter:app,malformed lines,1' spark.log

	seq 300 | awk '{ print $1 % 100 "\tleft" $1 }' >left.tsv
	seq 500 | awk '{ print $1 % 170 "\tright" $1 }' >right.tsv
	same_as_mrrun 'join -param left=left.tsv -param right=right.tsv' left.tsv right.tsv

	exits 1 spark refused sort left.tsv
	grep 'cannot carry' spark.log
	[[ ! -e refused/_SUCCESS ]]
}

# spark OUT APP INPUT... runs a job on two local threads.
spark() {
	SPARK_LOCAL_IP=127.0.0.1 SPARK_LOCAL_DIRS=$TMPDIR spark-submit --master 'local[2]' --conf spark.ui.enabled=false \
		"$root/scripts/spark-job.py" --out "$1" --reduces 3 --app "$2" "${@:3}" >spark.log 2>&1
}

same_as_mrrun() {
	local words
	read -ra words <<<"$1"
	spark "spark-${words[0]}" "$@"
	mrrun -reduces 1 -out "mrrun-${words[0]}" "${words[@]}" "${@:2}"
	[[ -s mrrun-${words[0]}/mr-out-0 ]]
	[[ $(digest "spark-${words[0]}"/part-*) == "$(digest "mrrun-${words[0]}"/mr-out-0)" ]]
}

main "$@"
