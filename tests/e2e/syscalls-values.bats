#!/usr/bin/env bats
# The values of arguments and members: their widths, their unions, and what is decoded of buffers.
# shellcheck disable=SC2016 # jq's variables
load common

setup() {
	common_setup
	need_root
}

# predicts COUNT FAMILY...
predicts() {
	kt-record -q --syscalls -- "$WORKLOADS/values" "${@:2}" >expected
	kt-script --strace >actual
	[ "$(python3 "$ROOT/tests/e2e/syscall_checks.py" predictions expected actual)" -eq "$1" ]
}

# events [OPTION...]: those of trace.data, as one JSON array.
events() {
	kt-script --format jsonl "$@" | jq -s .
}

# count EXPRESSION: how many calls it selects.
count() {
	kt-script --where "$1" | wc -l
}

@test "what the kernel ignores or did not write is not shown, and cannot be selected" {
	predicts 9 ignored
	[ "$(count 'ufds.events == "POLLOUT"')" -eq 1 ]
	[ "$(count 'ufds.revents != 0')" -eq 0 ]
}

# bats test_tags=vm
@test "signs, widths, partly readable buffers, unions, options and netlink" {
	predicts 26 widths unions options netlink
	json_is "$(events --event fchown)" 'first.args | .user == 4000000000 and .group == -1'
	[ "$(count 'uinfo.si_int == 42')" -eq 2 ]
	[ "$(count 'optval == "ECONNREFUSED"')" -eq 1 ]
	[ "$(count 'ubuf.error == "ENODEV"')" -eq 1 ]
	[ "$(count 'msg.msg_iov.iov_base.attributes.data == "00:00:00:00:00:00"')" -eq 1 ]

	json_is "$(events --event sendto)" 'first | (.args.buff | length == 32 and type == "string") and
		.decoded.buff[0].ifi_index == 1'
	run -0 kt-script --strace --event sendto --set trace.raw_buffers=yes
	[[ ${lines[0]} == *', " \0\0\0\22\0\1\0\7\0'* ]]
}

# bats test_tags=vm
@test "ignored registers are 0; rt_sigreturn's mask, nested attributes and descriptors in structs" {
	printf '[trace]\ndecode_fds = yes\n' >"$HOME/.ktconfig"
	predicts 16 unused names members nested
	run -1 grep -iE '5a5a5a5a|1515870810' actual
}

@test "control messages, System V IPC and terminals" {
	predicts 13 control ipc terminal
	[ "$(count 'msg.msg_control.cmsg_data.ipi_addr == "127.0.0.1"')" -eq 1 ]
}

@test "the second reader agrees on rules and forms" {
	kt-record -q --syscalls -- "$WORKLOADS/values" names members nested widths unions options control \
		netlink ignored >expected
	kt-script --format jsonl --show-{task,mmap,cgroup,lost,switch}-events >all
	python3 -B "$ROOT/tests/golden/reader" check trace.data <all
}

@test "--environment keeps the environment, that of a script too" {
	printf '#!/bin/true\n' >script
	chmod +x script
	kt-record -q -e execve --environment -- env -i A=1 'B=two words' ./script
	json_is "$(events)" 'last.args | .envp == ["A=1", "B=two words"] and .argv == ["./script"]'
	run -125 kt-record --syscalls --environment --no-payload true
	[[ $output == *'cannot be used together'* ]]
}

@test "settings give a hex dump of buffers and a short stat" {
	printf 'seventeen bytes:\n' >file
	chmod 640 file
	kt-record -q --syscalls -- sh -c 'test -s file && cat <file' >/dev/null
	kt-script --strace --set trace.hex_dump=yes --set trace.short_stat=yes >text
	grep -qF '"file", { .st_mode: S_IFREG|0640, .st_size: 17, ... }' text
	grep -qx ' | 00000  73 65 76 65 6e 74 65 65  6e 20 62 79 74 65 73 3a  seventeen bytes:' text
	grep -qxE ' \| 00010  0a {48}\.' text
}

@test "the members of structs agree with strace" {
	need strace
	kt-record -q --syscalls -- strace -ff -v -X raw -e signal=none -o log sh -c '
		ls -l / && df . && "$0" widths unions options control netlink ipc terminal' \
		"$WORKLOADS/values" >/dev/null
	kt-script --format jsonl >events.jsonl
	python3 "$ROOT/tests/e2e/member_checks.py" events.jsonl log.* >counts
	read -r values members <counts
	((values >= 500 && members >= 80))
}
