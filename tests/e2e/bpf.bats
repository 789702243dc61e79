#!/usr/bin/env bats
# What the BPF captures share: exact counts under preemption, the self-test, and their memory.
# shellcheck disable=SC2016 # jq's variables, and those of inner shells
load common

setup() {
	common_setup
	need_root
	PREEMPTED=$WORKLOADS/preempted
}

# Prints how many lseek calls the trace has, and how many are not one
# call's own: the result is not the offset, the offsets of a thread do not rise, or it says seccomp.
wrong_seeks() {
	kt-script --strace --event lseek | awk '
		{ split($0, part, /, | = /); offset = part[2] + 0 }
		offset != $NF || offset <= last[$1] || /seccomp/ { wrong++ }
		{ last[$1] = offset }
		END { print NR, wrong + 0 }'
}

lost() {
	kt-report --format json | jq .lost
}

# start_stranger: the same work outside the target, while a command runs after "${BESIDE[@]}".
# It rests while the recorder attaches: QEMU can crash a CPU that runs code which is being patched.
start_stranger() {
	cp "$PREEMPTED" stranger
	start nice -n 5 ./stranger 2 1000000000 0
	kill -STOP "$PID"
	# shellcheck disable=SC2016
	BESIDE=(sh -c 'kill -CONT "$0"; "$@" && kill -STOP "$0"' "$PID")
}

# without_helper NUMBER: makes ./kt-record, in whose BPF programs that helper always returns 0.
without_helper() {
	python3 - "$KT_BUILD/kt-record" "$1" <<-'END'
		import struct, sys
		program = open(sys.argv[1], "rb").read()
		call, clear = struct.pack("<II", 0x85, int(sys.argv[2])), struct.pack("<II", 0xB7, 0)
		assert call in program
		open("kt-record", "wb").write(program.replace(call, clear))
	END
	chmod +x kt-record
}

# Makes every task miss its slot of bpf/syscall_store.h in ./kt-record: the hash loses its shift.
drop_call_slots() {
	python3 - <<-'END'
		import re
		shift = rb"\x77([\x00-\x09])\x00\x00\x36\x00\x00\x00"
		program, count = re.subn(shift, lambda found: b"\x77" + found[1] + bytes(6), open("kt-record", "rb").read())
		assert count
		open("kt-record", "wb").write(program)
	END
}

# with_cpus POSSIBLE ONLINE COMMAND...: runs it where sysfs gives those lists.
with_cpus() {
	echo "$1" >possible
	echo "$2" >online
	unshare -m sh -c 'for list in possible online; do
		mount --bind $list /sys/devices/system/cpu/$list || exit; done; exec "$@"' sh "${@:3}"
}

# bats test_tags=vm
@test "preempted threads keep every call and every child, and strangers add nothing" {
	start_stranger
	kt-record -e lseek,getpgid -- "${BESIDE[@]}" "$PREEMPTED" 4 2000 10 seccomp 2>said
	cat said
	# A warning may come first, of skips that hit only other processes' calls.
	grep -q '^kt-record: 8040 events, 0 lost, ' said
	[ "$(wrong_seeks)" = '8000 0' ]
	[ "$(kt-script --strace --event getpgid | sort -u | wc -l)" = 40 ]
}

# bats test_tags=vm
@test "without tracefs, no record mixes two calls, and only the target's calls count as lost" {
	start_stranger
	mkdir tracefs
	# A stranger that stays preempted inside a program makes the kernel skip every call on its CPU.
	for _ in {1..8}; do
		unshare -m sh -c 'umount -a -t tracefs; mount -t tracefs none tracefs &&
			mount -t tmpfs none tracefs/events && exec "$@"' sh \
			kt-record -e lseek -- "${BESIDE[@]}" "$PREEMPTED" 4 2000 0 seccomp 2>said
		read -r kept wrong < <(wrong_seeks)
		echo "kept $kept; $(<said)"
		((wrong == 0 && kept + $(lost) <= 8000))
		((kept + $(lost) == 8000)) || grep -q 'more syscalls may be missing.*tracefs' said
		((kept == 0)) || break
	done
	((kept > 0))
}

# bats test_tags=vm
@test "probes and syscalls share the buffers, with stacks, while threads are preempted" {
	kt-record -q -e lseek,sdt_test:pair --sdt-args sdt_test:pair=str --call-graph fp -- \
		"$PREEMPTED" 4 150 0
	[ "$(lost)" = 0 ]
	kt-script --format jsonl | jq -s 'map(select(.args))' >events
	json_is "$(<events)" 'map(select(.event == "lseek" and .ret == .args.offset)) | length == 600'
	json_is "$(<events)" 'map(select(.args.arg1 == (.args.arg2 | tostring))) | length == 600'
}

# bats test_tags=vm
@test "a probe that sleeps on a page keeps its arguments while another hit passes it" {
	run kt-record -q -e sdt_test:overtaken --sdt-args sdt_test:overtaken=str -- "$WORKLOADS/overtaken"
	((status != 77)) || skip "needs userfaultfd"
	((status == 0))
	json_is "$(kt-script --format jsonl | jq -s 'map(select(.args) | [.args[]]) | sort')" \
		'. == [["first", 1], ["second", 2]]'
}

@test "a dead capture is refused before the command runs" {
	without_helper 156 # bpf_task_storage_get
	drop_call_slots
	run -125 ./kt-record --syscalls -- touch ran
	[[ $output == *'cannot record syscalls: the capture is dead'* ]]
	# The other capture still works, and is not the one that is blamed.
	./kt-record -q -o alive.data -e sdt_test:pair -- "$PREEMPTED" 1 1 0
	run -125 ./kt-record -e sdt_test:pair,lseek -- "$PREEMPTED" 1 1 0
	[[ $output == *'cannot record syscalls: the capture is dead'* ]]

	without_helper 130 # bpf_ringbuf_output
	run -125 ./kt-record -e sdt_test:pair -x "$PREEMPTED" -- touch ran
	[[ $output == *'cannot record SDT probes: the capture is dead'* ]]
	[ ! -e ran ]
	[ ! -e trace.data ]
}

@test "the self-test leaves nothing in the trace" {
	kt-record -e getppid,sdt_test:pair -x "$PREEMPTED" -- true 2>said
	[[ $(<said) == 'kt-record: 0 events, 0 lost, '* ]]
}

@test "libbpf has no complaint about any map" {
	run -0 kt-record -v --full true
	[[ $output == *events* && $output != *libbpf* ]]
}

@test "the memory of the maps follows the online CPUs, not the possible ones" {
	local online measure='cat /proc/$PPID/fdinfo/* | awk "
		/^memlock/ { size = \$2 } /^map_id/ { maps[\$2] = size }
		END { for (id in maps) sum += maps[id]; print int(sum / 1048576) }"'
	online=$(</sys/devices/system/cpu/online)
	few=$(with_cpus "$online" "$online" kt-record -q --syscalls sh -c "$measure")
	many=$(with_cpus 0-4095 "$online" kt-record -q --syscalls sh -c "$measure")
	((few >= 4 && many <= few + 4))
}

@test "a CPU that comes online during the recording has its calls recorded" {
	taskset -c 1 true || skip "needs two CPUs"
	with_cpus 0-7 0 kt-record -q -e lseek -- \
		taskset -c 1 "$PREEMPTED" 4 500 0
	[ "$(wrong_seeks)" = '2000 0' ]
	[ "$(kt-script --strace | grep -c 'lseek(.*/preempted>')" = 2000 ]
}

# What the verifier counts differs severalfold between compilers and kernels.
# bats test_tags=vm
@test "no program takes more than half of the verifier's million instructions" {
	# shellcheck disable=SC2016 # for the inner shell
	kt-record -q --full -- sh -c 'grep -sh ^verified_insns /proc/$PPID/fdinfo/* || true' >counts
	(($(wc -l <counts) > 3))
	awk '$2 > 500000 { print; failed = 1 } END { exit failed }' counts
}
