# JIT code: names that come late, jitdumps, code outside ELF files, and real runtimes.
load common
load stacks

setup() {
	common_setup
	need_sampling
}

# Removes the perf maps of the processes that trace.data has.
teardown() {
	local pid
	for pid in $(kt-script --format jsonl 2>/dev/null | jq -r '.pid // empty' | sort -u); do
		rm -f "/tmp/perf-$pid.map"
	done
	common_teardown
}

# names_match [OPTION...]: the workload names its thread after the symbol that it is about to run.
names_match() {
	kt-script --format jsonl "$@" | jq -r '
		select(.stack[1].sym == "enter" and (.stack[0].dso | test("jit|dll|codegen"))) |
		"\(.comm) \(.stack[0].sym) \(.stack[-1].sym)"' | grep -v @plt >stacks.txt
	all_of . '^(\S+) \1 _start$'
}

generate() {
	record -g "$WORKLOADS/codegen" "$1"
}

# shares RUNTIME: states the shares of whole and of named stacks in stacks.txt, and wants 98%.
shares() {
	local all whole named
	all=$(wc -l <stacks.txt) whole=$(grep -c '^;' stacks.txt) named=$(grep -vc ';(' stacks.txt)
	echo "# $1: $((100 * whole / all))% whole, $((100 * named / all))% named, of $all" >&3
	((100 * whole >= 98 * all && 100 * named >= 98 * all))
}

# callers_of CHOSEN WANTED: as all_of, for 99%. A sample before a JIT function has set up its frame,
# or after it has left it, lacks that function's caller.
callers_of() {
	local chosen wanted
	chosen=$(grep -cE -- "$1" stacks.txt) wanted=$(grep -E -- "$1" stacks.txt | grep -cE -- "$2")
	((chosen >= 5 && 100 * wanted >= 99 * chosen)) || all_of "$@"
}

@test "a map that is written at exit names its frames, in a file, a pipe, a cut and a copy" {
	generate exit
	names_match
	all_of '^late' .
	names_match -i- < <(cat trace.data)
	all_of '^late' .
	kt-report -i- -s sym --format json < <(cat trace.data) >report.json
	grep -q '"sym": *"late"' report.json
	kt-script --time +10ms,+10s --format kt -o copy.data
	names_match -i copy.data
	cat trace.data trace.data >twice.data
	names_match -i twice.data
	kt-script --format jsonl --show-{task,mmap,cgroup,lost,switch}-events |
		python3 -B "$ROOT/tests/golden/reader" check trace.data
}

@test "the reader of a live pipe waits for a late map" {
	record -g -o- "$WORKLOADS/codegen" exit | tee trace.data | names_match -i-
	all_of '^late' .
}

@test "a forked child has the names that its parent had at the fork" {
	generate fork
	names_match
	all_of '^inherited' .
}

@test "a jitdump gives the name and the line of each moment, however late it is written" {
	local how
	for how in dump buffered; do
		generate "$how"
		names_match
		kt-script -F +srcline >lines.txt
		grep -q 'first:11' lines.txt
		grep -q 'second:22' lines.txt
	done
}

@test "code in an unlinked shared file, or in one that is not ELF, has callers and names" {
	local how
	for how in shared foreign; do
		generate "$how"
		names_match
		all_of '^named' .
		none_of 'no names' record.err
		rm -f "/tmp/perf-$(awk '$1 == "pid" { print $2 }' record.err).map"
	done
}

@test "code that is copied over itself keeps its names, and other code does not get them" {
	generate copied
	names_match
	generate replaced
	names_match
}

node_stacks() {
	record -g node --no-turbo-inlining --no-logfile-per-isolate --logfile=/dev/null "$@" \
		"$ROOT/tests/workloads/nested.js" >/dev/null
	stacks | grep ';node::Start;\|^!' >stacks.txt
}

@test "node's stacks are whole and named, from a map and from a jitdump" {
	need node
	local flag
	for flag in --perf-basic-prof --perf-prof; do
		node_stacks "$flag"
		shares "node $flag"
		all_of '[*^]leaf[^;]*;$' ';node::Start;'
		callers_of '[*^]leaf[^;]*;$' ';node::Start;.*;(JS:[^;]*outer|Builtins_Int)[^;]*;(JS:[^;]*inner|Builtins_Int)[^;]*;([^;]*;)?JS:.leaf[^;]*;$'
		none_of 'no names' record.err
		rm -f "/tmp/perf-$(kt-script --format jsonl | jq -r '.pid // empty' | sed -n 1p).map"
	done
	kt-report -s srcline --no-children >report.txt
	grep -q 'nested.js:4' report.txt
}

@test "chains are followed through the files of perf inject --jit, and a dump names a perf.data" {
	need node perf
	perf record -q -N -k 1 -F 500 -e cpu-clock:u -g -o raw.data \
		node --perf-prof --no-logfile-per-isolate --logfile=/dev/null "$ROOT/tests/workloads/nested.js"
	stacks -i raw.data >stacks.txt
	all_of ';JS:\*[^;]*;$' ';node::Start;'
	perf inject --jit -i raw.data -o perf.data || skip "this perf cannot inject JIT code"
	stacks -i perf.data >stacks.txt
	all_of ';JS:\*[^;]*;$' ';node::Start;'
}

@test "Java's stacks are whole and named" {
	need java javac
	javac -d . "$ROOT/tests/workloads/Nested.java"
	record -g java -XX:+PreserveFramePointer -XX:+UnlockDiagnosticVMOptions -XX:+DumpPerfMapAtExit \
		-XX:-Inline Nested
	stacks --comm java >stacks.txt
	shares Java
	all_of 'Nested.leaf\(\);$' ';JavaMain;'
	callers_of 'Nested.leaf\(\);$' ';JavaMain;.*;(Interpreter|void Nested.outer\(\));(Interpreter|void Nested.inner\(\));void Nested.leaf\(\);$'
	none_of 'no names' record.err
}

@test "nameless frames of node and Java get one note, with the flag" {
	need node java javac
	javac -d . "$ROOT/tests/workloads/Nested.java"
	# shellcheck disable=SC2016
	record sh -c 'node "$0"; node "$0"; java Nested' "$ROOT/tests/workloads/nested.js"
	kt-report >report.txt
	(($(grep -c -- '--perf-basic-prof' report.txt) == 1))
	(($(grep -c -- '-XX:+DumpPerfMapAtExit' report.txt) == 1))
}
