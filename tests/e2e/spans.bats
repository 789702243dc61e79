# kt-report --span on forged traces, whose every number is known. Times count from 1 s.
# shellcheck disable=SC2016,SC2154 # jq has variables of its own, and run sets $stderr
load common

MS=1000000

# make_trace EVENTS: writes trace.data from the script on stdin.
make_trace() {
	{
		echo "run events=$1"
		cat
	} | "$TOOLS/forge" >trace.data
}

# spans_are FILTER OPTION...
spans_are() {
	json_is "$(kt-report --format json "${@:2}")" ".spans | $1"
}

# call NAME FD RET AT FOR [KEY=VALUE...]: a syscall on the socket whose inode is its descriptor.
call() {
	echo "hit ${*:6} name=$1 fd=$2 ret=$3 at=$4 for=$5 path=socket:[$2]"
}

# The request of thread 1 waits for a lock, whose holder waits on a pipe for a busy process.
make_chain() {
	make_trace a/hits,b/hits,sched/sched,cpu-clock <<-'END'
		running tid=1 comm=front at=0ms for=20ms
		wait tid=1 comm=front cause=lock object=cache_lock blocked=90ms runnable=2ms stack=main;lookup;/lib/libc.so.6!pthread_mutex_lock waker=2 waker_comm=middle waker_stack=refill
		running tid=1 comm=front for=20ms
		hit event=0 tid=1 comm=front at=15ms
		hit event=1 tid=1 comm=front at=115ms
		running tid=2 comm=middle at=0ms for=5ms
		wait tid=2 comm=middle cause=pipe blocked=100ms stack=refill waker=3 waker_pid=300 waker_comm=back
		running tid=2 comm=middle for=10ms
		running pid=300 tid=3 comm=back at=0ms for=50ms
		wait pid=300 tid=3 comm=back cause=preempted runnable=10ms waker=4 waker_comm=hog
		running pid=300 tid=3 comm=back for=60ms
		hit event=3 pid=300 tid=3 comm=back at=30ms period=25000000 stack=main;crunch
		hit event=3 pid=300 tid=3 comm=back at=70ms period=25000000 stack=main;crunch
		hit event=3 pid=300 tid=3 comm=back at=90ms period=25000000 stack=main;pack
	END
}

@test "starts pair with ends on their own thread, innermost first, and the rest is counted" {
	make_trace a/hits,b/hits <<-'END'
		hit event=1 tid=1 at=1ms
		hit event=0 tid=1 at=10ms
		hit event=0 tid=2 at=11ms
		hit event=0 tid=1 at=12ms
		hit event=1 tid=1 at=13ms
		hit event=1 tid=2 at=15ms
		hit event=1 tid=1 at=30ms
		hit event=0 tid=2 at=40ms
	END
	spans_are "length == 1 and (.[0] | [.name, .count, .nested, .unmatched, .lost, .time, .min, .max] ==
		[\"a..b\", 3, 1, 2, 0, 25 * $MS, $MS, 20 * $MS] and (.median / $MS * 100 | round) == 400 and
		[.slowest[] | [.tid, .duration / $MS]] == [[1, 20], [2, 4], [1, 1]] and
		[.histogram[] | [.from, .count]] == [[524288, 1], [2097152, 1], [16777216, 1]])" --span a..b
	spans_are 'map([.tid, .count, .unmatched]) == [[1, 2, 1], [2, 1, 1]]' --span a..b -s tid
	spans_are ".[0] | .count == 2 and .max == 29 * $MS" --span a..a
	spans_are '.[0].slowest | length == 1' --span a..b --slowest 1
}

@test "a span ends neither in another run nor in a thread that took over a tid" {
	make_trace a/hits,b/hits <<-'END'
		hit event=0 tid=1 at=1ms
		exit tid=1 at=2ms
		hit event=1 tid=1 serial=9 at=3ms
		hit event=0 tid=2 at=4ms
		run events=a/hits,b/hits
		hit event=1 tid=2 at=5ms
	END
	spans_are '.[0] | [.count, .unmatched, .median, .slowest] == [0, 4, null, []]' --span a..b
}

@test "--span-key pairs across threads" {
	make_trace syscalls/syscalls <<-END
		$(call accept 5 0 0ms 1ms tid=1)
		$(call accept 6 0 1ms 1ms tid=1)
		$(call close 6 0 4ms 1ms tid=2)
		$(call close 5 0 9ms 1ms tid=3)
	END
	spans_are "[.[0].slowest[] | [.args.fd, .tid, .end.tid, .duration / $MS]] == [[5, 1, 3, 9], [6, 1, 2, 3]]" \
		--span accept..close --span-key pid,fd
	spans_are '.[0] | .count == 0 and .unmatched == 4' --span accept..close
	run -2 kt-report --span accept..close --span-key fdd
	[[ $output == *"no event that was read has a field 'fdd'; the nearest are fd"* ]]
}

@test "read..write is a request on a socket, from the end of its first read to the end of its reply" {
	make_trace syscalls/syscalls <<-END
		$(call read 5 10 0ms 100ms)
		$(call read 6 10 101ms 1ms)
		$(call read 5 10 103ms 1ms)
		$(call read 5 -11 105ms 1ms)
		hit name=write fd=2 ret=9 at=107ms for=1ms path=/var/log/app
		$(call writev 6 4 109ms 1ms)
		$(call write 5 -11 111ms 1ms)
		$(call write 5 4 119ms 1ms)
		$(call read 5 0 121ms 1ms)
		$(call read 7 10 123ms 1ms)
		hit name=write fd=7 ret=4 at=900ms for=1ms path=socket:[777]
	END
	spans_are ".[0] | [.count, .joined, .unmatched] == [2, 1, 2] and
		[.slowest[] | [.args.fd, .time / $MS, .duration / $MS]] == [[5, 1100, 20], [6, 1102, 8]]" \
		--span read..write
}

@test "a program without sockets has its reads and writes paired on their thread" {
	make_trace syscalls/syscalls <<-'END'
		hit name=read fd=0 ret=9 at=0ms for=5ms path=pipe:[1]
		hit name=write fd=1 ret=9 at=7ms for=1ms path=pipe:[2]
	END
	json_is "$(kt-report --span read..write --format json)" \
		".paired_by == \"thread\" and .spans[0].max == 3 * $MS"
}

@test "one event with a duration is a span, unless part of it was not seen" {
	make_trace syscalls/syscalls,a/hits <<-END
		$(call fsync 3 0 0ms 30ms)
		$(call fdatasync 3 0 40ms 2ms)
		$(call fsync 3 0 50ms 900ms unfinished=1)
		hit event=1
	END
	spans_are "map([.name, .count, .unmatched, .max / $MS]) == [[\"fsync\", 1, 1, 30], [\"fdatasync\", 1, 0, 2]]" \
		--span 'f*sync'
	run -2 kt-report --span a
	[[ $output == *"'a' has no duration"* ]]
}

@test "no span crosses a loss of its events, even one that was noticed after its end" {
	make_trace a/hits,b/hits,cpu-clock <<-'END'
		hit event=0 at=10ms
		lost event=2 at=15ms
		hit event=1 at=20ms
		hit event=0 at=100ms
		hit event=1 at=500ms
		lost event=0 at=510ms
		hit event=0 at=600ms
		hit event=1 at=603ms
	END
	json_is "$(kt-report --span a..b --format json)" \
		".lost == 2 and (.losses | map(.count)) == [1, 1] and
		(.spans[0] | [.count, .lost, .unmatched, .max] == [2, 2, 0, 10 * $MS])"
}

@test "no span crosses a loss that a stalled recorder noticed much later" {
	make_trace a/hits,b/hits <<-END
		hit event=0 at=10ms
		hit event=1 at=20ms
		hit event=0 at=300ms
		hit event=1 at=310ms
		lost event=0 at=900ms before=$((700 * MS))
	END
	spans_are '.[0].count == 1 and .[0].lost == 2' --span a..b
}

@test "no span crosses damage" {
	{
		echo "hit event=0 tid=1"
		for i in {1..400}; do echo "hit event=2 tid=2 stack=function_$i"; done
		echo "hit event=1 tid=1"
	} | make_trace a/hits,b/hits,cpu-clock
	spans_are '.[0].count == 1' --span a..b
	dd if=/dev/zero of=trace.data bs=1 count=64 seek=$(($(stat -c %s trace.data) / 2)) conv=notrunc
	run -3 --separate-stderr kt-report --span a..b --format json
	json_is "$output" '.spans[0] | .count == 0 and .lost == 2'
}

@test "the critical path follows a lock and a pipe to the code that ran, and adds up to the span" {
	make_chain
	spans_are ".[0].slowest[0] | [.duration, .running, .runnable, .blocked | . / $MS] == [100, 8, 2, 90] and
		[.path[] | [.comm, .state, .duration / $MS]] == [[\"back\", \"running\", 50],
			[\"back\", \"running\", 25], [\"back\", \"runnable\", 10], [\"front\", \"running\", 8],
			[\"middle\", \"running\", 5], [\"front\", \"runnable\", 2]] and
		.path[2].waker_comm == \"hog\" and (.path[0] | .sym == \"crunch\" and .callers == [\"main\"] and
			[.via[] | [.cause, .object, .sym, .waker_comm]] ==
			[[\"lock\", \"cache_lock\", \"lookup\", \"middle\"], [\"pipe\", \"\", \"refill\", \"back\"]])" \
		--span a..b
}

@test "the path goes from a child to its parent, and ends in a timer or outside the trace" {
	make_trace syscalls/syscalls,sched/sched <<-END
		$(call wait4 0 0 0ms 100ms tid=1)
		wait tid=1 at=0ms cause=child blocked=100ms waker=3
		wait tid=2 at=0ms cause=pipe blocked=30ms waker=99 waker_comm=stranger
		running tid=2 for=20ms
		wait tid=3 at=40ms cause=other runnable=1ms waker=2
		wait tid=3 cause=sleep blocked=59ms ended_by=timer stack=nap
	END
	spans_are "[.[0].slowest[0].path[] | [.tid, .state, .duration / $MS, .ended_by, .waker_comm]] ==
		[[3, \"blocked\", 59, \"timer\", null], [2, \"blocked\", 30, \"task\", \"stranger\"],
		[2, \"running\", 10, null, null], [3, \"runnable\", 1, null, null]]" --span wait4
}

@test "a wait that timed out and began again in the same place leads to its final waker" {
	make_trace syscalls/syscalls,sched/sched <<-END
		$(call flock 3 0 0ms 91ms tid=1)
		wait tid=1 at=0ms cause=poll blocked=10ms ended_by=timer stack=pause
		wait tid=1 cause=poll blocked=50ms ended_by=timer stack=acquire
		running tid=1 for=1ms
		wait tid=1 cause=poll blocked=30ms waker=2 stack=acquire
		running tid=2 at=0ms for=100ms
	END
	spans_are "[.[0].slowest[0].path[] | [.tid, .state, .duration / $MS]] ==
		[[2, \"running\", 80], [1, \"blocked\", 10], [1, \"running\", 1]]" --span flock
}

@test "filters choose the spans, and leave their paths whole" {
	make_chain
	kt-report --span a..b --format json >whole.json
	for filter in '--tid 1' '--comm front' '--time +50ms,+51ms' '--where duration>99ms' '--event a'; do
		# shellcheck disable=SC2086
		kt-report --span a..b --format json $filter 2>warnings | cmp - whole.json
		run ! grep matches warnings
	done
	for filter in '--comm back' '--time +116ms,' '--where duration>100ms' '--dso libc.so.6'; do
		# shellcheck disable=SC2086
		run -0 --separate-stderr kt-report --span a..b --format json $filter
		json_is "$output" '.spans[0].count == 0'
		[[ $stderr == *"the filter matches none of the 1 span;"* ]]
	done
}

@test "a field that the start lacks is taken from the end" {
	make_trace a/hits,syscalls/syscalls <<-END
		hit at=0ms
		$(call close 5 0 1ms 1ms event=1)
		hit at=10ms
		$(call close 6 -9 14ms 1ms event=1)
	END
	spans_are 'map(.["arg:fd"]) == [6, 5]' --span a..close -s arg:fd
	spans_are ".[0] | .count == 1 and .max == 5 * $MS" --span a..close --where 'ret < 0'
}

@test "the functions of slow spans are set against those of typical ones" {
	for i in {1..200}; do
		echo "hit event=0 at=${i}ms"
		echo "hit event=2 at=$i.1ms stack=main;serve;get"
		echo "hit event=1 at=$i.2ms"
		echo "hit event=2 at=$i.5ms stack=main;idle"
	done >script
	make_trace a/hits,b/hits,cpu-clock <<-END
		$(<script)
		hit event=0 at=300ms
		hit event=2 at=301ms stack=main;serve;get
		$(for i in 2 3 4; do echo "hit event=2 at=30${i}ms stack=main;serve;scan"; done)
		hit event=1 at=305ms
	END
	spans_are '.[0].functions == [{sym: "scan", slow: 75, typical: 0}]' --span a..b
	run -0 --separate-stderr kt-report --span a..b --format json
	json_is "$output" ".spans[0].slowest[0] | .running == null and ([.path[].duration] | add) == 5 * $MS"
	[[ $stderr == *"use kt-record --sched"* ]]
}

@test "text, Markdown and CSV show the path, and a pipe gives what a file does" {
	make_chain
	kt-report --span a..b >file.txt
	grep -E '90.0 ms +90.00% +front 1 +lock cache_lock in lookup < main, woken by middle 2 in refill$' file.txt
	grep -E '50.0 ms +50.00% +back 3 +\. \. \. running in crunch < main$' file.txt
	grep -F 'running 8.00 ms, runnable 2.00 ms, blocked 90.0 ms' file.txt
	kt-report --span a..b -i <(cat trace.data) | cmp - file.txt
	kt-report --span a..b -i- <trace.data | cmp - file.txt
	kt-report --span a..b --format markdown | grep -E '^\| 10.0 ms \| 10.00% \| back 3 \| .*preempted by hog 4 \|$'
	[[ $(kt-report --span a..b --format csv) == count,time,min,median,p99,max,*$'\n'1,100000000,* ]]
	kt-report --span a..b --format csv --slowest 1 >steps.csv
	[[ $(awk -F, 'NR > 1 { sum += $14 } END { print sum }' steps.csv) == $((100 * MS)) ]]
}

@test "the chrome export has the spans of every run, on their processes" {
	make_chain
	cat trace.data trace.data | kt-script -i- --format chrome --span a..b >out.json
	json_is "$(<out.json)" '.traceEvents | (map(select(.name == "a") | .pid) | unique) as $pids |
		map(select(.cat == "span")) | map([.ph, .ts]) == ([["b", 1015000], ["e", 1115000]] | . + .) and
		(map(.pid) | unique) == $pids and (map(.id2) | unique | length) == 2'
}

@test "an end that was recorded but never occurred is not called unknown" {
	printf '%s\n' 'run events=a/hits,b/hits' 'hit event=0' | "$TOOLS/forge" >trace.data
	run -0 kt-report --span a..b
	[[ $output == *"'b' never occurred; the recording was of a, b"* && $output != *"'a' never"* ]]
}

@test "what cannot be a span is refused, with the cause" {
	make_chain
	run -2 kt-report --span a..c
	[[ $output == *"'c' was not recorded; the trace has a, b, sched, cpu-clock"* ]]
	for options in '--span a..' '--span ..b' '--span a...b' '--span a..b..c' '--span a --span b' \
		'--slowest 1' '--span-key tid' '--span wait --span-key tid' '--span a..b --slowest 1001' \
		'--span a..b --stats'; do
		# shellcheck disable=SC2086
		run -2 kt-report $options
		[[ $output == *--s[lp]* ]]
	done
	run -2 kt-script --span a..b
	TMPDIR=/nonexistent run -1 kt-report --span a..b -i- <trace.data
	[[ $output == *TMPDIR* ]]
}
