#!/usr/bin/env bats
# Recording function calls: values, pairing, languages, filters and targets.
# shellcheck disable=SC2016,SC2034,SC2153 # jq's variables; variables of common.bash
load common
load sdt

FUNC=$WORKLOADS/func
# The tests have a home of their own, where rustup would find no compiler.
export RUSTUP_HOME=${RUSTUP_HOME:-$HOME/.rustup}

setup() {
	common_setup
	need_root
}

# trace PATTERN COMMAND...: records it with $OPTIONS, and checks that its output is as it is alone.
trace() {
	local options
	read -ra options <<<"${OPTIONS:-}"
	"${@:2}" >alone
	kt-record -e "$1" "${options[@]}" -- "${@:2}" >traced 2>warnings || ! cat warnings
	cmp alone traced
	read_events
}

# calls_are NAME FILTER JSON: what FILTER gives for each call of NAME, in the order of their starts.
calls_are() {
	json_is "$(jq --arg event "func:$1" "map(select(.event == \$event)) | sort_by(.time) | map($2)" \
		<<<"$EVENTS")" ". == $3"
}

values_are_exact() {
	trace 'func:take_*' "$FUNC/$1"
	events_are 'length == 13 and all(.type == "call" and .duration > 0)'
	calls_are take_numbers '.args, .ret' '[{"tiny": -5, "small": 65535, "medium": -70000,
		"large": -5000000000, "truth": 1}, -5000004469]'
	calls_are take_text '[.args.text, .unreadable, .truncated]' '[["plain", null, null],
		["", null, null], ["0x0", null, null], ["0x10", ["text"], null], ["x" * 255, null, ["text"]]]'
	calls_are take_request '[.args[], .ret]' '[[{"id": 42, "method": 7, "path": "/index", "tag": "abc",
		"at": {"x": 3, "y": -4}, "delta": -3, "flag": 1, "weight": 0.5, "next": "0x0"}, -2, 7],
		["0x0", -2, -2]]'
	calls_are take_ten '.args[], .ret' '[range(1; 10), 100, -55]'
	calls_are take_float '.args[], .unreadable, .ret' '[2, null, 3, ["real"], null]'
	calls_are take_pair '.args' '[{"pair": {"first": -1, "second": 2}, "last": 3}]'
	calls_are take_nothing '.args, .ret' '[{}, null]'
	calls_are take_private '.args.used, (.args.unused | . == null or . == 11)' '[12, true]'
}

# bats test_tags=vm
@test "arguments and results have their names and exact values" {
	values_are_exact values
	kt-script >text
	grep -F 'func:take_request: (request: NULL, method: BAD) = BAD duration=' text
	grep -F '{ .id: 42, .method: POST, .path: "/index", .tag: "abc", .at: { .x: 3, .y: -4 }' text
	grep -F 'func:take_float: (before: 2, real: ?, after: 3) = ? duration=' text
	python3 -B "$ROOT/tests/golden/reader" check trace.data \
		< <(kt-script --format jsonl --show-{task,mmap,cgroup,lost}-events)
}

@test "the values are the same without optimisation, and from clang" {
	values_are_exact values-O0
	values_are_exact values-clang
}

# bats test_tags=vm
@test "recursion, tail calls, loops, longjmp and swapcontext give right pairs, with whole stacks" {
	OPTIONS=-g trace func:recurse,'func:tail_*',func:count_down,func:maybe_jump,func:switch_away,func:count_frames,func:leave \
		"$FUNC/flow" jumps
	calls_are recurse '.args.depth, .ret' '[range(100; -1; -1) | ., .]'
	calls_are recurse '.stack | map(select(.sym == "recurse")) | length' '[range(1; 102)]'
	calls_are tail_caller '.args.number, .ret' '[10, 22]'
	calls_are tail_callee '.args.number, .ret' '[11, 22, 1, 2]'
	calls_are count_down '.duration > 0' '[true]'
	calls_are maybe_jump '.ret, .duration == null' '[0, false, null, true, 2, false, null, true, 4, false, null, true]'
	calls_are maybe_jump '[.stack[:3][].sym]' '[range(6) | ["maybe_jump", "jumps", "main"]]'
	calls_are switch_away '.args.number, .ret' '[1, 1, 2, 2]'
	calls_are leave '.unfinished, .stack[1].sym' '[true, "main"]'
}

@test "a walk of frame pointers has the caller once" {
	OPTIONS='--call-graph fp' trace func:maybe_jump,func:tail_callee "$FUNC/flow" jumps
	events_are 'length == 8 and all([.stack[1:3][].sym] == ["jumps", "main"])'
}

@test "C++ has demangled names and overloads, and exceptions pass" {
	trace 'func:shop::*' "$FUNC/throws"
	calls_are shop::Cart::add '[.args[], .ret]' '[[{"id": 9, "total": 0}, 5, 5], [{"id": 9, "total": 5}, -1, null],
		[{"id": 9, "total": 5}, 7, 12], [{"id": 9, "total": 12}, -2, null]]'
	calls_are shop::try_add .ret '[5, -1, 12, -1]'
	calls_are shop::scale '.args, .ret' '[{"number": 4}, 8, {"text": "A"}, 65]'
	calls_are shop::label '.args' '[{"number": 77}]'
	trace 'func:shop::sum<int, long>,func:_ZN4shop5scaleEi' "$FUNC/throws"
	events_are 'map([.event, .ret]) == [["func:shop::scale", 8], ["func:shop::sum<int, long>", 3]]'
}

@test "Rust has its names and values, optimised or not, and a panic passes" {
	need rustc
	for level in 0 2; do
		rustc -g -C opt-level=$level "$ROOT/tests/workloads/func/app.rs"
		trace func:app::weigh,func:app::settle ./app
		calls_are app::weigh '.args, .ret' '[{"name": "apple", "count": -3}, -15]'
		calls_are app::settle '.args.order, .ret' '[{"amount": 70, "urgent": 0}, 70, {"amount": 70, "urgent": 1}, null]'
	done
}

@test "Go's calls are counted and paired while its stacks move" {
	need go
	GOCACHE=$BATS_SUITE_TMPDIR/go CGO_ENABLED=0 go build -o app "$ROOT/tests/workloads/func/app.go"
	trace 'func:main.descend,func:main.(*order).weigh' ./app
	calls_are main.descend '.ret == .args.depth' '[range(800) | true]'
	calls_are 'main.(*order).weigh' '.args, .ret' '[{"o": {"name": "pears", "amount": 2}, "unit": "kg", "count": -3}, -648]'
	strip app
	run -125 kt-record -e func:main.descend -- ./app
	[[ $output == *"app is stripped, so its Go functions cannot be probed"* ]]
}

@test "without DWARF the arguments are registers, or what --func-args says" {
	objcopy --strip-debug "$FUNC/values" values
	OPTIONS='--func-args take_text=int,str --func-args take_float=int,float,int
		--func-args func:take_ten=,,,,,,,,int,int,ret:int'
	OPTIONS=${OPTIONS//$'\n'/ } trace func:take_text,func:take_ten,func:take_float,func:take_nothing ./values
	calls_are take_text .args.arg2 '["plain", "", "0x0", "0x10", "x" * 255]'
	calls_are take_float '.args[]' '[2, null, 3]'
	calls_are take_ten '.args.arg1, .args.arg9, .args.arg10, .ret' '[1, 9, 100, -55]'
	calls_are take_nothing '.args | keys' '[[range(1; 7) | "arg\(.)"]]'

	run -125 kt-record -e func:take_text --func-args take_text=word -- ./values
	[[ $output == *"unknown type 'word'"* ]]
	run -125 kt-record -e func:take_text --func-args other=int -- ./values
	[[ $output == *"no function that -e selects matches 'func:other'"* ]]
	run -125 kt-record -e func:take_text --func-args take_text=str -- "$FUNC/values"
	[[ $output == *"does not fit the 4 bytes of argument 1"* ]]
}

@test "--no-payload follows no pointer, in the recorder and in a cut" {
	trace func:take_text,func:take_request "$FUNC/values"
	kt-script --no-payload --format kt -o cut.data
	OPTIONS=--no-payload trace func:take_text,func:take_request "$FUNC/values"
	for file in trace.data cut.data; do
		read_events $file
		calls_are take_text '.args.number, .args.text[:2]' '[range(5) | ., "0x"]'
		calls_are take_request '.args.request[:2]' '["0x", "0x"]'
	done
}

@test "threads lose no call, and the readers select, sum and time calls" {
	trace func:step "$FUNC/flow" threads 500
	events_are 'group_by(.tid) | map(map(.ret)) == [range(4) | [range(1; 501)]]'
	[[ $(kt-script --where 'number >= 498 && ret < 500' | wc -l) == 4 ]]
	kt-report --sum number --format json | grep -w 499000
	kt-report --span func:step --format json | grep -E '"count": ?2000'
}

@test "--failed and --duration select calls, in the kernel as in kt-script" {
	trace func:nap,func:leave "$FUNC/flow" naps 400
	json_is "$(kt-script --format jsonl --failed | jq -s 'map(.ret)')" '. == [-2]'
	json_is "$(kt-script --format jsonl --duration 400 | jq -s 'map(.ret)')" '. == [3]'
	OPTIONS=--failed trace func:nap,func:leave "$FUNC/flow" naps 0
	events_are 'map(.ret) == [-2]'
	OPTIONS='-g --duration 400' trace func:nap,func:leave "$FUNC/flow" naps 400
	events_are 'map([.ret, .stack[:2][].sym]) == [[3, "nap", "main"]]'
}

@test "a call that an exec or the end of the recording cuts short is unfinished" {
	trace func:leave "$FUNC/flow" exec
	events_are 'map([.args.program, .unfinished, .stack]) == [["true", true, null]]'
	kt-record -q -e func:nap -- "$FUNC/flow" naps 60000 >/dev/null 3>&- &
	STARTED+=($!)
	eventually sh -c 'kt-script 2>/dev/null | grep -q "result: -2"'
	kill -INT $!
	wait $! || true
	read_events
	events_are 'map(.ret) == [1, -2, null]'
}

@test "a running process is probed, in a library too, and SIGKILL leaves its code as it was" {
	mkdir lib
	cp -L "$(ldd "$FUNC/flow" | awk '/libc\.so/ { print $3 }')" lib
	LD_LIBRARY_PATH=$PWD/lib feed "$(own_copy "$FUNC/flow")" lines
	echo >&7
	eventually test -s answers
	before=$(code_of "$PID")
	attach -e func:step,func:dprintf -p "$PID"
	[[ $(code_of "$PID") != "$before" ]]
	echo >&7
	eventually sh -c 'kt-script 2>/dev/null | grep -q "func:dprintf: .* = \(0x\)\?2 "'
	kill -KILL "$RECORDER"
	restored() { [[ $(code_of "$PID") == "$before" ]]; }
	eventually restored
	echo >&7
	eventually grep -qx 3 answers
}

@test "--list shows prototypes and inlining, and what cannot be probed is refused with the cause" {
	run -0 kt-record --list 'func:[to][an][kl][ey]_*' -x "$FUNC/values"
	[[ $output == *'func:only_inlined '*'[function, only inlined in 1 place]'* ]]
	[[ $output == *'(before: int32, real: ?, after: int32) = ?'* ]]
	[[ $output == *'(request: struct *, method: enum) = enum'* ]]
	run -125 kt-record -e func:only_inlined -x "$FUNC/values" -p $$
	[[ $output == *'exists only inlined'* ]]
	run -125 kt-record -e 'func:*' -- "$FUNC/values"
	[[ $output =~ matches\ [0-9]{4}\ sites,\ and\ at\ most\ 1000 ]]
	run -0 kt-record --list func:memchr -- "$FUNC/values"
	[[ $output == *'is an IFUNC'* ]]
}

@test "a function with data in its code gets its entry only, and runs as before" {
	[[ $(uname -m) == x86_64 ]] || skip "needs x86-64"
	cat >odd.c <<-'END'
		int odd(int);
		__asm__(".text; .type odd, @function; odd: nop; movzbl 1f(%rip), %eax; jmp 2f\n"
			"1: .byte 0xc3, 0xb8\n 2: ret; nop; nop; nop; ret; .size odd, . - odd");
		int main(void) { return odd(5) != 0xc3; }
	END
	need cc
	cc odd.c -o odd
	trace func:odd ./odd
	grep 'func:odd in .* gets its entry only: its code cannot be decoded whole' warnings
	events_are 'map([.args.arg1, .duration]) == [[5, null]]'
}

# bats test_tags=vm
@test "a string that a function returns is shown, beside its address" {
	trace 'func:give_*' "$FUNC/results"
	calls_are give_text '[.ret > 0, .ret_string, .truncated]' '[[true, "plain", null], [true, "", null],
		[false, null, null], [true, null, null], [true, "x" * 255, ["ret_string"]]]'
	[[ $(kt-script --where 'ret_string == "plain"') == *'(index: 0) = "plain" duration='* ]]
	[[ $(kt-script --format kt --no-payload -o- | kt-script -i-) != *plain* ]]
	OPTIONS='--func-args give_untyped=ret:str' trace func:give_untyped "$FUNC/results"
	calls_are give_untyped .ret_string '["untyped"]'
	OPTIONS=--no-payload trace func:give_text "$FUNC/results"
	events_are 'length == 5 and all(.ret_string == null)'
}
