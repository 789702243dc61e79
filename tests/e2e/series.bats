#!/usr/bin/env bats
# The readers on folders, on rotated files and on dumps.
# shellcheck disable=SC2016 # jq's variables, and those of inner shells
load common
load record

# One recording in several files serves all tests.
setup_file() {
	((EUID == 0)) || return 0
	mkdir "$BATS_FILE_TMPDIR/parts"
	cd "$BATS_FILE_TMPDIR" || return
	KT_CACHE_DIR=$PWD/cache PATH=$KT_BUILD:$WORKLOADS:$PATH \
		kt-record -q --sched --syscalls=write,clock_nanosleep -e cpu-clock -F 500 \
		--switch-output=signal -o parts/day.data -- bash -c '
		sleep 100 &
		for round in 1 2 3 4; do
			repeat write 100; spin 20; kill -USR2 $PPID
			until files=(parts/day.data.*) && [[ -e ${files[round - 1]} ]]; do sleep 0.05; done
		done
		repeat write 100; kill $!; wait; exit 7' || (($? == 7))
}

setup() {
	common_setup
	need_root
	cp -r "$BATS_FILE_TMPDIR/parts" .
	PARTS=(parts/day.data.*)
}

all_events() {
	kt-script --format jsonl --show-{task,mmap,cgroup,lost,switch}-events "$@"
}

@test "rotated files are one run with each event once, in whatever order they are given" {
	((${#PARTS[@]} == 5))
	run -0 --separate-stderr all_events -i parts
	[[ -z $stderr ]]
	echo "$output" >whole
	json_is "$(jq -s . whole)" 'all(.run == 1) and length == (unique | length) and
		(map(select(.comm == "repeat" and .event == "write")) | length == 500) and
		(map(select(.type == "fork" and .synthesized)) == [])'
	all_events -i "${PARTS[3]}" -i "${PARTS[0]}" -i "${PARTS[4]}" -i "${PARTS[2]}" -i "${PARTS[1]}" | cmp - whole
	json_is "$(report -i parts --verify)" ".runs | length == 1 and .[0].state == \"intact\" and .[0].records == $(wc -l <whole)"
	kt-report -i parts --header-only | grep -q '^# parts *: 1 to 5 '
	kt-report -i parts --summary | grep -q 'exit 7'
	# The sleep that lasts through all files is one wait, and its thread's states fill its life.
	pid=$(jq -s 'map(select(.argv == ["sleep", "100"]))[0].pid' whole)
	json_is "$(events -i parts --pid "$pid" --event wait)" 'map(select(.cause == "sleep")) | length == 1'
	json_is "$(report -i parts --processes)" '[.processes[].pid] | length == (unique | length)'
}

@test "every view of a series equals that of the same run in one file, also under --time" {
	kt-script -i parts --format kt -o one.data
	for window in ',' '+0.1,+0.2' '-0.1,' ',+0.05'; do
		for view in --states --waits --io '-s comm,sym' '--span clock_nanosleep'; do
			# shellcheck disable=SC2086 # several words
			diff <(report -i parts --time $window $view 2>&1) <(report -i one.data --time $window $view 2>&1)
		done
	done
}

@test "a missing part is damage, and missing ends are named" {
	mv "${PARTS[2]}" .
	run -3 --separate-stderr report -i parts
	[[ $stderr == *"part 3 of its recording is not among the inputs; any events between"* ]]
	json_is "$output" '.complete == false'
	run -0 --separate-stderr report -i "${PARTS[0]}" -i "${PARTS[1]}"
	[[ $stderr == *"went on after part 2"* ]]
	run -0 --separate-stderr report -i "${PARTS[3]}" -i "${PARTS[4]}"
	[[ $stderr == *"is part 4 of its recording, and the earlier ones"* ]]
	run -0 --separate-stderr report -i "${PARTS[1]}"
	[[ -z $stderr ]]
}

@test "damage is blamed on the part that has it, and one that is cut short ends its run" {
	printf XXXX | dd of="${PARTS[1]}" bs=1 seek=$(($(stat -c %s "${PARTS[1]}") / 2)) conv=notrunc status=none
	run -3 report -i parts --verify
	json_is "$(report -i parts --verify 2>/dev/null)" "(.runs | length == 1) and (.damage | map(.file) | unique == [\"${PARTS[1]}\"])"
	truncate -s -10 "${PARTS[3]}"
	json_is "$(report -i parts --verify 2>/dev/null)" '.runs | map(.state) == ["cut short", "intact"]'
}

@test "--time reads only the two ends of a file that lies outside it" {
	need strace
	sanitized && skip "the leak checker does not work under strace"
	strace -f -y -e read,pread64 -o calls kt-report -i parts --time -0.001, >/dev/null
	bytes=$(awk -v file="${PARTS[1]}>" 'index($0, file) { sum += $NF } END { print sum }' calls)
	((bytes < 16384))
	printf XXXX | dd of="${PARTS[1]}" bs=1 seek=$(($(stat -c %s "${PARTS[1]}") / 2)) conv=notrunc status=none
	kt-report -i parts --time -0.001, >/dev/null
}

@test "a folder may hold other files, copies, links and the folders of other hosts" {
	all_events -i parts >whole
	mkdir -p fleet/{a,b,empty}
	mv parts/* fleet/a
	files=(fleet/a/*)
	cp "$ROOT/tests/golden/traces/samples.kt" fleet/b
	echo notes >fleet/README
	touch fleet/lock
	mkfifo fleet/a/control
	ln -s "${files[4]#fleet/}" fleet/latest
	ln -s nowhere fleet/dangling
	ln -s .. fleet/b/up
	head -c 1000 "${files[0]}" >fleet/a/.day.data.Xc3q
	run -0 --separate-stderr report -i fleet/ -s host,run
	[[ -z $stderr ]]
	json_is "$output" '[.events[].rows[].host] | unique | length == 2'
	cp "${files[1]}" fleet/copy
	gzip -c "${files[1]}" >fleet/old.gz
	run -0 --separate-stderr all_events -i fleet
	[[ $stderr == *"old.gz is compressed"*"fleet/copy is not read, since ${files[1]} holds the same run"* ]]
	grep '"run":1,' <<<"$output" | cmp - whole
	run -1 kt-report -i fleet/empty
	[[ $output == *"holds no trace"* ]]
	run -2 kt-script -i fleet -o "${files[2]}"
	[[ $output == *"also an input"* ]]
}

@test "parts that cannot be joined or that overlap are not counted twice in silence" {
	run -0 --separate-stderr kt-report -i <(cat "${PARTS[@]}")
	[[ $stderr == *"read as separate runs"* ]]
	mkdir dumps
	kt-record -q --keep 1m -o dumps/app.data -- bash -c '"$WORKLOADS/spin" 20; kill -USR2 $PPID
		until files=(dumps/app.data.*) && [[ -e $files ]]; do sleep 0.05; done'
	run -0 --separate-stderr kt-report -i dumps
	[[ $stderr == *"dumps/app.data."*" and dumps/app.data overlap by "*"counted twice"* ]]
}

@test "one part can be the baseline of the next" {
	run -0 --separate-stderr kt-script --baseline "${PARTS[0]}" -i "${PARTS[1]}" --event cpu-clock --format flamegraph -o page.html
	[[ -z $stderr ]]
}

@test "JIT code that is named in a later file has its names in an earlier one" {
	mkdir late
	kt-record -q -e cpu-clock:u --switch-output=signal -o late/t -- \
		sh -c '"$WORKLOADS/codegen" exit & sleep 0.3; kill -USR2 $PPID; wait'
	json_is "$(events -i late --dso '*jit*')" '.[0].stack[0].sym == "late"'
}
