# Unwinding a real compiler, which has no frame pointers, at 4000 Hz.
# shellcheck source=common.bash
source "$(dirname "$0")/common.bash"

compile=(g++ -O2 -c "$SOURCES/heavy.cc" -o heavy.o)

kt-record -q -g -e cpu-clock -F 4000 -o stacks.data -- "${compile[@]}"
perf record -q -N -z --call-graph dwarf -e cpu-clock -F 4000 -o stacks.perf -- "${compile[@]}"

kt-script -i stacks.data --format jsonl | jq -nr '
	reduce (inputs | select(any(.stack[]?; .dso != "[kernel.kallsyms]" and .sym != "[truncated]")))
		as $sample ([0, 0]; [.[0] + 1, .[1] + if $sample.stack_cut then 0 else 1 end]) |
	"\(.[0]) \(100 * .[1] / .[0])"' >counts
read -r samples whole <counts
printf '%-44s kt %10.3f %% of %d samples with user frames\n' 'stacks that reach the outermost frame' \
	"$whole" "$samples"
printf '%-44s kt %10d\n' 'samples lost' "$(kt-report -i stacks.data --format json | jq .lost)"
row 'size of the trace' MB "$(calc "$(stat -c %s stacks.data) / 1e6")" 'perf -z' \
	"$(calc "$(stat -c %s stacks.perf) / 1e6")"
# Like kt by default, perf is not asked for inlined frames: its addr2line takes many minutes here.
versus 'report with call trees' 'kt-report -i stacks.data' 'perf report -i stacks.perf --stdio --no-inline'
