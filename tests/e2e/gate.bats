#!/usr/bin/env bats
# kt-report --baseline: on traces whose costs are known, and on real recordings.
# shellcheck disable=SC2030,SC2031 # a helper reads the $output of the test that calls it

load common
load gate

@test "gate: equal builds pass, at any sampling rate and under any clone suffix" {
	runs base 6 run "$PARSE" "$RENDER"
	runs new 6 run "$PARSE" "$RENDER"
	gate 0
	json_is "$output" '.verdict == "pass" and .totals[0].change == 0 and .totals[0].high > 0'
	runs new 6 run 'hit n=30 period=2500000 stack=parse' 'hit n=20 period=2500000 stack=render'
	gate 0
	runs new 6 run 'hit n=25~ stack=main;parse.isra.0' 'hit n=50 stack=main;parse.cold' "$RENDER"
	gate 0
	json_is "$output" '.rows | map([.sym, .change]) == [["parse", 0], ["render", 0]]'
}

@test "gate: a doubled function fails with its path, and the others show no gain" {
	runs base 6 run "$PARSE" "$RENDER"
	runs new 6 run "$PARSE" 'hit n=30~ stack=main;retry;parse' "$RENDER"
	gate 4
	row_is parse '.verdict == "regression" and .change == 100 and .low < 100 and .high > 100
		and (.delta - .baseline | fabs) < 1 and .path == ["main", "retry", "parse"]'
	row_is render '.verdict == "pass" and .change == 0'
	run -4 --separate-stderr kt-report --baseline base -i new --fail-above 5 --format markdown
	[[ ${lines[0]} == '## Verdict: regression'* && $output == *'main &gt; retry &gt; parse'* ]]
	run -4 kt-report --baseline base -i new --fail-above 5
	[[ $output == *'+100.0%'*'slower: REGRESSION  parse'* ]]
	run -4 --separate-stderr kt-report --baseline base -i new --fail-above 5 --format csv
	[[ ${lines[2]} == row,cpu-clock,period,,parse,*,slower,regression ]]
	gate 0 --fail-above 150
	gate 4 --children
	row_is retry '.status == "added"'
	row_is load '.change == 0'
}

@test "gate: without a threshold it only describes" {
	runs base 6 run "$PARSE"
	runs new 6 run "$PARSE" "$PARSE"
	json_is "$(kt-report --baseline base -i new --format json)" '.verdict == null and .rows[0].status == "slower"'
	gate 4
	row_is parse '.change == 100'
}

@test "gate: added and removed functions show as such, and small ones are ignored" {
	runs base 6 run "$PARSE" "$RENDER"
	runs new 6 run "$PARSE" 'hit n=10~ stack=main;load;extra' 'hit n=4 stack=main;load;tiny'
	gate 4
	row_is extra '.status == "added" and .verdict == "regression" and .change == null and .delta_low > 0'
	row_is render '.status == "removed" and .change == -100'
	json_is "$output" '.ignored == 1 and .totals[0].verdict == "pass"'
	gate 4 --percent-limit 0
	row_is tiny '.status == "added"'
}

@test "gate: a renamed executable is the same program" {
	runs base 6 run 'hit n=30~ comm=old stack=/b/old!parse' 'hit n=9 comm=old stack=/lib/libc.so!memcpy'
	runs new 6 run 'hit n=30~ comm=new stack=/b/new!parse' 'hit n=9 comm=new stack=/lib/libc.so!memcpy'
	gate 0 -s comm,dso,sym
	json_is "$output" '.rows | map([.comm, .dso, .change]) == [["new", "new", 0], ["new", "libc.so", 0]]'
}

@test "gate: noise or a single run is inconclusive, with the runs needed" {
	runs base 4 run 'hit n=4~0 stack=f'
	runs new 4 run 'hit n=4~0 stack=f'
	gate 5
	json_is "$output" '.runs_needed > 4 and (.reasons[0] | test("runs a side"))'
	runs base 1 run "$PARSE"
	runs new 1 run "$PARSE" "$PARSE"
	gate 5
	gate 5 --exact-counts
	json_is "$output" '.runs_needed == 10 and .totals[0].change == 100 and .totals[0].low == null'
}

@test "gate: runs that cannot be trusted never pass" {
	runs good 6 run "$PARSE"
	runs flawed 6 run
	never_passes 'no events'
	runs flawed 6 run "$PARSE" lost
	never_passes lost
	runs flawed 6 run "$PARSE" throttle
	never_passes throttled
	runs flawed 6 'run status=139' "$PARSE"
	never_passes 'command failed'
	runs flawed 6 'run salvaged=1' "$PARSE"
	never_passes salvaged
	runs flawed 6 'run flags=128' "$PARSE"
	never_passes filter
	runs flawed 6 'run flags=16' "$PARSE"
	never_passes system-wide
	runs flawed 6 'run events=cycles' "$PARSE"
	never_passes 'events differ'
	runs flawed 6 'run events=cpu-clock,a:b/hits' "$PARSE"
	never_passes 'events differ'
	runs flawed 6 'run note=selected%20syscalls:%20read' "$PARSE"
	never_passes 'selected syscalls'
	head -c -10 good >flawed
	never_passes 'cut short'
	cat good <(printf '%0100d' 0) >flawed
	never_passes damaged
	cat good good >flawed
	never_passes 'same recording'
	cp good base
	cp good new
	gate 0
	json_is "$output" '.warnings == ["new run 1 is the same recording as baseline run 1"]'
	gate 5 --comm nobody
	gate 5 --event nothing
}

@test "gate: loss in the baseline cannot fake a regression, nor loss in the new runs hide one" {
	runs base 6 run "$PARSE" lost
	runs new 6 run "$PARSE" "$PARSE" lost
	gate 5
	runs base 6 run "$PARSE"
	gate 4
}

@test "gate: another CPU or kernel gets a warning" {
	runs base 6 run "$PARSE"
	runs new 6 'run cpu=B kernel=7' "$PARSE"
	gate 0
	json_is "$output" '.warnings | length == 2 and (.[0] | test("CPU")) and (.[1] | test("kernel"))'
}

@test "gate: calls, errors, bytes and hits are exact from one run a side" {
	local run='run events=syscalls/syscalls,sdt_a:b/sdt' others='hit name=lseek n=20000 ret=5'
	runs base 1 "$run" "$others" 'hit name=write n=10 ret=100 bytes=1' 'hit event=1 n=7 stack=f+1'
	cp base new
	gate 5
	gate 0 --exact-counts --fail-above 0
	runs new 1 "$run" "$others" 'hit name=write n=100 ret=10 bytes=1' 'hit event=1 n=7 stack=f+9'
	gate 4 --exact-counts
	json_is "$output" '[.rows[] | select(.verdict == "regression") | [.syscall, .measure, .change]] == [["write", "calls", 900]]'
	json_is "$output" '.totals[] | select(.measure == "bytes") | .baseline == 1000 and .new == 1000'
	runs new 1 "$run" "$others" 'hit name=write n=8 ret=200 bytes=1' 'hit name=write ret=-5 bytes=1' \
		'hit name=write ret=-5 unfinished=1 bytes=1' 'hit event=1 n=14 stack=f'
	gate 4 --exact-counts
	json_is "$output" '.totals | map(.new) == [20010, 1, 1600, 14]
		and map(.verdict) == ["pass", "regression", "regression", "regression"]'
}

@test "gate: ten times the writes fail however noisy the times are" {
	local run='run events=cpu-clock,syscalls/syscalls' noise='hit n=~1 stack=f'
	runs base 3 "$run" "$noise" 'hit event=1 name=write n=10~'
	runs new 3 "$run" "$noise" 'hit event=1 name=write n=10~0'
	gate 4
	row_is write '.verdict == "regression" and .change == 900'
}

@test "gate: a reader that leaves early does not hide the verdict" {
	runs base 6 run "$PARSE"
	runs new 6 run "$PARSE" "$PARSE"
	run -4 bash -c 'exec > >(:); wait $!; kt-report --baseline base -i new --fail-above 5'
}

# record FILE RATE MILLISECONDS...
record() {
	kt-record -q --repeat 6 -e cpu-clock -F "$2" -o "$1" -- "$WORKLOADS/phases" time "${@:3}"
}

# A host that takes the CPU away adds noise to both sides, so the threshold here is wide.
@test "gate: real recordings of equal, doubled, added and renamed functions" {
	need_sampling
	local wide=(--fail-above 30 --percent-limit 10) skip
	read -ra skip <<<"$(printf '0 %.0s' {1..18})"
	record base 1000 50 50
	record new 1000 50 50
	gate 0 "${wide[@]}"
	record new 100 50 50
	gate 0 "${wide[@]}"
	record new 1000 0 50 "${skip[@]}" 50
	gate 0 "${wide[@]}"
	record new 1000 100 50
	gate 4 "${wide[@]}"
	row_is phase_0 '.verdict == "regression" and .low > 30'
	row_is phase_1 '.verdict != "regression" and .change > -20'
	record new 1000 100 100
	gate 4 "${wide[@]}"
	json_is "$output" '.totals[0].verdict == "regression"'
	record new 1000 50 50 50
	gate 4 "${wide[@]}"
	row_is phase_2 '.status == "added" and .verdict == "regression"'
}

@test "gate: the default event compares with itself, and not with another" {
	need_sampling
	kt-record -q --repeat 2 -o base -- "$WORKLOADS/phases" time 20
	kt-record -q --repeat 2 -e page-faults -o new -- "$WORKLOADS/phases" time 20
	gate 5
	cp base new
	gate 0 --fail-above 1000
}

@test "gate: real syscalls, ten times as many writes" {
	need_root
	kt-record -q --syscalls=write -o base -- dd if=/dev/zero of=/dev/null bs=100 count=20 status=none
	kt-record -q --syscalls=write -o new -- dd if=/dev/zero of=/dev/null bs=10 count=200 status=none
	gate 4 --exact-counts
	json_is "$output" '.totals | map([.measure, .baseline, .new]) == [["calls", 20, 200], ["errors", 0, 0], ["bytes", 2000, 2000]]'
	kt-record -q --syscalls=read -o new -- dd if=/dev/zero of=/dev/null bs=100 count=20 status=none
	gate 5 --exact-counts
}

@test "gate: real tracepoint hits, which compare only under the same filter" {
	need_root
	local event=(-e sched:sched_process_exec)
	kt-record -q "${event[@]}" -o base -- env true
	kt-record -q "${event[@]}" -o new -- env env env true
	gate 4 --exact-counts
	json_is "$output" '.totals[0].delta == 2'
	kt-record -q "${event[@]}" --filter 'filename ~ "*true"' -o new -- env env env true
	gate 5 --exact-counts
}

# program NAME MILLISECONDS
program() {
	printf '#!/bin/sh\nexec "%s" time %s\n' "$WORKLOADS/phases" "$2" >"$1"
	chmod +x "$1"
}

@test "gate: the manual's CI recipe works as it is written" {
	need_sampling
	# shellcheck disable=SC2016 # the backquotes are Markdown's
	sed -n '/^## A recipe for CI/,/^## /p' "$ROOT/docs/gate.md" | sed -n '/^```sh/,/^```$/{/^```/!p}' >recipe
	program old 20
	program new 60
	run -4 sh recipe
	[[ $(head -n 1 gate.md) == '## Verdict: regression'* ]]
	grep -F 'main &gt; phase\_0' gate.md
	program new 20
	THRESHOLD=100 run -0 sh recipe
	grep -Fx 'Runs: 10 baseline, 10 new' gate.md
}

# step NAME: runs the script of that step of the manual's workflow.
step() {
	sed -n "/^      - name: $1/,/^\$/s/^          //p" "$ROOT/docs/gate-workflow.yml" |
		grep -v '^[A-Z_]*: ' >script
	[[ -s script ]]
	bash -e script
}

@test "gate: the steps of the manual's workflow work as they are written" {
	need_sampling
	export BUILD='test -x app' BENCHMARK='app an-argument' PAIRING=together THRESHOLD=30
	export GITHUB_OUTPUT=outputs GITHUB_STEP_SUMMARY=summary.md
	mkdir old new
	program old/app 5
	program new/app 20
	step Build
	step Record
	step Compare
	[[ $(<outputs) == status=4 && $(head -n 1 summary.md) == '## Verdict: regression'* ]]
	grep -F 'main &gt; phase\_0' gate.md
	grep -Fx 'Pairs: 10, together; wall time includes the other build'"'s" gate.md
	grep -q '<html' diff.html
	STATUS=4 run -4 step Fail
}
