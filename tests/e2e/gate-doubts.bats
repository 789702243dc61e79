#!/usr/bin/env bats
# Every flag, cause of loss and note that a trace can carry, and whether the gate passes with it.
# shellcheck disable=SC2030,SC2031 # a helper reads the $output of the test that calls it

load common
load gate

setup() {
	common_setup
	runs good 4 run "$PARSE"
}

# With "flawed" on either side.
passes() {
	kt-report --baseline good -i flawed --fail-above 5
	kt-report --baseline flawed -i good --fail-above 5
}

# undecided BASELINE NEW REASON OPTION...
undecided() {
	run -5 kt-report --baseline "$1" -i "$2" --fail-above 5 "${@:4}"
	[[ $output == *"$3"*'Next: mend '* ]]
}

# doubted REASON OPTION...: with "flawed" on either side.
doubted() {
	undecided good flawed "$@"
	undecided flawed good "$@"
}

@test "gate: each flag of a run" {
	runs flawed 4 "run flags=$((1 | 2 | 4 | 8 | 32 | 64))" "$PARSE"
	passes
	local flag reason options
	while IFS='|' read -r flag reason options; do
		runs flawed 4 "run flags=$flag" "$PARSE"
		# shellcheck disable=SC2086 # several words, or none
		doubted "$reason" $options
	done <<-'END'
		1|names of running tasks|--comm app
		2|mappings of running tasks|--dso app
		4|names of cgroups|--where pid>0
		16|system-wide|
		64|without payloads|--where pid>0
		128|cut by a filter|
		65536|does not know|
	END
}

@test "gate: each flag of a source" {
	runs flawed 4 'run events=cpu-clock/flat' "$PARSE"
	run -0 passes
	[[ $output == *"cost of recording: 'kt-record -g' and 'kt-record'"* ]]
	runs flawed 4 'run source_flags=4' "$PARSE"
	doubted 'not the same on both sides'
	runs flawed 4 'run source_flags=65536' "$PARSE"
	doubted 'does not know'
	runs flawed 4 'run source_flags=8' "$PARSE"
	doubted 'cpu-clock without the kernel'
	runs good 4 'run source_flags=8' "$PARSE"
	passes
	runs good 4 'run events=a:b/hits' 'hit n=10'
	runs flawed 4 'run events=a:b/hits source_flags=2' 'hit n=10'
	doubted 'not the same on both sides'
}

@test "gate: each flag of an event, and each cause of loss" {
	runs flawed 4 run "$PARSE flags=$((1 | 2 | 8 | 16))"
	passes
	runs flawed 4 run "$PARSE" 'hit flags=65536'
	doubted 'does not know'
	for cause in 0 1 2 3 4 5 99; do
		runs flawed 4 run "$PARSE" "lost cause=$cause"
		doubted 'events were lost'
	done
}

@test "gate: notes on names and rates are harmless" {
	local note notes=()
	while read -r note; do
		notes+=("note text=${note// /%20}")
	done <<-'END'
		sampling at 1000 Hz, not 4000: kernel.perf_event_max_sample_rate allows no more
		cpu-clock is sampled every 10000 ns, the kernel's shortest period
		recording with -F 1000: the locked-memory limit leaves 64 KiB for each CPU's buffer
		no PMU here samples cycles, so the default event fell back to cpu-clock
		recording user space only: kernel.perf_event_paranoid is 2
		func:f in /bin/app gets its entry only: it has no return
		no names for /bin/app, only offsets: it was deleted
		no names for the kernel: its addresses are hidden
		some names of app are unverified: other memory was mapped over its code
		some binaries were recorded without a build-id; their names are unverified
		the kernel was recorded without a build-id; its names are unverified
		skipping the symbols of /bin/app: they are malformed
		ignoring the debug file /bin/app.debug: it is of another build
		no source lines for /bin/app: it has none
		incomplete debug information for /bin/app: a file is missing
		no Python frames for /bin/python: it is 3.9, and kt reads CPython 3.11 to 3.14
		Java frames have no names; run java with -XX:+PreserveFramePointer
		some JIT code is named by a perf map that was written over 10 s later
		names of JIT code come from /tmp/perf-1.map, which may be of another run
		dumped at the end of the recording
	END
	runs flawed 4 run "$PARSE" "${notes[@]}"
	passes
}

@test "gate: a note that narrows a recording must be in every run" {
	local note
	for note in 'selected CPUs: 0' 'cycles:H counts guests too: its PMU cannot leave them out' \
		"without tracefs, this kernel may skip a syscall's entry and exit, and so on"; do
		runs flawed 4 "run note=${note// /%20}" "$PARSE"
		doubted "$note"
		cp flawed twin
		kt-report --baseline flawed -i twin --fail-above 5
	done
}

@test "gate: any other note never passes, on both sides or after a cut" {
	local note
	while read -r note; do
		runs flawed 4 "run note=${note// /%20}" "$PARSE"
		undecided flawed flawed "$note"
	done <<-'END'
		the kernel gives no samples, tracepoints or mappings of su or its children, since it is set-user-ID
		cycles is not recorded on CPU 3: that kind of core lacks it
		sdt_a:b in /bin/app may not fire, as the kernel may not reach its semaphore: it is read-only
		func:f is also inlined, and those calls are not seen
		func:f in /bin/app is not probed: it is too short
		there are 3 more such notes on functions; -v shows them
		further warnings are left out
		what only a later kt says
	END
	kt-script -i flawed --comm app --format kt -o cut
	undecided cut cut 'events are missing'
	runs flawed 4 run "$PARSE" 'note text=news'
	doubted news
	kt-script -i flawed --comm app --format kt -o cut
	undecided cut cut 'events are missing'
	runs flawed 4 run "$PARSE" 'note text=no%20names%20for%20app'
	kt-script -i flawed --comm app --format kt -o cut
	kt-report --baseline cut -i cut --fail-above 5
}

@test "gate: a part of a recording never passes, unless it is the whole" {
	for part in 'part=1 continued=1' 'part=2' 'part=1 after=100ms'; do
		runs flawed 4 "run $part" "$PARSE"
		doubted 'only a part'
	done
	runs flawed 4 'run part=1' "$PARSE"
	passes
}

@test "gate: pauses and recordings without a command must be equally long" {
	runs flawed 4 run "$PARSE" 'pause at=400ms for=100ms'
	doubted paused
	runs good 4 run "$PARSE" 'pause at=400ms for=50ms'
	doubted 'time paused: '
	runs good 4 run "$PARSE" 'pause at=400ms for=100ms'
	run -0 passes
	[[ $output == *'warning: both sides were paused'* ]]

	runs good 4 'run status=-1' "$PARSE" 'running at=1s for=1s'
	runs flawed 4 'run status=-1' "$PARSE" 'running at=1s for=3s'
	doubted 'how long they recorded'
	runs flawed 4 'run status=-1' "$PARSE" 'running at=1s for=1010ms'
	passes
}

@test "gate: real recordings without the kernel, on some CPUs, delayed or cut to a window" {
	need_root
	local app=(--repeat 2 -e cpu-clock -- "$WORKLOADS/phases" time 40)
	kt-record -q -o good "${app[@]}"
	kt-record -q -o flawed -C 0 "${app[@]}"
	doubted 'selected CPUs: 0'
	kt-record -q -o flawed -D 10 "${app[@]}"
	doubted paused
	kt-record -q -o flawed --switch-output=100ms -e cpu-clock -- "$WORKLOADS/phases" time 250
	parts=(flawed.*)
	undecided good "${parts[0]}" 'only a part'
	(($(</proc/sys/kernel/perf_event_paranoid) == 2)) || return 0
	enter_user_dir good
	as_user kt-record -q -o flawed --repeat 2 -e cpu-clock -- sh -c :
	doubted 'without the kernel'
}

@test "gate: a command that was cut off, and a target that was timed by sleep" {
	need_root
	local app=(--repeat 2 -e cpu-clock -- "$WORKLOADS/phases" time)
	kt-record -q -o good "${app[@]}" 40
	run -143 kt-record -q -o flawed -D 0-100 "${app[@]}" 60000
	undecided flawed flawed 'the recording ended before the command did'

	start "$WORKLOADS/phases" time 60000
	kt-record -q -o good -e cpu-clock -p "$PID" -- sleep 0.1
	kt-record -q -o flawed -e cpu-clock -p "$PID" -- /bin/sleep 0.6
	doubted 'how long they recorded'
	# The length of any other command, and of a sleep that is the target, is the program's doing.
	kt-record -q -o good -e cpu-clock -p "$PID" -- sh -c 'sleep 0.1'
	kt-record -q -o flawed -e cpu-clock -p "$PID" -- sh -c 'sleep 0.3'
	run -5 kt-report --baseline good -i flawed --fail-above 5
	[[ $output != *'how long'* ]]
	kt-record -q -o good -e cpu-clock -- sleep 0.01
	kt-record -q -o flawed -e cpu-clock -- sleep 0.1
	run -5 kt-report --baseline good -i flawed --fail-above 5
	[[ $output != *'how long'* ]]
}

@test "gate: work that moved into the background" {
	need_sampling
	# shellcheck disable=SC2016 # for the inner shell
	local app=(--repeat 2 -e cpu-clock -- sh -c '"$0" time 20; sleep "$1" >/dev/null 2>&1 3>&- & $2')
	kt-record -q -o good "${app[@]}" "$WORKLOADS/phases" 0 wait
	kt-record -q -o flawed "${app[@]}" "$WORKLOADS/phases" 5 true
	run kt-report --baseline good -i flawed --fail-above 1000
	[[ $status == 5 && $output == *'leaves more processes running'* ]]
	run kt-report --baseline flawed -i good --fail-above 1000
	[[ $output != *'leaves more'* ]]
}
