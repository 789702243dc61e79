# What recording costs: starting, unwinding, many threads, and the most that the recorder can take.
# shellcheck source=common.bash
source "$(dirname "$0")/common.bash"

kt-record -q true
versus "recording true" "kt-record true" "perf record true"
race "KT_CACHE_DIR=\$(mktemp -dp .) kt-record true"
figure "the same, first time after boot" "${MEDIANS[0]}" s

# Workload B. Its wall times differ by less than the machine's noise. So the compilers share one CPU, and
# with it every change in its speed, while the recorders have another. Their CPU times are compared.
# The last recorder takes no stacks, and shows what the timer's interrupts alone cost.
rate="-e cpu-clock -F ${HZ:-4000}"
tracers=(
	''
	"kt-record -q -g $rate --"
	"perf record -q -N -z --call-graph dwarf $rate --"
	"kt-record -q -o bare.data $rate --"
)
cat >compile.sh <<END
TIMEFORMAT='%3U + %3S'
{ time taskset -c 1 g++ -O2 -c '$SOURCES/heavy.cc' -o "\$1.o"; } 2>"\$1.took"
END
added=()
for ((round = 0; round < 2 * ROUNDS - 1 && $(nproc) > 1; round++)); do
	for i in "${!tracers[@]}"; do
		# shellcheck disable=SC2086 # a command and its options
		taskset -c 0 ${tracers[i]} bash compile.sh "$i" &
	done
	wait
	for i in 1 2 3; do
		added[i]+=" $(calc "100 * ($(<"$i.took")) / ($(<0.took)) - 100")"
	done
done
# shellcheck disable=SC2086 # one argument for each round
if ((${#added[@]})); then
	row "CPU time that -g adds to compiling" % "$(median ${added[1]})" "perf -z" "$(median ${added[2]})"
	figure "the same without stacks" "$(median ${added[3]})" %
fi

kt-record -q -g -- "$WORKLOADS/spin" 20 200
kt-report -s tid --no-children --format json | jq -r '.lost as $lost | .events[0] |
	"200 busy threads under -g: \(.rows | length) threads, \(.samples) samples, \($lost) lost"'

# The time that two threads have spent on a CPU, from the scheduler, when the command is at its end.
# ceiling WHAT RECORDER-OPTIONS COMMAND-LINE
ceiling() {
	# shellcheck disable=SC2086,SC2016 # several options; $PPID is the recorder's, in the inner shell
	kt-record -q $2 -- sh -c "$3"' >/dev/null; sleep 0.3
		for task in /proc/$PPID/task/*; do echo $(cat $task/comm $task/schedstat); done >threads'
	local events
	events=$(kt-report --no-children -s host --format json |
		jq '[.events[].samples, .syscalls[]?.calls] | add')
	awk -v what="$1" -v events="$events" '{ took[$1] += $2 } END {
		printf "%-44s kt %10.3f million a second (tracking), %.3f (drain)\n", "ceiling: " what,
			events / took["kt-track"] * 1e3, events / took["kt-drain"] * 1e3 }' threads
}
ceiling "samples, frame pointers" "-e cpu-clock -F 50000 --call-graph fp" "$WORKLOADS/spin 3000"
ceiling "samples, unwinding g++" "-e cpu-clock -F 10000 -g" "g++ -O2 -c $SOURCES/heavy.cc"

if ((EUID != 0)); then
	echo "the rest is skipped: needs root"
	exit
fi
ceiling syscalls --syscalls "$WORKLOADS/calls flood 3000000"

mkfifo gate
exec 8<>gate
"$WORKLOADS/threads" 5000 0 <gate >ready &
until [[ -s ready ]]; do sleep 0.1; done
race "kt-record -a true" "kt-record -a --num-thread-synthesize 1 true" \
	"kt-record -a --synth task true" "kt-record -a --synth no true" "perf record -N -a true"
echo >&8
wait
row "-a with 5000 threads present" s "${MEDIANS[0]}" perf "${MEDIANS[4]}"
figure "the same, --num-thread-synthesize 1" "${MEDIANS[1]}" s
figure "the same, --synth task" "${MEDIANS[2]}" s
figure "the same, --synth no" "${MEDIANS[3]}" s
