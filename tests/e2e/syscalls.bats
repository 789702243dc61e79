#!/usr/bin/env bats
# Recording syscalls on the real kernel, and reading them back.
# shellcheck disable=SC2016 # jq's variables, and those of inner shells
load common

setup() {
	common_setup
	need_root
	CALLS=$WORKLOADS/calls
}

check() {
	python3 "$ROOT/tests/e2e/syscall_checks.py" "$@"
}

# events [OPTION...]: those of trace.data but for signals, as one JSON array.
events() {
	kt-script --format jsonl "$@" >events.jsonl
	jq -s 'map(select(.type != "signal"))' events.jsonl
}

# predicts FAMILY
predicts() {
	kt-record -q --syscalls -- "$WORKLOADS/predict" "$1" >expected
	kt-script --strace >actual
	[ "$(check predictions expected actual)" -ge 4 ]
}

# agrees_with_strace COMMAND...: both tools watch one run of it.
agrees_with_strace() {
	need strace
	kt-record -q --syscalls -- strace -ff -xx -y -s 32 -e signal=none -o log "$@" >/dev/null
	kt-script --format jsonl >events.jsonl
	check strace events.jsonl log.* >counts
	read -r calls strings <counts
	((calls >= 30 && strings >= 15))
}

# is_blocked PID: whether it sleeps in a syscall.
is_blocked() {
	[[ $(<"/proc/$1/syscall") == [0-9]* ]]
}

# has_event FILE FILTER: whether some event of a trace that may still be growing passes FILTER.
has_event() {
	kt-script -i "$1" --format jsonl 2>/dev/null | jq -se "any(.[]; $2)" >/dev/null
}

# start_cat: a cat that copies from the FIFO "in", which descriptor 7 writes to, to the file "out".
start_cat() {
	mkfifo in
	exec 7<>in
	start sh -c 'exec cat <in >out 7>&-'
	CAT=$PID
	eventually is_running "$CAT" cat
	eventually is_blocked "$CAT"
}

# feed_cat TEXT: until the recording has seen cat write it.
feed_cat() {
	echo "$1" >&7
	has_event trace.data '.event == "write" and .comm == "cat"'
}

finish() {
	kill -INT "$1"
	wait "$1"
}

# bats test_tags=vm
@test "buffers in both directions, as long as the result says" {
	predicts buffers
}

@test "paths, stat, statx, getdents64 and a path of 4000 bytes" {
	predicts files
}

# bats test_tags=vm
@test "a descriptor's path follows rename, unlink, dup and close" {
	predicts descriptors
}

@test "fcntl, ioctl, prctl, futex, an enum from BTF and a call newer than the table" {
	predicts commands
}

@test "clocks and sleeps" {
	predicts times
}

@test "epoll, poll and select" {
	predicts polling
}

@test "socket addresses at their real length" {
	predicts inet
}

@test "messages with names, iovecs and control data" {
	predicts messages
}

@test "clone3, waiting, signals and limits" {
	predicts processes
}

@test "untouched pages are retried, and bad pointers are unreadable" {
	predicts faults
	json_is "$(events --event chdir)" '
		map(.args.filename)[:2] == ["/untouched", "/edge"] and
		map(.unreadable) == [null, null, ["filename"], ["filename"], null, null]'
}

# bats test_tags=vm
@test "execve of a program and of a script, from untouched pages, without the environment" {
	predicts programs
	kt-script --format kt -z0 -o plain.data
	grep -qa 'far away' plain.data
	run -1 grep -qa hunter2 plain.data
}

@test "agrees with strace on ls -l" {
	agrees_with_strace ls -l /usr/share "$ROOT/tests"
}

@test "agrees with strace on tar" {
	agrees_with_strace tar -czf archive.tgz -C "$ROOT" tests/unit
}

@test "agrees with strace on git" {
	need git
	echo text >file
	agrees_with_strace sh -c \
		'git init -q . && git add file && git -c user.name=a -c user.email=a@b commit -qm c'
}

@test "agrees with strace on python3" {
	agrees_with_strace "$(python3 -c 'import sys; print(sys.executable)')" -c \
		'import json, os; print(json.dumps(os.listdir("/")))'
}

@test "agrees with strace on a client and a server" {
	agrees_with_strace "$CALLS" loopback
}

@test "a command's trace begins with its execve and ends with its exit" {
	kt-record -q --syscalls -- /bin/true one two
	json_is "$(events)" '
		(first | .event == "execve" and .args.argv == ["/bin/true", "one", "two"] and .ret == 0) and
		(last | .event == "exit_group" and .ret == null) and all(.type == "syscall") and
		(map(.time + .duration) | . == sort)'
}

@test "a long argv is whole, and one beyond the limit says so" {
	kt-record -q -e execve -- /bin/true $(seq 900) "$(printf '%20000s' '')"
	json_is "$(events)" 'first | (.args.argv | length == 902 and (last | length) == 20000) and
		.truncated == null'
	kt-record -q -e execve -- /bin/true $(seq 2000)
	json_is "$(events)" 'first | .args.argv[1023] == "1023" and .truncated == ["argv"]'
}

@test "overlapping calls are whole, and one that its process ends in is unfinished" {
	kt-record -q --syscalls=read,lseek -- "$CALLS" overlap
	json_is "$(events)" 'map(select(.event == "read" and .args.fd >= 100)) |
		map([.args.fd, .ret]) == [[101, 1], [100, 1], [102, null]] and
		map(.args.buf)[:2] == ["b", "a"] and .[1].time < .[0].time and (map(.tid) | unique | length) == 3'
	grep -q '"offset":9223372036854775793,' events.jsonl
	kt-script --strace >text
	grep -qE 'read\(102<pipe:.*, 0x[0-9a-f]+, 1\) = \? <unfinished>$' text
}

@test "fork and vfork return once, in the parent" {
	kt-record -q --syscalls=%process -- "$CALLS" forks
	json_is "$(events)" '
		map(select(.event | test("clone|fork")) | .ret) as $children |
		($children | length) == 2 and
		map(select(.event == "exit_group" and .args.error_code > 0) | .pid) == $children'
}

@test "an exec from a second thread is one call" {
	kt-record -q -e execve -- "$CALLS" thread-exec
	json_is "$(events)" 'length == 2 and (.[1] | .args.argv == ["true", "from a thread"] and
		.ret == 0 and .tid == .pid and .comm == "true") and .[0].pid == .[1].pid'
}

@test "a restarted call shows both attempts" {
	kt-record -q -e read,rt_sigreturn -- "$CALLS" restart
	json_is "$(events)" 'map(select(.args.fd == 100 or .event != "read") | [.event, .error, .ret]) |
		.[0] == ["read", "ERESTARTSYS", -512] and .[1][0] == "rt_sigreturn" and
		.[2] == ["read", null, 1] and length == 3'
}

# bats test_tags=vm
@test "calls that seccomp denies are recorded with their arguments" {
	run -159 kt-record -q -e chdir,fchdir,chroot -- "$CALLS" denied
	run -0 kt-script --strace
	[[ ${lines[0]} == *' chdir("/forbidden") = -1 EPERM (Operation not permitted) <seccomp>' ]]
	[[ ${lines[1]} == *' fchdir(77) = ? <unfinished> <seccomp>' ]]
	[[ ${lines[2]} == *' chroot('*') = ? <unfinished> <seccomp>' ]]
	[[ ${lines[3]} == *' chroot('*') = ? <unfinished> <seccomp>' ]]
	[ "${#lines[@]}" -eq 4 ]
}

@test "32-bit calls have their own names" {
	"$CALLS" compat || skip "needs the i386 ABI"
	kt-record -q --syscalls -- "$CALLS" compat
	json_is "$(events)" 'map(select(.abi == "i386")) |
		map(.event) == ["getpid", "chdir", "i386_syscall_600"] and .[0].ret == .[0].pid and
		.[1].args.filename == "/nowhere" and map(.ret)[1:] == [-2, -38]'

	cat >static.s <<-'END'
		.globl _start
		_start: mov $4, %eax; mov $1, %ebx; mov $text, %ecx; mov $3, %edx; int $0x80
		mov $1, %eax; mov $9, %ebx; int $0x80
		text: .ascii "hi\n"
	END
	as --32 static.s -o static.o
	ld -m elf_i386 static.o -o static
	run -9 kt-record -q --syscalls -- ./static
	run -0 kt-script --strace
	[[ ${lines[0]} == 'static/'*' execve("./static", ["./static"], '*') = 0' ]]
	[[ ${lines[1]} == *' [i386] write(1<'*'>, "hi\n", 3) = 3' ]]
	[[ ${lines[2]} == *' [i386] exit(9) = ? <unfinished>' ]]
}

@test "--payload-bytes sets how much of a buffer is kept" {
	for size in 0 5 16384 20000; do
		kt-record -q -e pwrite64 --payload-bytes "$size" -- "$CALLS" writes 3 20000
		json_is "$(events)" "length == 3 and all(
			.args.buf == (\"abcdefghijklmnopqrstuvwxyz\" * 800)[:$size] and
			.truncated == (if $size < 20000 then [\"buf\"] else null end))"
	done
	run -125 kt-record --syscalls --payload-bytes 32769 true
	[[ $output == *32768* ]]
	run -125 kt-record --syscalls --payload-bytes 5 --no-payload true
	run -125 kt-record --payload-bytes 5 true
}

@test "--no-payload leaves all user memory out, when recording and when cutting" {
	echo s3cr3t-text >s3cr3t-name
	kt-record -q -z0 --syscalls -- sh -c 'cat s3*'
	[ "$(stat -c %a trace.data)" = 600 ]
	grep -qa s3cr3t-text trace.data
	kt-script --format kt -z0 --no-payload -o cut.data
	kt-record -q -z0 -o bare.data --syscalls --no-payload -- sh -c 'cat s3*'
	for file in cut.data bare.data; do
		run -1 grep -qa s3cr3t "$file"
		json_is "$(events -i "$file" --event openat)" \
			'length > 2 and all(.args.filename | startswith("0x")) and all(.paths == null)'
	done
}

@test "another process's arguments and buffers stay out" {
	start sh -c 'while :; do echo "mark$((1))er" >/dev/null; done'
	kt-record -q -z0 --syscalls -- "$CALLS" writes 20000 10
	run -1 grep -qa mark1er trace.data
	json_is "$(kt-report --syscalls -s pid --format json)" '.syscalls | map(.pid) | unique | length == 1'
}

@test "lists take names, globs, classes and exclusions" {
	names() {
		kt-record -q "$@" -- "$CALLS" loopback
		events | jq -r 'map(.event) | unique | join(" ")'
	}
	[ "$(names --syscalls=%net)" = 'accept bind connect getsockname listen recvfrom sendto socket' ]
	[ "$(names -e %net)" = 'accept bind connect getsockname listen recvfrom sendto socket' ]
	[ "$(names '--syscalls=%net,!*c*')" = 'bind listen sendto' ]
	[ "$(names --syscalls=bind --syscalls='exit*' -e listen)" = 'bind exit_group listen' ]
	[[ $(names --syscalls=%file) == *execve*openat* ]]
	[[ $(names '--syscalls=!%net') == *mmap*wait4 ]]
	run -1 grep -q socket events.jsonl
	run -125 kt-record --syscalls=opnat true
	[[ $output == *"did you mean openat?"* ]]
	run -125 kt-record '--syscalls=bind,!%net' true
	[[ $output == *"excludes all"* ]]
	run -125 kt-record -e read '--syscalls=!read' true
	[[ $output == *"excludes all that 'read' selects"* ]]
	run -125 kt-record '--syscalls=brk,bind,!%net' true
	[[ $output == *"excludes all that 'bind' selects"* ]]
	run -125 kt-record '--syscalls=!*' true
	[[ $output == *"excludes all"* ]]
	run -125 kt-record --syscalls=%files true
	[[ $output == *"%file, %desc"* ]]
}

# accounts_for COUNT: whether trace.data has lost some of that many calls, and kept the rest.
accounts_for() {
	json_is "$(kt-report --format json 2>/dev/null)" "
		([.losses[] | select(.event == \"syscalls\") | .count] | add) as \$lost |
		\$lost > 0 and .syscalls[0].calls + \$lost == $1"
}

@test "kept plus lost is what was made" {
	# The recorder is stopped for a while, so that some are lost however fast it is.
	stall='"$0" writes "$1" "$2"; kill -STOP $PPID; "$0" writes 10000 "$2"; kill -CONT $PPID'
	start kt-record -q -m 32 -e pwrite64,cpu-clock -- sh -c "$stall" "$CALLS" 990000 10
	wait "$PID"
	accounts_for 1000000
	# These are large enough to travel in two records each.
	start kt-record -q -m 32 -e pwrite64 --payload-bytes 3000 -- sh -c "$stall" "$CALLS" 10000 3000
	wait "$PID"
	accounts_for 20000
	json_is "$(events)" 'all((.args.buf | length) == 3000 or .truncated == ["buf"])'
}

# bats test_tags=vm
@test "calls of every size stay whole and in order, through a full lane too" {
	cat >write.py <<-'END'
		import os, signal
		fd = os.open("/dev/null", os.O_WRONLY)
		for i in range(20000):
		    if i == 10000:
		        os.kill(os.getppid(), signal.SIGSTOP)
		    os.pwrite(fd, (b"%d," % i * 400)[:i % 400], i)
		os.kill(os.getppid(), signal.SIGCONT)
	END
	# A lane is a quarter of this ring.
	start kt-record -q -m 4M -e pwrite64 --payload-bytes 400 -- "$(python3 -c 'import sys; print(sys.executable)')" write.py
	wait "$PID"
	kt-script --format jsonl | jq -r '"\(.args.pos) \(.args.buf)"' >actual
	python3 -c 'for i in range(20000): print(i, ("%d," % i * 400)[:i % 400])' | cmp - actual
}

@test "a stalled pipe loses calls from the queue, and counts each once" {
	(($(nproc) <= 8)) || skip "the queue grows with the CPUs, and would take too long to fill"
	kt-record -q -z0 -e pwrite64 --payload-bytes 16384 -o- -- \
		sh -c '"$0" writes 25000 16384; touch written' "$CALLS" | {
		eventually test -e written
		kt-script -i- --format kt --no-payload -o trace.data
	}
	accounts_for 25000
}

@test "many threads' calls are all accounted for" {
	kt-record -q -e getppid -- "$CALLS" flood 5000 32
	json_is "$(kt-report -s tid --format json)" \
		'.lost == 0 and (.syscalls | length == 32 and all(.calls == 5000))'
}

@test "more threads than bpf/syscall_store.h has slots keep their own calls, as do their heirs" {
	kt-record -q -e nanosleep -- "$CALLS" crowd 1100 2
	json_is "$(events)" '(map(.args.rqtp.tv_nsec - 5e7) | sort) == [range(1100) | ., .] and
		(map(.tid) | unique | length) == 2200 and all(.ret == 0 and .duration >= 5e7)'
}

@test "-p shows a call that was already blocked, then follows the process" {
	start_cat
	start kt-record -q --syscalls -p "$CAT"
	eventually has_event trace.data '.type == "syscall_pending"'
	echo hello >&7
	eventually has_event trace.data '.event == "write"'
	eventually is_blocked "$CAT"
	finish "$PID"
	json_is "$(events)" "all(.pid == $CAT and .comm == \"cat\") and
		(.[0] | .type == \"syscall_pending\" and .began_earlier and .paths.fd == \"$PWD/in\") and
		(map(select(.type == \"syscall\") | [.event, .ret, .began_earlier]) ==
			[[\"read\", 6, true], [\"write\", 6, null], [\"read\", null, null]])"
}

@test "-t records one thread, and not its children" {
	mkfifo in
	exec 7<>in
	start sh -c 'while read -r word; do /bin/echo "$word"; cd .; done <in >out'
	shell=$PID
	start kt-record -q --syscalls -t "$shell"
	poke() {
		echo word >&7
		has_event trace.data '.event == "chdir"'
	}
	eventually poke
	finish "$PID"
	json_is "$(events)" "all(.tid == $shell)"
}

@test "-G records a cgroup" {
	make_cgroup
	start_cat
	echo "$CAT" >"$CGROUP_DIR/cgroup.procs"
	start kt-record -q --syscalls -G "$CGROUP"
	eventually feed_cat hello
	finish "$PID"
	json_is "$(events)" "all(.pid == $CAT and .cgroup == \"$CGROUP\") and
		any(.event == \"write\" and (.args.buf | startswith(\"hello\")))"
}

@test "a hang is visible in a live pipe and after SIGKILL, and is not counted" {
	mkfifo in pipe
	exec 7<>in
	start sh -c 'tee trace.data <pipe | kt-script -i- --strace >live 2>&1' 7>&-
	start sh -c 'exec kt-record -q -e read -o- -- cat in >pipe' 7>&-
	eventually grep -qE '^cat/[0-9]+ read\(3</.*/in>, 0x[0-9a-f]+, [0-9]+\) \.\.\. <pending>$' live
	kill -KILL "$PID"
	exec 7>&-
	eventually grep -q 'cut short' live
	run -3 --separate-stderr kt-script --format jsonl
	json_is "$(jq -s . <<<"$output")" 'map(select(.type == "syscall_pending")) | length == 1'
	calls=$(grep -c '"type":"syscall"' <<<"$output")
	run -3 --separate-stderr kt-report --format json
	json_is "$output" ".syscalls[0].calls == $calls"
}

@test "syscalls, tracepoints and samples agree on pids, inside a pid namespace too" {
	record=(kt-record -q -e 'cpu-clock,sched:sched_process_exec,getpid,getppid' --)
	"${record[@]}" unshare -pf "$CALLS" flood 50000
	unshare -pf --mount-proc kt-record -o inner.data "${record[@]:1}" "$CALLS" flood 50000
	for file in trace.data inner.data; do
		json_is "$(events -i "$file" --comm calls --max-events 20000)" \
			'(map(.pid) | unique | length == 1 and .[0] > 1) and
			(map(.type) | unique) == ["sample", "syscall", "tracepoint"]'
	done
}

@test "-g gives each call its stack" {
	for method in dwarf fp; do
		kt-record -q --call-graph "$method" -e getppid -- "$CALLS" flood 20
		json_is "$(events)" 'length == 20 and all(.stack[0].sym == "syscall")'
	done
	kt-record -q -g -e getppid,exit_group -- "$CALLS" flood 20
	json_is "$(events)" '(.[:20] | all(.stack[1].sym == "ask_for_parent")) and
		(last | any(.stack[]; .sym == "_start"))'
	json_is "$(kt-report --syscalls -s sym --format json)" 'any(.syscalls[]; .sym == "syscall" and .calls == 20)'
	# The copy ends where the frames do, in the main thread and in another.
	json_is "$(events)" 'all(has("stack_cut") | not)'
}

# bats test_tags=vm
@test "calls from one place and depth each get their own callers" {
	kt-record -q -g -e close -- "$CALLS" twins 9000
	kt-script --format jsonl | jq -r 'select(.args.fd < 0) |
		.stack[2].sym == "caller_\(-.args.fd)" and .stack[-1].sym == "_start"' | uniq -c >verdicts
	[ "$(xargs <verdicts)" = "9000 true" ]
}

# bats test_tags=vm
@test "-a keeps paths and structs, but no buffers" {
	need_vm
	kt-record -q -a --syscalls -- "$WORKLOADS/predict" buffers >/dev/null
	json_is "$(events --comm predict)" '
		any(.event == "openat" and .args.filename == "data") and
		any(.event == "pwrite64" and .args.buf == "" and .truncated == ["buf"]) and
		any(.event == "writev" and .args.vec[0] == {iov_base: "", iov_len: 3})'
	kt-record -q -a --syscalls --payload-bytes 3 -- "$WORKLOADS/predict" buffers >/dev/null
	json_is "$(events --comm predict --event writev)" 'first.args.vec[0].iov_base == "one"'
}

# bats test_tags=vm
@test "-a does not feed on its own pipe" {
	need_vm
	kt-record -q -a --syscalls -o- -- sleep 1 | kt-script -i- --format jsonl >events.jsonl
	json_is "$(jq -s . events.jsonl)" 'any(.comm == "sleep") and all(.comm != "kt-script") and
		(map(select(.comm == "kt-record")) | length < 50)'
}

# bats test_tags=vm
@test "-C records the calls made on those CPUs" {
	need_vm
	(($(nproc) > 1)) || skip "needs two CPUs"
	kt-record -q -C 1 -e getppid -- sh -c \
		'taskset -c 0 "$0" flood 70; taskset -c 1 "$0" flood 30' "$CALLS"
	json_is "$(events --comm calls)" 'length == 30 and all(.cpu == 1)'
}

@test "without the privilege, the message names it" {
	enter_user_dir
	run -125 as_user kt-record --syscalls true
	[[ $output == *"cannot record syscalls"*CAP_BPF* ]]
}

@test "without BTF, the message names it" {
	# libbpf would also find a kernel image on disk.
	run -125 unshare -m sh -c 'for folder in /sys/kernel/btf /boot /lib/modules /usr/lib/debug; do
		[ ! -d $folder ] || mount -t tmpfs none $folder; done; kt-record --syscalls true'
	[[ $output == *"cannot record syscalls"*BTF* ]]
}

@test "the table has every call of tracefs, and decodes nine in ten of their pointers" {
	"$TOOLS/syscall-table" calls >table
	unshare -m sh -c 'mount -t tracefs none /sys/kernel/tracing 2>/dev/null
		python3 "$0" tracefs table /sys/kernel/tracing/events/syscalls' \
		"$ROOT/tests/e2e/syscall_checks.py" >counts
	read -r decoded pointers <counts
	((pointers > 250 && decoded * 10 >= pointers * 9))
}

@test "the numbers of the newest calls are the kernel's" {
	kt-record -q --syscalls -e 'syscalls:sys_enter_*' -- "$CALLS" numbered 434 480
	json_is "$(events)" '[range(1; length) as $i | .[$i - 1:$i + 1] |
		select(.[0].type == "tracepoint" and .[0].args.__syscall_nr >= 434)] |
		length > 10 and all(.[0].event == "syscalls:sys_enter_" + .[1].event)'
}

@test "a glob takes the events of every kind that it matches" {
	kt-record -e '*-clock' true
	json_is "$(kt-report --format json)" '[.events[].name] == ["cpu-clock", "task-clock"]'
	kt-record -e 'sched*[dk]' -- sh -c "python3 -c 'import os; os.sched_yield()'; true"
	json_is "$(events)" 'map(.event) | index("sched_yield") and index("sched:sched_process_fork")'
	run -125 kt-record -e '*-clock' --filter 'pid == 1' true
	[[ $output == *"--filter is for tracepoints"* ]]
}
