# The time that tracing adds to a syscall, beside perf record, perf trace and strace; and to one that
# is dropped, beside empty BPF programs.
# shellcheck source=common.bash
source "$(dirname "$0")/common.bash"

CALLS=${CALLS:-500000}

# The loops. Each prints the nanoseconds that one of its COUNT calls took, by its own clock, so that
# no tracer's start-up counts.
cat >getppid.sh <<END
exec "$WORKLOADS/calls" flood "\$1" >loop.out
END
cat >dd.sh <<'END'
LC_ALL=C dd if=/dev/zero of=/dev/null bs=1 count=$(($1 / 2)) 2>dd.out
awk -v calls="$1" '/copied/ { print $(NF - 3) * 1e9 / calls }' dd.out >loop.out
END

# The slow tracers get fewer calls, and a third of the rounds.
tracers=(untraced kt 'perf record' 'perf trace' strace 'empty BPF' --failed --duration)
shares=(1 1 1 20 100 1 1 1)
prefixes=(
	''
	'kt-record -q --syscalls -o calls.data --'
	"perf record -q -e 'raw_syscalls:*' -o calls.perf --"
	'perf trace -o calls.txt --'
	'strace -f -o calls.txt'
	"$TOOLS/emptybpf"
	'kt-record -q --syscalls --failed -o dropped.data --'
	'kt-record -q --syscalls --duration 10 -o dropped.data --'
)

nothing_lost() {
	kt-report -i calls.data --syscalls --format json |
		jq -e --argjson made "$1" '.lost == 0 and ([.syscalls[].calls] | add) >= $made' >/dev/null
}

# added INDEX: to a call, by that tracer.
added() {
	calc "${times[$1]} - ${times[0]}"
}

echo "kt's programs and the empty ones are attached to $("$TOOLS/emptybpf" true)"
for loop in getppid dd; do
	times=()
	for ((round = 0; round < 3 * ROUNDS; round++)); do
		for i in "${!tracers[@]}"; do
			((shares[i] == 1 || round % 3 == 0)) || continue
			seconds "${prefixes[i]} sh $loop.sh $((CALLS / shares[i]))" >/dev/null
			times[i]+=" $(<loop.out)"
		done
		nothing_lost "$CALLS" || echo "kt lost calls of $loop"
	done
	for i in "${!tracers[@]}"; do
		# shellcheck disable=SC2086 # one argument for each time
		times[i]=$(median ${times[i]})
	done
	for i in 2 3 4; do
		row "time added to a call of $loop" ns "$(added 1)" "${tracers[i]}" "$(added "$i")"
	done
	for i in 6 7; do
		printf '%-44s kt %10.3f ns     %-12s %10.3f ns     kt takes %.2f times as long\n' \
			"the same, dropped by ${tracers[i]}" "$(added "$i")" "${tracers[5]}" "$(added 5)" \
			"$(calc "$(added "$i") / $(added 5)")"
	done
done

kt-record -q --syscalls -o calls.data -- "$WORKLOADS/calls" flood $((CALLS / 2)) 32 >/dev/null
kt-report -i calls.data --syscalls --format json | jq -r --argjson size "$(stat -c %s calls.data)" '
	([.syscalls[].calls] | add) as $kept |
	"32 threads flat out: \($kept) calls kept, \(.lost) lost, \($size / $kept * 10 | round / 10) bytes each"'
