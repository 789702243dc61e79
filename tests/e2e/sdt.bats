#!/usr/bin/env bats
# Recording SDT probes: arguments, sites, semaphores and targets.
# shellcheck disable=SC2016,SC2034,SC2153 # scripts for other shells; variables of common.bash
load common
load sdt

# A script that runs its arguments while all threads of the recorder, its parent, are stopped.
WHILE_STOPPED='kill -STOP $PPID
	while grep -q "^State:.[^T]" /proc/$PPID/task/*/status; do sleep 0.01; done
	"$@"; kill -CONT $PPID'

setup() {
	common_setup
	need_root
}

@test "arguments have their exact values, however they were compiled" {
	for program in args args-O0 args-fixed args-clang; do
		record -e 'sdt_test:*' -- "$SDT/$program"
		args_are none '[[]]'
		args_are values '[[-13, -5000000000, -7, 42, 2.5]]'
		args_are twelve '[[range(1; 13)]]'
		# jq would round the first of these.
		grep -F '"args":{"arg1":18446744073709551615,"arg2":65535,"arg3":0.1,"arg4":2,"arg5":-13,"arg6":-1}' events.jsonl
		events_are 'all(.type == "sdt" and .unreadable == null)'
		kt-record --cache-purge
	done
}

@test "every x86 operand form is read, and an unreadable one costs nothing else" {
	[[ $(uname -m) == x86_64 ]] || skip "needs x86-64"
	record -e '%sdt_test:*' -- "$SDT/forms"
	args_are memory '[[-400, 300, 300, -200, -77]]'
	args_are registers '[[-128, 254, -32514, 4294934782, 8589902078]]'
	args_are unreadable '[[1, null, null, null, -5]]'
	events_are '.[2].unreadable == ["arg2", "arg3", "arg4"]'
	kt-script | grep -F 'arg1=1 arg2=<unreadable> arg3=<unreadable> arg4=<unreadable> arg5=-5'
}

@test "a stripped file's variables are unreadable until its debug file is there" {
	[[ $(uname -m) == x86_64 ]] || skip "needs x86-64"
	objcopy --only-keep-debug "$SDT/forms" forms.debug
	objcopy --strip-all --add-gnu-debuglink=forms.debug "$SDT/forms" forms
	record -e sdt_test:memory -- ./forms
	args_are memory '[[-400, 300, 300, -200, -77]]'
	rm forms.debug
	record -e sdt_test:memory -- ./forms
	args_are memory '[[-400, 300, null, null, null]]'
}

@test "a 32-bit program's arguments are read" {
	"$SDT/i386" || skip "needs 32-bit x86 programs"
	record -e sdt_test:narrow --sdt-args sdt_test:narrow=,,str -- "$SDT/i386"
	args_are narrow '[[-4, -2, "text"]]'
}

# bats test_tags=vm
@test "strings are whole, cut or unreadable, and say which" {
	record -e sdt_test:text --sdt-args sdt_test:text=int,str,str -- "$SDT/args"
	events_are 'length == 9 and all(.args.arg3 == "after")'
	events_are 'map(.args.arg2) | .[:5] == ["plain", "\" arg9=\\\n\u001b[2J\uf7ff", "", null, null]'
	events_are 'map(.args.arg2) | (.[5] | startswith("ELF")) and .[6:] == ["xxx", "x" * 4095, "x" * 4095]'
	events_are 'map(select(.unreadable) | [.args.arg1, .unreadable]) == [[4, ["arg2"]]]'
	events_are 'map(select(.truncated) | [.args.arg1, .truncated]) == [[8, ["arg2"]]]'
	run -0 kt-script
	[[ ${lines[1]} == *'sdt_test:text: arg1=1 arg2="\" arg9=\\\n\x1b[2J\xff" arg3="after"'* ]]
	[[ ${lines[3]} == *'arg2=NULL '* && ${lines[4]} == *'arg2=0x10<unreadable> '* ]]
	[[ ${lines[8]} == *'xxx"... arg3='* ]]
}

@test "--no-payload keeps strings out, when recording and afterwards" {
	local options=(-z0 -e sdt_test:text --sdt-args 'sdt_test:text=,str')
	record "${options[@]}" -- "$SDT/args"
	grep -q plain trace.data
	kt-script --format kt --no-payload -o stripped.data
	record "${options[@]}" --no-payload -- "$SDT/args"
	run -1 grep -q plain trace.data
	for file in trace.data stripped.data; do
		read_events "$file"
		events_are 'length == 9 and all(.args.arg2 // "0x" | startswith("0x"))'
	done
}

@test "--sdt-args changes types, and a wrong one is refused before anything runs" {
	record -e sdt_test:values --sdt-args 'sdt_*=uint,int,int' --sdt-args 'sdt_test:values=,hex,uint' \
		-- "$SDT/args"
	args_are values '[[4294967283, "0xfffffffed5fa0e00", 249, 42, 2.5]]'
	while IFS='|' read -r rule complaint; do
		run -125 kt-record -x "$SDT/args" -e sdt_test:values --sdt-args "$rule" -- touch ran
		[[ $output == *"$complaint"* && ! -e ran ]]
	done <<-'END'
		sdt_test:values=string|the types are int, uint, hex, str and float
		sdt_test:values|expected EVENT=TYPE
		sdt_test:text=int|no probe that -e selects matches
		sdt_test:values=,,,,,int|only 5 arguments
		sdt_test:values=,,float|too small for a float
	END
}

@test "one name at 40 sites in two files is one event, and each hit keeps its site" {
	record -e sdt_test:site -e 'sdt_test:s*' -x "$SDT/libsites.so" -- "$SDT/sites"
	events_are '(map(.event) | unique) == ["sdt_test:site"]'
	events_are 'group_by(.args.arg1) | map([.[0].args.arg1, length]) == [range(40) | [., 100]]'
	events_are 'map([.args.arg1, .stack]) | unique | length == 40 and (map(.[1]) | unique | length == 40)'
	json_is "$(kt-report -s sym --format json)" '.events | length == 1 and
		(.[0].rows | all(.samples == 100) and (group_by(.sym) | map([.[0].sym, length])) ==
		[["high_sites", 10], ["library_sites", 20], ["low_sites", 10]])'
}

@test "500 sites are attached at once" {
	record -e sdt_test:site -- "$SDT/many"
	events_are 'map(.args.arg1) == [range(500)]'
}

@test "libraries are found through RUNPATH, LD_LIBRARY_PATH, LD_PRELOAD and a script's interpreter" {
	record -e sdt_test:site -- "$SDT/sites"
	events_are 'length == 4000'
	mkdir bin lib
	cp "$SDT/sites" bin
	cp "$SDT/libsites.so" lib
	printf '#!/usr/bin/env sites\n' >script
	chmod +x script
	LD_LIBRARY_PATH=/nowhere:$PWD/lib PATH=$PATH:$PWD/bin record -e sdt_test:site -- ./script
	events_are 'length == 4000'
	kt-record --cache-purge
	ASAN_OPTIONS+=:verify_asan_link_order=0 LD_PRELOAD=$SDT/plugin.so \
		record -e sdt_test:site -- "$SDT/host" "$SDT/plugin.so"
	events_are 'length == 20'
}

@test "a library that is loaded later is covered by -x, and from then on by the cache" {
	run -125 kt-record -e sdt_test:site -- "$SDT/host" "$SDT/plugin.so"
	record -e sdt_test:site -x "$SDT/plugin.so" -- "$SDT/host" "$SDT/plugin.so"
	events_are 'map(.args.arg1) == [range(20; 40)]'
	record -e sdt_test:site -- "$SDT/host" "$SDT/plugin.so"
	events_are 'map(.args.arg1) == [range(20; 40)]'
}

@test "a cached file that has changed is probed where its sites are now" {
	cp "$SDT/many" program
	kt-record --cache-add program
	cp "$SDT/args" program
	record -e sdt_test:twelve -- sh -c ./program
	args_are twelve '[[range(1; 13)]]'
	run -125 kt-record -e sdt_test:site -- sh -c ./program
	[[ $output == *'no SDT probe matches'* ]]
}

@test "a file that is overwritten during the recording loses its probes first" {
	cp "$SDT/hits" program
	run -0 kt-record -e sdt_test:hit,sdt_test:none -x program -x "$SDT/args" -- \
		sh -c "./program 2 && cp $SDT/many program && ./program && $SDT/args"
	[[ $output == *"$PWD/program was opened for writing"* ]]
	# The gate must learn of it too.
	json_is "$(kt-report --format json)" '.notes | any(endswith("its probes were removed early"))'
	read_events
	events_are 'map(.event) == ["sdt_test:hit", "sdt_test:hit", "sdt_test:none"]'
}

@test "a guarded probe fires first thing in main and in a child" {
	run -0 kt-record -e 'sdt_test:*' -- "$SDT/guarded"
	[[ $output == *'sdt_test:beyond'*'may not fire'*'.probes'* ]]
	read_events
	args_are inside '[[1], [2]]'
	args_are outside '[[1], [2]]'
	events_are 'map(.pid) | unique | length == 2'
}

# bats test_tags=vm
@test "two recorders share a probe, and SIGKILL leaves neither semaphore nor breakpoint" {
	cp "$SDT/guarded" .
	feed ./guarded wait
	semaphores_are '0 0'
	local original
	original=$(code_of "$PID")

	OUTPUT=first.data attach -e sdt_test:inside,sdt_test:outside -p "$PID"
	local first=$RECORDER
	attach -e sdt_test:inside -p "$PID"
	semaphores_are '1 1'
	[[ $(code_of "$PID") != "$original" ]]
	kill -INT "$RECORDER"
	wait "$RECORDER"
	read_events
	args_are inside '[[3]]'
	semaphores_are '1 1'
	eventually sh -c 'kt-script -i first.data | grep -c sdt_test | grep -x 4'

	kill -KILL "$first"
	wait "$first" || true
	eventually semaphores_are '0 0'
	[[ $(code_of "$PID") == "$original" ]]
}

@test "a command's threads and children are followed, and nobody else is" {
	cp "$SDT/hits" .
	start sh -c 'while ./hits 1 >>outsider; do :; done'
	record -e sdt_test:hit -x hits -- bash -c \
		'./hits 50 wait </dev/null; : >outsider; until (($(wc -l <outsider) > 1)); do sleep 0.01; done'
	hits_by_sender '{"1": 50, "2": 50, "3": 50, "4": 50}'
}

@test "-p covers old threads, new threads and children" {
	feed "$SDT/hits" 50 wait
	eventually has_threads "$PID" 2
	attach -e sdt_test:hit -p "$PID"
	echo >&7
	wait "$RECORDER"
	read_events
	hits_by_sender '{"1": 50, "2": 50, "3": 50, "4": 50}'
	events_are "all((.pid == $PID) == (.args.arg1 != 4) and .stack[0].sym == \"inner\")"
}

@test "-p misses no thread that is born while it attaches" {
	feed "$SDT/relay"
	eventually test -s answers
	attach -e sdt_test:relay -p "$PID"
	echo >&7
	wait "$RECORDER"
	read_events
	events_are 'map(.args.arg1) | sort == [0, 1, 2, 3]'
}

@test "-t covers exactly its thread" {
	feed "$SDT/hits" 50 wait
	eventually has_threads "$PID" 2
	local thread
	thread=$(find "/proc/$PID/task" -mindepth 1 -maxdepth 1 ! -name "$PID" -printf %f)
	attach -e sdt_test:hit -t "$thread"
	local other=$RECORDER
	OUTPUT=main.data attach -e sdt_test:hit -t "$PID"
	echo >&7
	wait "$other"
	wait "$RECORDER"
	read_events
	hits_by_sender '{"2": 50}'
	events_are "all(.tid == $thread and .pid == $PID)"
	read_events main.data
	hits_by_sender '{"1": 50}'
}

@test "-p finds a deleted program inside another mount namespace" {
	cp "$SDT/args" program
	cp "$SDT/hits" real
	feed unshare -m sh -c 'mount --bind real program && exec ./program 5 wait'
	eventually has_threads "$PID" 2
	rm real
	attach -e 'sdt_test:*' -p "$PID"
	echo >&7
	wait "$RECORDER"
	read_events
	events_are 'length == 20 and all(.event == "sdt_test:hit")'
}

@test "a file that is seen both through an overlay and directly is probed once" {
	mkdir lower empty merged
	cp "$SDT/hits" lower
	local mount='mount -t overlay -o lowerdir=lower:empty overlay merged'
	unshare -m sh -c "$mount" || skip "needs overlayfs"
	unshare -m sh -c "$mount && kt-record -q -e sdt_test:hit -x lower/hits -- merged/hits 7"
	read_events
	events_are 'length == 7'
}

@test "-G covers the cgroups below it and finds the probes of their processes" {
	make_cgroup
	mkdir "$CGROUP_DIR/below"
	CGROUPS=("$CGROUP_DIR/below" "$CGROUP_DIR")
	feed sh -c "echo 0 >$CGROUP_DIR/below/cgroup.procs && exec $SDT/hits 5 wait"
	eventually has_threads "$PID" 2
	attach -e sdt_test:hit -G "$CGROUP"
	"$SDT/hits" 100
	echo >&7
	wait "$PID"
	kill -INT "$RECORDER"
	wait "$RECORDER"
	read_events
	events_are "length == 20 and all(.cgroup == \"$CGROUP/below\")"
}

# bats test_tags=vm
@test "-a records a cached probe by name alone, and -C only on its CPUs" {
	need_vm
	kt-record --cache-add "$SDT/hits"
	record -a -e 'sdt_test:*' -- "$SDT/hits" 30
	events_are 'length == 30'
	(($(nproc) > 1)) || skip "-C needs two CPUs"
	record -C 1 -e sdt_test:hit -- sh -c "taskset -c 0 $SDT/hits 5; taskset -c 1 $SDT/hits 7"
	events_are 'length == 7 and all(.cpu == 1)'
}

@test "pids are those of the recorder's pid namespace" {
	unshare -pf --mount-proc kt-record -q -e sdt_test:hit -x "$SDT/hits" -- \
		sh -c "echo \$\$ >pid; exec $SDT/hits 3"
	read_events
	events_are "length == 3 and all(.pid == $(<pid) and .tid == .pid and .comm == \"hits\")"
}

# bats test_tags=vm
@test "stacks start at the site, by either method" {
	record -e sdt_test:hit -g -- "$SDT/hits" 3
	events_are 'length == 3 and all(.stack | map(.sym)[:3] == ["inner", "outer", "main"])'
	events_are 'all(.stack[-1].sym == "_start")'
	local site
	site=$(jq -c '.[0].stack[0]' <<<"$EVENTS")
	record -e sdt_test:hit --call-graph fp -- "$SDT/hits" 3
	events_are "length == 3 and all(.stack[0] == $site and any(.stack[]; .sym == \"main\"))"
	record -e sdt_test:hit -- "$SDT/hits" 3
	events_are "length == 3 and all(.stack == [$site])"
}

@test "probes share a timeline with syscalls, tracepoints and samples" {
	record -e cpu-clock,sdt_test:hit,syscalls:sys_enter_exit_group --syscalls=write -- "$SDT/hits" 2
	events_are 'map(select(.type != "sample") | .event) ==
		["sdt_test:hit", "sdt_test:hit", "write", "syscalls:sys_enter_exit_group"]'
	events_are 'map(.pid) | unique | length == 1'
}

@test "kept and lost hits add up, with one ring and with several" {
	for share in 8192 1; do
		KT_CPUS_PER_RING=$share kt-record -q -m 1 -e sdt_test:hit -x "$SDT/hits" -- \
			sh -c "$WHILE_STOPPED" sh "$SDT/hits" 2000 wait </dev/null
		json_is "$(kt-report --format json)" '.lost > 0 and .lost + .events[0].samples == 8000'
	done
}

@test "a copy of the stack leaves out the environment, and so takes little of the ring" {
	kt-record -q -m 1M -g -e sdt_test:hit -x "$SDT/hits" -- \
		sh -c "$WHILE_STOPPED" sh env PADDING="$(printf %32768s '')" "$SDT/hits" 100
	read_events
	events_are 'length == 100 and all(.stack[-1].sym == "_start" and (has("stack_cut") | not))'
}

@test "stacks are shortened before hits are dropped" {
	kt-record -q -m 1M -g -e sdt_test:hit -x "$SDT/hits" -- \
		sh -c "$WHILE_STOPPED" sh env DEEP=1 "$SDT/hits" 100
	read_events
	events_are 'length == 100 and all(.stack | map(.sym)[:3] == ["inner", "outer", "main"])'
	events_are '.[0].stack[-1].sym == "_start" and .[-1].stack_cut == "pressure"'
}

# bats test_tags=vm
@test "libstdc++'s throw, rethrow and catch are counted" {
	local library
	library=$(ldd "$SDT/throw" | awk '/libstdc\+\+/ { print $3 }')
	readelf -n "$library" | grep -q stapsdt || skip "needs a libstdc++ with probes"
	library=$(own_copy "$library")
	LD_LIBRARY_PATH=${library%/*} record -e 'sdt_libstdcxx:*' --sdt-args 'sdt_*=hex,hex' -g \
		-- "$SDT/throw" >typeinfo
	events_are 'group_by(.event) | map([.[0].event, length]) ==
		[["sdt_libstdcxx:catch", 13], ["sdt_libstdcxx:rethrow", 3], ["sdt_libstdcxx:throw", 10]]'
	events_are "all(.args.arg2 == \"$(<typeinfo)\")"
	events_are 'map(select(.event == "sdt_libstdcxx:throw") | .stack | map(.sym)[:3]) | unique ==
		[["__cxa_throw", "thrower", "main"]]'
}

@test "python3's function calls have their file, name and line" {
	readelf -n /usr/bin/python3 | grep -q function__entry || skip "needs a python3 with probes"
	cat >fib.py <<-'END'
		def fib(n): return n if n < 2 else fib(n - 1) + fib(n - 2)
		# Without a profiler, Python 3.11 does not reach function__entry in an ordinary call.
		__import__("sys").setprofile(lambda *_: None)
		fib(10)
	END
	record -e 'sdt_python:function__*' --sdt-args 'sdt_python:function__*=str,str,int' \
		-- "$(own_copy /usr/bin/python3)" -IS fib.py
	for probe in entry return; do
		events_are "map(select(.event == \"sdt_python:function__$probe\" and .args.arg2 == \"fib\").args) |
			length == 177 and unique == [{arg1: \"$PWD/fib.py\", arg2: \"fib\", arg3: 1}]"
	done
}

@test "an ordinary user is told what privilege is missing" {
	enter_user_dir "$SDT/hits"
	run -125 as_user kt-record -e sdt_test:hit -- ./hits
	[[ $output == *'cannot record SDT probes'*'CAP_BPF and CAP_PERFMON'* ]]
}

@test "a damaged, untrusted or unwritable cache costs a recording only a warning" {
	recorded_despite() {
		run -0 "${@:2}" kt-record -e sdt_test:hit -- "$SDT/hits" 3
		[[ $output == *"$1"* ]]
		read_events
		events_are 'length == 3'
	}
	kt-record --cache-add "$SDT/hits"
	truncate -s 30 "$KT_CACHE_DIR"/*
	recorded_despite 'it is damaged'
	run -0 kt-record --cache-list
	[[ $output == "$SDT/hits ("*$'):\n    sdt_test:hit (1 site)' ]]
	cmp "$SDT/hits" "$KT_CACHE_DIR"/*.elf
	recorded_despite 'Read-only file system' \
		unshare -m sh -c 'mount -o bind,ro home home && exec "$@"' sh
	chown 65534 "$KT_CACHE_DIR"
	recorded_despite 'belongs to user 65534'
	run -125 kt-record -e sdt_test:hit -- true
}
