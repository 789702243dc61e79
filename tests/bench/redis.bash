# The throughput that a busy server loses under --full, beside perf record with the same kinds of event.
# shellcheck source=common.bash
source "$(dirname "$0")/common.bash"

if ((EUID != 0)) || ! command -v redis-benchmark >/dev/null; then
	echo "skipped: needs root and redis-tools"
	exit
fi
REQUESTS=${REQUESTS:-100000}

# It is one program under several names, and redis-server's package would start a service.
ln -s "$(command -v redis-check-rdb)" redis-server
port=$(python3 -c 'import socket; s = socket.socket(); s.bind(("127.0.0.1", 0)); print(s.getsockname()[1])')
./redis-server --bind 127.0.0.1 --port "$port" --save '' --loglevel warning >server.log &
server=$!
trap 'kill "$server"' EXIT
until redis-cli -p "$port" ping &>/dev/null; do
	kill -0 "$server"
	sleep 0.1
done
./redis-server --version | cut -d ' ' -f 1-3

# The load is timed by its own clock. A short one comes first, so that no tracer's start-up counts.
cat >load.sh <<END
redis-benchmark -p $port -t get -n 2000 -q >/dev/null
sleep 0.3
redis-benchmark -p $port -t get -n $REQUESTS --csv | awk -F '"' 'END { print \$4 }' >rate
END

# Only the server is traced. --full has a stack for each sample, syscall and long wait. perf is run
# with stacks for all three kinds too, and then for its samples alone. It mounts tracefs.
perf="unshare --mount perf record -q -N -p $server -o redis.perf"
others="-e 'raw_syscalls:*' -e sched:sched_switch -e sched:sched_waking"
tracers=(
	''
	"kt-record -q --full -e cpu-clock -F 4000 -p $server -o redis.data --"
	"$perf --call-graph dwarf -e cpu-clock/freq=4000/ $others --"
	"$perf -e cpu-clock/freq=4000,call-graph=dwarf/ $others --"
)

rates=()
for ((round = 0; round < 2 * ROUNDS - 1; round++)); do
	for i in "${!tracers[@]}"; do
		seconds "${tracers[i]} sh load.sh" >/dev/null
		rates[i]+=" $(<rate)"
		rm -f redis.perf
	done
	kt-report -i redis.data --syscalls --format json | jq -e --argjson made "$REQUESTS" \
		'.lost == 0 and ([.syscalls[].calls] | add) >= 2 * $made' >/dev/null || echo "kt lost events"
done
for i in "${!tracers[@]}"; do
	# shellcheck disable=SC2086 # one argument for each rate
	rates[i]=$(median ${rates[i]})
done

lost() {
	calc "100 - 100 * ${rates[$1]} / ${rates[0]}"
}
figure "GETs a second, untraced" "$(calc "${rates[0]} / 1000")" thousand
row "throughput lost, stacks for all events" % "$(lost 1)" "perf record" "$(lost 2)"
row "the same, perf's stacks only for samples" % "$(lost 1)" "perf record" "$(lost 3)"
