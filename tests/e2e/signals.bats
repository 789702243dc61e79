#!/usr/bin/env bats
# Signals and deaths in a recording of syscalls.
# shellcheck disable=SC2016 # jq's variables
load common

setup() {
	common_setup
	need_root
	ulimit -c 0
	SIGNALS=$WORKLOADS/signals
}

of_type() {
	kt-script --format jsonl --show-task-events | jq -s "map(select(.type == \"$1\"))"
}

# bats test_tags=vm
@test "a crash shows its signal, address and stack, and each thread's death" {
	run -139 kt-record -q --syscalls -g -- "$SIGNALS" segv
	json_is "$(of_type signal)" 'length == 1 and (.[0] | .signal == 11 and .sender == null and
		.args == {si_signo: 11, si_code: 1, si_addr: "0x1230"} and .stack[0].sym == "crash")'
	json_is "$(of_type exit)" 'length == 2 and all(.signal == 11)'
	run -0 kt-script --strace
	[[ $output == *" --- SIGSEGV {si_signo=SIGSEGV si_code=SEGV_MAPERR si_addr=0x1230} ---"* ]]
	[[ $output == *" +++ killed by SIGSEGV"* ]]
	[[ $(kt-script --strace --event openat) != *+++* ]]
}

# bats test_tags=vm
@test "a signal that kills at once shows once, as itself, with its sender" {
	for way in term:15 kill:9 pipe:13; do
		number=${way#*:}
		run "-$((128 + number))" kt-record -q --syscalls=kill -- "$SIGNALS" "${way%:*}"
		json_is "$(of_type signal)" "length == 1 and (.[0] | .signal == $number and
			.args.si_code == 0 and .args.si_pid == .pid and .sender.tid == .pid)"
		json_is "$(of_type exit)" "length == 2 and all(.signal == $number and .core == false)"
	done
}

@test "only a signal that a task sent has a sender" {
	run -3 kt-record -q --syscalls=kill -- "$SIGNALS" handled
	json_is "$(of_type signal)" 'map([.event, .sender.pid == .args.si_pid, .sender != null]) ==
		[["SIGUSR1", true, true], ["SIGUSR2", true, true], ["SIGRT_2", true, true],
		 ["SIGALRM", true, false], ["SIGCHLD", true, true]]'
}

# bats test_tags=vm
@test "an ignored signal shows as such, with the stack only of a thread that caused its own" {
	kt-record -q --syscalls=kill -g -- "$SIGNALS" ignored
	json_is "$(of_type signal)" 'map([.event, .ignored, .sender.pid == .pid, (.stack | length > 1)]) ==
		[["SIGPIPE", 1, true, true], ["SIGCHLD", 1, false, false]] and .[1].args.si_status == 7'
	[[ $(kt-script --event SIGCHLD) == *' (ignored) ---'* ]]
}

@test "signals and exits agree with strace" {
	need strace
	# The lines of signals and exits, without the members that the two tools spell differently.
	# strace starts its command with a SIGSTOP and a SIGCONT, which it does not show.
	words() {
		sed -nE '/^--- SIG(STOP|CONT)/d; /^(---|\+\+\+) /{s/ from [^ ]*//; s/[{},]//g; s| /\*[^*]*\*/||g
			s/ si_timerid=[^ ]*//; s/si_ptr=NULL/si_ptr=0x0/; s/ si_[us]time=[0-9]*//g; p}'
	}
	for way in handled ignored segv term pipe; do
		rm -f log.*
		run kt-record -q --syscalls=kill -- strace -ff -e trace=none -o log "$SIGNALS" "$way"
		for log in log.*; do
			kt-script --strace --tid "${log#log.}" | cut -d ' ' -f 2- | words >ours
			words <"$log" | diff - ours
			[ -s ours ]
		done
	done
}

@test "signals change no report and no verdict, and can be left out" {
	run -3 kt-record -q --syscalls -e signal=none -o without.data -- "$SIGNALS" handled
	run -3 kt-record -q --syscalls -- "$SIGNALS" handled
	[[ $(kt-script -i without.data) != *---* ]]
	[[ $(kt-report --format json) != *'"signals"'* ]]
	run -0 kt-report --baseline without.data
	[[ $output != *signals* ]]
	[ "$(kt-script --event SIGCHLD --where 'si_status == 7' | wc -l)" = 1 ]
}

@test "with --sched too, an exec keeps its argv and an exit its status" {
	run -3 kt-record -q --full -- "$SIGNALS" handled
	json_is "$(of_type comm)" 'any(.argv[1] == "handled")'
	json_is "$(of_type exit)" 'map(.status) == [7, 3]'
}

# bats test_tags=vm
@test "attaching to a hung process shows its call at once, decoded and with its stack" {
	mkfifo fifo
	start cat fifo
	hung=$PID
	in_open() { grep -q 'wait_for_partner\|fifo_open' "/proc/$hung/wchan"; }
	eventually in_open
	start kt-record -q --syscalls -g -p "$hung"
	is_told() { kt-script 2>/dev/null | grep -q '<pending>'; }
	eventually is_told
	kill -INT "$PID"
	wait "$PID"
	json_is "$(kt-script --format jsonl | jq -s .)" 'map(.type) == ["syscall_pending", "syscall"] and
		all(.args.filename == "fifo" and .began_earlier and (.stack | length > 2) and .stack_cut == null)'
	need strace
	start strace -p "$hung" -o log
	eventually grep -qs O_RDONLY log
	[[ $(kt-script --strace --max-events 1) == *"$(sed 's/.*AT_FDCWD//' log)"* ]]
}

@test "-e signal= picks signals as strace does, and -e trace=none leaves only those" {
	run -3 kt-record -q -e trace=none -e signal=usr1,SIGRT_2,14 -- "$SIGNALS" handled
	json_is "$(of_type signal)" 'map(.event) == ["SIGUSR1", "SIGRT_2", "SIGALRM"]'
	json_is "$(of_type exit)" 'map(.status) == [7, 3]'
	json_is "$(of_type syscall)" 'length == 0'
	run -3 kt-record -q --syscalls=kill -e 'signal=!CHLD,USR1' -- "$SIGNALS" handled
	json_is "$(of_type signal)" 'map(.event) == ["SIGUSR2", "SIGRT_2", "SIGALRM"]'
	run -125 kt-record --syscalls -e signal=SEGFAULT true
	[[ $output == *"no signal is called 'SEGFAULT'"* ]]
}
