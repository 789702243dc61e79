#!/usr/bin/env bats
# Lists, durations and windows of time, and what is said when they match nothing.
# shellcheck disable=SC2154 # $stderr is set by run
load common

setup() {
	common_setup
	cp "$ROOT/tests/golden/traces/segments.kt" trace.data
}

event_times() {
	kt-script -F time -G --ns "$@" | tr -d ' :'
}

@test "the readers' lists take spaces" {
	pid=$(kt-script --format jsonl --max-events 1 | jq .pid)
	for command in "kt-report -s comm,sym -g flat,5,caller --pid $pid,$pid --time +0,+100" \
		"kt-script -F comm,tid,sym --comm *,?* --dso *,?* --event *,?* --tid $pid,$pid" \
		"kt-script -F +pid,-period"; do
		read -ra words <<<"$command"
		"${words[@]}" >plain
		"${words[@]//,/ , }" 2>errors | cmp - plain
		[[ -s plain && ! -s errors ]]
	done
}

@test "the recorder's lists take spaces" {
	need_sampling
	kt-record -q -e 'cpu-clock , task-clock' --call-graph 'dwarf, 4096' --synth 'task, mmap' -p "$$, $$" true
	json_is "$(kt-report --format json)" '[.events[].name] == ["cpu-clock", "task-clock"]'
}

@test "each item that matches nothing is named, with the trace's range of time" {
	for reader in kt-report kt-script; do
		for option in --comm --dso --event; do
			run -0 --separate-stderr "$reader" "$option" '*, typo'
			[[ $stderr == *"$option matches nothing with 'typo'; the trace runs from "*" UTC)" ]]
			[[ $stderr != *$'\n'* ]]
		done
		for filter in '--pid 4000000' '--tid 4000000' '--cgroup /typo' '--time 1,2' '--time +1h,'; do
			# shellcheck disable=SC2086 # two words
			run -0 --separate-stderr "$reader" $filter
			[[ $stderr == *"${filter% *} matches nothing"*"the trace runs from "* ]]
		done
	done
	run -0 --separate-stderr kt-script --duration 1h
	[[ $stderr == *"--duration matches nothing; the trace runs from "* ]]
	run -0 --separate-stderr kt-script --comm '*' --max-events 1
	[[ -z $stderr ]]
}

@test "a window by the wall clock holds the events that kt-script shows at those times" {
	mapfile -t dates < <(kt-script -F tod -G --ns | cut -c1-29)
	from=${dates[10]} to=${dates[20]}
	mapfile -t seconds < <(event_times)
	event_times --time "${seconds[10]},${seconds[20]}" >expected
	(($(wc -l <expected) >= 11 && $(wc -l <expected) < ${#seconds[@]}))
	east() { TZ=UTC-2 date -d "$1 UTC" +%FT%T.%N+02:00; }
	epoch() { date -d "$1 UTC" +@%s.%N; }
	for window in "$from,$to" "${from/ /T}Z, $to UTC" "${from#* },${to#* }" "$from,${to#* }" \
		"$(east "$from"),$(east "$to")" "$(epoch "$from"),$(epoch "$to")"; do
		event_times --time "$window" | cmp - expected
		event_times --time "$window" -i- < <(cat trace.data) | cmp - expected
	done
	TZ=UTC-2 event_times --time "$from,$to" 2>errors | cmp - expected
	grep -q 'taken as UTC; end each time in +0200' errors
	TZ=UTC-2 event_times --time "${from}Z,${to}Z" 2>&1 | cmp - expected
}

@test "-DURATION counts back from the end of each run of a file, and a pipe is refused" {
	run -0 --separate-stderr kt-script --time 1,2
	[[ $stderr =~ to\ ([0-9]+)\.([0-9]{6})\ s ]]
	start=$((BASH_REMATCH[1] * 1000000 + 10#${BASH_REMATCH[2]} - 100000))
	event_times --time "${start}us," >expected
	(($(wc -l <expected) > 0 && $(wc -l <expected) < $(event_times | wc -l)))
	event_times --time -100ms, | cmp - expected
	event_times --time -0.1, -i- <trace.data | cmp - expected
	cat trace.data trace.data >twice
	event_times --time -100ms, -i twice | cmp - <(cat expected expected)
	run -2 kt-script --time -100ms, -i- < <(cat trace.data)
	[[ $output == *"a pipe is read once"*"save it to a file"* ]]
}

@test "a setting that is ignored gets a warning with its line" {
	cp "$ROOT/tests/golden/traces/syscalls.kt" trace.data
	for file in .ktconfig .perfconfig; do
		for text in '\nshow_zeros = yes' '[tarce]\nshow_zeros = yes' '[trace]\nshow_zeroes = yes'; do
			printf '%b\n' "$text" >"home/$file"
			run -0 --separate-stderr kt-script --max-events 1
			[[ $stderr == *"warning: "*"/$file:2: "*show_zero* ]]
		done
		rm "home/$file"
	done
	printf '[ui]\nshow-headers = no\n[trace] show_timestamp = no\nno_inherit = yes\n' >home/.perfconfig
	kt-script --max-events 5 >got 2>&1
	HOME=/nonexistent kt-script --max-events 5 --set show_timestamp=no | cmp - got
}

@test "--clock puts syscalls and other events on one clock" {
	cp "$ROOT/tests/golden/traces/syscalls.kt" trace.data
	stamps() { kt-script --show-task-events --ns -G "$@" | grep -oE '^[^(]*[0-9]\.[0-9]{9}' | grep -oE '[-0-9:]+\.[0-9]+$'; }
	kt-script --show-task-events --format jsonl | jq -r .time >expected
	stamps --clock absolute | tr -d . | cmp - expected
	# Every line's time differs from its absolute one by the same amount.
	for clock in relative wall; do
		stamps --clock "$clock" | paste - expected | awk -F'[\t:]' '
			{ shown = NF > 2 ? $1 * 3600 + $2 * 60 + $3 : $1; offset = shown - $NF / 1e9 }
			NR == 1 { first = offset }
			(offset - first) ^ 2 > 1e-12 { exit 1 }'
	done
	[[ $(kt-script --clock relative --max-events 1) == "    0."* ]]
	[[ $(kt-script --strace --clock wall --max-events 1) == 20??-??-??\ ??:??:??.??????\ * ]]
	run -2 kt-script --clock sundial
}
