#!/usr/bin/env bats
# The gate on pairs, counters, waits and spans.
# shellcheck disable=SC2030,SC2031 # a helper reads the $output of the test that calls it

load common
load gate

BASE='run pair=^ pairing=7 side=0'
NEW='run pair=^ pairing=7 side=1'
NOISY='hit n=1~00 stack=main;parse'
WALL='counter name=wall unit=1 value=10~000000'
SLOW_WALL='counter name=wall unit=1 value=40~000000'
RSS='counter name=rss unit=2 value=100~0000'

@test "gate: pairs cancel the noise that they share, in any order" {
	runs base 6 "$BASE" "$NOISY"
	runs new 6 "$NEW" "$NOISY"
	gate 0
	json_is "$output" '.pairs == 6 and .pairing == "turns" and .warnings == []'
	script 6 "$NEW" "$NOISY" 'hit n=100 stack=main;parse' | paste - - - | tac | tr '\t' '\n' |
		"$TOOLS/forge" >new
	gate 4
	row_is parse '.verdict == "regression" and .low > 4 and .high < 12'
	json_is "$output" '.totals[0].culprit == "parse"'
	run -4 kt-report --baseline base -i new --fail-above 5
	[[ $output == *'most in: parse, +25.00 ms'* && ${lines[-2]} == *'kt-report -i new --focus parse' ]]
	bash -c "${lines[-1]#*changed: }"
	grep -q '<html' diff.html
}

@test "gate: runs that do not all pair up get the unpaired test, and a warning" {
	runs base 6 "$BASE" "$NOISY"
	local line count
	while IFS='|' read -r count line; do
		runs new "$count" "$line" "$NOISY"
		gate 5
		json_is "$output" '.pairs == 0 and .pairing == null and any(.warnings[]; test("lack the other run"))'
	done <<-'END'
		5|run pair=^ pairing=7 side=1
		7|run pair=^ pairing=7 side=1
		6|run pair=^ pairing=8 side=1
		6|run pair=^ pairing=7 side=0
		6|run pair=1 pairing=7 side=1
		6|run
	END
	runs new 6 "$NEW" "$NOISY"
	run -0 kt-report --baseline new -i base --fail-above 5
	[[ $output == *'warning: the sides are exchanged'* ]]
	runs base 6 "$BASE together=1" "$PARSE"
	runs new 6 run "$PARSE"
	gate 5
	json_is "$output" '.reasons[0] | test("sharing its CPUs")'
}

@test "gate: the total of pairs is their counted CPU time, if that covers the samples" {
	local system='counter name=system unit=1 value=1000000'
	runs base 6 "$BASE" "$PARSE" 'counter name=user unit=1 value=7500000~' "$system"
	runs new 6 "$NEW" "$PARSE" 'counter name=user unit=1 value=8500000~' "$system"
	gate 4
	json_is "$output" '.totals[0].delta == 10000000'
	gate 0 --comm app
	runs new 6 "$NEW" "$PARSE" "$PARSE" 'counter name=user unit=1 value=7500000~' "$system"
	gate 4
	json_is "$output" '.totals[0].change == 100'
}

@test "gate: counters are always shown, warn when they rise, and fail under --gate" {
	runs base 6 run "$PARSE" "$WALL" "$RSS" 'counter name=instructions:u value=100~'
	runs new 6 run "$PARSE" "$SLOW_WALL" "${RSS/100/200}" 'counter name=instructions:u value=150~'
	gate 0
	json_is "$output" '.counters | map([.name, .status, .verdict]) ==
		[["wall", "slower", null], ["rss", "more", null], ["instructions:u", "more", null]]'
	run -0 kt-report --baseline base -i new --fail-above 5
	[[ ${lines[1]} == *'warning: wall time is up'*'--gate wall'* && ${lines[2]} == *'--gate rss'* ]]
	[[ $output == *'MiB'*'more'*'rss'* && ${lines[-1]} == *'Next: record with -g --sched'* ]]
	run -0 --separate-stderr kt-report --baseline base -i new --format markdown
	[[ ${lines[0]} == '- warning: wall time'* && $output == *'| wall |'* ]]
	run -4 --separate-stderr kt-report --baseline base -i new --fail-above 5 --gate wall --format csv
	[[ ${lines[3]} == counter,wall,value,*,slower,regression && ${lines[4]} == counter,rss,*,more, ]]
	gate 4 --gate rss,instructions
	json_is "$output" '.counters | map(.verdict) == [null, "regression", "regression"]'
	runs new 6 run "$PARSE" "$WALL" "$RSS"
	gate 0 --gate wall --gate rss
	json_is "$output" '.warnings == [] and (.next[0] | test("^nothing"))'
}

@test "gate: a gated counter that is missing, multiplexed or shared never passes" {
	runs good 6 run "$PARSE" "$WALL" 'counter name=cycles value=100~'
	runs flawed 6 run "$PARSE"
	never_passes "'wall' is in 6 of 6 baseline runs and 0 of 6" --gate wall
	runs flawed 6 run "$PARSE" "$WALL" 'counter name=cycles value=50~ enabled=2 running=1'
	never_passes multiplexed --gate cycles
	gate 0
	gate 5 --gate instructions
	runs base 6 "$BASE together=1" "$PARSE" "$WALL"
	runs new 6 "$NEW together=1" "$PARSE" "$WALL"
	gate 0
	gate 5 --gate wall
	runs new 6 "$NEW together=1" "$PARSE" "$SLOW_WALL"
	gate 4 --gate wall
	for list in walls p99 ''; do
		gate 2 --gate "$list"
	done
	run -2 kt-report --baseline base -i new --gate wall
}

@test "gate: a longer wall time names its wait, and a paced program may sleep more" {
	local run='run events=cpu-clock,sched/sched' nap='wait cause=sleep ended_by=timer stack=main;pace'
	local parent='wait pid=99 cause=child waker=100 stack=main;reap'
	runs base 6 "$run" "$PARSE" "$WALL" "$nap blocked=2~ms" "$parent blocked=10~ms"
	runs new 6 "$run" "$PARSE" "$SLOW_WALL" "$nap blocked=32~ms" "$parent blocked=41~ms"
	gate 4 --gate wall
	json_is "$output" '.counters[0].wait == "sleep in pace, woken by a timer: +300.00 ms a run"'
	run -4 kt-report --baseline base -i new --fail-above 5 --gate wall
	[[ $output == *'wait: sleep in pace'* ]]
	runs new 6 "$run" 'hit n=10~ stack=main;load;parse' "$WALL" "$nap blocked=7~ms" "$parent blocked=10~ms"
	gate 0 --fail-above 10
	gate 4 --fail-above 10 --event sched
	runs new 6 "$run" "$PARSE" 'counter name=wall unit=1 value=1~0000000' "$nap blocked=1~0ms"
	gate 0 --fail-above 10
	gate 5 --fail-above 10 --gate wall
}

@test "gate: spans are judged by their median and their p99" {
	local run='run events=syscalls/syscalls' usual='hit name=read n=95 for=100~us'
	runs base 6 "$run" "$usual" 'hit name=read n=5 for=200~us'
	runs new 6 "$run" "$usual" 'hit name=read n=5 for=900~us'
	gate 0
	gate 4 --span read
	json_is "$output" '.spans | map([.name, .measure, .verdict]) ==
		[["read", "median", "pass"], ["read", "p99", "regression"]]'
	json_is "$output" '.spans[1].delta / 7000000 | . > 0.99 and . < 1.01'
	gate 0 --span read --gate median
	run -4 bash -c 'cat base | kt-report --span read --baseline - -i <(cat new) --fail-above 5'
	[[ ${lines[1]} == '  read p99: +'* ]]
	runs new 6 "$run" 'hit name=read n=100 for=200~us'
	gate 4 --span read --gate median
	runs new 6 "$run" 'hit name=write n=1 for=1us'
	gate 5 --span read --fail-above 1000 --event read
	json_is "$output" 'any(.reasons[]; test("new run 1 has no whole span"))'
}

@test "gate: spans that never end do not make the others look quick" {
	local run='run events=a:start/hits,a:end/hits' i
	local ends=()
	for i in {1..9}; do
		ends+=("hit event=0 tid=$i at=${i}0ms" "hit event=1 tid=$i at=${i}1ms")
	done
	runs base 4 "$run" "${ends[@]}"
	gate=(--span a:start..a:end --fail-above 50)
	runs new 4 "$run" "${ends[@]}"
	gate 0 "${gate[@]}"
	runs new 4 "$run" "${ends[@]:0:14}" "${ends[14]}" "${ends[16]}"
	gate 5 "${gate[@]}"
	json_is "$output" '.reasons[0] | test("22.2% of the new spans")'
}

@test "gate: a real sleep is a warning, and under --gate wall a regression with its wait" {
	need_root
	local app="$WORKLOADS/phases time 4"
	kt-record -q -g --sched --repeat 8 --baseline-command "$app" --baseline-output base -o new \
		-- sh -c "sleep 0.4; exec $app"
	run kt-report --baseline base -i new --fail-above 50 --event cpu-clock,cycles
	[[ $output == *'warning: wall time is up'*'--gate wall'* ]]
	gate 4 --gate wall
	json_is "$output" '.pairs == 8 and (.counters[0] | .verdict == "regression" and (.wait | test("^sleep")))'
}

@test "gate: the next steps name a pair that alone makes the noise" {
	runs base 8 "$BASE" "$NOISY"
	script 8 "$NEW" "$NOISY" | sed '/pair=3 /a hit n=900 stack=main;parse' | "$TOOLS/forge" >new
	gate 5
	json_is "$output" '(.next[0] | test("pair 3 alone")) and (.next[1] | test("^if that recurs"))'
	script 8 "$NEW" "$NOISY" | sed '/pair=[36] /a hit n=900 stack=main;parse' | "$TOOLS/forge" >new
	gate 5
	json_is "$output" '.next[0] | test("^record again with")'
}

@test "gate: when a paced program sleeps more, a noisy wall time is what is undecided" {
	local run='run events=cpu-clock,off-cpu/offcpu' wall='counter name=wall unit=1 value=1~0000000'
	runs base 6 "$run" "$PARSE" "$wall" 'hit event=1 n=20~ stack=main;pace'
	runs new 6 "$run" "$PARSE" "$wall" 'hit event=1 n=40~ stack=main;pace'
	gate 5
	json_is "$output" '.reasons | length == 1 and (.[0] | test("^wall: "))'
	gate 5 --gate wall
	json_is "$output" '.reasons | length == 1'
}
