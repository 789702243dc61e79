#!/usr/bin/env bats
# kt-script: text and jsonl.
# shellcheck disable=SC2154 # bats sets $stderr
load common
load forge

@test "stacks are printed as perf script prints them, and a cut one says so" {
	forge_small
	run -0 kt-script --tid 11,20
	same "${output//$'\t'/>}" <<-'EOF'
		worker    11   100.003000:       4000 cpu-clock: 
		>ffffffff81000410 vfs_write+0x10 ([kernel.kallsyms])
		>             310 write+0x10 (/opt/app)
		>             110 main+0x10 (/opt/app)

		other    20   100.004000:       8000 cpu-clock: 
		>             610 deep+0x10 (/opt/app)
		>             510 [unknown] (/opt/app)
		>               0 [truncated] ([unknown])
	EOF
}

@test "-F chooses, adds and removes fields" {
	forge_small
	first() { kt-script --max-events 1 -G "$@"; }
	[[ $(first -F pid,tid,time --ns) == '   10/10      100.001000000: ' ]]
	[[ $(first -F sym) == ' parse' ]]
	[[ $(first -F host,run,tod,cpu) == 'alpha 1 [000] 2023-11-14 22:13:20.001000 ' ]]
	[[ $(first -F-comm,-time,-ip,-sym -F+dsoff) == '   10       1000 cpu-clock:  (/opt/app+0x210)' ]]
	[[ $(first -F trace:comm -F sw:period) == '      1000 ' ]]
	[[ $(kt-script -F tid | wc -l) == 4 ]]
}

@test "the layout is that of the installed perf" {
	need_sampling
	need perf
	local flags fields
	# The same shape: every number and name becomes a letter, and the padding stays.
	shape() {
		grep -m 1 -B "$1" -E ' parse\b' | sed -E 's/cpu-clock[:a-z]*:/EVENT:/
			s/[ 0-9]{5,}\.([0-9]+):/ T.\1:/; s/ +[0-9a-f]+ parse(\+0x[0-9a-f]+)?/ IP parse/
			s/ *[0-9]+\/[0-9]* +/ P\/T /; s/spin +[0-9]+ /spin T /; s/[0-9]/0/g'
	}
	for flags in 0 1; do
		local stacks=()
		((flags == 0)) || stacks=(--call-graph fp)
		# User space only, so that the first frame in parse() is the innermost of its sample.
		perf record -q -N -e cpu-clock:u -c 250000 "${stacks[@]}" -o perf.data "$WORKLOADS/spin" 50
		kt-record -q -e cpu-clock:u -c 250000 "${stacks[@]}" "$WORKLOADS/spin" 50
		for fields in +comm comm,pid,tid,time,ip,sym comm,period,event,ip,sym,symoff,dso; do
			kt-script -F "$fields" >kt.txt
			perf script -F "$fields" >perf.txt
			[[ -n $(shape "$flags" <kt.txt) ]]
			diff <(shape "$flags" <perf.txt) <(shape "$flags" <kt.txt)
		done
	done
}

@test "jsonl has every member, and the reason for a cut" {
	forge_small a.data alpha
	forge_small b.data beta
	run -0 kt-script -i a.data -i b.data --pid 20 --format jsonl
	json_is "${lines[1]}" '. == {type: "sample", host: "beta", run: 2, pid: 20, tid: 20,
		comm: "other", cpu: 0, event: "cpu-clock", time: 100004000000, period: 8000,
		stack: [{sym: "deep", dso: "app", offset: "0x610"},
			{sym: "[unknown]", dso: "app", offset: "0x510"},
			{sym: "[truncated]", dso: "[unknown]", offset: "0x0"}],
		stack_cut: "copy-ended"}'
}

@test "names stay right across segments" {
	forge_many trace.data 200000
	kt-script -F period,sym | awk -v RS= '$2 != "g" $1 % 89 || $3 != "f" $1 % 97 { exit 1 }
		END { exit NR != 200000 }'
	kt-script --format jsonl | awk -F '[":,]+' '$25 != "g" $21 % 89 { exit 1 }
		END { exit NR != 200000 }'
}

@test "records about tasks appear only with their flags" {
	need_sampling
	kt-record -q -- sh -c "$WORKLOADS/spin 20; :"
	run -0 kt-script
	[[ $output != *PERF_RECORD* ]]
	run -0 kt-script --show-task-events
	[[ $output =~ PERF_RECORD_FORK\([0-9]+:[0-9]+\):\([0-9]+:[0-9]+\) ]]
	[[ $output == *'PERF_RECORD_COMM exec: spin:'*PERF_RECORD_EXIT* && $output != *MMAP* ]]
	run -0 kt-script --show-mmap-events
	[[ $output == *PERF_RECORD_MMAP2*"]: r-xp $WORKLOADS/spin"* ]]
	run -0 kt-script --format jsonl --show-task-events --show-mmap-events
	json_is "$(jq -s . <<<"$output")" 'any(.type == "mmap" and (.path | endswith("/spin")) and
		.synthesized == false) and any(.type == "comm" and .exec and .comm == "spin")'
}

@test "a loss is told on stderr, and in its place on request" {
	forge trace.data <<<$'samples|cycles\nrun|alpha\ntask|1|1|app\nlost|7\nsample|0|1|main'
	run -0 --separate-stderr kt-script
	[[ $stderr == *'7 events were lost'* && $output != *LOST* ]]
	run -0 --separate-stderr kt-script --show-lost-events
	[[ ${lines[0]} == *'PERF_RECORD_LOST lost 7 '* ]]
	run -0 --separate-stderr kt-script --show-lost-events --format jsonl
	json_is "${lines[0]}" '.type == "lost" and .count == 7'
}

@test "hostile names stay text" {
	forge_hostile
	kt-script --header --show-lost-events -F +host >out.txt
	run -1 grep -aP '[\x00-\x08\x0b-\x1f\x7f-\xff]|^</script' out.txt
	grep -qF '\x1b[31m\n</script><img src=x>\xff+0x10' out.txt
	json_is "$(kt-script --format jsonl)" \
		'.comm == "a;b \"q\" \u001b[31m\n</script><img src=x>\uf7ff" and .stack[0].sym == .comm'
}

@test "--max-events and head end quietly" {
	forge_many trace.data 20000
	run -0 kt-script --max-events 3 -G
	((${#lines[@]} == 3))
	run -0 bash -o pipefail -c 'kt-script -G | head -n 1'
	((${#lines[@]} == 1))
}

@test "events of a live pipe appear while it is open" {
	need_sampling
	mkfifo pipe
	start kt-script -i pipe -o out.txt
	start sh -c "exec kt-record -q -o- -- sh -c '$WORKLOADS/spin 5; until [ -e stop ]; do sleep 0.1; done' >pipe"
	local found=0
	eventually grep -q ' spin ' out.txt && found=1
	touch stop
	wait "$PID"
	((found))
}

@test "a damaged trace gives what is intact, and status 3" {
	forge_many whole.data 10000
	head -c "$(($(stat -c %s whole.data) / 2))" whole.data >trace.data
	run -3 --separate-stderr kt-script -G
	((${#lines[@]} > 3000))
	kt-script -i whole.data -G --max-events "${#lines[@]}" | same "$output"
}

@test "bad input and misuse lose nothing" {
	forge_small
	echo precious >out.txt
	echo 'not a trace at all, and long enough to tell that it is not one' >foreign
	run -1 kt-script -i missing -o out.txt
	run -1 kt-script -i foreign -o out.txt
	[[ $(<out.txt) == precious ]]
	cp trace.data copy.data
	ln trace.data link.data
	run -2 kt-script -o link.data
	[[ $output == *'also an input'* ]]
	run -2 bash -c 'kt-script >>trace.data'
	cmp trace.data copy.data
	run -2 kt-script -F comm,nope
	[[ $output == *"unknown field 'nope'"*symoff* ]]
	run -2 kt-script -F comm,+pid
	run -2 kt-script --format svg
	[[ $output == *flamegraph* ]]
	run -2 kt-script --format jsonl --no-payload
	run -2 kt-script --max-events -1
	run -2 kt-script --duration soon
	run -2 kt-script trace.data
	run -2 kt-script --format chrome --weight period
	[[ $output == *'folded or flamegraph, not chrome'* ]]
	run -2 kt-script --format folded --show-task-events
	[[ $output == *'text or jsonl, not folded'* ]]
	run -2 kt-script --format flamegraph --baseline - -i- <trace.data
	[[ $output == *'only once'* ]]
	for reader in kt-script kt-report; do
		run -1 "$reader" --symfs missing
		[[ $output == *'--symfs missing: No such file'* ]]
		run -1 "$reader" --symfs out.txt
		[[ $output == *'--symfs out.txt: Not a directory' ]]
	done
}

@test "real tracepoints print as in perf, and their fields have types" {
	need_root
	kt-record -q -e sched:sched_switch,sched:sched_process_exec,raw_syscalls:sys_enter sleep 0.01
	run -0 kt-script
	local switch='prev_comm=sleep prev_pid=[0-9]+ prev_prio=[0-9]+ prev_state=S ==> next_comm='
	[[ $output =~ \ sleep\ +[0-9]+\ \[[0-9]{3}\]\ +[0-9.]+:\ +sched:sched_switch:\ $switch ]]
	[[ $output =~ sched:sched_process_exec:\ filename=[a-z/]+/sleep\ pid= ]]
	[[ $output =~ raw_syscalls:sys_enter:\ NR\ [0-9]+\ \([0-9a-f]+, ]]
	json_is "$(kt-script --format jsonl | jq -s .)" '
		any(.args.prev_comm == "sleep" and .args.prev_state == 1) and
		any(.args.filename // "" | endswith("/sleep")) and any(.args.args | length == 6)'
}

@test "a field that points to a kernel function has its name" {
	need_root
	kt-record -q -e timer:hrtimer_start,kmem:kmalloc sleep 0.01
	run -0 kt-script
	[[ $output == *' function=hrtimer_wakeup '* && $output =~ call_site=[a-z_]+\+0x[0-9a-f]+\  ]]
	kt-script --comm sleep --format kt | kt-script -i- | grep ' function=hrtimer_wakeup '
}

@test "many kinds of tracepoint read byte for byte as perf prints them" {
	need_root
	need perf unshare
	unshare --mount sh -c 'mountpoint -q /sys/kernel/tracing || mount -t tracefs none /sys/kernel/tracing
		perf record -q -N -o perf.data -e "sched:sched_process_*,sched:sched_switch,kmem:kmalloc" \
			-e "timer:hrtimer_start,signal:*,task:*,filemap:*" sh -c "ls / >/dev/null; sleep 0.01"'
	kt-script -i perf.data -F tid,cpu,time,event,trace >kt.txt
	grep -q 'sched:sched_process_fork: comm=sh ' kt.txt
	# Which of a function's several names is shown is a matter of taste, and newer perfs pad tids more.
	diff <(perf script -F tid,cpu,time,event,trace | sed -E 's/^ +//; s/(call_site|function)=\w+/\1=/') \
		<(sed -E 's/^ +//; s/(call_site|function)=\w+/\1=/' kt.txt)
}

@test "the first Ctrl-C leaves the reader of a pipe to finish" {
	forge_many trace.data 10000
	mkfifo pipe
	start sh -c 'exec env --default-signal=INT kt-script -i- -G -o out.txt <pipe'
	exec 7>pipe
	cat trace.data >&7
	eventually test -s out.txt
	kill -INT "$PID"
	cat trace.data >&7
	exec 7>&-
	wait "$PID"
	[[ $(wc -l <out.txt) == 20000 ]]
}
