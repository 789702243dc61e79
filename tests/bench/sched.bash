# The CPU time that tracing adds to a context switch, beside perf sched record.
# shellcheck source=common.bash
source "$(dirname "$0")/common.bash"

if ((EUID != 0)); then
	echo "skipped: needs root"
	exit
fi
TURNS=${TURNS:-100000}

# Both tracers follow only the command, and neither takes samples. perf mounts tracefs.
prefixes=(
	''
	'kt-record -q --sched -e dummy -o turns.data --'
	'unshare --mount perf sched record -q --no-all-cpus -o turns.perf --'
)

times=()
for ((round = 0; round < 3 * ROUNDS; round++)); do
	for i in "${!prefixes[@]}"; do
		seconds "${prefixes[i]} sh -c '$WORKLOADS/waits turns $TURNS >turns.out'" >/dev/null
		read -r time switches <turns.out
		times[i]+=" $(calc "$time * 2 * $TURNS / $switches")"
	done
	kt-report -i turns.data --format json | jq -e '.lost == 0' >/dev/null || echo "kt lost switches"
done
for i in "${!prefixes[@]}"; do
	# shellcheck disable=SC2086 # one argument for each time
	times[i]=$(median ${times[i]})
done
row "CPU time added to a switch" ns "$(calc "${times[1]} - ${times[0]}")" \
	'perf sched' "$(calc "${times[2]} - ${times[0]}")"
figure "a switch, untraced" "${times[0]}" ns
