#!/usr/bin/env bats
# kt-script --format kt. With -z0 a trace is not compressed, so grep sees all that it holds.
# shellcheck disable=SC2154 # bats sets $stderr
load common
load forge

everything() {
	kt-script --format jsonl --show-{task,mmap,cgroup,lost}-events "$@"
}

@test "a rewritten trace holds the same events and header, with mode 0600" {
	need_sampling
	kt-record -q -g --label build=7 -- sh -c "$WORKLOADS/spin 100 3; :"
	umask 0
	kt-script --format kt -z -o dense.data
	kt-script --format kt -z0 -o plain.data
	[[ $(stat -c %a dense.data) == 600 ]]
	(($(stat -c %s dense.data) < $(stat -c %s trace.data)))
	(($(stat -c %s plain.data) > $(stat -c %s trace.data)))
	cmp <(everything) <(everything -i dense.data)
	cmp <(everything) <(kt-script -i plain.data --format kt | everything -i-)
	cmp <(kt-script --header) <(kt-script --header -i- <dense.data)
}

@test "a cut holds what the same filters show, with the names that it needs" {
	forge_many trace.data 100000
	kt-script --time +70,+70.5 --format kt -o cut.data
	[[ $(kt-script -i cut.data -G | wc -l) == 501 ]]
	cmp <(kt-script --time +70,+70.5) <(kt-script -i cut.data)
	kt-script --max-events 10 --format kt -o cut.data
	run -0 kt-script -i cut.data -G
	((${#lines[@]} == 10))
}

@test "a cut to one task holds nothing of another" {
	forge trace.data <<-EOF
		samples|cpu-clock
		run|alpha|kt-record|--|./MARKER
		task|31337|31337|MARKER
		sample|0|1|main|MARKER_function
		note|cannot read /opt/MARKER
		lost|3
		task|10|10|app
		fork|31337|31337
		sample|0|1|main
	EOF
	kt-script --format kt -z0 -o whole.data
	grep -q MARKER whole.data
	kt-script --pid 10 --format kt -z0 -o cut.data
	run -1 grep -q MARKER cut.data
	run -0 --separate-stderr everything -i cut.data
	[[ $output != *31337* && $stderr == *'3 events were lost'* ]]
	json_is "$(jq -s . <<<"$output")" 'map(.type) == ["lost", "fork", "sample", "note"] and
		.[1].ppid == -1 and (.[3].text | contains("1 note"))'
}

@test "a real cut hides the other process in sched_switch, mappings and cgroups" {
	need_root
	make_cgroup
	cp "$WORKLOADS/spin" MARKER
	cp "$WORKLOADS/spin" public
	local cpu secret
	cpu=$(awk '/^Cpus_allowed_list/ { print $2 + 0 }' /proc/self/status)
	kt-record -q -g -e cpu-clock,sched:sched_switch -- taskset -c "$cpu" sh -c "
		sh -c 'echo \$\$ >$CGROUP_DIR/cgroup.procs; exec ./MARKER 200' &
		echo \$! >secret.pid; ./public 200; wait"
	secret=$(<secret.pid)
	kt-script --comm public | grep -q "next_comm=MARKER next_pid=$secret "
	kt-script --comm public --format kt -z0 -o cut.data
	run -1 grep -qE "MARKER|$CGROUP" cut.data
	run -0 kt-script -i cut.data --show-task-events
	[[ $output == *'prev_comm=public '*'next_comm=[hidden] next_pid=-1 '* ]]
	[[ $output != *"pid=$secret "* && $output == *' parse+0x'* ]]

	kt-script --cgroup "$CGROUP" --format kt -z0 -o cut.data
	grep -q MARKER cut.data
	run -1 grep -q public cut.data
}

@test "another process's arguments and buffers stay out of a recording or a cut of the first" {
	need_root
	echo 'echo public >/dev/null' >first.sh
	kt-record -q -z0 --syscalls -e sched:sched_process_fork -- \
		sh -c 'env printf %s MARKER >/dev/null & dash first.sh; wait'
	grep -q MARKER trace.data
	kt-script --comm dash --format kt -z0 -o cut.data
	run -1 grep -q MARKER cut.data
	kt-script -i cut.data | grep -F '"public\n"'
	[[ $(stat -c %a trace.data cut.data) == $'600\n600' ]]

	start sh -c 'while :; do echo MARKER; sleep 0.01; done >/dev/null'
	kt-record -q -z0 --syscalls -o alone.data -- sh -c 'sleep 0.1; . ./first.sh'
	grep -q public alone.data
	run -1 grep -q MARKER alone.data
}

@test "a cut says what the recording selected, but not by which filter" {
	need_root
	kt-record -q --syscalls=write -e sched:sched_switch --filter 'next_comm != "MARKER"' sleep 0.01
	kt-script --comm sleep --format kt -z0 -o cut.data
	run -1 grep -q MARKER cut.data
	run -0 kt-script -i cut.data --header
	[[ $output == *'selected syscalls: write'* && $output == *'selected sched:sched_switch: [hidden]'* ]]
}

@test "--no-payload leaves the calls and their results, and no user memory" {
	need_root
	kt-record -q --syscalls -e syscalls:sys_enter_openat,syscalls:sys_enter_write -- \
		sh -c 'echo MARKER >MARKER.txt; exec cat MARKER.txt >/dev/null'
	kt-script | grep -q MARKER
	kt-script --no-payload --format kt -z0 -o bare.data
	run -1 grep -q MARKER bare.data
	calls() { kt-script --format jsonl "$@" | jq -c '[.event, .time, .ret, .args.fd, .args.count]'; }
	diff <(calls) <(calls -i bare.data)
}

@test "a tracepoint whose format is not understood loses its data in a cut" {
	echo 'field: nonsense' >format
	forge trace.data <<<$'tracepoint|a:b|format\nrun|alpha\ntask|1|1|app\nhit|0|4d41524b4552'
	run -0 --separate-stderr kt-script
	[[ $output == *'a:b: raw=4d41524b4552' && $stderr == *'line 1 of its format'* ]]
	kt-script --pid 1 --format kt -z0 -o cut.data
	run -1 grep -q MARKER cut.data
}

@test "repair in place keeps what was readable, and marks the trace" {
	forge_many trace.data 10000
	truncate -s "$(($(stat -c %s trace.data) / 2))" trace.data
	run -3 --separate-stderr kt-script -G
	local before=$output
	run -3 kt-script --format kt -o trace.data
	run -0 --separate-stderr kt-script -G
	[[ $output == "$before" && $stderr == *salvaged* ]]
	kt-script --format kt -o trace.data
	run -0 --separate-stderr kt-script -G
	[[ $stderr == *salvaged* ]]
}

@test "the input survives a rewrite that fails or is killed" {
	mkdir out
	forge_many out/trace.data 10000
	cp out/trace.data copy.data
	echo 'not a trace at all, and long enough to tell that it is not one' >foreign
	run -1 kt-script -i out/trace.data -i foreign --format kt -o out/trace.data
	cmp out/trace.data copy.data

	mkfifo pipe
	start kt-script -i out/trace.data -i pipe --format kt -o out/trace.data
	# This returns once the first input has been read and the second is being opened.
	exec 7>pipe
	kill -KILL "$PID"
	wait "$PID" || true
	exec 7>&-
	cmp out/trace.data copy.data
}
