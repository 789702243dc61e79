# What -e takes, and how exactly it is counted.
load common
load record

@test "the default is cycles, or cpu-clock with a note in the trace" {
	kt-record "$WORKLOADS/spin" 50
	if kt-record --list cycles | grep -q '^cycles '; then
		json_is "$(report)" '.events[0].name == "cycles"'
	else
		json_is "$(report)" '.events[0].name == "cpu-clock"'
		kt-report --header-only | grep -q 'fell back to cpu-clock'
		run -125 kt-record -e cycles true
		[[ $output == *"no PMU"*"-e cpu-clock"* ]]
	fi
}

@test "periods add up to the CPU time, at any rate" {
	for rate in '-F 500' '-F 4000' '-c 1000000'; do
		# shellcheck disable=SC2086 # an option and its value
		kt-record -e task-clock $rate "$WORKLOADS/spin" 300
		json_is "$(report)" '.events[0].period | . > 2e8 and . < 4.5e8'
	done
}

@test "several events keep the order of -e, and one that never fires is listed" {
	kt-record -e page-faults,alignment-faults -e cpu-clock:u -e software/config=1,name=mine/ \
		"$WORKLOADS/spin" 50
	json_is "$(report)" '(.events | map(.name)) == ["page-faults", "alignment-faults", "cpu-clock:u", "mine"]
		and (.events | map(.samples > 0)) == [true, false, true, true]
		and (.events[2].rows | all(.dso != "[kernel.kallsyms]"))'
}

@test "-c counts software events as perf does" {
	need perf
	need_root
	kt-record -e page-faults -c 5 -- python3 -c 'bytearray(40 << 20)'
	perf record -q -N -B --no-bpf-event -e page-faults -c 5 -- python3 -c 'bytearray(40 << 20)'
	theirs=$(perf script -F period | wc -l)
	json_is "$(report)" ".events[0] | .period == 5 * .samples and (.samples / $theirs | . > 0.8 and . < 1.25)"
}

# bats test_tags=vm
@test "tracepoints take globs and filters, and count exactly" {
	need_root
	kt-record -e 'syscalls:sys_e*_write' -e syscalls:sys_enter_lseek --filter 'offset >= 3' \
		-e syscalls:sys_enter_write -F 10 -- "$WORKLOADS/repeat" tick 10 >/dev/null
	json_is "$(report)" '.events | map([.name, .samples]) ==
		[["syscalls:sys_enter_write", 10], ["syscalls:sys_exit_write", 10], ["syscalls:sys_enter_lseek", 7]]'
}

@test "a bad event or filter is refused before the command runs" {
	need_root
	echo old >trace.data
	refused() {
		run -125 kt-record "${@:2}" touch ran
		[[ $output == *"$1"* && ! -e ran && $(<trace.data) == old ]]
	}
	refused 'did you mean cpu-clock' -e cpu-clok
	refused 'did you mean sched:sched_switch' -e sched:sched_swich
	refused 'does not accept the filter' -e sched:sched_switch --filter 'nonsense =='
	refused 'is for tracepoints' -e cpu-clock --filter 'a == 1'
	refused 'must follow' --filter 'a == 1'
	refused 'no PMU named' -e nosuch/event=1/
	refused 'modifiers' -e cpu-clock:z
	refused 'empty event name' -e cpu-clock,
	refused 'cannot be used together' -F 99 -c 99
	refused 'whole number' -F 0
	refused 'not online' -C 60000
	refused 'cannot open cgroup' -G no/such/cgroup
	refused 'KEY=VALUE' --label plain
	refused "unknown or ambiguous option '--nope'" --nope
	[[ $(ls -A) != *.kt-* ]]
}

@test "--list shows events, all or by glob" {
	need_root
	kt-record --list | grep -qE '^cpu-clock +\[software\]'
	run -0 kt-record --list 'sched:sched_wak*'
	[[ $output == *sched:sched_wakeup\ * && $output != *cpu-clock* ]]
	run -125 kt-record --list 'nothing:like_this'
}

@test "tracefs is not left mounted" {
	need_root
	unshare --mount sh -c 'cat /proc/self/mounts >before
		kt-record -e sched:sched_process_exec cat /proc/self/mounts >during
		cat /proc/self/mounts >after'
	cmp before during
	cmp before after
}

# bats test_tags=vm
@test "kept plus lost is what was made" {
	need_root
	count=1000000
	[[ -z ${KT_IN_VM:-} ]] || count=50000
	run -0 kt-record -m 1 -e syscalls:sys_enter_write,cpu-clock -- "$WORKLOADS/repeat" write "$count"
	lost=$(kt-script --format jsonl --show-lost-events --event none |
		jq -s 'map(select(.event == "syscalls:sys_enter_write").count) | add // 0')
	json_is "$(report)" ".events[0].samples + $lost == $count and .lost >= $lost"
	((lost == 0)) || [[ $output == *"lost"*"try a larger -m"* ]]
}

@test "a stalled reader costs counted loss, not memory" {
	need_root
	! sanitized || skip "the sanitizer's own memory would be measured"
	mkfifo pipe
	start kt-record -z0 -e syscalls:sys_enter_write -o pipe -- \
		sh -c "$WORKLOADS/repeat write 3000000; : >finished"
	exec 7<pipe
	eventually test -e finished || eventually test -e finished
	peak=$(awk '/^VmHWM/ { print $2 }' "/proc/$PID/status")
	cat <&7 >trace.data
	wait "$PID"
	json_is "$(report)" '.complete and .lost > 0 and .events[0].samples + .lost >= 3000000 and
		.events[0].samples + .lost < 3000010'
	((peak < (300 + 24 * $(nproc)) * 1024))
}

@test "system-wide tracepoints leave out the recorder and its readers" {
	need_root
	make_cgroup
	# Everything runs inside the cgroup, so that only the pipeline's own calls are at stake.
	bash -c "echo \$\$ >$CGROUP_DIR/cgroup.procs
		kt-record -G $CGROUP -e syscalls:sys_enter_write,syscalls:sys_enter_read -o- \
			$WORKLOADS/repeat tick 40 2>/dev/null | cat | kt-script -i- --format jsonl >events"
	# By pid, since the command bears the recorder's name until its exec.
	json_is "$(jq -s . events)" '(map(.pid) | unique | length == 1) and .[-1].comm == "repeat"'
}

# bats test_tags=vm
@test "--off-cpu gives the blocked time, with the stack at which it blocked" {
	need_root
	kt-record --off-cpu -- "$WORKLOADS/repeat" nap 6
	json_is "$(report)" '.events | length == 2 and .[1].name == "off-cpu"'
	json_is "$(events --event off-cpu)" 'map(select(.stack | any(.sym == "nap"))) |
		length == 6 and all(.period >= 49e6 and (.stack | any(.sym == "main")))'
}

@test "--off-cpu counts a thread that is still blocked at the end, and not one that only waits for a CPU" {
	need_root
	kt-record --off-cpu -- sh -c "sleep 5 >/dev/null 2>&1 3>&- & echo \$! >pid; taskset -c 0 $WORKLOADS/spin 150 3"
	kill "$(<pid)"
	json_is "$(events --event off-cpu)" '(map(select(.comm == "sleep").period) | max > 2e8) and
		all(.stack | all(.sym != "parse"))'
}

@test "options that can have no effect are pointed out" {
	need_root
	run -0 kt-record -F 99 -e getppid true
	[[ $output == *"-F and -c have no effect"* ]]
	kt-record -e cpu-clock true
	run -0 kt-script --event cpu-clok
	[[ $output == *"--event matches nothing"* ]]
	run -0 kt-report --event 'cpu-*'
	[[ $output != *"matches nothing"* ]]
	rm trace.data.old
	mkdir trace.data.old
	run -125 kt-record touch ran
	[[ ! -e ran ]]
}
