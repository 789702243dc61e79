#!/usr/bin/env bats
# Cost that moves between functions: in traces whose costs are known, and in compiled programs.
# shellcheck disable=SC2030,SC2031 # a helper reads the $output of the test that calls it

load common
load gate

# The total is mostly this, so that only a row can fail.
BULK='hit n=3000 period=2500000 stack=main;bulk'
FLAT='run events=cpu-clock/flat'

# builds RUN-LINE 'BASELINE ROW...' 'NEW ROW...', where a row is SAMPLES:STACK.
builds() {
	local side row rows hits
	for side in "base $2" "new $3"; do
		read -ra rows <<<"$side"
		hits=()
		for row in "${rows[@]:1}"; do
			[[ $1 != "$FLAT" ]] || row=${row%%:*}:${row##*[:;]}
			hits+=("hit n=${row%%:*} stack=${row#*:}")
		done
		runs "${rows[0]}" 4 "$1" "$BULK" "${hits[@]}"
	done
}

rows() {
	gate "$1" --percent-limit 0.1 "${@:2}"
}

# moved_is JSON: each row that took cost over, with where from.
moved_is() {
	json_is "$output" "[.rows[] | select(.moved_from) | {(.sym): (.moved_from | sort)}] | add == $1"
}

@test "gate: a rename, a split, a merge and inlining are moves, with stacks or without" {
	for run in run "$FLAT"; do
		builds "$run" '30~:main;a 10~:main;b' '30~:main;x 10~:main;y'
		rows 0
		moved_is '{x: ["a"], y: ["b"]}'
		json_is "$output" '[.rows[].status] == ["moved", "moved", "moved", "moved", "unclear"]'
		builds "$run" '30~:main;a' '20~:main;a 100:main;a;b'
		rows 0
		moved_is '{b: ["a"]}'
		builds "$run" '30~:main;a' '20~:main;x 100:main;y'
		rows 0
		moved_is '{x: ["a"], y: ["a"]}'
		builds "$run" '20~:main;a 100:main;b' '30~:main;x'
		rows 0
		moved_is '{x: ["a", "b"]}'
		builds "$run" '10~:main;a 100:main;a;h 10~:main;b 50:main;b;h' '20~:main;a 15~:main;b'
		rows 0
		moved_is '{a: ["h"], b: ["h"]}'
		builds "$run" '90~:main;slow_sort' '10~:main;quick_sort'
		rows 0
	done
	run -0 kt-report --baseline base -i new --fail-above 5 --percent-limit 0.1
	[[ ${lines[1]} == '  moved: cpu-clock, quick_sort: 25.'*' ms a run from slow_sort' ]]
}

@test "gate: growth beyond what moved fails" {
	for run in run "$FLAT"; do
		builds "$run" '30~:main;a' '45~:main;x'
		rows 4
		row_is x '.verdict == "regression" and .moved_from == ["a"] and .net_change > 48 and .net_change < 50'
		builds "$run" '30~:main;a' '300~:main;x'
		rows 4
		builds "$run" '30~:main;a' '20~:main;a 200:main;a;b'
		rows 4
		builds "$run" '10~:main;a 100:main;a;h' '30~:main;a'
		rows 4
		# Another function's gain is no excuse, renamed or not.
		builds "$run" '10~:main;a 30~:main;b' '20~:main;a 20~:main;b'
		rows 4
		builds "$run" '10~:main;a 30~:main;b' '15~:main;x 20~:main;b'
		rows 4
		builds "$run" '10~:main;a 90~:main;b' '15~:main;x 80~:main;y'
		rows 4
		builds "$run" '10~:main;a 90~:main;b' '20~:main;a'
		rows 4
	done
}

@test "gate: stacks tell inlining from a removal elsewhere" {
	builds run '10~:main;a 100:main;b' '20~:main;a'
	rows 4
	builds run '10~:main;a 100:main;a;h 100:main;h' '20~:main;a 100:main;h'
	rows 0
	moved_is '{a: ["h"]}'
	builds run '10~:main;a 50:main;a;h 50:main;a;h;k' '20~:main;a 1:main;h'
	rows 0
	moved_is '{a: ["h", "k"]}'
	builds run '10~:main;a 100:main;a;h 10~:main;b 100:main;b;h' '15~:main;a 25~:main;b'
	rows 4
	row_is a '.status == "moved"'
	row_is b '.verdict == "regression"'
}

@test "gate: moves under --children" {
	builds run '10~:main;a 100:main;a;h' '10~:main;x 100:main;x;h'
	rows 0 --children
	builds run '20~:main;a' '10~:main;a 100:main;a;h'
	rows 0 --children
	builds run '20~:main;a' '20~:main;a 100:main;a;h'
	rows 4 --children
	row_is h '.status == "added"'
}

# build FILE RECORDER-OPTION COMPILER-OPTION...
build() {
	g++ -O2 -fno-optimize-sibling-calls "${@:3}" -o "$1.app" "$ROOT/tests/workloads/native/refactored.cc"
	kt-record -q "$2" --repeat 6 -e cpu-clock -o "$1" -- "./$1.app"
}

# A host that takes the CPU away adds noise to both sides, so the threshold here is wide.
@test "gate: compiled programs that were renamed, split, inlined or made slower" {
	need_sampling
	local wide=(--fail-above 30 --percent-limit 5)
	for stacks in -q -g; do
		build base "$stacks"
		build new "$stacks" -DNAME=read_input -DINLINE
		gate 0 "${wide[@]}"
		row_is read_input '.status == "moved" and .moved_from[0] == "parse"'
		row_is render '.status == "moved" and .moved_from[0] == "layout"'
	done
	build new -g -DSPLIT
	gate 0 "${wide[@]}"
	row_is tokenize '.status == "moved" and .moved_from[0] == "parse"'
	build new -g -DNAME=read_input -DPARSE=4 -DINLINE -DRENDER=3 -DTEXT=2
	gate 4 "${wide[@]}"
	row_is read_input '.verdict == "regression" and .moved_from[0] == "parse"'
	row_is render '.verdict == "regression"'
	row_is 'print(char const*)' '.verdict == "regression"'
	row_is 'print(int)' '.change < -30'
}

@test "gate: a stray sample is not moved cost" {
	runs base 4 run 'hit n=4~ stack=main;a' 'hit n=12 stack=main;old' 'hit n=1 stack=main;k!gone'
	runs new 4 run 'hit n=3~ stack=main;a' 'hit n=14 stack=main;new' 'hit n=1 stack=main;a;k!come'
	for view in --no-children --children; do
		run -0 kt-report --baseline base -i new --format json "$view"
		json_is "$output" '[.rows[] | select(.status == "moved").sym] | sort == ["new", "old"]'
	done
	runs new 4 run 'hit n=4~ stack=main;a' 'hit n=14 stack=main;new'
	run -0 kt-report --baseline base -i new --format json
	row_is gone '.status == "removed"'
}
