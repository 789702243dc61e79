#!/usr/bin/env bats
# What descriptors stand for: endpoints, the working directory, and those in memory.
load common

setup() {
	common_setup
	need_root
}

decoded() {
	kt-script --strace --set trace.decode_fds=yes "$@"
}

@test "endpoints agree with strace -yy" {
	need strace
	kt-record -q --syscalls=fsync -- strace -yy -e trace=fsync -o log "$WORKLOADS/endpoints"
	decoded --comm endpoints | grep -o 'fsync(.*>)' >ours
	grep -o 'fsync(.*>)' log | diff - ours
	grep -q 'TCP:.127.0.0.1:[0-9]*->127.0.0.1:' ours
	grep -q 'UNIX-STREAM:.[0-9]*->[0-9]*,"named"' ours
}

# bats test_tags=vm
@test "the working directory, and descriptors in arrays, sets and control messages" {
	kt-record -q --syscalls -- "$WORKLOADS/endpoints"
	decoded >text
	grep -qF "openat(AT_FDCWD<$(pwd -P)>, \"/dev/null\"" text
	grep -qE 'pipe2?\(.[0-9]+(<pipe:.[0-9]+.>), [0-9]+\1' text
	grep -qE 'socketpair.*<UNIX-STREAM:.([0-9]+)->([0-9]+).>, [0-9]+<UNIX-STREAM:.\2->\1.>' text
	grep -qE 'poll\(.*fd: [0-9]+</dev/null>.*fd: [0-9]+<pipe:' text
	grep -qE 'select6?\([0-9]+, .[0-9]+</dev/null>' text
	[ "$(grep -cE '(send|recv)msg\(.*SCM_RIGHTS.*</dev/null>' text)" = 2 ]
	grep -qE 'accept4?\(.*<TCP:.(127.0.0.1:[0-9]+).>.* = [0-9]+<TCP:.\1->127' text
	grep -qE 'fsync.*<NETLINK:.ROUTE:[0-9]+' text
}

@test "without the setting text is as before, and --no-payload drops it all" {
	kt-record -q --syscalls -- "$WORKLOADS/endpoints"
	run -0 kt-script --strace
	[[ $output == *'fsync('*'<socket:['* && $output != *'<TCP'* && $output != *'AT_FDCWD<'* ]]
	kt-script --format jsonl --show-{task,mmap,cgroup,lost,switch}-events >events
	grep -q '"endpoints":"TCP:' events
	python3 -B "$ROOT/tests/golden/reader" check trace.data <events
	kt-script --format kt --no-payload -o stripped.data
	kt-record -q --syscalls --no-payload -o bare.data -- "$WORKLOADS/endpoints"
	run -0 kt-script -i stripped.data -i bare.data --format jsonl
	[[ $output == *fsync* && $output != *'"descriptors"'* ]]
}

@test "-P keeps the calls that have a descriptor of the path in memory" {
	kt-record -q --syscalls=%desc,%net -e signal=none -P /dev/null -- "$WORKLOADS/endpoints"
	decoded >text
	grep -qE 'poll\(' text
	grep -qE 'select6?\(' text
	[ "$(grep -cE '(send|recv)msg\(' text)" = 2 ]
	run -1 grep -v /dev/null text
}
