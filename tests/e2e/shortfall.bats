#!/usr/bin/env bats
# How the readers tell of multiplexing and of losses, in traces whose numbers the tests choose.
load common

# runs FILE LINE...: six runs with the samples of two events, and the LINEs.
runs() {
	for _ in {1..6}; do
		printf '%s\n' 'run events=cycles,cpu-clock' 'hit n=400 stack=f' 'hit event=1 n=400 stack=f' "${@:2}"
	done | "$TOOLS/forge" >"$1"
}

@test "every reader shows multiplexing, and a rewritten trace keeps it" {
	runs first.data 'multiplexed enabled=4000 running=1000'
	kt-script -i first.data --format kt -o trace.data
	run -0 --separate-stderr kt-report
	[[ $output == *"# Multiplexed: 'cycles', counted for 25.0% of the time"* ]]
	# shellcheck disable=SC2154 # set by run
	[[ $stderr == *"multiplexed"*"cycles 25.0%"* && $stderr != *cpu-clock* ]]
	json_is "$(kt-report --format json)" '.multiplexed == [{event: "cycles", enabled: 24000, running: 6000}]'
	run -0 kt-script
	[[ $output == *"cycles 25.0%"* ]]
	kt-script --format jsonl --show-lost-events >lines
	json_is "$(jq -s 'map(select(.type == "multiplexed"))' lines)" \
		'map(.run) == [1, 2, 3, 4, 5, 6] and all(.event == "cycles" and .running == 1000)'
	python3 -B "$ROOT/tests/golden/reader" check trace.data <lines
	kt-script --format pprof -o profile.gz
	zgrep -qa 'cycles was multiplexed' profile.gz
}

@test "the gate does not believe a multiplexed total, unless --event leaves it out" {
	runs good
	runs shared multiplexed
	run -5 --separate-stderr kt-report --fail-above 5 --baseline good -i shared --format json
	json_is "$output" '.reasons | any(test("new: cycles was multiplexed"))'
	run -5 kt-report --fail-above 5 --baseline shared -i good
	run -0 kt-report --fail-above 5 --baseline good -i shared --event cpu-clock
}

@test "a multiplexed source that ran for all its time is damage" {
	runs trace.data 'multiplexed enabled=0 running=0'
	run -3 kt-report
	[[ $output == *"ran for all its time"* ]]
}

@test "advice on losses follows their cause, and only a full buffer gets -m" {
	local advice=('larger -m' 'faster output' 'had room for' 'BPF program' 'ulimit -l' 'not known')
	runs good
	for cause in "${!advice[@]}"; do
		runs lossy "lost cause=$((cause < 5 ? cause : 200))"
		for reader in kt-report kt-script 'kt-report --fail-above 5 --baseline good'; do
			# shellcheck disable=SC2086 # a command and its options
			run $reader -i lossy
			[[ $output == *"${advice[cause]}"* ]]
			((cause == 0)) || [[ $output != *'larger -m'* ]]
		done
	done
}

@test "the released readers pass over multiplexing and a new cause of loss" {
	local released=$ROOT/build/released/build
	[[ -x $released/kt-report ]] || skip "needs the released readers"
	runs trace.data multiplexed 'lost n=2 cause=4'
	"$released/kt-report" --verify
	json_is "$("$released/kt-report" --format json)" '.complete and .lost == 12 and .events[0].samples == 2400'
}
