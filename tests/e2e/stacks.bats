#!/usr/bin/env bats
# Whole stacks, or an explicit cut: never an invented caller.
load common
load stacks
load perf

START='^;_start;([^;]*libc[^;]*;)+main'

setup_file() {
	# Compiling is slow under emulation, and the tagged tests do not need it.
	if [[ -n ${KT_IN_VM:-} && -n ${TAGS:-} ]]; then
		cp "$WORKLOADS/shapes" "$BATS_FILE_TMPDIR"
	else
		build "$BATS_FILE_TMPDIR/shapes" shapes
	fi
}

setup() {
	common_setup
	need_sampling
	cp "$BATS_FILE_TMPDIR/shapes" .
}

# walk OPTION...: records, and leaves the stacks in stacks.txt.
walk() {
	record "$@"
	stacks >stacks.txt
}

@test "-g reaches _start without frame pointers, past a 20 KiB frame" {
	walk -g ./shapes large
	all_of ';leaf;$' "$START;large;leaf;$"
}

@test "a recursion 300 deep has 300 frames" {
	walk -g ./shapes deep
	all_of ';leaf;$' "$START;deep;(recurse;){150}(recurse;){150}leaf;$"
}

@test "a frame larger than the copy gives an explicit cut, and a larger copy mends it" {
	walk -g ./shapes huge
	all_of ';leaf;$' '^!copy-ended;huge;leaf;$'
	run kt-report
	[[ $output == *'[truncated]'* && $output == *'dwarf,65528'* ]]
	walk --call-graph dwarf,65528 ./shapes huge
	all_of ';leaf;$' "$START;huge;leaf;$"
}

@test "stacks cross a realigned frame, a callback from libc and the start of a thread" {
	walk -g ./shapes realigned
	all_of ';leaf;$' "$START;realigned;leaf;$"
	walk -g ./shapes called_back
	all_of ';leaf;$' "$START;called_back;([^;]+;)+compare;leaf;$"
	walk -g ./shapes threaded
	all_of ';leaf;$' '^;[^;]+;[^;]+;thread_main;leaf;$'
}

# bats test_tags=vm
@test "stacks cross a signal frame, and are cut at a handler's own stack" {
	walk -g ./shapes interrupted ${KT_IN_VM:+200}
	all_of ';leaf;$' "$START;interrupted;raise;([^;]+;)+handler;leaf;$"
	walk -g ./shapes on_other_stack ${KT_IN_VM:+200}
	all_of ';leaf;$' '^!copy-ended;([^;]+;){2}handler;leaf;$'
}

# bats test_tags=vm
@test "samples in the vDSO belong to it and reach main" {
	record -g ./shapes ask_time
	kt-script --format jsonl --dso '[vdso]' | jq -r '[.stack[].sym] | join(" ")' |
		grep -v getrandom >stacks.txt # which newer C libraries call before main
	all_of . 'clock_gettime (ask_time main|.* _start$)'
	all_of . ' main .*_start$'
}

@test "PLT stubs are named and crossed, whichever linker made them" {
	need ld.{bfd,gold,lld,mold}
	local flags
	for flags in -fuse-ld={bfd,gold,lld,mold} -Wl,-z,now; do
		build shapes shapes -fno-builtin "$flags"
		walk -g -F 10000 ./shapes call_library 100
		all_of ';abs(@plt|[$]plt);$' "$START;call_library;[^;]+;$"
	done
}

@test "kernel frames continue into the user stack" {
	need_root
	EVENT=cpu-clock record -g ./shapes call_kernel
	kt-script --format jsonl | jq -r '[.stack[].sym] | reverse | join(";")' >stacks.txt
	all_of 'call_kernel;getppid;.+' '^_start;.*;main;call_kernel;getppid;'
	grep -q 'getppid;.*sys_getppid\|getppid;.*do_syscall' stacks.txt
}

@test "a tracepoint's stack is unwound too" {
	need_root
	kt-record -q -g -e syscalls:sys_enter_getppid ./shapes call_kernel 1
	stacks | head -n 20 >stacks.txt
	all_of . "$START;call_kernel;getppid;$"
}

@test ".debug_frame serves where there is no .eh_frame, in a debug file too" {
	build shapes shapes -g -fno-asynchronous-unwind-tables
	walk -g ./shapes large
	all_of ';leaf;$' "$START;large;leaf;$"
	objcopy --only-keep-debug --compress-debug-sections shapes shapes.debug
	objcopy --strip-all --add-gnu-debuglink shapes.debug shapes
	walk -g ./shapes large
	all_of ';leaf;$' "$START;large;leaf;$"
}

@test "frame pointers serve where there is no unwind information" {
	build shapes shapes -fno-asynchronous-unwind-tables -fno-omit-frame-pointer
	walk -g ./shapes large
	all_of ';leaf;$' "$START;large;leaf;$|^!no-rule;leaf;$"
	all_of ';large;leaf;$' "$START"
	walk -g ./shapes bare
	all_of ';bare_leaf;$' "$START;bare;bare_leaf;$"
}

@test "with neither, the stack is cut and no caller is made up" {
	build shapes shapes -fno-asynchronous-unwind-tables
	walk -g ./shapes deep
	all_of ';leaf;$' '^!no-rule;(recurse;)?leaf;$'
}

@test "a static binary is unwound" {
	build shapes shapes -static
	walk -g ./shapes interrupted
	all_of ';leaf;$' "$START;interrupted;([^;]+;)+handler;leaf;$"
}

# bats test_tags=vm
@test "signed return addresses are unwound, above 48 bits too" {
	grep -qw paca /proc/cpuinfo || skip "needs pointer authentication"
	cat >signed.c <<-'EOF'
		__attribute__((noipa)) void leaf(void) { for (int i = 0; i < 50000000; i++) __asm__ volatile(""); }
		__attribute__((noipa)) void inner(void) { leaf(); __asm__ volatile(""); }
		__attribute__((noipa)) void outer(void) { inner(); __asm__ volatile("mov x0, 0; mov x8, 93; svc 0"); }
		void _start(void) { outer(); __asm__ volatile(""); }
	EOF
	local address
	for address in 0x400000 0xf000000000000; do
		gcc -O1 -mbranch-protection=pac-ret -nostdlib -static "-Wl,-Ttext-segment=$address" -o signed signed.c
		[[ $address == 0x400000 ]] || ./signed || skip "the second half needs a kernel with 52-bit addresses"
		walk -g ./signed
		all_of ';leaf;$' ';_start;outer;inner;leaf;$'
	done
}

@test "a 32-bit program is unwound" {
	[[ $(uname -m) == x86_64 ]] || skip "needs x86-64"
	cat >old.c <<-'EOF'
		__attribute__((noipa)) void leaf(void) { for (int i = 0; i < 100000000; i++) __asm__ volatile(""); }
		__attribute__((noipa)) void middle(void) { leaf(); __asm__ volatile("int $0x80" : : "a"(1), "b"(0)); }
		void _start(void) { __asm__ volatile(".cfi_undefined eip"); middle(); }
	EOF
	gcc -m32 -O1 -fomit-frame-pointer -nostdlib -static -o old old.c
	./old || skip "cannot run 32-bit x86 programs"
	walk -g ./old
	all_of ';leaf;$' '^;_start;middle;leaf;$'
}

@test "Go is unwound with its debug information and without" {
	need go
	cat >spin.go <<-'EOF'
		package main
		//go:noinline
		func leaf() (x int) { for i := 0; i < 2e8; i++ { x ^= i }; return }
		func main() { leaf() }
	EOF
	local flags
	for flags in '' -w; do
		CGO_ENABLED=0 go build -ldflags="$flags" spin.go
		walk -g ./spin
		all_of ';main.leaf;$' '^;runtime.goexit[^;]*;runtime.main;main.main;main.leaf;$'
	done
}

@test "a frame-pointer chain is whole, even from a leaf that has no frame" {
	walk --call-graph fp "$WORKLOADS/shapes" bare
	all_of ';bare_leaf;$' '^;([^;]+;)+main;bare;bare_leaf;$'
	walk --call-graph fp "$WORKLOADS/shapes" threaded
	all_of ';leaf;$' '^;([^;]+;)+thread_main;leaf;$'
}

@test "a frame-pointer chain is cut where it stops early or goes astray" {
	walk --call-graph fp "$WORKLOADS/shapes" deep
	all_of ';leaf;$' '^!depth;(recurse;)+leaf;$|;main;deep;'
	walk --call-graph fp ./shapes large
	all_of ';leaf;$' '^!(no-rule|bad-frame);(large;)?leaf;$'
	# The C library may or may not keep the chain.
	walk --call-graph fp "$WORKLOADS/shapes" called_back
	all_of ';leaf;$' '^!no-rule;[^;]+;compare;leaf;$|;main;called_back;.*;compare;leaf;$'
}

@test "stack memory does not reach the trace" {
	record -g -z0 ./shapes large
	(($(stat -c %s trace.data) < 100000))
	# The large frame is full of these.
	run -1 grep -cP '\x01{64}' trace.data
}

crowd_is_present() {
	local report
	report=$(kt-report -s tid --format json)
	json_is "$report" '.complete and (.lost > 0 or (.events[0].rows | length) >= 200)'
	[[ $(jq .lost <<<"$report") == 0 ]] || grep -qE -- '-m|-F' record.err
	(($(stat -c %s trace.data) < 1000000))
}

@test "each of 200 threads is present, launched and attached, or the loss is stated" {
	[[ -z ${KT_IN_VM:-} ]] || export BURN_SLOWDOWN=5
	kt-record -g ./shapes crowd 3 2>record.err
	crowd_is_present
	mkfifo gate
	start ./shapes crowd 3
	eventually grep -qx 'Threads:.201' "/proc/$PID/status"
	kt-record -g -p "$PID" -- sh -c \
		"exec 9<>gate; while grep -qs 'State:.[^Z]' /proc/$PID/status; do sleep 0.05; done" 2>record.err
	crowd_is_present
}

@test "stacks equal perf's, sample for sample" {
	need_perf
	local shape
	for shape in large interrupted realigned called_back; do
		perf record -q -N -e cpu-clock:u -F 1000 --call-graph dwarf,32768 -o perf.data ./shapes $shape
		perf script --no-inline -F ip,sym,dso | awk '
			/\/shapes\)$/ { line = ";" $2 line }
			/^\t/ && !/\/shapes\)$/ { line = ";-" line }
			/^$/ { if (line) print line ";"; line = "" }' | grep ';leaf;$' >perf.txt
		own_frames -i perf.data >imported.txt
		agree perf.txt imported.txt
		record -g ./shapes $shape
		diff <(sort -u perf.txt) <(own_frames | sort -u)
	done
}

# The two tools may pick different aliases in the C library, so its frames are only counted.
own_frames() {
	kt-script --format jsonl "$@" | jq -r 'select(.stack[0].sym == "leaf") |
		[.stack[] | ";" + if .dso == "shapes" then .sym else "-" end] | reverse | join("") + ";"'
}
