#!/usr/bin/env bats
# Each kind of event once, with exact counts. CI runs this on every system of its matrix.
# bats file_tags=vm
load common
load record

# kept FILTER: nothing was lost, and the filter is true of the array of events.
kept() {
	json_is "$(kt-script --format jsonl --show-lost-events | jq -s .)" \
		"all(.type != \"lost\") and ($1)"
}

@test "samples of the default event are named, and unwound to main" {
	kt-record -g -F 200 "$WORKLOADS/spin" 400
	kept 'map(select(.stack[0].sym == "parse")) | length >= 5 and
		all(.comm == "spin" and (.stack[1:3] | map(.sym)) == ["work", "main"])'
}

@test "every hit of a tracepoint is kept, with its fields" {
	need_root
	kt-record -e syscalls:sys_enter_lseek -- "$WORKLOADS/repeat" tick 20 >/dev/null
	kept 'map(.args.offset) == [range(20)]'
}

@test "every syscall of four threads that preempt each other is kept, with its own result" {
	need_root
	run -0 kt-record -e lseek,getpgid -- "$WORKLOADS/preempted" 4 1000 5 seccomp
	[[ $output == 'kt-record: 4020 events, 0 lost, '* ]]
	kt-script --strace --event lseek >calls
	[ "$(grep -cE ', ([0-9]+), SEEK_SET\) += \1( |$)' calls)" = 4000 ]
}

@test "every SDT hit of threads and of a child is kept, with its arguments" {
	need_root
	kt-record -x "$WORKLOADS/sdt/hits" -e sdt_test:hit -- "$WORKLOADS/sdt/hits" 50 wait </dev/null
	kept 'group_by(.args.arg1) | map(map(.args.arg2)) == [range(4) | [range(50)]]'
}
