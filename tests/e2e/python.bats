#!/usr/bin/env bats
# Python frames. tests/install-pythons provides the versions that the system lacks.
load common
load record

SCRIPT=$ROOT/tests/workloads/interpreted.py
PYTHONS=${KT_PYTHONS:-/var/cache/kt-pythons}
PYTHON=/usr/bin/python3

# .py holds an event's Python frames, outermost first, and .names their names.
FRAMES='select(.stack and .stack_cut != "pressure") | .stack |= reverse |
	.py = [.stack[] | select(.line or .dso == "[unknown]" and .sym == "[unknown]")] | .names = [.py[].sym]'

setup() {
	common_setup
	need_root
	need "$PYTHON"
	"$PYTHON" -c 'import sys; sys.exit(not (3, 11) <= sys.version_info < (3, 15))' ||
		skip "needs Python 3.11 to 3.14"
	RATE=2000 SECONDS_EACH=0.3
	[[ -z ${KT_IN_VM:-} ]] || RATE=100 SECONDS_EACH=3
}

need_version() {
	PYTHON=$PYTHONS/$1/bin/python
	[[ -x $PYTHON ]] || skip "needs Python $1, from tests/install-pythons"
}

# sample MODE [LAUNCHER...]
sample() {
	kt-record -g -e cpu-clock -F "$RATE" -- "${@:2}" "$PYTHON" "$SCRIPT" "$1" "$SECONDS_EACH"
}

# query FILTER [JQ-OPTION...]: applies it to the array of events that have stacks.
query() {
	kt-script --format jsonl | jq -nc "${@:2}" "[inputs | $FRAMES] | $1"
}

holds() {
	json_is "$(query "$1")" "$2"
}

line_of() {
	grep -n "# $1\$" "$SCRIPT" | cut -d : -f 1
}

# Every sample from the first in mix() to the last counts. The interpreter's profiler lists the calls.
check_mixture() {
	"$PYTHON" "$SCRIPT" calls 0.1 >calls.json
	sample mix
	local result
	# shellcheck disable=SC2016 # jq's variables
	result=$(query '
		def share(f): 100 * (map(select(f)) | length) / length;
		def has(name): any(.names[]; . == name);
		def is_evaluator: .sym | startswith("_PyEval_EvalFrameDefault");
		def letters(evaluator): [.stack[] | if .line then "p" elif evaluator then "E" else "n" end] | join("");
		# An interpreter that is made of tail calls runs in functions that Debian strips.
		(share(any(.stack[]; is_evaluator)) > 50) as $has_names |
		def interleaved: if $has_names then letters(is_evaluator) | test("^n+(E+p+n*)+(E+n*)?$")
			else letters(is_evaluator or .sym == "[unknown]") | contains("np") | not end;
		map(has("mix")) as $inside | .[($inside | index(true)):($inside | rindex(true))] | {
			samples: length,
			whole: share((.stack_cut | not) and .names[:2] == ["<module>", "mix"] and interleaved),
			named: share(has("mix") and all(.py[]; .sym != "[unknown]" and .line)),
			invented: [.[].py | range(2; length) as $i | "\(.[$i - 1].sym):\(.[$i - 1].line) \(.[$i].sym)" |
				select($calls[0][.] | not)] | unique,
			unicode: any(.names[-4:] == ["Shape.__init__", "größe", "計算", "spin"]),
			deepest: map(.py | length) | max,
			sorts: map(select(has("sort_key")) | .py[3] | "\(.file):\(.line)") | unique,
			through_c: map(select(has("sort_key")) | [.stack[].sym] |
				index("sort_key") - index("mixture")) | min }' --slurpfile calls calls.json)
	jq -r --arg version "$("$PYTHON" -V)" \
		'"# \($version): of \(.samples) stacks, \(.whole * 10 | floor / 10)% whole and \(.named * 10 | floor / 10)% named"' \
		<<<"$result" >&3
	json_is "$result" '.samples > 100 and .whole >= 98 and .named >= 98 and .invented == []'
	json_is "$result" '.unicode and .deepest > 300 and .through_c > 2'
	json_is "$result" ".sorts == [\"$SCRIPT:$(line_of sorts)\"]"
}

# bats test_tags=vm
@test "the system's Python has whole and named stacks, with no caller that did not call" {
	check_mixture
}

@test "so has Python 3.11" {
	need_version 3.11
	check_mixture
}

@test "so has Python 3.12" {
	need_version 3.12
	check_mixture
}

@test "so has Python 3.13" {
	need_version 3.13
	check_mixture
}

@test "so has Python 3.14" {
	need_version 3.14
	check_mixture
}

@test "code that takes the place of freed code has its own name, file and line" {
	sample churn
	# shellcheck disable=SC2016
	holds 'map(.py | select(.[-1].sym == "spin") | .[-4:-1] | (.[0].file[4:] | tonumber) as $n |
		{ $n, right: ([.[].sym, .[2].file, .[2].line] == ["<module>", "g\($n)", "f\($n)", "made\($n)", $n % 50 + 2]) })' \
		'(map(.n) | unique | length) > 50 and all(.right)'
}

@test "each thread has its own frames, with or without the GIL" {
	sample threads
	holds 'map(select(.names | index("repeat")) | { tid, work: .names[.names | index("repeat") + 1] } | select(.work)) |
		group_by(.tid) | map({ work: map(.work) | unique, count: length }) | sort_by(.work)' \
		'map(.work) == [["with_gil"], ["without_gil"]] and all(.count > 100)'
}

@test "a child of fork has frames, under a shell and in a container" {
	need unshare
	mkdir inside
	# The interpreter has another name there, in a folder that only its namespace has.
	# shellcheck disable=SC2016
	sample fork unshare -mpf sh -c 'mount -t tmpfs none inside && cp "$0" inside/app && inside/app "$@"; true'
	holds 'map(select(.names == ["<module>", "fork", "repeat", "with_gil", "spin"])) | length' '. > 100'
}

@test "a stack beyond the limit is marked as cut, and gets no false root" {
	sample deep
	holds 'map(select(.names[0] == "descend") | [.stack_cut, .stack[0].sym, .stack[1].sym, (.py | length)]) |
		{ count: length, roots: unique }' '.count > 20 and .roots == [["depth", "[truncated]", "descend", 1198]]'
}

@test "-p and -a have the frames of a process that was already running" {
	start "$PYTHON" "$SCRIPT" mix 1000
	local target options
	eventually is_running "$PID" python3
	for target in "-p $PID" -a; do
		read -ra options <<<"$target"
		eventually has_mixed "${options[@]}"
		holds "map(select(.pid == $PID)) | (map(select(.names[1] == \"mix\")) | length) / length" '. >= 0.98'
	done
}

# has_mixed OPTION...: records, and passes if the script was past its start by then.
has_mixed() {
	kt-record -q -g -e cpu-clock -F 1000 "$@" -- sleep 0.4
	holds "map(select(.pid == $PID))" 'length > 20 and .[0].names[1] == "mix"'
}

# at TEST MARK: some event that passes TEST is at the line of events() that ends in MARK.
at() {
	holds "map(select($1) | .py[-2:] | map([.sym, .line]))" \
		"any(.[0][0] == \"<module>\" and .[1] == [\"events\", $(line_of "$2")])"
}

# bats test_tags=vm
@test "syscalls and waits have Python frames, and a wait is charged to its function" {
	kt-record -g --syscalls=write --sched -- "$PYTHON" "$SCRIPT" events 0.5
	at '.event == "write"' writes
	at '.type == "wait"' sleeps
	kt-report --waits | grep -w events
	kt-script | grep -F " events ($SCRIPT:$(line_of writes))"
}

@test "a wait that outlasts the recording has Python frames" {
	start "$PYTHON" "$SCRIPT" events 1000 >out
	eventually grep -q hello out
	eventually grep -q '^State:.S' "/proc/$PID/status"
	kt-record --sched -p "$PID" -- sleep 0.1
	at '.type == "wait"' sleeps
}

@test "--off-cpu has Python frames" {
	kt-record --off-cpu -- "$PYTHON" "$SCRIPT" events 0.1
	at true sleeps
}

@test "a probe has Python frames" {
	readelf -n "$PYTHON" | grep -q gc__start || skip "needs a Python with probes"
	kt-record -g -e sdt_python:gc__start -x "$PYTHON" -- "$PYTHON" "$SCRIPT" events 0
	at true collects
}

# only_native_with NOTE: record.err has that one note on Python, and the stacks are whole.
only_native_with() {
	[[ $(grep -c 'no Python frames' record.err) == 1 ]]
	grep -E "$1" record.err
	holds '{ python: map(.py[]), whole: map(select(.stack[0].sym == "_start")) | length }' '.python == [] and .whole > 20'
}

@test "an unknown version keeps its native frames, with one note" {
	need_version 3.10
	# shellcheck disable=SC2016
	kt-record -g -e cpu-clock -- sh -c '"$0" -c "$1"; "$0" -c "$1"' "$PYTHON" \
		'import time; time.sleep(0.1); sum(range(5000000))' 2>record.err
	only_native_with 'older than 3.11, and kt reads CPython 3.11 to 3.14'
}

@test "without the privilege for BPF, Python keeps its native frames, with one note" {
	need_perfmon_to_suffice
	local unprivileged=(setpriv --bounding-set '-bpf,-sys_admin')
	"${unprivileged[@]}" kt-record -g -e cpu-clock -- "$PYTHON" "$SCRIPT" mix 0.1 2>record.err
	only_native_with 'CAP_BPF and CAP_PERFMON'
	"${unprivileged[@]}" kt-record -g -e cpu-clock -- "$WORKLOADS/spin" 20 2>record.err
	run ! grep Python record.err
}
