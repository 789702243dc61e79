# How often the gate is right on real recordings: 10 pairs, a threshold of 2%, and a busy neighbour.
# For each pairing and workload, a build is compared with itself, and with builds that are 3% and 5%
# slower through one function.
#
#   TRIALS     of each case (100). With 0, the traces in KEEP are only judged.
#   RUN_MS     the CPU time of one run (80)
#   PAIRINGS   "together turns"
#   KINDS      the workloads: "arithmetic search memory"
#   KEEP       the absolute path of a folder for the traces. Trials that it holds are not recorded again.
# shellcheck source=common.bash
source "$(dirname "$0")/common.bash"

trials=${TRIALS:-100}
run_ms=${RUN_MS:-80}
keep=${KEEP:-$PWD}
read -ra pairings <<<"${PAIRINGS:-together turns}"
read -ra kinds <<<"${KINDS:-arithmetic search memory}"
slowdowns=(0 3 5)
rivals=$WORKLOADS/rivals
declare -A work dilution

# cpu_ms ARGUMENT...: the median CPU time of the workload.
cpu_ms() {
	kt-record -q --repeat 15 -o calibration.data -- "$rivals" "$@"
	kt-report -i calibration.data --counters --format json | jq '[.counters | group_by(.run)[] |
		map(select(.name == "user" or .name == "system").value) | add / 1e6] | sort | .[length / 2 | floor]'
}

# calibrate WORKLOAD GUESS: finds the work that fills a run. Starting the program takes a part of the
# run, so the work has to grow by more than the run should.
calibrate() {
	local fixed guessed
	fixed=$(cpu_ms "$1" 0)
	guessed=$(cpu_ms "$1" "$2")
	work[$1]=$(printf %.0f "$(calc "$2 * ($run_ms - $fixed) / ($guessed - $fixed)")")
	dilution[$1]=$(calc "$run_ms / ($run_ms - $fixed)")
	((work[$1] > 0)) || {
		echo "$1 needs $fixed ms to start; raise RUN_MS" >&2
		return 1
	}
}

# A steady load slows both sides alike. This one comes and goes, and empties the caches.
neighbour() {
	while [[ -d /proc/$$ ]]; do
		"$rivals" memory $((work[memory] * (RANDOM % 40) / 10))
		sleep "0.$((RANDOM % 2))$((RANDOM % 10))"
	done
}

# record PAIRING WORKLOAD SLOWDOWN TRIAL
record() {
	local folder=$keep/$1-$2-$3 extra
	[[ ! -e $folder/$4.new ]] || return 0
	mkdir -p "$folder"
	# Both commands are equally long, so that their stacks start at the same place.
	extra=$(printf %04.0f "$(calc "100 * $3 * ${dilution[$2]}")")
	kt-record -q -m 16 --repeat 10 --pairing "$1" --baseline-output base.data -o new.data \
		--baseline-command "'$rivals' $2 ${work[$2]} 0000" -- "$rivals" "$2" "${work[$2]}" "$extra"
	mv base.data "$folder/$4.base"
	mv new.data "$folder/$4.new"
}

# judge PAIRING WORKLOAD SLOWDOWN: one line of rates.
judge() {
	local new
	for new in "$keep/$1-$2-$3"/*.new; do
		[[ -e $new ]] || return 0
		kt-report -q --baseline "${new%.new}.base" -i "$new" --fail-above 2 --format json \
			2>/dev/null || (($? == 4 || $? == 5))
	done >verdicts.json
	jq -rs 'length as $trials | def share(f): 100 * (map(select(f)) | length) / $trials;
		def named: .totals[0].culprit == "stage_3" or any(.rows[]; .verdict == "regression" and .sym == "stage_3");
		def median(f): map(f) | sort | .[length / 2 | floor];
		[$trials, share(.verdict == "pass"), share(.verdict == "inconclusive"),
			share(.verdict == "regression"), share(.verdict == "regression" and named),
			median(.totals[0].change), median(.totals[0] | ((.high // 1e9) - .low) / 2),
			median(.totals[0].baseline / 1e6)] | @tsv' verdicts.json |
		xargs printf '%-9s %-11s %+5d%% %6d %5.0f%% %7.0f%% %5.0f%% %5.0f%% %+8.1f%% %8.1f%% %6.0f\n' "$@"
}

if ((trials)); then
	dd if=/dev/zero of=rivals.memory bs=4M count=32 conv=fsync status=none
	calibrate arithmetic 10000000
	calibrate search 200000
	calibrate memory 100000
	neighbour &
	busy=$!
	trap 'kill $busy' EXIT
fi
printf '%-9s %-11s %6s %6s %6s %8s %6s %6s %9s %9s %6s\n' \
	pairing workload slower trials pass unclear fail named measured '+-' ms
for pairing in "${pairings[@]}"; do
	# The cases take turns, so that all meet the same hours of the machine.
	for ((trial = 1; trial <= trials; trial++)); do
		for workload in "${kinds[@]}"; do
			for slowdown in "${slowdowns[@]}"; do
				record "$pairing" "$workload" "$slowdown" "$trial"
			done
		done
	done
	for workload in "${kinds[@]}"; do
		for slowdown in "${slowdowns[@]}"; do
			judge "$pairing" "$workload" "$slowdown"
		done
	done
done
