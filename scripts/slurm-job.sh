#!/usr/bin/env bash
# Runs a job across a Slurm allocation: a coordinator on the first node, and a
# worker on each allocated CPU of every node. It takes the arguments of mrrun,
# except that -workers is for each node:
#
#	sbatch --nodes=4 --exclusive slurm-job.sh -out counts wc books/
#
# The commands must be on the PATH, and the current folder, the inputs and the
# output folder on a file system that all nodes share. A requeued job resumes.
#
#SBATCH --job-name=mapreduce
#SBATCH --requeue
#SBATCH --open-mode=append
#SBATCH --no-kill
set -euo pipefail

usage() {
	echo "slurm-job.sh: $1; usage: sbatch [OPTIONS] slurm-job.sh [flags] APP INPUT..." >&2
	exit 2
}

[[ ${SLURMD_NODENAME-} ]] || usage "this is not a batch job"
hash mrcoordinator mrworker || usage "put mrcoordinator and mrworker on the PATH"

# Deal the arguments out to the coordinator and the workers.
coordinator=() worker=() inputs=() per_node='' has_mapper=''
while (($#)); do
	arg=$1
	shift
	case $arg in
	--) inputs+=("$@") && break ;;
	-?*) flag=${arg/#--/-} ;;
	*) inputs+=("$arg") && continue ;;
	esac
	if [[ $flag != *=* && ! $flag =~ ^-(overwrite|resume|keep|h|help|version)$ ]]; then
		(($#)) || usage "$flag needs a value"
		flag+="=$1"
		shift
	fi
	case ${flag%%=*} in
	-addr | -key) usage "leave out ${flag%%=*}: the script picks a port and makes a key" ;;
	-workers) per_node=${flag#*=} ;;
	-mapper) worker+=("$flag") has_mapper=1 ;;
	-combiner | -reducer | -memory | -cpuprofile) worker+=("$flag") ;;
	*) coordinator+=("$flag") ;;
	esac
done
if [[ ! $has_mapper ]]; then
	((${#inputs[@]})) || usage "name an app, or give -mapper"
	worker+=(-- "${inputs[0]}")
	inputs=("${inputs[@]:1}")
fi

# The coordinator picks a split size for the number of workers that it expects.
if [[ $per_node ]]; then
	[[ $per_node =~ ^[1-9][0-9]*$ ]] || usage "-workers needs a number from 1"
	coordinator+=(-workers $((per_node * SLURM_JOB_NUM_NODES)))
else
	sum=${SLURM_JOB_CPUS_PER_NODE//,/+} # such as 72(x2),36
	sum=${sum//'(x'/'*('}
	coordinator+=(-workers $((sum)))
fi
# A job of commands resumes only if it is asked to.
((${SLURM_RESTART_COUNT:-0} == 0)) || coordinator+=(-resume)

# A run whose first node failed has left its key file.
((${SLURM_RESTART_COUNT:-0} == 0)) || rm -f "$PWD/.mr-key-$SLURM_JOB_ID-"????????
key=$(mktemp "$PWD/.mr-key-$SLURM_JOB_ID-XXXXXXXX")
trap 'rm -f "$key"' EXIT
head -c 32 /dev/urandom | base64 >"$key"

# run_on_each_node FUNCTION ARGUMENT... runs a function of this script as a job step
# with one task per node. The step survives the failure of any node. srun would
# inherit sbatch -c from the environment, and limit the task to that many CPUs.
run_on_each_node() {
	env -u SLURM_CPUS_PER_TASK -u SRUN_CPUS_PER_TASK -u SLURM_TRES_PER_TASK \
		srun --nodes="$SLURM_JOB_NUM_NODES" --ntasks="$SLURM_JOB_NUM_NODES" --ntasks-per-node=1 \
		--whole --overlap --mem=0 --cpu-bind=none --no-kill --kill-on-bad-exit=0 --wait=0 --input=none --export=ALL \
		bash -c "$(declare -f "$1"); \"\$@\"" bash "$@"
}

# exec_worker WORKER_COUNT PORT ARGUMENT... connects to the address from which srun
# launched the task. PrivateData=nodes hides the address that scontrol would show.
exec_worker() {
	local host=$SLURM_LAUNCH_NODE_IPADDR
	[[ $host != *:* ]] || host="[$host]"
	exec mrworker -workers "${1:-$SLURM_CPUS_ON_NODE}" -addr "$host:$2" "${@:3}"
}

# run_workers PORT runs one mrworker on each node. The loss of a node does not end
# the others. If all have failed, the coordinator would wait for ever.
run_workers() {
	run_on_each_node exec_worker "$per_node" "$1" -key "$key" "${worker[@]}" || kill "$coordinator_pid" 2>/dev/null
}

# monitor_first_node NODE requeues the job once Slurm has removed NODE from it. With
# --no-kill, Slurm leaves the job running even if that node ran the batch script.
# The other nodes poll in rotation, so slurmctld gets one query per poll_interval.
monitor_first_node() {
	local poll_interval=15 job_id=$SLURM_JOB_ID node_list node_names
	[[ $SLURMD_NODENAME != "$1" ]] || return 0
	[[ ! ${SLURM_ARRAY_JOB_ID-} ]] || job_id=${SLURM_ARRAY_JOB_ID}_$SLURM_ARRAY_TASK_ID
	unset "${!SQUEUE_@}" "${!SCANCEL_@}" # the user's default filters
	sleep $((poll_interval * SLURM_NODEID))
	while true; do
		if node_list=$(squeue --noheader --jobs="$job_id" --states=RUNNING --format=%N) && [[ $node_list ]] &&
			node_names=$(scontrol show hostnames "$node_list") && ! grep -qxF -- "$1" <<<"$node_names"; then
			if scontrol show job "$job_id" | grep -q '^ *Requeue=0 '; then
				scancel "$job_id"
			else
				scontrol requeue "$job_id"
			fi
		fi
		sleep $((poll_interval * (SLURM_STEP_NUM_NODES - 1)))
	done
}

# Slurm cancels this step when the job ends, which is not worth a message.
((SLURM_JOB_NUM_NODES == 1)) || run_on_each_node monitor_first_node "$SLURMD_NODENAME" &>/dev/null &

# The system picks a free port, and the coordinator's messages tell which.
exec {messages}< <(exec mrcoordinator -addr :0 -key "$key" "${coordinator[@]}" -- "${inputs[@]}" 2>&1)
coordinator_pid=$! workers_pid=''
trap : TERM # Slurm sends it to the coordinator too, whose last words belong in the log
while IFS= read -r -u "$messages" line; do
	printf '%s\n' "$line" >&2
	if [[ ! $workers_pid && $line =~ ^mrcoordinator:\ waiting\ for\ mrworker\ at\ .*:([0-9]+)$ ]]; then
		run_workers "${BASH_REMATCH[1]}" &
		workers_pid=$!
	fi
done
status=0
wait "$coordinator_pid" || status=$?

# Give the workers a moment to leave. Slurm ends any that are left.
for _ in {1..30}; do
	kill -0 "$workers_pid" 2>/dev/null || break
	sleep 0.1
done
exit "$status"
