#!/usr/bin/env bats
# --sched and --full: what the capture writes of threads' lives, waits and wakers.
# shellcheck disable=SC2016,SC2153 # jq's variables, those of inner shells, and make_cgroup's
load common
load record

setup() {
	common_setup
	need_root
	WAITS=$WORKLOADS/waits
}

# jq: whether a stack has that function.
HAS='def has_frame($name): (.stack // []) | any(.sym == $name);'

# waits_are FILTER [OPTIONS...]: passes if jq finds FILTER true of the list of all waits.
waits_are() {
	json_is "$(events --event wait "${@:2}")" "$HAS $1"
}

# scene_is SCENE FILTER: FILTER holds for the wait that the scene plants.
scene_is() {
	kt-record -q --sched -e dummy -- "$WAITS" "$1"
	waits_are "map(select(has_frame(\"wait_for_$1\") and .blocked >= 19e6 and .cause != \"sleep\" and .syscall != \"openat\"))[0] |
		has_frame(\"_start\") and (.stack_cut | not) and $2"
}

# by_helper FUNCTION
by_helper() {
	echo ".ended_by == \"task\" and .waker.comm == \"helper\" and (.waker | has_frame(\"$1\"))"
}

# Prints for each thread: its name, its gaps, its time on a CPU, and its time in all.
lives() {
	kt-script --format jsonl --show-switch-events "$@" | jq -sc '
		map(select(.type == "wait" or .type == "running")) | group_by(.tid) | map(sort_by(.time, .duration) | {
			comm: last.comm,
			gaps: ([range(1; length) as $i | select(.[$i - 1].time + .[$i - 1].duration != .[$i].time)] | length),
			running: (map(select(.type == "running").duration) | add // 0),
			waits: (map(select(.type == "wait")) | length),
			total: (map(.duration) | add) })'
}

is_reading() {
	[[ $(<"/proc/$1/wchan") == *pipe* ]]
}

# start_reader [WRAPPER...]: starts a process, $PID, that echoes what is written to descriptor 8.
start_reader() {
	mkfifo gate
	exec 8<>gate
	"$@" "$WAITS" input <gate >echoed 3>&- &
	PID=$!
	STARTED+=("$PID")
	eventually is_running "$PID" waits
	eventually is_reading "$PID"
}

# record_reader OPTIONS...: records while the reader wakes once, and checks both of its waits.
record_reader() {
	start_recorder -q --sched "$@"
	sleep 0.05
	echo >&8
	eventually test -s echoed
	eventually is_reading "$PID"
	sleep 0.01
	kill -INT "$RECORDER"
	wait "$RECORDER"
	waits_are 'map(select(.cause == "pipe")) | length == 2 and
		all(has_frame("wait_for_input") and (.object | endswith("/gate"))) and
		.[0].began_earlier and .[0].blocked >= 5e7 and .[1].unfinished and .[1].runnable == 0' --tid "$PID"
	json_is "$(lives --tid "$PID")" 'length == 1 and .[0].gaps == 0'
}

@test "a lock has its variable's name, and its waker's stack" {
	scene_is lock ".cause == \"lock\" and .object == \"cache_lock\" and $(by_helper end_lock) and
		.waker.stack[0].sym == \"try_to_wake_up\""
}

@test "a lock in a struct has an offset, and one on the heap only an address" {
	scene_is member '.object == "table+0x20"'
	scene_is heap '.cause == "lock" and .object == null and .address != null'
}

# bats test_tags=vm
@test "a wake-up over loopback names the sender" {
	scene_is socket ".cause == \"network\" and (.object | startswith(\"socket:[\")) and $(by_helper end_read)"
}

@test "pipes, poll, threads and children are told apart" {
	scene_is pipe ".cause == \"pipe\" and (.object | startswith(\"pipe:[\")) and $(by_helper end_read)"
	scene_is poll ".cause == \"poll\" and $(by_helper end_read)"
	scene_is join '.cause == "child" and .waker.comm == "helper"'
	scene_is child '.cause == "child" and .syscall == "wait4" and .waker.pid != .pid'
	scene_is spawn '.cause == "child" and (.syscall | test("clone|vfork"))'
}

@test "a page fault is a cause, with its stack" {
	run "$WAITS" fault
	((status != 77)) || skip "needs userfaultfd"
	scene_is fault ".cause == \"page fault\" and .syscall == null and $(by_helper end_fault)"
}

@test "an fsync waits for the disk, and names its file" {
	[[ $(findmnt -n -o SOURCE -T .) == /dev/* ]] || skip "needs a disk"
	kt-record -q --sched=0 -e dummy -- "$WAITS" disk
	waits_are 'map(select(.syscall == "fsync")) | length >= 4 and
		all(.cause == "disk" and (.object | endswith("/journal")) and has_frame("wait_for_disk")) and
		all((.ended_by == "task") == ((.waker.tid // -1) > 0))'
}

# bats test_tags=vm
@test "a timer is not blamed on the task that it interrupts, however short the wait" {
	for threshold in 100us 1h; do
		kt-record -q --sched=$threshold -e dummy -- "$WAITS" timer 20
		waits_are 'map(select(.cause == "sleep")) | length >= 10 and any(.ended_by == "timer") and
			all(.ended_by != "task" and (.waker.tid // -1) == -1 and
				((.waker.stack // []) | all(.dso == "[kernel.kallsyms]")))'
	done
	waits_are 'all(.stack == null)'
}

@test "a preempted thread's runs and waits add up to its life" {
	kt-record -q --sched -e dummy -- "$WAITS" cpu 300
	life=$(events --show-task-events --comm waits | jq 'map(select(.pid == .tid)) |
		map(select(.type == "exit"))[0].time - map(select(.exec))[0].time')
	json_is "$(lives)" "all(.gaps == 0) and (map(select(.comm == \"waits\"))[0] |
		.total >= $life and .running >= 25e7 and .total - .running >= 1e8)"
	waits_are 'map(select(.pid == .tid and .cause == "preempted" and .waker.comm == "helper")) |
		all(.blocked == 0) and (map(select(has_frame("wait_for_cpu"))) | length >= 5)'
}

# bats test_tags=vm
@test "every switch that the kernel counts is a wait" {
	kt-record -q --sched -e dummy -- "$WAITS" turns 3000 >counted
	read -r _ switches <counted
	# The kernel's count starts at the fork, before the recording, and is read before the exit.
	json_is "$(lives)" "length == 2 and all(.gaps == 0) and
		(map(.waits) | add | . >= 6000 and (. - $switches | fabs) <= 30)"
}

@test "what does not fit in the buffer is counted" {
	mkfifo gate
	start_recorder -q --sched -e dummy -m 16 -- sh -c "read -r _ <gate; $WAITS turns 20000 >counted"
	kill -STOP "$RECORDER"
	echo >gate
	eventually test -s counted
	kill -CONT "$RECORDER"
	wait "$RECORDER"
	read -r _ switches <counted
	json_is "$(events --show-switch-events --show-lost-events)" "
		(map(select(.type == \"lost\").count) | add) as \$lost | \$lost > 40000 and
		(map(select(.type == \"wait\" or .type == \"running\")) | length + \$lost - 2 * $switches | fabs) <= 100"
}

# bats test_tags=vm
@test "-p: a thread that was blocked before, and is at the end, has both waits and their stacks" {
	start_reader
	record_reader -p "$PID"
	waits_are "map(select(.cause == \"pipe\"))[0].waker | .pid == $BASHPID and .comm == \"$(<"/proc/$BASHPID/comm")\" and
		(.stack | length > 0 and all(.dso == \"[kernel.kallsyms]\"))"
	json_is "$(events --show-task-events)" 'map(select(.type == "comm"))[0].argv[1] == "input"'
}

@test "-t, with frame pointers" {
	start_reader
	start_recorder -q --sched --call-graph fp -t "$PID"
	kill -INT "$RECORDER"
	wait "$RECORDER"
	waits_are 'length == 1 and (.[0] | .began_earlier and .unfinished and has_frame("main"))'
}

@test "-G" {
	make_cgroup
	start_reader sh -c 'echo $$ >"$0/cgroup.procs" && exec "$@"' "$CGROUP_DIR"
	record_reader -G "$CGROUP"
	waits_are "all(.tid == $PID)"
}

# bats test_tags=vm
@test "-a and -C, which keep argv only on request" {
	need_vm
	start_reader taskset -c 0
	record_reader -a -e dummy
	json_is "$(events --show-task-events)" 'all(.argv == null and .tid != 0)'
	kt-record -q --sched -e dummy -C 0 --payload-bytes 32 -- taskset -c 0 sleep 0.05
	json_is "$(events --show-task-events --show-switch-events)" '
		any(.argv == ["sleep", "0.05"]) and any(.comm == "sleep" and .cause == "sleep") and
		all(select(.type == "wait" or .type == "running") | .cpu == 0)'
}

@test "a cgroup's CPU limit is a cause of its own" {
	mount=$(findmnt -n -t cgroup -O cpu -o TARGET | head -n 1)
	if [[ -n $mount ]]; then
		CGROUP_DIR=$mount/kt-test-$$
		mkdir "$CGROUP_DIR"
		CGROUPS+=("$CGROUP_DIR")
		echo 10000 >"$CGROUP_DIR/cpu.cfs_quota_us"
	else
		make_cgroup
		[[ -z ${KT_IN_VM:-} ]] || echo +cpu >"$CGROUP_DIR/../cgroup.subtree_control"
		[[ -e $CGROUP_DIR/cpu.max ]] || skip "needs the cpu controller"
		echo 10000 >"$CGROUP_DIR/cpu.max"
	fi
	kt-record -q --sched -e dummy -- sh -c 'echo $$ >"$0/cgroup.procs" && exec "$1" 60' "$CGROUP_DIR" "$WORKLOADS/spin"
	waits_are 'map(select(.cause == "cgroup throttling")) |
		all(.blocked == 0 and .waker == null) and (map(.duration) | add) > 1e8'
}

@test "an exec has its argv, and an exit its status" {
	run -7 kt-record -q --sched -e dummy -- sh -c '/bin/true "a b" ""; sh -c "kill -TERM \$\$"; exit 7'
	json_is "$(events --show-task-events)" 'any(.type == "comm" and .argv == ["/bin/true", "a b", ""]) and
		map(select(.type == "exit") | [.status, .signal]) == [[0, null], [null, 15], [7, null]]'
}

@test "a long argv is cut visibly, and --no-payload keeps neither argv nor objects" {
	kt-record -q --sched -e dummy -- /bin/true "$(printf '%09000d' 0)"
	json_is "$(events --show-task-events)" 'map(.argv // empty)[0] | length == 2 and (.[1] | endswith("0..."))'
	kt-record -q --sched -e dummy --no-payload -- sh -c "$WAITS lock; $WAITS pipe"
	json_is "$(events --show-task-events)" 'all(.argv == null and .object == null) and
		any(.cause == "lock") and any(.cause == "pipe") and any(.status == 0)'
}

@test "--sched keeps the default event, and --full adds syscalls and stacks" {
	kt-record -q --sched -e getppid -- "$WORKLOADS/spin" 30
	json_is "$(events)" 'any(.type == "sample") and all(select(.type == "sample") | .stack | length == 1)'
	kt-record -q --full -- sh -c "$WORKLOADS/spin 30; $WAITS lock"
	json_is "$(events)" "$HAS"'map(select(has_frame("main")).type) | contains(["sample", "syscall", "wait"])'
	run -125 kt-record --sched=soon true
	[[ $output == *"--sched takes the length"* ]]
	run -125 kt-record --sched 1ms true
	[[ $output == *"write --sched=1ms"* ]]
}

@test "--off-cpu joins no sleep across a loss, and counts each that is missing" {
	mkfifo gate
	# The busy loop is preempted all the time, which must not count.
	start_recorder -q --off-cpu --call-graph fp -e dummy -m 8 -- taskset -c 0 bash -c "
		while :; do :; done & read -r _ <gate; $WAITS naps 6000 >counted; kill \$!"
	echo >gate
	for _ in 1 2 3; do
		kill -STOP "$RECORDER"
		sleep 0.15
		kill -CONT "$RECORDER"
		sleep 0.05
	done
	wait "$RECORDER"
	read -r sleeps longest <counted
	# The shell sleeps a few times too.
	json_is "$(events --event off-cpu --show-lost-events)" "
		(map(select(.type == \"lost\").count) | add) as \$lost | map(select(.type == \"sample\")) |
		\$lost > 0 and (length + \$lost - $sleeps | . >= 0 and . <= 20) and
		(map(select(.comm == \"waits\").period) | max) <= $longest"
}
