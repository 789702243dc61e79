# Whose events kt-record takes, and what it takes from /proc.
load common
load record

# bats test_tags=vm
@test "a command is recorded with its children, and named" {
	kt-record -g -e cpu-clock -F 500 -- sh -c "$WORKLOADS/spin 300; true"
	json_is "$(report --no-children --dso spin)" '.complete and .lost == 0 and
		(.events[0].rows[0] | .comm == "spin" and .dso == "spin" and .sym == "parse")'
	kt-script -i trace.data | grep -A2 ' parse+' | grep -q ' main+'
}

@test "a command is recorded from its exec, and not before" {
	need_root
	kt-record -e 'syscalls:sys_enter_*execve,sched:sched_process_exec,syscalls:sys_enter_brk' true
	json_is "$(events)" 'map(.event)[0:2] == ["sched:sched_process_exec", "syscalls:sys_enter_brk"]
		and all(.comm == "true")'
}

# bats test_tags=vm
@test "-p covers threads that start later, and ends with the process" {
	need_root
	start_threads 20 100
	start_recorder -F 500 -e cpu-clock,syscalls:sys_enter_getppid -p "$PID"
	go
	wait "$RECORDER"
	json_is "$(report -s comm,sym)" '(.events[0].rows[0] | .comm == "latecomer" and .sym == "late_work")
		and .events[1].samples == 100'
	json_is "$(events --show-task-events)" 'map(select(.type == "fork" and .synthesized)) | length == 21'
}

@test "-p counts once the threads that start while it attaches" {
	need_root
	start "$WORKLOADS/repeat" churn 100000000
	eventually is_running "$PID" repeat
	kt-record -e syscalls:sys_enter_lseek -p "$PID" sleep 0.5
	json_is "$(events)" 'map(.args.offset) | length > 10 and length == (unique | length)'
}

@test "-t takes one thread and not its siblings" {
	start "$WORKLOADS/spin" 100000 3
	has_threads() { [[ $(find "/proc/$PID/task" -mindepth 1 -maxdepth 1 | wc -l) == 3 ]]; }
	eventually has_threads
	tid=$(find "/proc/$PID/task" -mindepth 1 -maxdepth 1 ! -name "$PID" -printf '%f\n' | head -n 1)
	kt-record -t "$tid" sleep 0.5
	json_is "$(events)" "length > 0 and all(.tid == $tid and .pid == $PID)"
	(($(samples_of parse) > 0))
	run -125 kt-record -p "$tid" true
	[[ $output == *"is a thread of process $PID"* ]]
}

@test "the first example: -a with only cgroups synthesized, through a pipe" {
	need_root
	set -o pipefail
	kt-record -a --synth cgroup -o- sleep 0.3 | tee trace.data | kt-report -i- >live
	grep -qE '^# Overhead +Cgroup +Command +Shared Object +Symbol' live
	kt-report | cmp - live
	json_is "$(events --show-cgroup-events --show-task-events --show-mmap-events)" \
		'(map(select(.synthesized).type) | unique) == ["cgroup"] and
		 (map(select(.type == "sample")) | length > 0 and any(.cgroup != null))'
}

@test "-C takes only its CPUs, yet knows mappings made on the others" {
	need_root
	(($(nproc) > 1)) || skip "needs two CPUs"
	kt-record -C 1 -- taskset -c 0 sh -c "$WORKLOADS/spin 400 & sleep 0.1; taskset -p -c 1 \$! >/dev/null; wait"
	json_is "$(events)" 'all(.cpu == 1)'
	(($(samples_of parse --comm spin) > 0))
}

# bats test_tags=vm
@test "-G takes a cgroup, and names a task that is moved into it" {
	need_root
	make_cgroup
	start "$WORKLOADS/spin" 100000
	start_threads 0 200
	start_recorder -F 500 -G "${CGROUP#/}"
	echo "$PID" >"$CGROUP_DIR/cgroup.procs"
	go
	wait "$PID"
	kill -INT "$RECORDER"
	wait "$RECORDER"
	# The kernel gives no pid to a sample in the last instants of a process that has been reaped.
	json_is "$(events)" "length > 0 and all((.pid | . == $PID or . == -1) and .cgroup == \"$CGROUP\")"
	(($(samples_of late_work) > 0))
}

@test "samples carry a cgroup that was made during the recording" {
	need_root
	start_threads 0 100
	start_recorder --all-cgroups -p "$PID"
	make_cgroup
	echo "$PID" >"$CGROUP_DIR/cgroup.procs"
	go
	wait "$RECORDER"
	json_is "$(report -s cgroup)" ".events[0].rows[0].cgroup == \"$CGROUP\""
}

# synthesized OPTIONS...: the kinds of synthesized record that recording $PID gives.
synthesized() {
	kt-record -q -p "$PID" "$@" sleep 0.3
	events --show-task-events --show-mmap-events --show-cgroup-events |
		jq -r 'map(select(.synthesized).type) | unique | join(" ")'
}

@test "--synth writes what is asked for and no more" {
	start "$WORKLOADS/spin" 100000
	eventually is_running "$PID" spin
	[[ $(synthesized) == "cgroup comm fork mmap" ]]
	[[ $(synthesized --synth Mmap) == "comm fork mmap" ]]
	(($(samples_of parse) > 0))
	[[ $(synthesized --synth TASK,cgroup) == "cgroup comm fork" ]]
	json_is "$(report)" '.events[0].rows[0] | .comm == "spin" and .dso == "[unknown]"'
	[[ $(synthesized --synth no) == "" && $(synthesized --synth=none) == "" ]]
	run -125 kt-record --synth task,maps true
	[[ $output == *"'maps'"*"no, none, all, task, mmap and cgroup"* ]]
}

@test "what --synth turns off is not read" {
	need strace
	! sanitized || skip "LeakSanitizer does not run under ptrace"
	start "$WORKLOADS/spin" 100000
	opened() { strace -f -qq -e trace=openat -o opens kt-record -q -p "$PID" "$@" sleep 0.2; }
	opened
	grep -q "/proc/$PID/maps" opens
	opened --synth task
	grep -v "/memory\.[a-z]*\"" opens >others
	run -1 grep -E "/proc/[0-9]+/maps|/sys/fs/cgroup" others
}

@test "without synthesis the kernel's records still flow, and kernel frames are named" {
	need_root
	kt-record --synth no -- dd if=/dev/zero of=/dev/null bs=1M count=3000
	json_is "$(report)" '.events[0].rows[0] | .comm == "dd" and .dso == "[kernel.kallsyms]" and .sym != "[unknown]"'
	json_is "$(events --show-mmap-events)" 'any(.type == "mmap" and (.path | endswith("/dd")) and (.synthesized | not))'
}

@test "--num-thread-synthesize changes nothing in the result" {
	start_threads 600 0
	for count in 1 5; do
		kt-record -p "$PID" --num-thread-synthesize "$count" true
		events --show-task-events --show-mmap-events |
			jq -c 'map(select(.synthesized) | [.type, .tid, .comm, .path])' >"with$count"
	done
	cmp with1 with5
	json_is "$(<with5)" 'map(select(.[0] == "comm")) | length == 601'
}

@test "--tail-synthesize puts the records last, in a pipe too, and keeps the names" {
	start "$WORKLOADS/spin" 100000
	eventually is_running "$PID" spin
	kt-record -p "$PID" --tail-synthesize -o- sleep 0.4 | cat >trace.data
	json_is "$(report)" '.events[0].rows[0] | .comm == "spin" and .sym == "parse"'
	json_is "$(events --show-task-events --show-mmap-events)" \
		'map(.synthesized == true) | any and (. == sort)'
}

# bats test_tags=vm
@test "a command is followed onto a CPU that comes online later" {
	need_vm
	online=/sys/devices/system/cpu/cpu1/online
	echo 0 >"$online"
	run kt-record -F 500 -- sh -c "echo 1 >$online; taskset -c 1 $WORKLOADS/spin 200"
	echo 1 >"$online"
	((status == 0))
	json_is "$(events --comm spin)" 'length > 10 and all(.cpu == 1)'
}

# bats test_tags=vm
@test "-a goes on with a CPU that went offline and came back" {
	need_vm
	online=/sys/devices/system/cpu/cpu1/online
	kt-record -a -F 500 -- sh -c "echo 0 >$online; sleep 0.3; echo 1 >$online; sleep 0.5; taskset -c 1 $WORKLOADS/spin 200"
	(($(samples_of parse --comm spin) > 10))
}

# Makes ./guarded, a shell that is set-group-ID.
make_guarded() {
	need_root
	cp /bin/bash guarded
	chgrp 65534 guarded
	chmod g+s guarded
	[[ $(./guarded -pc 'id -g') == 65534 ]] || skip "set-group-ID has no effect here"
}

@test "a program that the kernel stops recording is named, whoever executes it" {
	local warning='no samples, tracepoints or mappings of guarded or'
	make_guarded
	run -0 kt-record -- ./guarded -c :
	[[ $output == *"$warning"* ]]
	run -0 kt-record -- sh -c './guarded -c :; ./guarded -c :; /bin/true'
	[[ $(grep -c 'no samples' <<<"$output") == 1 && $output == *"$warning"* ]]
	json_is "$(report)" ".notes | any(contains(\"$warning\"))"
	json_is "$(events --show-task-events)" 'map(select(.type == "exit").comm) == ["true", "sh"]'

	mkfifo gate
	rm trace.data
	start sh -c 'read -r _ <gate; exec ./guarded -c :'
	start_recorder -p "$PID" 2>messages
	echo >gate
	wait "$RECORDER"
	grep -q "$warning" messages
}

@test "-G follows a set-group-ID program to its real exit" {
	make_guarded
	make_cgroup
	run -0 kt-record -G "$CGROUP" -e cpu-clock:u -- sh -c "echo \$\$ >$CGROUP_DIR/cgroup.procs
		./guarded -pc 'sleep 1.1; for ((i = 0; i < 20000; i++)); do :; done'; true"
	[[ $output != *'no samples'* ]]
	json_is "$(events --show-task-events --comm guarded)" '
		(map(select(.type == "exit")) | length == 1) and
		(map(select(.type == "sample"))[-20:] | any(.stack[0].dso == "guarded"))'
	json_is "$(events --show-task-events)" 'map(select(.type == "exit").comm) == ["sleep", "guarded", "sh"]'
}
