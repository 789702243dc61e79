#!/usr/bin/env bats
# --source, kt-report --inline, and the forms that debug information comes in.
# shellcheck disable=SC2154 # run sets $stderr
load common
load stacks
load native

setup() {
	common_setup
	need_sampling
}

reader() {
	python3 -B "$ROOT/tests/golden/reader" "$@"
}

has_inlined_frames() {
	stacks --inline "$@" >stacks.txt 2>script.err
	all_of ';inner;$' ';main;host;middle;inner;$'
	diff /dev/null script.err
}

# outputs TRACE: what the readers say of its source level, warnings included.
outputs() {
	kt-script -i "$1" --inline -F +srcline 2>&1
	kt-script -i "$1" --inline --format jsonl 2>&1
	kt-script -i "$1" --inline --format folded 2>&1
	kt-report -i "$1" -q --inline 2>&1
	kt-report -i "$1" -q -s sym,srcline --full-source-path 2>&1
}

@test "an optimised Rust program reads the same with its binary deleted" {
	need rustc
	rustc -Copt-level=2 -g -o app "$NATIVE/inlined.rs"
	record -g ./app
	kt-script --format kt --source -o later.data
	record -g --source -o direct.data ./app
	outputs trace.data >later.txt
	kt-script -i direct.data --inline --format folded >direct.txt
	rm app
	outputs later.data | diff later.txt -
	kt-script -i direct.data --inline --format folded 2>&1 | diff direct.txt -
	grep -q 'inlined::main;inlined::churn;inlined::mix[; ]' direct.txt
	grep -qF "\"file\":\"$NATIVE/inlined.rs\",\"line\":7," later.txt
	stacks --inline >stacks.txt 2>/dev/null
	none_of churn
}

@test "--source stores the code of sampled functions, which survives a cut" {
	build app inlined -g
	record -g --source ./app
	kt-script --comm app --format kt -o cut.data
	read -r start size < <(nm -S app | awk '$4 == "host" { print "0x" $1, "0x" $2 }')
	reader code cut.data >code.txt
	grep -qx "host $(od -An -v -tx1 -j "$start" -N "$size" app | tr -d ' \n')" code.txt
	none_of '^main ' code.txt
	rm app
	has_inlined_frames -i cut.data
	kt-script -i cut.data --inline --format jsonl --show-{task,mmap,cgroup,lost}-events >events
	reader check-inline cut.data <events
}

@test "--source keeps the source level of a binary that is deleted while it runs" {
	build app inlined -g
	# It must still run when a busy recorder comes to open it.
	record -g --source sh -c 'exec 3<app; rm app; BURN_SLOWDOWN=12 exec /proc/self/fd/3'
	has_inlined_frames
}

@test "the released readers pass over the source level" {
	released=$ROOT/build/released/build
	[[ -x $released/kt-script ]] || skip "needs make released-readers, and git's history"
	build app inlined -g
	record -g --source ./app
	"$released/kt-script" --format jsonl | diff - <(kt-script --format jsonl)
}

@test "kt-report --inline counts inlined functions in rows, in waits and in the gate" {
	build app inlined -g
	record -g --source --repeat 3 -o base.data ./app
	record -g --source --repeat 3 -o new.data sh -c './app; ./app; ./app'
	rm app
	run -0 kt-report -i base.data --inline --no-children -s sym --format json
	json_is "$output" '.events[0].rows | .[0].sym == "inner" and all(.sym != "host" or .samples < 20)'
	run -4 kt-report --baseline base.data -i new.data --inline -s sym --fail-above 50
	[[ $output == *inner* ]]
	run -4 kt-report --baseline base.data -i new.data -s sym --fail-above 50
	[[ $output == *host* && $output != *inner* ]]

	need_root
	echo '#include <unistd.h>
		static inline __attribute__((always_inline)) void doze(void) { usleep(50000); }
		int main(void) { doze(); return 0; }' >nap.c
	gcc -O2 -g -o nap nap.c
	kt-record -q -g --sched --source ./nap
	rm nap
	json_is "$(kt-report --waits --inline --format json)" 'any(.waits[]; .sym == "doze")'
}

@test "debug sections that zstd compressed are read" {
	build app inlined -g
	objcopy --compress-debug-sections=zstd app || skip "needs binutils 2.40"
	record -g ./app
	has_inlined_frames
}

@test "a dwz file is found by a relative link, and missed aloud" {
	need dwz
	mkdir bin
	for form in --quiet --dwarf-5; do
		build bin/app inlined -g
		cp bin/app bin/twin
		dwz "$form" -m common.debug -r bin/app bin/twin
		record -g bin/app
		has_inlined_frames
		rm common.debug
		run -0 --separate-stderr kt-script --inline
		[[ $stderr == *'/app: its dwz file, ../common.debug, is missing'* ]]
	done
}

@test "split DWARF gives inlined frames, and is missed aloud" {
	for compiler in 'gcc -gdwarf-4' 'gcc -gdwarf-5' 'clang -gdwarf-5'; do
		$compiler -I"$ROOT" -O2 -fno-optimize-sibling-calls -gsplit-dwarf -c "$ROOT/tests/workloads/inlined.c"
		gcc -o app inlined.o
		record -g ./app
		has_inlined_frames
	done
	record -g --source -o stored.data ./app
	rm inlined.dwo
	has_inlined_frames -i stored.data
	mkfifo inlined.dwo
	run -0 --separate-stderr kt-script --inline
	[[ $stderr == *'/app: its split DWARF, inlined.dwo, is missing'* ]]
}

@test "debug information that cannot be read gets a warning" {
	build whole inlined -g
	head -c 300 /dev/zero | tr '\0' '\356' >garbage
	for section in info abbrev line; do
		objcopy --update-section ".debug_$section=garbage" whole app
		record -g ./app
		run -0 --separate-stderr kt-report --inline
		[[ $stderr == *'/app: its DWARF is malformed'* ]]
	done
}
