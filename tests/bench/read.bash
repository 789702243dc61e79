# Reading a large trace: two copies of `node busy.js` at 20000 Hz with frame-pointer stacks.
# Each tool records for itself and reads its own file. BUSY sets the seconds.
# shellcheck source=common.bash
source "$(dirname "$0")/common.bash"

if ! command -v node >/dev/null; then
	echo "skipped: needs node"
	exit
fi
workload=(sh -c 'node "$@" & node "$@"; wait' sh "$SOURCES/busy.js" "${BUSY:-15}")
sampling=(-q -e cpu-clock -F 20000 --call-graph fp)
kt-record "${sampling[@]}" -o kt.data -- "${workload[@]}" >/dev/null
perf record "${sampling[@]}" -o perf.data -- "${workload[@]}" >/dev/null
perf record "${sampling[@]}" -z -o perf-z.data -- "${workload[@]}" >/dev/null

perf_samples() {
	perf report -i "$1" --stats 2>/dev/null | awk '$1 == "SAMPLE" && !seen++ { print $3 }'
}

# peak COMMAND...: its largest resident size, in MiB.
peak() {
	command time -f %M -o peak.out "$@" >/dev/null 2>&1
	calc "$(<peak.out) / 1024"
}

samples=$(kt-report -i kt.data --no-children -s host --format json | jq '.events[0].samples')
echo "samples: kt $samples, perf $(perf_samples perf.data)"
row "size of a sample" B "$(calc "$(stat -c %s kt.data) / $samples")" \
	"perf -z" "$(calc "$(stat -c %s perf-z.data) / $(perf_samples perf-z.data)")"

# both WHAT TOOL OPTIONS: kt on its own file and on perf's, against one timing of perf. A virtual
# machine that has given its free memory back during perf's turn makes kt's next run slow, so that
# run is shown apart from the series that follows it. A series after each turn meets the same
# changes in the machine's speed as perf does.
both() {
	local lines=("kt-$2 -i kt.data $3" "kt-$2 -i perf.data $3") labels=("$1" "$1, from perf's file")
	local round run i peer=() first=() series=()
	for ((round = 0; round < ROUNDS; round++)); do
		peer+=("$(seconds "perf $2 --no-inline -i perf.data $3")")
		for ((run = 0; run <= 9; run++)); do
			for i in 0 1; do
				if ((run)); then
					series[i]+=" $(seconds "${lines[i]}")"
				else
					first[i]+=" $(seconds "${lines[i]}")"
				fi
			done
		done
	done
	# shellcheck disable=SC2086 # one argument for each time
	for i in 0 1; do
		row "${labels[i]}" s "$(mean ${series[i]})" perf "$(median "${peer[@]}")"
		row "  its first run" s "$(median ${first[i]})" perf "$(median "${peer[@]}")"
	done
}

both "report with call trees" report --stdio
both "flat report" report "--stdio --no-children -g none"
both "script" script ""
row "peak memory of a report" MiB "$(peak kt-report -i kt.data)" \
	perf "$(peak perf report --no-inline -i perf.data --stdio)"

# The same run ten times over has ten times the events, and nothing new in them.
for _ in {1..10}; do cat kt.data; done >ten.data
ROUNDS=$((9 * ROUNDS))
race "kt-report -i kt.data" "kt-report -i ten.data" \
	"kt-report -i ten.data --threads 2" "kt-report -i ten.data --threads 1"
row "report, against ten times the events" s "${MEDIANS[0]}" "ten times" "${MEDIANS[1]}"
row "report of those on two threads" s "${MEDIANS[2]}" "one thread" "${MEDIANS[3]}"
row "peak memory of a report" MiB "$(peak kt-report -i kt.data)" \
	"ten times" "$(peak kt-report -i ten.data)"
row "peak memory of script" MiB "$(peak kt-script -i kt.data)" \
	"ten times" "$(peak kt-script -i ten.data)"
