#!/usr/bin/env bats
# The command gets its signals and its input as it would without the recorder.
# shellcheck disable=SC2154 # $stderr is set by run
load common
load record

# start_counter [RECORDER]: sets $PID, which leads a process group.
start_counter() {
	rm -f out
	start setsid env --default-signal "${1:-kt-record}" -q "$WORKLOADS/signals" count >out
	eventually grep -q ready out
}

got_one_signal() {
	wait "$PID"
	[[ $(<out) == $'ready\n1' ]]
	kt-report --verify
}

@test "a signal reaches the command once, whether it went to the group or to the recorder" {
	for signal in INT TERM QUIT HUP USR1 RTMIN; do
		for sign in - ''; do
			start_counter
			kill -s "$signal" -- "$sign$PID"
			got_one_signal
		done
	done
}

@test "a signal to every process that looks like the recorder is passed on" {
	need pidof pgrep
	cp "$KT_BUILD/kt-record" recorder-$$
	start_counter "$PWD/recorder-$$"
	is_alone() { [[ $(pidof "$PWD/recorder-$$") == "$PID" && $(pgrep -f "recorder-$$") == "$PID" ]]; }
	eventually is_alone
	kill -TERM "$PID"
	got_one_signal
}

@test "nothing of the recorder outlives it, even after SIGKILL" {
	start setsid kt-record -q sleep 100
	eventually test -s trace.data
	kill -KILL "$PID" "$(pgrep -P "$PID")"
	session_is_over() { [[ $(ps -L -o state= -s "$PID") != *[DRST]* ]]; }
	eventually session_is_over
}

@test "SIGQUIT and SIGUSR1 finish a trace that has no command" {
	start sleep 100
	for signal in QUIT USR1; do
		rm -f trace.data
		start_recorder -p "${STARTED[0]}"
		kill -s "$signal" "$RECORDER"
		wait "$RECORDER"
		kt-report --verify
	done
}

@test "each run of --repeat reads a file from where the first found it" {
	seq 1000 >in
	[[ $(kt-record -q --repeat 3 wc -l <in | xargs) == "1000 1000 1000" ]]
	[[ $({ read -r && kt-record -q --repeat 2 wc -l; } <in | xargs) == "999 999" ]]
}

@test "--repeat warns of a pipe only if it carries data" {
	mkfifo pipe
	exec 8<>pipe
	run -0 kt-record -q --repeat 2 true <&8
	[[ -z $output ]]
	echo line >&8
	run -0 --separate-stderr kt-record -q --repeat 3 true <&8
	[[ $stderr == *"standard input is a pipe"* && $stderr != *$'\n'* ]]
}
