#!/usr/bin/env bats
# --states, --waits, --processes, --io and --summary, on traces whose every number is known.
# shellcheck disable=SC2016 # jq's variables
load common
load forge

RUN='run events=cpu-clock,sched/sched,syscalls/syscalls'
VIEWS=(states waits processes io summary)

# shows VIEW JQ-FILTER [OPTION...] <<EXPECTED: each row on a line, with times in milliseconds.
shows() {
	kt-report --format json "--$1" "${@:3}" </dev/null >report.json
	jq -r "def ms: if . then . / 1e6 else . end; .$1[] | [$2] | map(tostring) | join(\" \")" \
		report.json >actual
	diff -u - actual
}

# The flusher holds a lock from 0 to 30 ms, and three workers then pass it on.
convoy() {
	local lock='cause=lock object=cache_lock address=0x40 comm=worker'
	local stack='stack=main;lookup;/lib/libc.so.6!__lll_lock_wait;k!schedule'
	local unlock='/lib/libc.so.6!pthread_mutex_unlock;k!try_to_wake_up'
	forge <<-END
		$RUN
		wait tid=1 comm=flusher cause=sleep blocked=29ms ended_by=timer stack=main+4;flush_stats;/lib/libc.so.6!usleep
		running tid=1 comm=flusher for=2ms
		wait tid=2 $lock $stack blocked=30ms waker=1 waker_comm=flusher waker_stack=${1:-main;flush_stats};$unlock
		running tid=2 comm=worker for=2ms
		wait tid=3 $lock $stack blocked=31ms waker=2 waker_comm=worker waker_stack=main;lookup;$unlock
		wait tid=4 $lock $stack blocked=32ms runnable=1ms waker=3 waker_comm=worker waker_stack=main;lookup;$unlock
		wait tid=5 $lock $stack at=32.5ms blocked=1.5ms waker=4 waker_comm=worker waker_stack=main;lookup;$unlock
		wait tid=6 comm=pool cause=lock address=0x80 blocked=900ms unfinished=1 stack=idle;/lib/libc.so.6!pthread_cond_wait
		wait cause=lock address=0xc0 blocked=800ms waker=1 waker_stack=k!do_exit;k!mm_release stack=main;/lib/libc.so.6!?
	END
}

# A build of 100 ms: a and b side by side, gen alone, then c (a shell around cc) beside d.
build() {
	forge <<-END
		$RUN
		exec pid=10 comm=make argv=make,-j2
		running pid=10 comm=make for=1ms
		fork pid=11 ppid=10 at=1ms
		exec pid=11 comm=a argv=a,two%20words
		running pid=11 comm=a for=30ms
		exit pid=11 comm=a status=0
		fork pid=12 ppid=10 at=1ms
		exec pid=12 comm=b argv=b
		exit pid=12 comm=b at=40ms status=512
		fork pid=13 ppid=10 at=40ms
		exec pid=13 comm=gen argv=gen
		exit pid=13 comm=gen at=70ms status=0
		fork pid=14 ppid=10 at=70ms comm=make
		fork pid=15 ppid=14 at=71ms
		exec pid=15 comm=cc argv=cc
		exit pid=15 comm=cc at=97ms status=0
		exit pid=14 comm=make at=98ms status=0
		fork pid=11 serial=99 ppid=10 at=70ms
		exec pid=11 serial=99 comm=d argv=d
		running pid=11 serial=99 comm=d for=25ms
		exit pid=11 serial=99 comm=d status=11
		exit pid=10 comm=make at=100ms status=512
	END
}

# Some thousands of random events in many segments, under names that are long, wide or hostile.
jumble() {
	local i names=("$(printf 'x%.0s' {1..300})" "$(printf '漢%.0s' {1..80})" '%1b[2J%0a"=%7c<b>' plain)
	local causes=(lock sleep disk pipe preempted)
	{
		echo "$RUN note=${names[0]}"
		echo "exec pid=1 argv=${names[1]},${names[2]}"
		echo "lost n=3"
		for ((i = 2; i < 8; i++)); do
			echo "fork pid=$i ppid=1 at=$((i * 40))ms"
			echo "exec pid=$i comm=${names[i % 4]} argv=${names[i % 4]}"
			echo "exit pid=$i status=0 at=$((i * 40 + 39))ms"
		done
		awk -v names="${names[*]}" -v causes="${causes[*]}" 'function n(most) { return 1 + int(rand() * most) }
		BEGIN {
			srand(14); split(names, name); split(causes, cause)
			for (i = 0; i < 1000; i++) {
				task = "pid=1 tid=" (20 + n(5)) " comm=" name[n(4)]; stack = "stack=main;f" n(9) name[n(4)]
				print "running", task, "for=" n(500) "us"
				print "wait", task, stack, "cause=" cause[n(5)], "object=" name[n(4)], "address=" n(3),
					"blocked=" n(900) "us runnable=" n(300) "us waker=" (20 + n(5)), "waker_" stack
				print "hit tid=50 pid=1 for=0", stack
				print "hit tid=51 pid=1 event=2 name=call" n(9), "for=" n(99) "us ret=" (n(9) - 4), "bytes=1 path=" name[n(4)]
			}
		}'
		echo "exit pid=1 at=330ms status=0"
	} | forge
}

@test "states: the three times and the delays of each thread, under its latest name" {
	forge <<-END
		$RUN
		running tid=1 comm=old for=10ms
		wait tid=1 comm=old cause=disk blocked=20ms runnable=4ms
		running tid=1 comm=new for=6ms
		wait tid=1 comm=new cause=preempted runnable=2ms
		running tid=2 comm=new for=1ms
		hit tid=2 n=9
	END
	shows states '.tid, .comm, (.running, .runnable, .blocked, .delay_mean, .delay_max | ms), .switches, .preempted' <<-END
		1 new 16 6 20 3 4 2 1
		2 new 1 0 0 0 0 0 0
	END
	shows states '.comm, (.running | ms)' -s comm <<-END
		old 10
		new 7
	END
	shows states '.running, .runnable, .blocked | ms' --time +5ms,+31ms <<<'5 1 20'
	shows states '.running, .runnable, .blocked | ms' --time +32ms,+35ms <<<'1 2 0'
	shows states '.running, .runnable, .blocked | ms' --time +12ms,+13ms <<<'0 0 1'
}

@test "waits: a convoy is charged to the holder, ahead of the threads that idle" {
	convoy
	shows waits '(.time | ms), .cause, .object, .sym, .waker_comm, .waker_sym, .count, .queued, .idle' <<-END
		93 lock cache_lock lookup flusher flush_stats 3 2 false
		900 lock 0x80 idle [unknown] [unknown] 1 0 true
		800 lock 0xc0 main app mm_release 1 0 true
		29 sleep  flush_stats [unknown] [unknown] 1 0 true
		1.5 lock cache_lock lookup worker lookup 1 0 false
		1 run queue  [unknown] [unknown] [unknown] 1 0 false
	END
	kt-report --waits -q | head -n 1 | tr -s ' ' >first
	[[ $(<first) == ' 93.0 ms lock cache_lock in lookup woken by flusher in flush_stats 3 32.0 ms 3 worker' ]]
	shows waits '.tid, (.time | ms), .waker_comm' -s tid --comm worker --time +10ms,+30.5ms <<-END
		3 20.5 flusher
		4 20.5 flusher
		2 20 flusher
	END
}

@test "waits: a holder that unlocks in a tail call is named, and only then" {
	convoy main+4
	json_is "$(kt-report --waits --format json)" '.waits[0].waker_sym == "flush_stats"'
	convoy main+8
	json_is "$(kt-report --waits --format json)" '.waits[0].waker_sym == "main"'
}

@test "waits: a poll for a lock is not idle, and numbers and places of preemption share a row" {
	forge <<-END
		$RUN
		wait tid=1 cause=poll blocked=900ms stack=main;ClockTick;ReadBlock;Wait
		wait tid=2 cause=poll blocked=50ms stack=main;LockAcquire;Wait
		wait tid=3 cause=pipe object=pipe:[1] blocked=20ms stack=main
		wait tid=3 cause=pipe object=pipe:[2] blocked=20ms stack=main
		wait tid=4 cause=preempted runnable=20ms stack=main;one waker=9 waker_comm=hog
		wait tid=4 cause=preempted runnable=10ms stack=main;two waker=9 waker_comm=hog
		wait tid=5 cause=network object=socket:[3] blocked=800ms synthesized=1 stack=main
	END
	shows waits '(.time | ms), .cause, .object, .sym, .caller, .idle' <<-END
		50 poll  Wait LockAcquire false
		40 pipe pipe:[*] main  false
		30 preempted  one  false
		900 poll  Wait  true
		800 network socket:[3] main  true
	END
}

@test "processes: the tree, its statuses and its critical path, with a pid that is reused" {
	build
	shows processes '.pid, .ppid, .depth, .argv, (.start - 1e9, .wall, .cpu | ms), .status, .signal, .critical, (.critical_time, .alone | ms)' <<-END
		10 1 0 ["make","-j2"] 0 100 1 2 null true 3 3
		11 10 1 ["a","two words"] 1 30 30 0 null false 0 0
		12 10 1 ["b"] 1 39 0 2 null true 39 9
		13 10 1 ["gen"] 40 30 0 0 null true 30 30
		14 10 1 ["make","-j2"] 70 28 0 0 null true 2 1
		15 14 2 ["cc"] 71 26 0 0 null true 26 2
		11 10 1 ["d"] 70 25 25 139 11 false 0 0
	END
	kt-report --processes >text
	[[ $(grep -m 1 Critical: text) == '# Critical: 30.0 ms in 13, alone for 30.0 ms: gen' ]]
	grep -q "SIGSEGV  *d$" text
	grep -q " a 'two words'$" text
	shows processes '.pid, .depth, .argv[0], (.wall, .cpu | ms), .exited' --time +75ms,+80ms <<-END
		10 0 make 5 0 false
		14 1 make 5 0 false
		15 2 cc 5 0 false
		11 1 d 5 5 false
	END
}

@test "processes: those that are each other's parents are listed once" {
	forge <<-END
		$RUN
		fork pid=1 ppid=2 synthesized=1
		fork pid=2 ppid=1 synthesized=1
	END
	shows processes '.pid, .depth' <<-END
		2 0
		1 1
	END
}

@test "io: calls, errors, bytes and time by path" {
	forge <<-END
		$RUN
		hit event=2 name=write path=/log bytes=1 ret=100 for=1ms n=3
		hit event=2 name=fsync path=/log for=50ms
		hit event=2 name=pread64 path=/db bytes=1 ret=4096 for=2ms
		hit event=2 name=pread64 path=/db bytes=1 ret=-5 for=3ms
		hit event=2 name=recvfrom fd=7 bytes=1 ret=9 for=1ms
		hit event=2 name=epoll_wait path=anon_inode:[eventpoll] for=1s
		hit event=2 name=getpid for=1ms
		wait tid=2 cause=disk object=/log blocked=49ms
	END
	shows io '.path, .calls, .errors, .read, .written, (.time | ms), .slowest' <<-END
		/log 4 0 0 300 53 fsync
		/db 2 1 4096 0 5 pread64
		[fd 7] 1 0 9 0 1 recvfrom
	END
	shows io '.path, .event, (.time | ms)' -s event --time +10ms,+20ms <<<'/log fsync 10'
}

@test "views: without its events, each gives what it can and names the flag" {
	forge <<-END
		run events=cpu-clock,offcpu-time/offcpu status=3
		exec comm=app
		hit n=8 for=0
		hit event=1 at=9ms period=7000000 stack=main;lookup;k!futex_wait
		exit at=10ms
	END
	shows states '.running, .runnable, .blocked | ms' <<<'2 null 7'
	shows waits '.cause, .sym, (.time | ms)' <<<'lock lookup 7'
	shows processes '.comm, .argv, (.wall, .cpu | ms), .status' <<<'app [] 10 2 3'
	local view
	for view in states waits processes summary; do
		kt-report "--$view" 2>&1 | grep -q -e --sched
	done
	printf '%s\n' 'run events=sched/sched' 'wait cause=disk object=/log blocked=4ms' | forge
	shows io '.path, .calls, (.time | ms)' <<<'/log null 4' 2>errors
	grep -q -e --syscalls errors
}

@test "views: the same in every format, from a pipe and on any number of threads" {
	jumble
	local view rows
	for view in "${VIEWS[@]}"; do
		kt-report "--$view" --format json --threads 1 -i- <trace.data >one 2>/dev/null
		kt-report "--$view" --format json --threads 3 -i- < <(cat trace.data) 2>/dev/null | cmp - one
		rows=$(jq ".$view | length" one)
		((rows > 3))
		[[ $(kt-report "--$view" --format csv 2>/dev/null | wc -l) == $((rows + 1)) ]]
		[[ $(kt-report "--$view" --format markdown 2>/dev/null | grep -c '^|') == $((rows + 2)) ]]
		[[ $(kt-report "--$view" 2>&1) != *$'\e'* ]]
	done
}

@test "views: in any window, the states fill it, and the waits are their runnable and blocked time" {
	jumble
	local start
	for start in 0 7 33 61 98; do
		kt-report --states --format json --time "+${start}ms,+$((start + 21))ms" >states.json 2>/dev/null
		kt-report --waits --format json --time "+${start}ms,+$((start + 21))ms" >waits.json 2>/dev/null
		json_is "$(jq -s add states.json waits.json)" '(.states | length == 5) and
			all(.states[]; .running + .runnable + .blocked == 21e6) and
			([.states[] | .runnable + .blocked] | add) == ([.waits[].time] | add)'
	done
}

@test "processes: --time keeps what earlier segments say of those that are alive" {
	jumble
	shows processes '.pid, .depth, (.argv | length), (.wall | ms)' --time +290ms,+300ms 2>/dev/null <<-END
		1 0 2 10
		7 1 1 10
	END
}

@test "views: a key that a view cannot use is refused" {
	build
	run -2 kt-report --states -s sym
	[[ $output == *'with --states, the keys of -s are comm, pid'* ]]
	run -2 kt-report --processes -s comm
	run -2 kt-report --waits --io
}

@test "summary: every section fits in 40 lines of 100 columns" {
	jumble
	kt-report --summary >summary 2>/dev/null
	[[ $(grep -c -E '^(Ran|Ended|Hottest|Longest|Critical|Slowest|Failing|Missing|Next)' summary) == 9 ]]
	grep -q '3 events were lost' summary
	(($(wc -l <summary) <= 40 && $(LC_ALL=C.UTF-8 wc -L <summary) <= 100))
	echo run | forge
	kt-report --summary | grep -q 'not recorded: waits and wakers (--sched)'
}

@test "summary: it leads with the cause, and says what to type" {
	convoy
	kt-report --summary >summary
	grep -A 1 '^Longest waits' summary | grep -q '93.0 ms  lock cache_lock  in lookup  woken by flusher in flush_stats'
	grep -A 1 '^Next' summary | grep -q '^  kt-report --waits '
	build
	mv trace.data 'my build.data'
	kt-report --summary -i 'my build.data' >summary
	grep -q '^Ended:  exit 2; 7 processes' summary
	grep -A 1 '^Next' summary | grep -q "^  kt-report -i 'my build.data' --processes "
}

@test "summary: on a terminal it follows a long report, whose output stays as it is" {
	need script
	jumble
	script -qec 'kt-report 2>errors' /dev/null </dev/null | tr -d '\r' >screen
	kt-report 2>plain | cmp - screen
	kt-report --summary 2>&1 | cmp - errors
	run ! grep -q Hottest plain
	printf '%s\n' run 'hit stack=main' | forge
	script -qec 'kt-report 2>errors' /dev/null </dev/null >screen
	[[ ! -s errors ]]
}

@test "chrome: states tile a track of their own, and an arrow leads from the waker" {
	forge <<-END
		$RUN
		running tid=1 for=1ms n=9
		running tid=2 for=2ms
		wait tid=2 cause=lock blocked=3ms runnable=1ms waker=1
		wait tid=2 cause=pipe blocked=1ms waker=77 waker_pid=77
		wait tid=2 cause=preempted runnable=1ms waker=1
	END
	json_is "$(kt-script --format chrome)" '.traceEvents |
		(map(select(.ph == "M") | {(.args.name): .tid}) | add) as $tracks |
		map(select(.ph == "X" and .tid == $tracks["app 2 state"]) | [.name, .ts - 1e6, .dur]) ==
			[["running", 0, 2000], ["lock", 2000, 3000], ["runnable", 5000, 1000], ["pipe", 6000, 1000], ["preempted", 7000, 1000]] and
		map(select(.cat == "wakeup") | [.ph, .id, .tid, .ts - 1e6]) ==
			[["s", 1, $tracks["app 1 state"], 5000], ["f", 1, $tracks["app 2 state"], 6000]]'
}

@test "views: each reads every archived trace, and the summary fits" {
	local trace view
	for trace in "$ROOT"/tests/golden/traces/*.kt; do
		for view in "${VIEWS[@]}"; do
			kt-report -i "$trace" "--$view" >text 2>/dev/null || (($? == 3))
		done
		grep -q '^Next' text
		(($(wc -l <text) <= 40 && $(LC_ALL=C.UTF-8 wc -L <text) <= 100))
	done
}
