# shellcheck shell=bash disable=SC2154 # variables come from lib.sh
# A Slurm cluster for one test of test-cluster.sh. Its nodes are the hosts a, with
# two CPUs, and b, with one. Its key, settings and state are in the test's /run.

# start_slurm [SETTING...] adds each SETTING to slurm.conf.
start_slurm() {
	local dir=/run/test-slurm node
	make_hosts
	hostname head
	mkdir -m 755 "$dir" "$dir"/spool-{a,b}
	(umask 077 && head -c 128 /dev/urandom >"$dir/munge.key")
	munged --foreground --force --key-file="$dir/munge.key" --socket="$dir/munge.socket" \
		--pid-file="$dir/munge.pid" --seed-file="$dir/munge.seed" 2>munged.log &
	await test -S "$dir/munge.socket"

	unset "${!SLURM@}" "${!SBATCH@}"
	export SLURM_CONF=$dir/slurm.conf
	cat >"$SLURM_CONF" <<-END
		ClusterName=test
		SlurmctldHost=head(10.0.0.254)
		AuthInfo=socket=$dir/munge.socket,cred_expire=10 # also the pause before a requeued job
		StateSaveLocation=$dir/state
		SlurmctldPidFile=$dir/slurmctld.pid
		SlurmdSpoolDir=$dir/spool-%n
		SlurmdPidFile=$dir/slurmd-%n.pid
		SlurmdParameters=config_overrides
		SchedulerParameters=sched_interval=1,batch_sched_delay=0
		ProctrackType=proctrack/linuxproc
		TaskPlugin=task/none
		SelectType=select/cons_tres
		SelectTypeParameters=CR_CPU_Memory
		MpiDefault=none
		MailProg=/bin/true
		NodeName=a NodeAddr=${address[a]} CPUs=2 RealMemory=800
		NodeName=b NodeAddr=${address[b]} CPUs=1 RealMemory=400
		PartitionName=all Nodes=a,b Default=YES
	END
	printf '%s\n' "$@" >>"$SLURM_CONF"
	# No cgroups are used, but slurmd loads a plugin for them, and that of v2 would
	# move it into a cgroup of the real machine.
	echo CgroupPlugin=cgroup/v1 >"$dir/cgroup.conf"
	slurmctld -D >slurmctld.log 2>&1 &
	for node in a b; do on "$node" slurmd -D -N "$node" >"slurmd-$node.log" 2>&1 & done
	await both_idle
}

both_idle() { [[ $(sinfo --noheader --format='%D %t') == '2 idle' ]]; }

# submit ARGUMENT... submits slurm-job.sh for both nodes, and sets $job.
submit() { submit_with_options '--nodes=2 --exclusive' "$@"; }

# submit_with_options SBATCH_OPTIONS ARGUMENT... submits slurm-job.sh, and sets $job.
submit_with_options() {
	local options
	read -ra options <<<"$1"
	job=$(sbatch --parsable "${options[@]}" --output=job-%j.log "$root/scripts/slurm-job.sh" "${@:2}")
}

# fail_node NODE kills a node and marks it as down, as SlurmdTimeout would later.
fail_node() {
	kill_host "$1"
	scontrol update NodeName="$1" State=DOWN Reason=test
}

run_as_nobody() { setpriv --reuid=nobody --regid="$(id -g nobody)" --clear-groups "$@"; }

# ends_with CODE waits for $job to end, and requires that exit code.
ends_with() {
	await has_ended
	scontrol show job "$job" | grep " ExitCode=$1:0"
}

has_ended() { scontrol show job "$job" | grep -E 'JobState=(COMPLETED|FAILED|CANCELLED|NODE_FAIL)'; }
