#!/usr/bin/env bats
# The operations of io_uring under --syscalls.
# shellcheck disable=SC2016 # the inner shell's variables
load common

setup() {
	common_setup
	need_root
	"$WORKLOADS/uring" || (($? != 77)) || skip "io_uring is not available"
}

operations() {
	kt-script --format jsonl "$@" | jq -s 'map(select(.type == "io_uring"))'
}

# is_complete: whether the trace has exactly what the workload does.
is_complete() {
	operations >all
	jq -c '.[] | select(.user_data | length == 3) | [.user_data, .event, .ret]' all | sort -s -k1,1 -t, >found
	diff - found <<-EOF
		["0x1","io_uring:openat",-2]
		["0x2","io_uring:openat",$(jq '.[] | select(.user_data == "0x3").args.fd' all)]
		["0x3","io_uring:read",64]
		["0x4","io_uring:timeout",-62]
		["0x5","io_uring:renameat",-2]
		["0x6","io_uring:poll_add",1]
		["0x6","io_uring:poll_add",1]
		["0x6","io_uring:poll_add",1]
		["0x6","io_uring:poll_add",-125]
		["0x7","io_uring:poll_remove",0]
		["0x8","io_uring:nop",null]
		["0x9","io_uring:op_200",-22]
	EOF
	json_is "$(<all)" 'length == 32 and (map(select(.event == "io_uring:nop" and .ret == 0)) | length) == 20'
	json_is "$(<all)" 'INDEX(.user_data) |
		(.["0x1"] | .args.filename == "/nonexistent" and .args.dfd == -100 and .error == "ENOENT") and
		(.["0x3"] | .fd_path == "/dev/zero" and .args.count == 64 and .args.offset == 7) and
		.["0x4"].duration >= 20000000 and .["0x5"].args.newname == "/nonexistent/new"'
}

# bats test_tags=vm
@test "each operation has its arguments, result and duration" {
	kt-record -q --syscalls -- "$WORKLOADS/uring"
	is_complete
}

@test "a polling thread's operations are recorded, and the second reader agrees" {
	kt-record -q --syscalls -- "$WORKLOADS/uring" sqpoll
	is_complete
	kt-script --format jsonl --show-{task,mmap,cgroup,lost,switch}-events |
		python3 -B "$ROOT/tests/golden/reader" check trace.data
}

@test "operations follow the choice of calls, --no-payload and --failed" {
	kt-record -q --syscalls=close -- "$WORKLOADS/uring"
	json_is "$(operations)" 'length == 0'
	kt-record -q --syscalls=io_uring_enter --no-payload -- "$WORKLOADS/uring"
	json_is "$(operations)" 'length == 32 and all(.fd_path == null and .args.filename == null)'
	json_is "$(operations --failed)" 'length == 5'
	kt-record -q --syscalls --failed -- "$WORKLOADS/uring"
	json_is "$(operations)" 'length == 5'
}

@test "an operation is a line among the syscalls" {
	kt-record -q --syscalls -- "$WORKLOADS/uring"
	kt-script --strace | cut -d ' ' -f 2- >text
	grep -qxF 'io_uring:openat(dfd=AT_FDCWD filename="/nonexistent" flags=0 mode=0) = -2 {user_data=0x1 error="ENOENT"}' text
	grep -qxF 'io_uring:nop() = ? {user_data=0x8 sqe_flags=64}' text
}

# record_waiting COUNT: ends the recording while that many operations are in flight.
record_waiting() {
	mkfifo go
	start sh -c 'read -r _ <go; exec "$0" wait "$1" >out' "$WORKLOADS/uring" "$1"
	start kt-record -q --syscalls=io_uring_enter,openat -p "$PID"
	is_recording() { kt-script | grep -q '<pending>'; }
	eventually is_recording
	echo >go
	eventually grep -q submitted out
	kill -INT "$PID"
	wait "$PID"
}

# bats test_tags=vm
@test "operations that are in flight at the end are unfinished" {
	record_waiting 3
	json_is "$(operations)" '(map(.user_data) | sort) == ["0x0", "0x1", "0x2"] and all(.ret == null)'
	[ "$(kt-script --strace | grep -c 'io_uring:timeout(.*) = ? <unfinished>')" = 3 ]
}

@test "operations past the limit are counted as lost" {
	record_waiting 66000
	kt-script --format jsonl --show-lost-events --event io_uring 2>/dev/null >events
	kept=$(grep -c '"type":"io_uring"' events)
	lost=$(grep '"type":"lost"' events | jq -s 'map(select(.event | startswith("io_uring")).count) | add')
	((kept <= 65536 && kept + lost == 66000))
}
