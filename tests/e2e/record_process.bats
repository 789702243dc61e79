# kt-record as a process: its command, signals, output file, privileges and faults.
load common
load record

@test "the exit status is the command's" {
	run -7 kt-record sh -c 'exit 7'
	[[ $output == *" lost, "*" written to trace.data" ]]
	run -139 kt-record -q sh -c 'kill -SEGV $$'
	[[ -z $output ]]
	kt-report --verify
}

@test "a command that cannot run leaves the old trace alone" {
	echo old >trace.data
	touch plain
	printf '#!/no/such/shell\n' >orphan
	chmod +x orphan
	run -127 kt-record no-such-command
	run -126 kt-record ./plain
	run -126 kt-record ./home
	run -127 kt-record ./orphan
	[[ $output == *interpreter* && $(<trace.data) == old && ! -e trace.data.old ]]
	kt-record true
	[[ $(<trace.data.old) == old && $(stat -c %a trace.data) == 600 && $(ls -A) != *.kt-* ]]
}

@test "the command keeps its stdin, signals, limits and priority, and gets no descriptor of ours" {
	# Each looks at itself: a shell in between would block signals while it forks.
	look() {
		"$@" ls /proc/self/fd
		env --block-signal=USR2 "$@" grep -E '^Sig(Blk|Ign)' /proc/self/status |
			while read -r name mask; do
				# Signals 32 and 33 belong to the C library, which sets them up for threads.
				echo "$name $((0x$mask & ~(3 << 31)))"
			done
		"$@" grep 'open files' /proc/self/limits
		"$@" nice
		echo input | "$@" cat
	}
	ulimit -S -n 900
	trap '' USR1
	look >plain
	look kt-record -q -g -- >traced
	diff plain traced
}

@test "only -o- puts the trace on stdout, and then the command's output goes to stderr" {
	[[ $(kt-record -q echo hello | cat) == hello && -s trace.data ]]
	kt-record -q -o- echo hello 2>said | cat >piped.data
	[[ $(<said) == hello ]]
	kt-report --verify -i piped.data
	kt-record -q -o /dev/stdout echo hello >named.data
	kt-report --verify -i named.data
}

@test "a terminal gets no binary" {
	need script
	run -125 script -qec 'kt-record -o- touch ran' /dev/null
	[[ $output == *terminal* && ! -e ran ]]
}

@test "SIGINT and SIGTERM finish the trace" {
	for signal in INT TERM; do
		rm -f trace.data
		start_recorder env --default-signal "$WORKLOADS/spin" 100000
		has_samples() { (($(samples_of parse) > 0)); }
		eventually has_samples
		kill -"$signal" "$RECORDER"
		wait_status "$RECORDER"
		((status == 128 + $(kill -l "$signal")))
		json_is "$(report)" '.complete'
	done
}

@test "a command that handles the signal keeps its own status" {
	start_recorder bash -c 'trap "exit 9" TERM; : >armed; while :; do sleep 0.05; done'
	eventually test -e armed
	kill -TERM "$RECORDER"
	wait_status "$RECORDER"
	((status == 9))
}

# bats test_tags=vm
@test "after SIGKILL all up to the last flush is read, with names" {
	need_root
	for level in 0 3; do
		rm -f trace.data
		start_recorder "-z$level" -g -e syscalls:sys_enter_lseek "$WORKLOADS/repeat" tick 100000 >ticks
		has_flushed() { (($(kt-script -F event | grep -c lseek) >= 40)); }
		eventually has_flushed
		child=$(pgrep -P "$RECORDER")
		kill -KILL "$RECORDER" "$child"
		wait_status "$RECORDER"
		run -3 --separate-stderr kt-script --format jsonl
		# shellcheck disable=SC2154 # set by run
		[[ $stderr == *"cut short"* ]]
		json_is "$(jq -s . <<<"$output")" 'length >= 40 and map(.args.offset) == [range(length)]
			and all(.stack | any(.sym == "main"))'
	done
}

@test "SIGKILL at any moment leaves a readable trace or none, and no held command" {
	RANDOM=5
	for _ in {1..12}; do
		rm -f trace.data
		start kt-record -g "$WORKLOADS/spin" 150
		sleep "0.$(printf %03d $((RANDOM % 20 * RANDOM % 20)))"
		children=$(pgrep -P "$PID" || true)
		kill -KILL "$PID" || true
		wait_status "$PID"
		for child in $children; do
			eventually is_gone "$child"
		done
		if [[ -s trace.data ]]; then
			run kt-report
			((status == 3 || status == 0))
		fi
	done
}

@test "a full disk gives a clear error and a readable trace" {
	need_root
	mkdir small
	run -125 unshare --mount sh -c "mount -t tmpfs -o size=20k none small
		kt-record -z0 -g -o small/t.data $WORKLOADS/spin 100000
		status=\$?; cp small/t.data trace.data; exit \$status"
	[[ $output == *"small/t.data: No space left on device"* ]]
	run -3 --separate-stderr kt-report
	[[ $output == *parse* ]]
}

@test "a limit on file size is an error, not a signal" {
	run -125 prlimit --fsize=2000 kt-record -z0 -g "$WORKLOADS/spin" 100000
	[[ $output == *"File too large"* ]]
}

@test "a reader that leaves ends the recording quietly" {
	set -o pipefail
	kt-record -o- "$WORKLOADS/spin" 100000 2>said | kt-script -i- 2>>said | head -n 3 >three
	[[ $(wc -l <three) == 3 && ! -s said ]]
	kt-record -o- sleep 1000 2>said | head -c 1 >/dev/null
	[[ ! -s said ]]
}

@test "a live pipe of 2000 threads reads as the saved file does" {
	set -o pipefail
	kt-record -o- sh -c "echo chatter; $WORKLOADS/spin 1 2000" | tee trace.data |
		kt-script -i- --show-task-events >live
	kt-script --show-task-events | cmp - live
	json_is "$(events --show-task-events)" 'map(select(.type == "exit")) | length >= 2000'
}

@test "output depends on the trace alone" {
	need_root
	cp "$WORKLOADS/spin" app
	kt-record -g -e cpu-clock,sched:sched_process_exec ./app 100
	kt-report >report
	kt-script >script
	rm app
	enter_user_dir trace.data
	as_user kt-report | cmp - "$BATS_TEST_TMPDIR/report"
	as_user kt-script | cmp - "$BATS_TEST_TMPDIR/script"
	grep -q ' parse+' "$BATS_TEST_TMPDIR/script"
}

@test "--repeat and --append add runs, after damage too" {
	kt-record --repeat 2 --label build=one "$WORKLOADS/spin" 30
	kt-record --append "$WORKLOADS/spin" 30
	json_is "$(report -s run)" '.complete and (.events[0].rows | length == 3)'
	[[ ! -e trace.data.old && $(kt-report --header-only | grep -c 'label *: build=one') == 2 ]]
	before=$(samples_of parse)
	truncate -s -9 trace.data
	kt-record --append "$WORKLOADS/spin" 30
	run -3 --separate-stderr report -s run
	json_is "$output" '.events[0].rows | length == 4'
	(($(samples_of parse) > before))
	echo precious >other
	run -125 kt-record --append -o other true
	[[ $output == *"not a kt trace"* && $(<other) == precious ]]
}

@test "two recorders at once each get everything, but do not share a file" {
	need_root
	start_threads 2 50
	start_recorder -e syscalls:sys_enter_getppid -p "$PID"
	run -125 kt-record --append true
	[[ $output == *"another kt-record"* ]]
	start kt-record -e syscalls:sys_enter_getppid -p "$PID" -o second.data
	eventually test -s second.data
	go
	wait "$RECORDER" "$PID"
	json_is "$(report)" '.events[0].samples == 100'
	json_is "$(report -i second.data)" '.events[0].samples == 100'
}

need_paranoid_2() {
	need_root
	(($(</proc/sys/kernel/perf_event_paranoid) == 2)) || skip "needs kernel.perf_event_paranoid at 2"
}

@test "an ordinary user profiles their own command, within any locked-memory limit" {
	need_paranoid_2
	enter_user_dir "$WORKLOADS/spin"
	# The kernel's allowance is for each user, so tests that run meanwhile must not share it.
	export USER_ID=$((60600 + $$ % 500))
	for limit in 8388608 0; do
		run -0 as_user prlimit --memlock="$limit" kt-record -g ./spin 100
		[[ $(grep -c 'user space only' <<<"$output") == 1 ]]
		json_is "$(report --no-children)" '.events[0].rows | .[0].sym == "parse" and all(.dso != "[kernel.kallsyms]")'
	done
	run -0 as_user kt-record -m 64M ./spin 10
	[[ $output == *"shrunk"*"locked-memory"* ]]
}

@test "a refusal names its cause, the value and the fix" {
	need_paranoid_2
	start sleep 100
	enter_user_dir
	run -125 as_user kt-record -a true
	[[ $output == *"perf_event_paranoid is 2"*CAP_PERFMON*"to 0"* ]]
	run -125 as_user kt-record -e cpu-clock:k true
	[[ $output == *"perf_event_paranoid is 2"*"to 1"* ]]
	run -125 as_user kt-record -p "$PID" true
	[[ $output == *"belongs to user 0"* ]]
	run -125 as_user kt-record -e sched:sched_switch true
	[[ $output == *"run as root"* ]]
	run -125 as_user kt-record -o /proc/version/x true
	[[ $output == *"cannot create /proc/version/x"* ]]
}

@test "a seccomp filter is named as the cause" {
	run -125 "$WORKLOADS/no_perf" kt-record true
	[[ $output == *seccomp*perf_event_open* && $output != *paranoid* ]]
}

@test "the limit on descriptors is raised where it can be, and named where not" {
	start_threads 100 0
	prlimit --nofile=64:4096 kt-record -p "$PID" true
	run -125 prlimit --nofile=64:64 kt-record -p "$PID" true
	[[ $output == *"open files is 64"*"ulimit -n"* ]]
}

# bats test_tags=vm
@test "Debian's paranoid level 3 is named" {
	need_vm
	enter_user_dir
	run -125 as_user kt-record true
	[[ $output == *"perf_event_paranoid is 3"*"to 2"* ]]
	run -125 setpriv --bounding-set -sys_admin kt-record true
	[[ $output == *"perf_event_paranoid is 3"*CAP_SYS_ADMIN* ]]
}

@test "the closing line counts the events that the readers show, over all runs" {
	run -0 kt-record --repeat 2 -e cpu-clock "$WORKLOADS/spin" 30
	[[ $output == *"2 runs, $(kt-script | wc -l) events, "* ]]
	run -0 kt-record -e cpu-clock -c 1000000000000 true
	[[ $output == *": 0 events, "* ]]
}

@test "a value that is parted from its option is not taken for the command" {
	run -125 kt-record -z 5 true
	[[ $output == *'write -z5'* ]]
	run -125 kt-record --syscalls openat,close true
	[[ $output == *'write --syscalls=openat,close'* ]]
	run -127 kt-record -z no-such-command
	run -127 kt-record -z -- 5
	mkdir bin
	ln -s "$(type -P true)" bin/5
	PATH=$PWD/bin:$PATH kt-record -z 5
}

@test "a label's key is given once" {
	run -125 kt-record --label a=1 --label a=2 true
	[[ $output == *"--label a is given twice"* ]]
	kt-record --label ab=1 --label a=2=3 --label abc= true
	json_is "$(kt-report --header-only --format json)" '.runs[0].labels == {ab: "1", a: "2=3", abc: ""}'
}

@test "a glob selects the counters that --list shows for it" {
	kt-record -e '*-clock:u,page-*,page-faults' true
	json_is "$(report)" '[.events[].name] == ["cpu-clock:u", "task-clock:u", "page-faults"]'
	run -125 kt-record -e 'nothing-*' true
	[[ $output == *"no event matches"* ]]
}

@test "--list finds a plain word anywhere in a syscall's name" {
	run -0 kt-record --list fstat
	grep -qE '^newfstatat +\[syscall\]' <<<"$output"
	run -0 kt-record --list 'fstat*'
	run -1 grep '^newfstatat' <<<"$output"
}

@test "a group in braces is refused with the way to write it" {
	run -125 kt-record -e '{cpu-clock,page-faults}:S' true
	[[ $output == *"leave out the braces"* && ! -e trace.data ]]
}
