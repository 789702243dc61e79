#!/usr/bin/env bats
# -D and --control: what a pause leaves out, and what the views make of it.
# shellcheck disable=SC2016,SC2153,SC2154 # variables of jq, of inner shells, of record.bash and of run
load common
load record

setup() {
	common_setup
	need_root
	mkfifo ctl ack
	export PATH=$WORKLOADS:$PATH
}

# controlled SCRIPT OPTIONS...: records a shell script, in which `tell COMMAND` waits for its ack.
controlled() {
	kt-record -q --control fifo:ctl,ack "${@:2}" -- \
		bash -c 'exec 7>ctl 8<ack; tell() { echo "$1" >&7; read -r -u 8; }; '"$1"
}

# Fails if anything that was measured reaches into a pause.
nothing_is_in_a_pause() {
	json_is "$(events --show-{lost,switch}-events)" '
		map(select(.type == "pause") | [.time, .time + .duration]) as $pauses |
		($pauses | length > 0) and all(.[] | select(.type != "pause");
			(if .event == "off-cpu" then [.time - .period, .time] else [.time, .time + (.duration // 0)] end) as [$first, $last] |
			.type != "lost" and all($pauses[]; $last <= .[0] or $first >= .[1]))'
}

@test "a pause covers every capture, and tasks and mappings are followed through it" {
	controlled 'round() { repeat write $1; repeat nap $2; "$WORKLOADS/sdt/args"; signals handled; spin 20; }
		round 100 1; tell enable; round 30 2; tell disable; round 50 1; tell enable; repeat write 7' \
		-D -1 -g --syscalls=write -e 'cpu-clock,syscalls:sys_enter_write,func:nap,sdt_test:text' --sched \
		-x "$WORKLOADS/repeat" -x "$WORKLOADS/sdt/args"
	nothing_is_in_a_pause
	all=$(events --show-task-events)
	json_is "$all" 'def count(f): map(select(f)) | length;
		count(.type == "syscall" and .comm == "repeat") == 37 and
		count(.type == "tracepoint" and .comm == "repeat") == 37 and count(.type == "call") == 2 and
		count(.exec and .comm == "spin") == 3 and count(.type == "exit" and .comm == "spin" and .status == 0) == 3'
	for pair in sample:spin sdt:args signal:signals; do
		json_is "$all" "map(select(.type == \"${pair%:*}\" and .comm == \"${pair#*:}\").pid) | unique | length == 1"
	done
	json_is "$(report)" '.lost == 0 and .throttled == 0 and .complete and .paused > 100e6'
}

@test "a program that started in a pause has its names after it" {
	controlled 'mkfifo gate; threads 1 100 <>gate >ready & until [[ -s ready ]]; do sleep 0.01; done
		tell enable; echo >gate; wait' -D -1 -g -e cpu-clock
	json_is "$(report --comm latecomer -s sym --no-children)" '.events[0].rows[0].sym == "late_work"'
}

@test "paused time is in no total: not a wait, not a call, not the wall time" {
	controlled 'sleep 100 & sleep 0.1; tell disable; sleep 1.2; tell enable; sleep 0.1; kill $!; wait' \
		--sched --syscalls -e dummy
	nothing_is_in_a_pause
	paused=$(report | jq .paused)
	((paused >= 1200000000))
	# The long sleep's life is its states and the pause.
	pid=$(events --event clock_nanosleep | jq 'map(select(.ret == null))[0].pid')
	life=$(events --show-task-events --pid "$pid" | jq 'map(select(.type == "fork" or .type == "exit").time) | .[1] - .[0]')
	json_is "$(report --processes)" ".processes[] | select(.pid == $pid) | .wall == $life - $paused"
	json_is "$(report --states --pid "$pid")" ".states[0] | .running + .runnable + .blocked + $paused - $life | . > -1e6 and . < 200e6"
	json_is "$(events --pid "$pid" --event wait | jq 'map(select(.cause == "sleep"))')" \
		'map([.unfinished, .began_earlier, .waker.comm]) == [[true, null, null], [null, true, "bash"]]'
	json_is "$(report --span clock_nanosleep)" '.spans[0] | .count == 2 and .unmatched == 1'
	kt-report --summary | grep -q ' s in which the recording was paused'
}

@test "a span that crosses a pause is unmatched" {
	controlled 'span() { umask 22; "$@"; cd .; }; span true; span tell disable; tell enable
		umask 22; tell disable; tell enable; cd .; span true' -e umask,chdir
	json_is "$(report --span umask..chdir)" '.spans | (map(.count) | add) == 2 and (map(.unmatched) | add) == 3'
}

@test "--off-cpu leaves a pause out of a sleep" {
	controlled 'sleep 100 & sleep 0.1; tell disable; sleep 0.3; tell enable; kill $!; wait' --off-cpu
	nothing_is_in_a_pause
	json_is "$(events --comm sleep --event off-cpu)" 'any(.period > 50e6)'
}

@test "-D waits, and ranges stop the command as perf does" {
	kt-record -q -D 0.2s -e cpu-clock -- spin 400
	json_is "$(report)" '.paused >= 200e6'
	nothing_is_in_a_pause
	run -143 kt-record -q --repeat 2 -D 0-100,300-400 -e cpu-clock -- spin 100000
	json_is "$(events --show-lost-events)" 'map(select(.type == "pause" and (.unfinished | not)).run) == [1, 2]'
	nothing_is_in_a_pause
	run -0 kt-record -D -1 -e cpu-clock -- spin 20
	[[ $output == *"never end"*"0 events, 0 lost"* ]]
}

@test "a pause that spans rotated files is counted once, and each file knows of it" {
	mkdir parts
	controlled 'spin 20; tell disable; for count in 1 2; do
			tell snapshot; until files=(parts/t.*) && [[ -e ${files[count - 1]} ]]; do sleep 0.05; done
			sleep 0.1
		done; tell enable; spin 20' --switch-output -o parts/t -e cpu-clock --sched
	kt-script -i parts --format kt -o trace.data
	nothing_is_in_a_pause
	sum=$(events --show-lost-events | jq 'map(select(.type == "pause").duration) | add')
	json_is "$(report -i parts)" ".paused == $sum"
	json_is "$(for file in parts/*; do report -i "$file"; done | jq -s 'map(.paused)')" "length == 3 and all(. > 0) and add == $sum"
}

@test "-p: a call that began in a pause is not taken for one from before the recording" {
	mkfifo gate
	start bash -c 'read -r <>gate; echo enable >ctl; read -r <ack; umask 22; echo stop >ctl; read -r <>gate'
	start_recorder -q -D -1 --control fifo:ctl,ack --syscalls -p "$PID"
	echo >gate
	wait "$RECORDER"
	nothing_is_in_a_pause
	json_is "$(events)" 'any(.event == "umask") and all(.began_earlier | not)'
}

@test "--control fd: answers as perf does, byte for byte" {
	need perf
	exec 7<>ctl 8<>ack
	for recorder in "unshare -m perf record -B" kt-record; do
		# shellcheck disable=SC2086 # several words
		start $recorder -e cpu-clock -D -1 --control fd:7,8 -- sleep 100 2>messages
		for command in ping enable 'disable nothing' evlist snapshot disable stop; do
			echo "$command" >&7
			timeout 60 head -c 5 <&8
		done >"acks.${recorder##* }"
		wait_status "$PID"
		((status == 143))
		grep -q 'cpu-clock$' messages
	done
	cmp acks.-B acks.kt-record
	kt-report --verify
}

@test "commands may come together, end in a NUL or be nonsense, and their writer may leave" {
	run -0 --separate-stderr kt-record --control fd:7,8 -e cpu-clock -- sleep 0.2 \
		7< <(printf 'disable\0bogus\n\n enable \r\nping') 8>acks
	[[ $stderr == *"'bogus' is ignored"* && $(tr -d '\0' <acks | grep -c ack) == 4 ]]
}

@test "a wrong -D or --control is refused before the command runs" {
	touch plain
	while IFS='|' read -r option value cause; do
		run -125 kt-record "$option" "$value" -- touch ran
		[[ $output == *"$cause"* && ! -e ran && ! -e trace.data ]]
	done <<-'END'
		-D|-2|-D takes
		-D|30-20|rising order
		-D|10-30,20-40|rising order
		-D|10-20,|-D takes
		--control|ctl|takes fifo:
		--control|fifo:ctl,|takes fifo:
		--control|fifo:missing|mkfifo
		--control|fifo:plain|not a FIFO
		--control|fifo:ctl,ctl|two FIFOs
		--control|fd:99|not open for reading
	END
}
