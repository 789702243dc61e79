#!/usr/bin/env bats
# The arguments of calls that have not returned.
load common

setup() {
	common_setup
	need_root
}

pending() {
	kt-script --strace --set trace.decode_fds=yes 2>/dev/null | grep '<pending>'
}

has_pending() {
	(($(pending | wc -l) == $1))
}

# is_asleep_in PID COUNT: whether that many of its threads, and no others, are blocked.
is_asleep_in() {
	[[ $(cut -d ' ' -f 2,3 "/proc/$1"/task/*/stat | uniq -c) == *" $2 (hangs) S" ]]
}

# bats test_tags=vm
@test "a path that was not resident at entry shows while its call is pending" {
	start kt-record -q --syscalls=openat -- "$WORKLOADS/hangs" cold
	is_told() { pending | grep O_RDONLY\); }
	eventually is_told
	line=$(is_told)
	: >fifo
	[[ $line == *', "fifo", O_RDONLY) ... <pending>' ]]
}

# bats test_tags=vm
@test "a call that blocked before attaching has its buffers, masks and descriptors" {
	start "$WORKLOADS/hangs" nested
	eventually is_asleep_in "$PID" 3
	start kt-record -q --syscalls --payload-bytes 5 -p "$PID"
	eventually has_pending 3
	pending >text
	buffers='[{ .iov_base: "first", .iov_len: 5 }, { .iov_base: "\0\0\0\0\0"..., .iov_len: 4194304 }]'
	[ "$(grep -cF "$buffers" text)" = 2 ]
	grep -qE 'sendmsg.*SCM_RIGHTS, .cmsg_data: .[0-9]+</dev/zero>' text
	grep -qE 'pselect6\([0-9]+, .[0-9]+<pipe:.*\.p: .SIGUSR2.' text
}
