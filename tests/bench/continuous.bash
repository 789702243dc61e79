# What it costs to leave the recorder running on a cgroup that keeps every CPU busy. CONTINUOUS sets
# the seconds. The first of them, in which binaries are loaded, are not counted.
# shellcheck source=common.bash
source "$(dirname "$0")/common.bash"

cgroup=$(findmnt -n -t cgroup2 -o TARGET | head -n 1)/kt-bench-$$
mkdir "$cgroup"
bash -c 'echo $$ >"$1/cgroup.procs" && exec "$2" 100000000 "$3"' - "$cgroup" "$WORKLOADS/spin" "$(nproc)" &
load=$!
trap 'kill $load; wait $load || true; rmdir "$cgroup"' EXIT

# The nanoseconds for which the threads of process $1 have run.
cpu_time() {
	awk '{ sum += $1 } END { printf "%.0f", sum }' "/proc/$1"/task/*/schedstat
}

# cost RECORDER-COMMAND...: its share of one CPU, in percent.
cost() {
	local recorder before start
	"$@" 2>bench.err &
	recorder=$!
	sleep 3
	before=$(cpu_time $recorder) start=$EPOCHREALTIME
	sleep "${CONTINUOUS:-30}"
	calc "($(cpu_time $recorder) - $before) / 1e7 / ($EPOCHREALTIME - $start)"
	kill -TERM $recorder
	wait $recorder || true
}

for mode in '--keep 64M' --switch-output=10m; do
	# shellcheck disable=SC2086 # an option and its value
	share=$(cost kt-record -q -g -F 49 -G "$cgroup" $mode)
	figure "-g -F 49 $mode" "$share" "% of a CPU, for $(kt-script -i . --format jsonl | wc -l) samples"
	rm trace.data*
	awk "BEGIN { exit !($share < 0.5) }" || echo "that is over the limit of 0.5%"
done
