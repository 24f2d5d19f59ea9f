# shellcheck shell=bash disable=SC2034,SC2154 # variables are shared with the tests
# What test-hosts.sh and test-cluster.sh share.
#
# Each test is the function test_NAME, and fails with its first failing command.
# It runs in a folder of its own and in new network, mount, host name and process
# namespaces. So it can reach nothing outside, and the kernel removes its hosts,
# mounts and processes when it ends, however it ends.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
self=$root/scripts/$(basename "$0")
export LC_ALL=C.UTF-8 PATH=$PATH:/usr/sbin:/sbin
unset MR_ADDR MR_KEY_FILE

# main [NAME...] builds, and runs the named tests, or those in $all, side by side.
# The script defines prepare, which runs first, and $limit, in seconds.
main() {
	case ${1-} in
	--inside) inside "$2" ;;
	--as-root) run_tests "${@:2}" ;;
	*)
		(($#)) || set -- "${all[@]}"
		for name; do
			[[ " ${all[*]} " == *" $name "* ]] || { echo "there is no test $name, only: ${all[*]}" >&2; exit 2; }
		done
		prepare "$@"
		bin=$(mktemp -d)
		trap 'rm -rf "$bin"' EXIT
		make -s -C "$root" BIN="$bin" RACE="${RACE-}" commands "$bin"/{wc,logstats,grep,join,sort}.so
		as_root env PATH="$bin:$PATH" "$self" --as-root "$@"
		;;
	esac
}

as_root() { if ((EUID == 0)); then "$@"; else sudo "$@"; fi; }

run_tests() {
	local name failed=0
	local -A pids
	tmp=$(mktemp -d)
	trap 'kill -9 $(jobs -p) 2>/dev/null || true; wait; rm -rf "$tmp"' EXIT
	for name; do
		mkdir "$tmp/$name"
		env -C "$tmp/$name" setpriv --pdeathsig KILL unshare --net --mount --uts --pid --mount-proc --kill-child \
			timeout -v "$limit" "$self" --inside "$name" >"$tmp/$name/test.log" 2>&1 </dev/null &
		pids[$name]=$!
	done
	for name; do
		if wait "${pids[$name]}" && ! grep -qs 'DATA RACE' "$tmp/$name"/*.log; then
			echo "--- ${name//-/ } test: PASS"
		else
			tail -v -n 20 "$tmp/$name"/*.log
			echo "--- ${name//-/ } test: FAIL"
			((++failed))
		fi
	done
	echo "$(($# - failed)) passed, $failed failed"
	((failed == 0))
}

inside() {
	set -E
	trap 'echo "failed at line $LINENO: $BASH_COMMAND"' ERR
	mount -t tmpfs tmpfs /run # where ip keeps the names of namespaces
	ip link set lo up
	export GATE=$PWD/gate TMPDIR=$PWD/tmp
	mkdir "$GATE" "$TMPDIR" in
	if [[ -d $root/../shared/books ]]; then
		cp "$root"/../shared/books/*.txt in
		want=08d25f8329d8b7054a8330033736775249ffd98ca861f12e24e0cda079322c19
	else
		cp "$root"/testdata/pg-*.txt in
		mrsequential -out expected wc in
		want=$(digest expected/mr-out-0)
	fi
	split=$(($(cat in/* | wc -c) / 16))
	"test_${1//-/_}"
}

# The flags of a word count whose maps wait; see held-mapper.sh.
held_wc=(-mapper "'$root/scripts/cluster/held-mapper.sh'" -reducer 'mrworker -step reduce wc')

# held HOST prints how many attempts have come to the gate on a host.
held() { find "$GATE" -name "held-$1-*" | wc -l; }
has_held() { (($(held "$1") >= $2)); }
await_held() { for host; do await has_held "$host" 1; done; }
release() { for host; do touch "$GATE/open-$host"; done; }

# await COMMAND... waits until the command succeeds, or the test runs out of time.
await() {
	echo "waiting for: $*"
	until "$@" >/dev/null 2>&1; do sleep 0.1; done
}

digest() { LC_ALL=C sort "$@" | sha256sum | cut -d' ' -f1; }

# check_counts FILE... requires the files to hold the word count of in/.
check_counts() { [[ $(digest "$@") == "$want" ]]; }

# exits CODE COMMAND... requires the command to exit with the code.
exits() {
	local status=0
	"${@:2}" || status=$?
	((status == $1))
}

declare -A address=([a]=10.0.0.1 [b]=10.0.0.2 [c]=10.0.0.3)

# make_hosts joins the hosts a, b and c, and the test itself, by a bridge.
make_hosts() {
	ip link add switch type bridge
	ip address add 10.0.0.254/24 dev switch
	ip link set switch up
	for host in a b c; do
		mkdir "home-$host"
		ip netns add "$host"
		ip link add "to-$host" type veth peer name eth0 netns "$host"
		ip link set "to-$host" master switch up
		ip -n "$host" address add "${address[$host]}/24" dev eth0
		ip -n "$host" link set eth0 up
		ip -n "$host" link set lo up
	done
}

# on HOST COMMAND... runs a command in a host's network, under its name, in its
# own folder and with mounts of its own.
on() {
	# shellcheck disable=SC2016
	ip netns exec "$1" unshare --uts sh -c 'hostname "$0" && cd "home-$0" && exec "$@"' "$@"
}

# kill_host HOST is a power cut: its peers are not told that its connections ended.
kill_host() {
	ip link set "to-$1" down
	# shellcheck disable=SC2046
	kill -9 $(ip netns pids "$1") || true # some may have just exited
}
