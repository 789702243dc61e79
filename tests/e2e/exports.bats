#!/usr/bin/env bats
# kt-script's exports. Those that need a browser or DuckDB are in tests/viewers.
load common
load forge

FLAMEGRAPH_PL=$(command -v flamegraph.pl || echo /usr/share/perl5/Devel/NYTProf/flamegraph.pl)

pprof() {
	GOCACHE=$PWD/home/go go tool pprof -symbolize=none "$@"
}

@test "folded stacks are sorted, and weigh periods or samples" {
	forge_small
	same "$(kt-script --format folded)" <<-EOF
		app;main;parse 3000
		other;[truncated];[app];deep 8000
		worker;main;write;vfs_write 4000
	EOF
	[[ $(kt-script --format folded --weight samples --comm app) == 'app;main;parse 2' ]]
}

@test "folded stacks keep different events apart" {
	forge trace.data <<-EOF
		samples|cycles
		samples|faults
		run|alpha
		task|1|1|app
		sample|0|100|main
		sample|1|1|main
		sample|1|2
	EOF
	same "$(kt-script --format folded)" <<<$'cycles;app;main 100\nfaults;app 2\nfaults;app;main 1'
	[[ $(kt-script --format folded --event cycles) == 'app;main 100' ]]
}

@test "folded stacks add up over segments and runs as the events do" {
	forge_many trace.data 200000
	kt-script -i trace.data -i trace.data --format folded >folded.txt
	awk 'BEGIN {
		for (i = 1; i <= 200000; i++)
			sum["app;main;f" i % 97 ";g" i % 89] += 2 * i
		for (stack in sum)
			print stack, sum[stack]
	}' | sort | diff - <(sort folded.txt)
}

@test "flamegraph.pl draws folded stacks, hostile ones too" {
	[[ -e $FLAMEGRAPH_PL ]] || skip "needs flamegraph.pl"
	forge_small
	kt-script --format folded | perl "$FLAMEGRAPH_PL" >flame.svg
	grep -qF 'all (15,000 samples, 100%)' flame.svg
	grep -qF 'parse (3,000 samples, 20.00%)' flame.svg
	forge_hostile
	run -0 kt-script --format folded
	[[ ${#lines[@]} == 1 && ${output//[^;]/} == ';;' ]]
	perl "$FLAMEGRAPH_PL" <<<"$output" | grep -qF 'all (5 samples, 100%)'
}

@test "pprof reads the totals, labels and build-ids" {
	need go
	forge_small
	kt-script --format pprof -o profile.pb.gz
	gzip -t profile.pb.gz
	run -0 pprof -top -unit=ns profile.pb.gz
	[[ $output == *'Build ID: 0123456789abcdef'*'Type: cpu'*'of 15000ns total'* ]]
	[[ $output =~ 3000ns\ +20.00%\ +parse && $output =~ 7000ns\ +46.67%\ +main ]]
	[[ $output =~ 8000ns\ +53.33%\ +\[truncated\] ]]
	run -0 pprof -top -sample_index=samples -tagfocus=comm=worker profile.pb.gz
	[[ $output == *'accounting for 1, 25.00% of 4 total'*vfs_write* ]]
	run -0 pprof -raw profile.pb.gz
	[[ $output == *'build:[42] comm:[worker] event:[cpu-clock] host:[alpha]'*'pid:[10] tid:[11]'* ]]
	forge_hostile
	kt-script --format pprof -o profile.pb.gz
	pprof -top profile.pb.gz | grep -qF '\x1b[31m'
}

@test "pprof has a column for each event, and the totals of a real recording" {
	need go
	need_sampling
	kt-record -q -g -e cpu-clock,page-faults "$WORKLOADS/spin" 100
	kt-script --format pprof -o profile.pb.gz
	local event period
	for event in cpu page-faults; do
		period=$(kt-script --event "$event*" -F period | awk '{ sum += $1 } END { print sum }')
		run -0 pprof -top -unit=ns -sample_index="$event" profile.pb.gz
		[[ $output =~ of\ $period(ns)?\ total ]]
	done
	pprof -traces profile.pb.gz | grep -A 2 ' blend$' | tr -d ' \n' | grep -q blendrenderwork
}

@test "chrome has instants with stacks, named threads, and runs that stay apart" {
	forge_small a.data alpha
	forge_small b.data beta
	run -0 kt-script -i a.data -i b.data --format chrome
	json_is "$output" '.traceEvents | map(select(.cat == "sample")) | length == 8 and
		(map(.args.period) | add) == 30000 and (map(.tid) | unique | length) == 6 and
		.[2] == {ph: "i", s: "t", name: "vfs_write", cat: "sample", pid: 10, tid: 11,
			ts: 100003000, args: {event: "cpu-clock", period: 4000,
			call_stack: "vfs_write ([kernel.kallsyms])\nwrite (app)\nmain (app)"}}'
	json_is "$output" '[.traceEvents[] | select(.name == "thread_name") | .args.name] |
		.[1] == "worker" and .[4] == "worker (11 on beta, run 2)"'
	forge_hostile
	json_is "$(kt-script --format chrome)" '.traceEvents | length == 3'
}

@test "an export of no events is valid" {
	forge_small
	json_is "$(kt-script --pid 1 --format chrome)" '.traceEvents == []'
	run -0 --separate-stderr kt-script --pid 1 --format folded
	[[ -z $output ]]
	kt-script --pid 1 --format pprof | gzip -t
	kt-script --pid 1 --format kt | kt-script -i-
}

@test "every format reports a failed write, and those that must be whole keep the old file" {
	forge_many trace.data 10000
	local format
	for format in text jsonl folded flamegraph pprof chrome kt; do
		run -1 kt-script --format "$format" -o /dev/full
		[[ $output == *'/dev/full: No space left on device'* ]]
	done
	mkdir out
	echo precious >out/file
	for format in folded flamegraph pprof chrome kt; do
		run -1 prlimit --fsize=2000 kt-script --format "$format" -o out/file
		[[ $(ls -A out) == file && $(<out/file) == precious ]]
	done
}

@test "binary formats are refused on a terminal" {
	need script
	forge_small
	run -2 script -qec 'kt-script --format pprof' /dev/null
	[[ $output == *'not for a terminal'* ]]
}

@test "a damaged baseline is reported" {
	forge_many trace.data 10000
	head -c 20000 trace.data >base.data
	run -3 kt-script --format flamegraph --baseline base.data -o flame.html
	[[ $output == *base.data* ]]
	grep -qF 'The trace was damaged' flame.html
}
