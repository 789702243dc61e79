# The views of kt-report beside its flat report, on a trace of syscalls and on one of switches.
# COUNT sets how many rounds each workload makes.
# shellcheck source=common.bash
source "$(dirname "$0")/common.bash"

COUNT=${COUNT:-100000}
if ((EUID != 0)); then
	echo "skipped: needs root"
	exit
fi

# views WHAT OPTION COMMAND-LINE SPAN: records it on one CPU, and reads that run ten times over.
views() {
	local view events
	kt-record -q "$2" -o one.data -- taskset -c 0 sh -c "$3" >/dev/null 2>&1
	for _ in {1..10}; do cat one.data; done >ten.data
	events=$(kt-report -i ten.data --verify --format json | jq '[.runs[].records] | add')
	echo "$1: $events events"
	for view in states waits processes io summary "span=$4"; do
		race "kt-report -i ten.data --$view" "kt-report -i ten.data --no-children -g none"
		row "--$view" s "${MEDIANS[0]}" "flat report" "${MEDIANS[1]}"
		figure "--$view, events" "$(calc "$events / ${MEDIANS[0]} / 1e6")" M/s
	done
}

views "one-byte reads and writes" --full "dd if=/dev/zero of=/dev/null bs=1 count=$((2 * COUNT))" read..write
views "two ends of a pipe" --sched "perf bench sched pipe -l $COUNT" wait
