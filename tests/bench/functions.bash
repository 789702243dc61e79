# Function calls beside bpftrace: the CPU time that a call adds, and the time to start and stop.
source "$(dirname "$0")/common.bash"
flow=$WORKLOADS/func/flow

if ((EUID != 0)) || ! command -v bpftrace >/dev/null; then
	echo "skipped: needs root and bpftrace"
	exit 0
fi
bpftrace --version

calls=50000
bare=() ours=() filtered=() theirs=()
# bpftrace gets the same facts, through a uretprobe.
program="uprobe:$flow:step { @start[tid] = nsecs; @number[tid] = arg0; }
	uretprobe:$flow:step { printf(\"call %d %d %d\n\", @number[tid], retval, nsecs - @start[tid]); }"
for ((round = 0; round < ROUNDS; round++)); do
	bare+=("$("$flow" many $calls)")
	filtered+=("$(kt-record -q --duration 1s -e func:step -- "$flow" many $calls)")
	ours+=("$(kt-record -q -e func:step -- "$flow" many $calls)")
	theirs+=("$(bpftrace -o printed -e "$program" -c "$flow many $calls" 2>/dev/null)")
done
added() {
	calc "$(median "$@") - $(median "${bare[@]}")"
}
row "a call, with argument, result and duration" ns "$(added "${ours[@]}")" bpftrace "$(added "${theirs[@]}")"
printf '%-44s kt %10.0f ns\n' "a call that --duration drops" "$(added "${filtered[@]}")"
echo "of $calls calls, kt kept $(kt-script | wc -l) and bpftrace $(grep -c '^call ' printed)"

race "kt-record -e func:step -- $flow many 1" "bpftrace -e 'uprobe:$flow:step { @ = count(); }' -c '$flow many 1'"
row "start and stop, 1 function" s "${MEDIANS[0]}" bpftrace "${MEDIANS[1]}"
