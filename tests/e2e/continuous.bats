#!/usr/bin/env bats
# A recording that is left running: --keep, --dump-on and --switch-output.
# shellcheck disable=SC2016 # jq's variables, and those of inner shells
load common
load record

setup() {
	common_setup
	need_root
	export PATH=$WORKLOADS:$PATH
	shopt -s nullglob
}

# The recorder's command would outlive it.
teardown() {
	[[ -z ${RECORDER:-} ]] || mapfile -t -O "${#STARTED[@]}" STARTED < <(pgrep -P "$RECORDER")
	common_teardown
}

finished() {
	local files=(trace.data.[0-9]*)
	echo "${#files[@]}"
}

has_finished() {
	(($(finished) >= $1))
}

are_whole() {
	local file
	for file; do
		kt-report -i "$file" --verify >/dev/null
	done
}

# offsets FILE...: those of the workload `repeat seek`, with each file read on its own.
offsets() {
	local file
	for file; do
		kt-script -i "$file" --event lseek --comm repeat --format jsonl
	done | grep -v '"interim":true' | grep -oP '"offset":\K\d+(?=[,}])'
}

# reason FILE: why the dump says it was made.
reason() {
	kt-script -i "$1" --header | grep -oP '^# note *: \Kdumped .*'
}

wall_of() {
	report -i "$1" --summary | jq '.summary[] | select(.name == "wall") | .time'
}

# launch OPTIONS...: sets $RECORDER. Its messages go to "said", and the command's output to "printed".
launch() {
	start kt-record "$@" >printed 2>said
	RECORDER=$PID
}

# launch_script SCRIPT OPTIONS...: returns once the script has started. `hold` waits for `release`.
launch_script() {
	mkfifo gate
	exec 8<>gate
	launch "${@:2}" -- bash -c 'hold() { read -r <&8; }; touch started; '"$1"
	eventually test -e started
}

release() {
	echo >&8
}

# ask: sends SIGUSR2, waits for its file, and sets $FILE.
ask() {
	local before
	before=$(finished)
	kill -USR2 "$RECORDER"
	eventually has_finished $((before + 1))
	local files=(trace.data.[0-9]*)
	FILE=${files[-1]}
}

# is_asleep COMM: whether that child of the script is blocked on the gate.
is_asleep() {
	local pid
	pid=$(pgrep -x "$1" -P "$(pgrep -d, -P "$RECORDER")") &&
		[[ /proc/$pid/fd/3 -ef gate && $(<"/proc/$pid/stat") == *") S "* ]]
}

# Rotation.

@test "rotation by time, size and signal loses and doubles nothing, and each file is whole" {
	for how in 100ms 8K signal; do
		rm -f trace.data* stop
		launch -e lseek --switch-output=$how -- repeat seek 0 20
		if [[ $how == signal ]]; then
			eventually test -s trace.data
			ask && ask && ask
		fi
		eventually has_finished 3
		touch stop
		wait "$RECORDER"
		[[ ! -e trace.data ]]
		are_whole trace.data.*
		offsets trace.data.* | cmp - <(seq 0 $(($(<printed) - 1)))
		grep -q "$(<printed) events, 0 lost, .* written to $(finished) files" said
	done
}

@test "a file is cut near the size that was asked for, and an idle recording rotates on time" {
	kt-record -q -e lseek --switch-output=16K -- repeat seek 40000 100
	local files=(trace.data.*)
	((${#files[@]} > 2))
	stat -c %s "${files[@]::${#files[@]}-1}" | awk '$1 < 16384 { exit 1 }'
	(($(stat -c %s "${files[@]}" | sort -n | sed -n "$((${#files[@]} / 2 + 1))p") < 32768))

	rm trace.data.*
	launch_script hold -e dummy --switch-output=100ms
	eventually has_finished 3
}

@test "--switch-max-files removes the oldest files of its own, and no others" {
	echo earlier >trace.data.2001010100000000
	launch_script hold -e dummy --switch-output --switch-max-files 2
	ask
	local replaced=$FILE
	echo mine >mine && mv mine "$replaced"
	ask
	local second=$FILE
	ask
	release
	wait "$RECORDER"
	[[ $(<trace.data.2001010100000000) == earlier && $(<"$replaced") == mine ]]
	[[ ! -e $second && -e $FILE && $(finished) == 4 ]]
}

@test "files are still made after the capabilities are dropped, in another user's folder" {
	mkdir -m 700 theirs && chown 65534 theirs
	kt-record -q -e dummy --switch-output=100ms -o theirs/day.data -- sleep 0.3
	kt-record -q -e dummy --keep 1s -o theirs/last.data -- true
	local files=(theirs/day.data.*)
	((${#files[@]} >= 3))
	are_whole "${files[@]}" theirs/last.data
}

@test "the file that is being written can be read, and survives being moved away" {
	launch_script 'repeat seek 50 50; hold' -e lseek --switch-output
	has_all() { [[ $(offsets trace.data | wc -l) == 50 ]]; }
	eventually has_all
	rm trace.data
	ask
	[[ $(offsets "$FILE" | wc -l) == 50 ]]
	eventually test -s trace.data
}

# Standing alone.

# bats test_tags=vm
@test "a rotated file and a dump know the tasks from before them, and the stall that goes on" {
	for mode in --switch-output --keep=100ms; do
		rm -f trace.data* gate started
		launch_script 'head -n 1 gate; :' --full -F 100 $mode
		eventually is_asleep head
		sleep 0.4
		ask && ask
		release
		wait "$RECORDER"

		are_whole "$FILE"
		local all
		all=$(events -i "$FILE" --comm head --show-{task,mmap}-events)
		json_is "$all" 'map(select(.type == "comm")) | length == 1 and .[0].argv == ["head", "-n", "1", "gate"] and .[0].restated'
		json_is "$all" 'any(.type == "mmap" and (.path | test("/libc")) and .build_id)'
		json_is "$all" '(map(select(.type == "comm"))[0].time) as $start | map(select(.interim)) |
			(map(.event) | sort) == ["read", "wait"] and all(.time < $start and .duration > 400e6) and
			(map(.time + .duration) | unique | length == 1) and all(.stack | any(.sym == "__libc_start_main"))'
		json_is "$all" 'any(.event == "wait" and .cause == "pipe" and .unfinished and .waker == null)'
		# A thread's states add up to the time that the file covers.
		json_is "$(jq -n --argjson all "$all" --argjson report "$(report -i "$FILE" --states --comm head)" '
			$report.states[0].blocked + ($all | map(select(.restated))[0].time) -
			($all | map(select(.interim))[0] | .time + .duration)')" '. == 0'
	done
}

@test "a wait that spans several files is whole in the one where it ends, with its stack and waker" {
	launch_script 'head -n 1 gate; :' --sched -e dummy --switch-output
	eventually is_asleep head
	ask && ask
	release
	wait "$RECORDER"
	local files=(trace.data.*) wait='map(select(.cause == "pipe"))'
	json_is "$(for file in "${files[@]}"; do events -i "$file" --comm head | jq "${wait}[]"; done | jq -s .)" '
		map(.interim) == [true, true, null] and (map(.time) | unique | length == 1) and
		(map(.duration) | . == unique) and (map(.stack) | .[0][-1] == .[2][-1]) and .[2].waker.pid > 0'
}

# bats test_tags=vm
@test "function calls and --off-cpu sleeps that go on are in a dump, and end as usual after it" {
	local libc
	libc=$(ldd "$(command -v sed)" | grep -oP '/\S*/libc\.so\S*')
	# Not read(), which on aarch64 is one tail call, and so is over before it blocks.
	launch_script 'sed q gate; :' -e func:getdelim,dummy -x "$libc" -g --off-cpu --keep 1h
	eventually is_asleep sed
	ask
	release
	wait "$RECORDER"
	json_is "$(events -i "$FILE" --comm sed)" 'map(select(.interim)) |
		(map(.event) | sort) == ["func:getdelim", "off-cpu"] and all(.stack | any(.sym == "__libc_start_main"))'
	json_is "$(events --comm sed)" 'all(.interim | not) and (map(select(.event == "func:getdelim" and .ret == 1)) |
		length == 1 and (.[0].stack | any(.sym == "__libc_start_main")))'
}

@test "a cgroup's name is in every file, and one that is gone is not restated" {
	make_cgroup
	local ours=$CGROUP ours_dir=$CGROUP_DIR
	mkdir "$ours_dir/gone"
	launch_script "rmdir $ours_dir/gone; echo \$\$ >$ours_dir/cgroup.procs; touch moved; repeat seek 0 1" \
		-e lseek --switch-output
	eventually test -e moved
	ask && ask && ask
	touch stop
	wait "$RECORDER"
	json_is "$(events -i "$FILE" --show-cgroup-events | jq --arg ours "$ours" '
		[map(select(.type == "cgroup") | .path | select(startswith($ours))), all(.[] | select(.event); .cgroup == $ours)] ==
		[[$ours], true]')" .
}

@test "a dump has the JIT names that came after its samples, while the process lives on" {
	launch -e cpu-clock --keep 1h -- codegen stop
	eventually grep -q '^pid' said
	local pid
	pid=$(grep -oP '^pid \K\d+' said)
	STARTED+=("$pid")
	is_stopped() { [[ $(<"/proc/$pid/stat") == *") T "* ]]; }
	eventually is_stopped
	ask
	[[ $(samples_of late -i "$FILE") == 0 ]]
	kill -CONT "$pid"
	eventually test -s "/tmp/perf-$pid.map"
	ask
	rm "/tmp/perf-$pid.map"
	(($(samples_of late -i "$FILE") > 0))
}

@test "a map that is written at exit names the earlier files that are read with the last" {
	kt-record -q -e cpu-clock --switch-output=100ms -o day.data -- codegen exit 2>said
	rm "/tmp/perf-$(grep -oP '^pid \K\d+' said).map"
	mkdir day && mv day.data.* day
	json_is "$(events -i day --comm late)" 'map(select(.stack[0].dso == "[jit]") | .stack[0].sym) | unique == ["late"]'
}

# The flight recorder.

@test "--keep writes nothing until asked, holds its time, and goes on without a gap" {
	echo earlier >trace.data
	launch_script 'repeat seek 0 1' -e lseek --keep 300ms
	sleep 1
	[[ $(echo trace.data*) == trace.data && $(<trace.data) == earlier ]]
	ask
	local first=$FILE
	touch stop
	wait "$RECORDER"
	[[ $(<trace.data.old) == earlier ]]
	[[ $(reason "$first") == 'dumped on the signal SIGUSR2' ]]
	[[ $(reason trace.data) == 'dumped at the end of the recording' ]]
	for file in "$first" trace.data; do
		offsets "$file" >held
		(($(head -n 1 held) > 0))
		seq "$(head -n 1 held)" "$(tail -n 1 held)" | cmp - held
	done
	json_is "$(wall_of "$first")" '300e6 <= . and . <= 551e6'
	[[ $(tail -n 1 held) == $(($(<printed) - 1)) ]]
}

@test "dumps that overlap have the same events, and none is lost while they are written" {
	launch_script 'repeat seek 0 50' -e lseek --keep 1h
	ask && ask && ask
	touch stop
	wait "$RECORDER"
	offsets trace.data | cmp - <(seq 0 $(($(<printed) - 1)))
	offsets "$FILE" >held
	seq 0 "$(tail -n 1 held)" | cmp - held
}

@test "--keep with a size holds the newest events, and most of that size" {
	kt-record -q -e lseek --keep 64K -- repeat seek 100000 500
	local size
	size=$(stat -c %s trace.data)
	((32768 < size && size < 65536 * 5 / 4))
	offsets trace.data >held
	seq "$(head -n 1 held)" 99999 | cmp - held
}

@test "a crash of the command makes the last dump, which says so in both readers" {
	ulimit -c 0
	run -139 kt-record -q --syscalls=kill --keep 1s -- sh -c 'kill -SEGV $$'
	local why='dumped at a crash: the command was killed by signal 11, SIGSEGV'
	[[ $(reason trace.data) == "$why" ]]
	kt-report | grep -qF "Note: $why"
	kt-report --summary | grep -qF "Ended:  $why"
	json_is "$(report)" "any(.notes[]; . == \"$why\")"
	json_is "$(events)" 'any(.event == "SIGSEGV")'
}

@test "a trigger's dump holds the time before it and the second after it" {
	kt-record -q -e lseek --keep 200ms \
		--dump-on 'event == "lseek" && offset == 700' -- repeat seek 1700 1
	[[ $(finished) == 1 ]]
	local file=(trace.data.*)
	[[ $(reason "${file[0]}") == "dumped on the trigger 'event == \"lseek\" && offset == 700': lseek of "*" in repeat "* ]]
	json_is "$(events -i "${file[0]}" --show-task-events)" '
		(map(select(.args.offset == 700))[0] | .time + .duration) as $trigger |
		(map(select(.restated))[0].time) as $start | any(.args.offset == 701) and
		($trigger - $start | 200e6 <= . and . <= 451e6) and $start + '"$(wall_of "${file[0]}")"' == $trigger + 1e9'
}

# triggers OPTIONS...: how many the recorder counts.
triggers() {
	kt-record --keep 1s "$@" 2>&1 >/dev/null | grep -oP '\d+(?= triggers? made \d)'
}

@test "any kind of event can be a trigger, and so can the length of a span" {
	[[ $(triggers --syscalls=kill --dump-on 'event == "SIGUSR1"' -- signals handled) == 1 ]]
	[[ $(triggers --sched --dump-on 'cause == "sleep" && duration > 50ms' -- sleep 0.1) == 1 ]]
	[[ $(triggers --sched --dump-on 'event == "exit" && ret != 0' -- sh -c 'env true; env false; true') == 1 ]]
	(($(triggers -e cpu-clock --dump-on 'comm == "spin"' -- spin 20) > 10))
	[[ $(triggers -e lseek --dump-on 'offset == 1' --dump-on 'offset > 7' -- repeat seek 10 10) == 3 ]]

	local slow=(-e 'chdir,fchdir,umask' --span chdir..umask -- bash -c 'cd /; cd /usr; sleep 0.3; umask 7; cd /; umask 7')
	[[ $(triggers --dump-on 'duration > 299ms && filename == "/usr" && comm == "bash"' "${slow[@]}") == 1 ]]
	kt-report -i "$(echo trace.data.[0-9]* | awk '{ print $NF }')" | grep -q 'dumped on .*: chdir..umask of '
}

@test "a mistyped trigger is refused before the command runs, or told at the end" {
	run -125 kt-record --keep 1s --dump-on 'event == "fsync"' -- touch ran
	[[ $output == *"'fsync', which is not recorded; add --syscalls"* && ! -e ran && ! -e trace.data ]]
	run -0 kt-record -e lseek --keep 1s --dump-on 'ofset > 1' -- repeat seek 5 5
	[[ $output == *"no trigger came: "*"'ofset'; the nearest are offset"* ]]
}

@test "options that make no sense together are refused" {
	refused() {
		run -125 kt-record "${@:2}" true
		[[ $output == *"$1"* ]] || { echo "$output" && false; }
	}
	refused 'needs a unit' --keep 30
	refused 'at least 100ms' --switch-output=1ms
	refused 'takes a time such as' --keep soon
	refused 'needs --keep' --dump-on 'cpu == 1'
	refused 'column 8' --keep 1s --dump-on cpu --dump-on 'cpu == '
	refused 'is for a trigger' --keep 1s --span a..b
	refused 'cannot be used with the time' --keep 1s --switch-output=1s
	refused 'needs --switch-output' --switch-max-files 2
	refused 'not standard output' --keep 1s -o-
	refused 'not /dev/null' --switch-output -o /dev/null
	refused '--append' --switch-output --append
	refused '--repeat' --keep 1s --repeat 2
	refused 'write --switch-output=10m' --switch-output 10m
	[[ -z $(echo trace.data*) ]]
}

@test "without those options SIGUSR2 ends nothing, and is kept even from a command that handles it" {
	launch_script 'hold; trap "touch handled" USR2; touch armed; hold; hold' -e dummy
	kill -USR2 "$RECORDER"
	eventually grep -q 'the recording goes on' said
	release
	eventually test -e armed
	kill -USR2 "$RECORDER"
	eventually awk '/the recording goes on/ { n++ } END { exit n != 2 }' said
	release && release
	wait "$RECORDER"
	[[ ! -e handled ]]

	start sleep 1000
	launch -e dummy -p "$PID" -o attached.data
	eventually test -s attached.data
	kill -USR2 "$RECORDER"
	eventually grep -q 'the recording goes on' said
	kill "$RECORDER"
	wait "$RECORDER"
	are_whole trace.data attached.data
}

# Faults.

@test "every finished file is whole when the recorder is killed during rotations and dumps" {
	start repeat seek 0 200 >/dev/null
	local target=$PID round
	has_started() { grep -q kt-track /proc/"$RECORDER"/task/*/comm; }
	RANDOM=18
	for round in {1..4}; do
		rm -f trace.data*
		if ((round % 2)); then
			launch -e lseek -z0 --switch-output=4K -p "$target"
		else
			launch -e lseek -z0 --keep 8M -p "$target"
			eventually has_started
			(while kill -USR2 "$RECORDER"; do sleep 0.01; done 2>/dev/null 3>&-) &
		fi
		eventually has_finished 2
		sleep "0.0$((RANDOM % 10))"
		kill -KILL "$RECORDER"
		wait_status "$RECORDER"
		are_whole trace.data.[0-9]*
		[[ -z $(echo .kt-*) ]]
	done
}

# on_small_disk SIZE: makes "small" such a disk for `launch_there`, and sets $DISK to the way in.
on_small_disk() {
	mkdir small
	start unshare --mount sh -c "mount -t tmpfs -o size=$1 none small && exec sleep 1000"
	eventually is_running "$PID" sleep
	HOLDER=$PID DISK=/proc/$PID/root$PWD/small
}

launch_there() {
	start nsenter --mount --target "$HOLDER" --wdns="$PWD" kt-record -o small/trace.data "$@" >printed 2>said
	RECORDER=$PID
}

fill_disk() {
	run ! dd if=/dev/zero of="$DISK/filler" bs=4k status=none
}

is_written() {
	compgen -G "$DISK/trace.data.[0-9]*" >/dev/null
}

@test "a full disk costs exactly the counted loss, and the recording resumes when there is room" {
	on_small_disk 4m
	launch_there -e lseek --switch-output=1h -- repeat seek 0 50
	eventually test -s "$DISK/trace.data"
	fill_disk
	eventually grep -q 'is full' said
	rm "$DISK/filler"
	eventually grep -q 'has room again' said
	eventually is_written
	# It ends on a full disk too.
	fill_disk
	is_full_again() { [[ $(grep -c 'is full' said) == 2 ]]; }
	eventually is_full_again
	touch stop
	wait "$RECORDER"

	cp "$DISK"/trace.data* .
	[[ $(finished) == 2 ]]
	are_whole trace.data*
	offsets trace.data* 2>warned >held
	sort -c -n -u held
	grep -q 'the disk was full' warned
	local lost
	lost=$(for file in trace.data*; do events -i "$file" --show-lost-events --event none; done 2>/dev/null |
		jq -s 'add | map(select(.cause == "disk") | .count) | add')
	((lost > 0 && lost + $(wc -l <held) == $(<printed)))
	grep -q "$(wc -l <held) events, $lost lost" said
}

@test "a dump that does not fit is counted and leaves no file, and the next one has its events" {
	on_small_disk 1m
	launch_there -e lseek --keep 1h -- sh -c 'repeat seek 100 100; touch ready; repeat seek 0 1'
	eventually test -e ready
	fill_disk
	kill -USR2 "$RECORDER"
	eventually grep -q 'a dump is lost.*No space left' said
	run ! is_written
	rm "$DISK/filler"
	touch stop
	wait "$RECORDER"
	grep -q '1 dump could not be written' said
	offsets "$DISK/trace.data" | sed -n 1,100p | cmp - <(seq 0 99)
}
