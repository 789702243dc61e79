# The archive promise: the traces in tests/golden, and the second reader.
load common

GOLDEN=$ROOT/tests/golden

reader() {
	python3 -B "$GOLDEN/reader" "$@"
}

all_events() {
	kt-script -i "$1" --format jsonl --show-{task,mmap,cgroup,lost}-events "${@:2}"
}

agrees() {
	all_events "$1" --show-switch-events >events
	reader check "$1" <events
}

# numbers_under HEADING: the first column of the tables that docs/format.md has under that heading.
numbers_under() {
	awk -F ' *[|] *' -v heading="$1" '
		!/^[|]/ { inside = 0 }
		inside && $2 ~ /^[0-9]+$/ { print $2 }
		index($0, heading) == 1 { inside = 1 }' "$ROOT/docs/format.md"
}

@test "no golden trace has changed, and none is missing from the list" {
	cd "$GOLDEN/traces"
	sha256sum -- *.kt | diff - <(sort -k 2 ../SHA256SUMS)
}

@test "the readers print for the golden traces what they always did" {
	"$GOLDEN/expect" now
	diff -ru "$GOLDEN/expected" now
}

@test "the golden traces hold every kind of chunk, record and event in the specification" {
	for trace in "$GOLDEN"/traces/*.kt; do
		reader census "$trace"
	done | sort -u >found
	{
		grep 'Kind: 1 RUN' "$ROOT/docs/format.md" | grep -oP '\d+(?= [A-Z])' | sed 's/^/chunk /'
		grep 'Flags: 1 ZSTD' "$ROOT/docs/format.md" | grep -oP '\d+(?= [A-Z])' | sed 's/^/flag /'
		numbers_under '| Kind | Record |' | sed 's/^/record /'
		numbers_under '| Type | Event |' | sed 's/^/event /'
	} | sort | diff - found
	run -0 reader census "$GOLDEN/traces/probes.kt"
	[[ $output != *"flag 1"* ]]
}

@test "the second reader agrees with kt-script on the golden traces" {
	for trace in "$GOLDEN"/traces/*.kt; do
		agrees "$trace"
	done
}

@test "the second reader agrees on traces that are joined or written anew" {
	cat "$GOLDEN"/traces/{attached,probes,samples,syscalls,tracepoints,waits}.kt >joined.data
	agrees joined.data
	kt-script -i joined.data --format kt -o anew.data
	reader check anew.data <events
}

@test "the second reader agrees with kt-script on a fresh recording" {
	need_root
	kt-record -q -g -e cpu-clock,sched:sched_switch,timer:hrtimer_start -e 'sdt_test:*' \
		-x "$WORKLOADS/sdt/args" --sdt-args sdt_test:text=int,str,str --full -- sh -c "
		$WORKLOADS/spin 30; $WORKLOADS/sdt/args
		for family in files descriptors times inet messages processes; do
			$WORKLOADS/predict \$family
		done" >/dev/null
	agrees trace.data
	json_is "$(jq -s 'map(.type)' events)" 'contains(["sample", "tracepoint", "sdt", "syscall", "wait", "running"])'
}

@test "the second reader notices a wrong value, a missing event and a changed byte" {
	trace=$GOLDEN/traces/probes.kt
	all_events "$trace" >events
	run -1 reader check "$trace" < <(sed 's/"plain"/"plane"/' events)
	[[ $output == *"1 of 21 events differ"* ]]
	run -1 reader check "$trace" < <(sed '$d' events)
	sed 's/plain/plane/' "$trace" >changed.data
	run -1 reader events changed.data
	[[ $output == *"a bad chunk body"* ]]
}

# released_agrees TRACE: the last release finds the same events in it, but for what it cannot know.
released_agrees() {
	local older='select(.type | IN("wait", "running", "signal", "call", "io_uring", "pause", "multiplexed") | not) |
		del(.descriptors, .argv, .restated, .interim) | if .type == "exit" then del(.status, .signal, .core) else . end'
	all_events "$1" | jq -c "$older" >now
	PATH=$ROOT/build/released/build:$PATH all_events "$1" | jq -c . | diff now -
	"$ROOT/build/released/build/kt-report" -i "$1" --verify
}

@test "the released readers read the older kinds of event in traces of the present format" {
	[[ -x $ROOT/build/released/build/kt-script ]] || skip "needs make released-readers, and git's history"
	cat "$GOLDEN"/traces/*.kt | kt-script -i- --format kt -o anew.data
	kt-report -i anew.data --header-only | grep -q 'format *: 1\.1'
	released_agrees anew.data
	json_is "$(jq -s 'map(.type)' now)" 'contains(["sample", "tracepoint", "sdt", "syscall"])'
}

@test "the golden trace with the source level needs no binary for it" {
	trace=$GOLDEN/traces/source.kt
	kt-script -i "$trace" --inline --format jsonl --show-{task,mmap,cgroup,lost}-events >events
	reader check-inline "$trace" <events
	grep -q '"sym":"inner","dso":"inlined",[^}]*"file":"./tests/workloads/inlined.c","line":8,"inlined":true' events
}
