#!/usr/bin/env bats
# --no-payload across all kinds of event. Uncompressed traces are searched for what they must not hold.
load common

setup() {
	common_setup
	need_root
}

# bats test_tags=vm
@test "no kind of event keeps user memory, when recording or afterwards" {
	local events='syscalls:sys_enter_write,syscalls:sys_enter_openat,sched:sched_process_exec,%file,write'
	mkdir hush-folder
	echo hush-words >hush-folder/hush-file
	ln -s "$(command -v sh)" hush-folder/sh
	echo 'hush-folder/sh -c "dd if=hush-folder/hush-file of=/dev/null status=none"' >job
	kt-record -q -z0 -o whole.data -e "$events" -- sh job
	grep -q hush-words whole.data
	kt-script -i whole.data --event sched:sched_process_exec | grep -q hush-folder

	kt-record -q -z0 -o bare.data -e "$events" --no-payload -- sh job
	kt-script -i whole.data --format kt -z0 --no-payload -o cut.data
	for trace in bare.data cut.data; do
		run -1 grep -q hush- "$trace"
		json_is "$(kt-script -i "$trace" --format jsonl --event syscalls:sys_enter_write)" \
			'.comm == "dd" and .args.fd == 1 and .args.count == 11'
	done
}

@test "tracepoints keep the names of threads" {
	kt-record -q --no-payload -e sched:sched_process_fork,task:task_rename -- sh -c 'env true; :'
	kt-script >lines
	grep -q 'sched_process_fork: comm=sh .*child_comm=sh' lines
	grep -q 'task_rename: .*oldcomm=env newcomm=true' lines
}
