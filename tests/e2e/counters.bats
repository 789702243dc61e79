#!/usr/bin/env bats
# The exact totals of a run, against GNU time and perf stat, and kt-report --counters.
# shellcheck disable=SC2016 # for jq and the inner shells
load common
load record

# counters [OPTIONS...]: an array with an object for each run, of its counters by name.
counters() {
	report --counters "$@" | jq '[.counters | group_by(.run)[] | map({ (.name): .value }) | add]'
}

need_pmu() {
	need_root
	kt-record -q -e cycles -F 100 -o probe.data true 2>/dev/null || skip "needs a PMU that samples"
}

# bats test_tags=vm
@test "counters agree with GNU time in the same run" {
	need /usr/bin/time
	kt-record -q -F 100 -- /usr/bin/time -o oracle \
		-f '{"wall": %e, "user": %U, "system": %S, "rss": %M, "faults": %R, "waits": %w}' \
		sh -c "dd if=/dev/zero of=/dev/null bs=40M count=1 status=none; $WORKLOADS/spin 100; sleep 0.2"
	# kt also counts time itself, which rounds down.
	json_is "$(counters | jq --slurpfile time oracle '{ kt: .[0], time: $time[0] }')" '
		.kt.rss == .time.rss * 1024 and .kt.rss > 40 * 1048576 and
		.kt.wall >= .time.wall * 1e9 and .kt.wall > 3e8 and
		(.kt.user - .time.user * 1e9 | . >= 0 and . < 1e8) and
		(.kt.system - .time.system * 1e9 | . >= 0 and . < 2e8) and
		(.kt["minor-faults"] - .time.faults | . >= 0 and . < 400) and
		(.kt["voluntary-switches"] - .time.waits | . >= 0 and . < 100)'
}

@test "I/O bytes are exact, and include the children's" {
	for count in 0 300; do
		kt-record -q --append sh -c "dd if=/dev/zero of=/dev/null bs=1000 count=$count status=none; true"
	done
	json_is "$(counters)" 'map(.written) == [0, 300000] and .[1].read - .[0].read == 300000'
}

@test "a user without privileges gets the I/O counters too" {
	need_root
	need_perfmon_to_suffice
	enter_user_dir
	as_user kt-record -q dd if=/dev/zero of=/dev/null bs=1000 count=7 status=none
	json_is "$(counters)" '.[0].written == 7000'
}

@test "peak RSS does not take on the size of the recorder" {
	! sanitized || skip "a sanitized recorder is large from its start"
	kt-record -q -g -z19 --repeat 3 "$WORKLOADS/spin" 10
	json_is "$(counters)" 'length == 3 and all(.rss > 200000 and .rss < 3 * 1048576)'
}

@test "wall time ends with the command, even while the recorder waits for its reader" {
	local size=$((1 << 20))
	# The pipe is full before the header is written, and is read a second after the command ran.
	{
		python3 -c "import fcntl, os; fcntl.fcntl(1, 1031, $size); os.write(1, bytes($size))"
		kt-record -q -o- touch ran
	} | {
		eventually test -e ran
		sleep 1
		tail -c +$((size + 1)) >trace.data
	}
	json_is "$(counters)" '.[0].wall > 0'
	local lifetime
	lifetime=$(kt-script --format jsonl --show-task-events | jq -s 'map(.time) | max - min')
	json_is "$(counters)" ".[0].wall < $lifetime + 9e8"
}

@test "a command that only sets how long has no counters" {
	kt-record -q -p $$ true
	run -0 --separate-stderr report --counters
	json_is "$output" '.counters == [] and .spread == []'
	# shellcheck disable=SC2154 # set by run
	[[ $stderr == *"1 of 1 run has no counters"* ]]
}

@test "counters survive a rewrite, but not a cut" {
	kt-record -q --repeat 2 "$WORKLOADS/spin" 10
	kt-script --format kt --no-payload -o whole.data
	json_is "$(counters -i whole.data)" "length == 2 and . == $(counters)"
	for cut in '--comm spin' '--time +1ms,' '--max-events 5'; do
		# shellcheck disable=SC2086 # an option and its value
		kt-script --format kt $cut -o cut.data
		json_is "$(counters -i cut.data)" '. == []'
	done
}

@test "--counters shows the spread over runs, and marks multiplexing" {
	"$TOOLS/forge" >trace.data <<-EOF
		run
		counter name=wall unit=1 value=10000000
		counter name=cycles value=7 enabled=100 running=100
		run status=1
		counter name=wall unit=1 value=20000000
		counter name=cycles value=9 enabled=100 running=25
		run
		counter name=wall unit=1 value=30000000
		counter name=a%1b,b value=9223372036854775807
	EOF
	json_is "$(report --counters)" '.spread[0] ==
		{ name: "wall", unit: "ns", runs: 3, mean: 2e7, stddev: 1e7, min: 1e7, max: 3e7 } and
		.spread[2].stddev == null and [.counters[] | select(.multiplexed) | .run] == [2]'
	run -0 kt-report --counters
	grep -E '^ +20.0 ms +50.00% +10.0 ms +30.0 ms +wall$' <<<"$output"
	[[ $output == *"cycles (in 2 of the runs) (multiplexed: counted for as little as 25% of the time)"* ]]
	[[ $output == *"warning: the counter cycles had to share the PMU"* && $output == *"failed in 1 run"* ]]
	[[ $output == *'9223372036854775807  a\x1b,b'* ]]
	kt-report --counters --format csv | sed -n '1p; 5p' | diff - <(printf '%s\n' \
		run,name,value,unit,multiplexed,enabled,running 2,cycles,9,count,true,100,25)
	run -2 kt-report --counters --comm app
}

@test "the second reader finds the same counters and pairs" {
	kt-record -q --repeat 2 --baseline-command true --baseline-output base.data true
	for trace in base.data "$ROOT"/tests/golden/traces/*.kt; do
		python3 -B "$ROOT/tests/golden/reader" runs "$trace" >found
		report -i "$trace" --counters 2>/dev/null | jq -r '.counters[] | "\(.run) \(.name) \(.value)"' |
			diff - <(grep -v ' pair ' found)
	done
	python3 -B "$ROOT/tests/golden/reader" runs base.data | grep ' pair ' |
		diff - <(printf '%s\n' '1 pair 1 side 0 mode 0' '2 pair 2 side 0 mode 0')
}

# bats test_tags=vm
@test "cycles are counted as perf stat counts them" {
	need_pmu
	need perf
	# perf's first start reads it from the disk, which costs far more cycles than a later one.
	perf stat -x, -o idle -e cycles true
	kt-record -q -e dummy -- perf stat -x, -o oracle -e cycles "$WORKLOADS/spin" 1000
	kt-record -q -e dummy --append -- perf stat -x, -o idle -e cycles true
	local cycles
	cycles=$(awk -F, '/cycles/ { sum += $1 } END { printf "%.0f", sum }' oracle)
	# kt also counts perf itself, which the second run measures.
	json_is "$(counters)" ".[0].cycles >= $cycles and .[0].cycles - 2 * .[1].cycles < 1.2 * $cycles"
	json_is "$(report --counters)" 'all(.counters[]; .multiplexed | not)'
}

# bats test_tags=vm
@test "a counter that shares the PMU is marked" {
	need_pmu
	local levels=uk crowd=cycles
	for _ in {1..40}; do
		crowd+=,cycles:$levels
		levels+=u
	done
	kt-record -q -c 100000000 -e "$crowd" "$WORKLOADS/spin" 300
	json_is "$(report --counters)" 'any(.counters[]; .name == "cycles" and .multiplexed and .running < .enabled)'
}
