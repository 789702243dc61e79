#!/usr/bin/env bats
# Inlined frames and source lines, from files of the recorded build.
load common
load stacks

setup() {
	common_setup
	need_sampling
	build app inlined -g
	record -g ./app
}

line_of() {
	echo "inlined.c:$(grep -n "$1's line" "$ROOT/tests/workloads/inlined.c" | cut -d : -f 1)"
}

has_inlined_frames() {
	stacks --inline "$@" >stacks.txt
	all_of ';inner;$' ';main;host;middle;inner;$'
}

@test "--inline adds frames in every format, and only when asked" {
	has_inlined_frames
	kt-script --inline --format folded | grep -q ';main;host;middle;inner [0-9]*$'
	kt-script --inline | grep -qE '^\s+[0-9a-f]+ inner\+0x[0-9a-f]+ \(inlined\)$'
	stacks --inline --no-inline >stacks.txt
	none_of inner
	run -2 kt-script --inline --format kt -o other.data
}

@test "each frame has its own line, and a caller's is that of the call" {
	kt-script --inline -F sym,srcline | awk -v RS= '{ $1 = $1; print }' >stacks.txt
	all_of '^inner' "^inner \(inlined\) $(line_of inner) middle \(inlined\) $(line_of middle) host $(line_of host) main $(line_of main) "
	run -0 --separate-stderr kt-report -s srcline --no-children --format json
	json_is "$output" ".events[0].rows[0].srcline == \"$(line_of inner)\""
}

@test "clang's and older DWARF are understood" {
	need clang
	clang -D_GNU_SOURCE -I"$ROOT" -O2 -g -fno-optimize-sibling-calls -o app "$ROOT/tests/workloads/inlined.c"
	record -g ./app
	has_inlined_frames
	build app inlined -gdwarf-3 -gz -no-pie
	record -g ./app
	has_inlined_frames
}

@test "another build gives no lines, and a warning" {
	build app inlined -g -O1
	run -0 --separate-stderr kt-script --inline -F +srcline
	[[ $output != *inlined.c* && $output != *inner* ]]
	# shellcheck disable=SC2154 # set by run
	[[ $stderr == *'no source lines for '*'/app: the file at that path is another build'* ]]
}

@test "the binary is found under --symfs and in the cache" {
	mkdir saved
	mv app saved
	has_inlined_frames --symfs saved
	kt-record --cache-add saved/app
	rm -r saved
	has_inlined_frames
}

@test "debuginfod needs to have only the debug file" {
	[[ $(PATH=$PATH:/sbin ldconfig -p) == *libdebuginfod.so.1* ]] || skip "needs libdebuginfod"
	local id
	id=$(readelf -n app | awk '/Build ID/ { print $3 }')
	mkdir -p "server/buildid/$id"
	objcopy --only-keep-debug app "server/buildid/$id/debuginfo"
	rm app
	stacks --inline >stacks.txt
	none_of inner
	DEBUGINFOD_URLS=file://$PWD/server DEBUGINFOD_CACHE_PATH=$PWD/fetched has_inlined_frames
}

@test "20,000 samples of C++ need no other process, and their binary is read once" {
	need g++ strace
	cat >sorter.cc <<-'EOF'
		#include <algorithm>
		#include <ctime>
		#include <map>
		#include <string>
		int main() {
			while (clock() < CLOCKS_PER_SEC / 4) {
				std::map<std::string, int> counts;
				for (int i = 0; i < 5000; i++) counts[std::to_string(i * 7919 % 1000)]++;
			}
		}
	EOF
	g++ -O2 -g sorter.cc -o sorter
	record -g ./sorter
	local samples inputs=()
	samples=$(kt-script -G | wc -l)
	while ((${#inputs[@]} * samples < 20000)); do
		inputs+=(-itrace.data)
	done
	ASAN_OPTIONS=detect_leaks=0 strace -f --seccomp-bpf -o calls -e trace=execve,fork,vfork,openat \
		kt-script --inline -F +srcline "${inputs[@]}" >out
	grep -q 'std::_Rb_tree.* (inlined)$' out
	grep -q '^  stl_tree.h:[1-9]' out
	[[ $(grep -cE 'execve\(|fork\(' calls) == 1 && $(grep -c '/sorter"' calls) == 1 ]]
}
