# Printing tracepoints beside perf, and what each export costs beside the text.
# shellcheck source=common.bash
source "$(dirname "$0")/common.bash"

kt-record -q -e cpu-clock -F 20000 --call-graph fp -o samples.data -- "$WORKLOADS/spin" 3000 2
for format in jsonl folded flamegraph pprof chrome kt; do
	race "kt-script -i samples.data --format $format" "kt-script -i samples.data"
	row "samples as $format" s "${MEDIANS[0]}" "as text" "${MEDIANS[1]}"
done

if ((EUID != 0)); then
	echo "tracepoints skipped: needs root"
	exit
fi
recording=(-q -m 2048 -e 'raw_syscalls:*' -- dd if=/dev/zero of=/dev/null bs=1 count=100000 status=none)
kt-record -o kt.data "${recording[@]}"
unshare --mount sh -c 'mountpoint -q /sys/kernel/tracing || mount -t tracefs none /sys/kernel/tracing
	exec perf record -N -o perf.data "$@"' sh "${recording[@]}"
echo "tracepoints: kt $(kt-script -i kt.data | wc -l), perf $(perf script -i perf.data | wc -l)"
versus "script of tracepoints" "kt-script -i kt.data" "perf script --no-inline -i perf.data"
