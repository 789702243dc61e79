#!/usr/bin/env bats
# kt-report, mostly on traces whose every number is known.

load common
load forge

sample_trace() {
	forge <<-'END'
		run label=build=42
		hit n=6 stack=main;work;parse
		hit n=2 stack=main;work;render;/lib/libz.so!deflate
		hit n=1 stack=main;work
		hit n=1 comm=other pid=200 tid=201 cpu=3 cgroup=/web stack=main;k!schedule
	END
}

# prints OPTION... <<EXPECTED
prints() {
	kt-report "$@" >actual </dev/null
	diff -u - actual
}

json() {
	kt-report --format json "$@"
}

@test "report: the flat table has perf's layout" {
	sample_trace
	prints --stdio --no-children -g none -n <<'END'
# Total Lost Samples: 0
#
# Samples: 10  of event 'cpu-clock'
# Event count (approx.): 2500000
#
# Overhead  Samples  Command  Shared Object      Symbol
# ........  .......  .......  .................  ............
#
    60.00%        6  app      app                [.] parse
    20.00%        2  app      libz.so            [.] deflate
    10.00%        1  app      app                [.] work
    10.00%        1  other    [kernel.kallsyms]  [k] schedule

END
}

@test "report: trees show callees, and the callers of a row's own samples" {
	sample_trace
	prints -q -s sym --percent-limit 15 <<'END'
   100.00%     0.00%  [.] main
            |
            ---main
               |
                --90.00%--work
                          |
                          |--60.00%--parse
                          |
                           --20.00%--render
                                     deflate

    90.00%    10.00%  [.] work
            |
             --80.00%--work
                       |
                       |--60.00%--parse
                       |
                        --20.00%--render
                                  deflate

    60.00%    60.00%  [.] parse
            |
            ---main
               work
               parse

    20.00%     0.00%  [.] render
            |
            ---render
               deflate

    20.00%    20.00%  [.] deflate
            |
            ---main
               work
               render
               deflate


END
}

@test "report: -g takes perf's layouts, orders, values and limits" {
	forge <<-'END'
		run
		hit n=6 stack=main;a;leaf+4
		hit n=3 stack=main;b%253bc;leaf+8
		hit n=1 stack=main;other
	END
	prints -q -t, -s sym --no-children -g folded,20 <<-'END'
		90.00%,[.] leaf
		60.00% leaf;a;main
		30.00% leaf;b:c;main
		10.00%,[.] other

	END
	prints -q -t, -s comm --no-children -g folded,0,1,caller,address,count <<-'END'
		100.00%,app
		6 main+0x0;a+0x0;leaf+0x4

	END
	kt-report --no-children -g fractal | grep -Fx '               |--66.67%--a'
	kt-report --no-children --call-graph=flat,period | grep -Ex ' +750000'
	json_is "$(json -s sym -g callee --no-children)" \
		'.events[0].rows[0].chains[1] == {frames: ["leaf", "b;c", "main"], samples: 3, period: 750000}'
}

@test "report: recursion counts once in Children" {
	forge <<-'END'
		run
		hit n=3 period=1 stack=main;f;g;f;g;f
		hit n=1 period=1 stack=main;f;f;h
	END
	json_is "$(json -s sym)" '.events[0].rows | map({(.sym): [.children, .period]}) | add ==
		{main: [4, 0], f: [4, 3], g: [3, 0], h: [1, 1]}'
	json_is "$(json -s dso)" '.events[0].rows | map(.children) == [4]'
}

@test "report: of rows that tie, the caller comes first" {
	printf 'run\nhit stack=z;a;m;b\n' | forge
	json_is "$(json)" '.events[0].rows | map(.sym) == ["z", "a", "m", "b"]'
}

@test "report: cut stacks hang under a root of their own, with share and reason" {
	forge <<-'END'
		run
		hit n=6 stack=main;f
		hit n=3 cut=1 stack=g;f
		hit n=1 cut=2 stack=f
	END
	kt-report -s sym -g folded >out
	grep -F '# Truncated stacks: 40.00% of the samples (4)' out
	grep -E '^#   30.00%: .+' out
	grep -Fx '30.00% [truncated];g;f' out
	json_is "$(json)" '.events[0].rows[] | select(.sym == "[truncated]") | .children_samples == 4'
	json_is "$(json --no-children)" '.events[0] | .truncated == 4 and .truncated_by["copy-ended"] == 3'
}

@test "report: reasons for a cut that only a newer kt knows are counted" {
	forge <<-'END'
		run
		hit n=3 cut=12 stack=g;f
		hit n=1 cut=13 stack=f
	END
	json_is "$(json --no-children)" '.events[0] | .truncated == 4 and .truncated_by == {other: 4}'
}

@test "report: every key is a member of the row, and what is not known says so" {
	sample_trace
	json_is "$(json --no-children -s comm,pid,tid,dso,sym,cgroup,cpu,host,run --comm other)" \
		'.schema == 1 and .complete and .lost == 0 and .events[0].rows == [{comm: "other", pid: 200,
		tid: 201, dso: "[kernel.kallsyms]", sym: "schedule", cgroup: "/web", cpu: 3, host: "alpha",
		run: 1, samples: 1, period: 250000}]'
	json_is "$(json -s cgroup,cpu)" '.events[0].rows[0] | .cgroup == "[unknown]" and .cpu == "[unknown]"'
	printf 'run\nhit comm=sh\nhit comm=app\nhit tid=101 comm=worker\n' | forge
	kt-report -s pid,tid | grep -E ' 100:app +101:worker$'
}

@test "report: frames without a symbol are offsets in text and one row in JSON" {
	forge <<-'END'
		run events=cpu-clock/flat
		hit n=2 stack=?+0x1234
		hit n=1 stack=?+0x99
		hit n=1
	END
	prints -q -t, -s sym <<-'END'
		50.00%,[.] 0x0000000000001234
		25.00%,[.] 0x0000000000000099
		25.00%,[unknown]

	END
	json_is "$(json -s sym)" '.events[0].rows == [{sym: "[unknown]", samples: 4, period: 1000000}]'
}

@test "report: two SDT sites in one function are two rows" {
	forge <<-'END'
		run events=sdt_app:tick/sdt
		hit n=3 stack=loop+0x10
		hit n=1 stack=loop+0x2a
	END
	prints -q -t, -s sym <<-'END'
		75.00%,[.] loop+0x10
		25.00%,[.] loop+0x2a

	END
	json_is "$(json -s sym)" '.events[0].rows | map(.sym) == ["loop", "loop"] and .[0].site != .[1].site'
}

@test "report: events keep the order of -e, even those that never fired" {
	forge <<-'END'
		run events=z:quiet/hits,a:busy/hits,cpu-clock/flat
		hit event=2 stack=f
		hit event=1 n=5 stack=g
	END
	json_is "$(json)" '.events | map([.name, .samples]) == [["z:quiet", 0], ["a:busy", 5], ["cpu-clock", 1]]'
	json_is "$(json --event 'a:*')" '.events | map(.name) == ["a:busy"]'
	prints --format csv -s sym <<-'END'
		event,sym,samples,period,percent
		a:busy,g,5,5,100.00
		cpu-clock,f,1,250000,100.00
	END
}

@test "report: Cgroup leads the keys when cgroups were synthesized and tasks were not" {
	printf 'run flags=4\nhit cgroup=/web stack=f\n' | forge
	kt-report | grep -E '^# Children +Self +Cgroup +Command'
	printf 'run flags=7\nhit cgroup=/web stack=f\n' | forge
	kt-report | grep -E '^# Children +Self +Command'
}

@test "report: notes, losses and throttling are shown" {
	forge <<-'END'
		run note=fell%20back
		hit stack=f
		lost n=7
		lost n=5
		throttle
		note text=no%20symbols
	END
	kt-report >out
	grep -Fx '# Total Lost Samples: 12' out
	grep -Fx "# Lost: 12 of 'cpu-clock' (ring)" out
	grep -Fx "# Throttled: 'cpu-clock', 1 time" out
	grep -Fx '# Note: no symbols' out
	json_is "$(json)" '.lost == 12 and .throttled == 1 and .notes == ["fell back", "no symbols"]'
}

@test "report: hostile names stay text in every format" {
	local name='=a%0ab%1b[31m%22,%7c<b>%ff'
	printf '%s\n' "run host=$name note=$name label=$name" "hit comm=$name stack=$name!$name" | forge
	for format in text csv markdown; do
		kt-report --format "$format" -s comm,sym,dso,host >>all 2>&1
	done
	kt-report --header-only >>all
	kt-report --format csv -s comm,sym >out.csv
	kt-report --format markdown >out.md
	run -1 grep -P '[^\n -~]' all
	run -1 grep -F '<b>' out.md
	[[ $(wc -l <out.csv) == 2 ]]
	grep -F ",\"'=a\\nb" out.csv
	json_is "$(json --header)" '.events[0].rows[0].sym | startswith("=a\nb\u001b[31m\",|")'
	[[ $(kt-report -q -t, -g none --no-children | awk -F, 'NF { print NF }') == 4 ]]
}

random_trace() {
	awk 'BEGIN {
		srand(1)
		for (i = 0; i < 4000; i++) {
			if (i % 1500 == 0) print "run"
			stack = "main"
			for (depth = int(rand() * 7); depth--;) stack = stack ";f" int(rand() * 6) "+" int(rand() * 3)
			print "hit n=" int(rand() * 3) + 1, "period=1", "tid=" 100 + int(rand() * 4), "stack=" stack
		}
	}' | tee script | forge
}

@test "report: overloads that tie are in one order, whichever came first" {
	for order in 'a b c' 'c b a' 'b c a'; do
		for type in $order; do echo "hit stack=main;work^($type)"; done | sed '1i run' | forge
		json_is "$(json --no-children)" '.events[0].rows | map(.function) == ["work(a)", "work(b)", "work(c)"]'
	done
}

@test "report: random stacks add up as a plain count does, on any number of threads" {
	random_trace
	json_is "$(json --stats)" '.stats[] | select(.name == "segments") | .count > 8'
	awk '/^hit/ {
		n = substr($2, 3); gsub(/\+[0-9]/, ""); depth = split(substr($5, 7), frames, ";")
		self[frames[depth]] += n
		for (i = 1; i <= depth; i++) if (last[frames[i]] != NR) { last[frames[i]] = NR; all[frames[i]] += n }
	} END { for (f in all) print f, all[f], self[f] + 0 }' script | sort >expected
	json -s sym | jq -r '.events[0].rows[] | "\(.sym) \(.children) \(.period)"' | sort | diff expected -
	awk '/^hit/ {
		gsub(/\+[0-9]/, ""); depth = split(substr($5, 7), frames, ";")
		self[substr($4, 5) " " frames[depth]] += substr($2, 3)
	} END { for (row in self) print row, self[row] }' script | sort >expected
	json -s tid,sym --no-children | jq -r '.events[0].rows[] | "\(.tid) \(.sym) \(.samples)"' | sort | diff expected -
	for order in caller callee; do
		json_is "$(json -s sym -g "0,$order")" '.events[0].rows | all(.children == (.chains | map(.period) | add))'
	done
	kt-report -s tid,sym -g 0 --threads 1 >one
	kt-report -s tid,sym -g 0 --threads 7 | cmp one -
	# shellcheck disable=SC2002 # it must be a pipe
	cat trace.data | kt-report -s tid,sym -g 0 -i- | cmp one -
}

@test "report: a stack of 16000 frames prints" {
	printf 'run\nhit stack=main%s\n' "$(printf ';f%.0s' {1..16000})" | forge
	[[ $(kt-report --no-children | grep -c 'f$') == 16001 ]]
}

@test "report: a thousand inputs add up by host and by run" {
	printf 'run host=a\nhit n=3 stack=f\n' | forge a
	printf 'run host=b\nhit n=1 stack=f\n' | forge b
	local inputs
	read -ra inputs <<<"$(printf -- '-i a -i b %.0s' {1..500})"
	json_is "$(ulimit -n 64 && json -s host "${inputs[@]}")" \
		'.events[0].rows | map([.host, .samples]) == [["a", 1500], ["b", 500]]'
	json_is "$(json -s run "${inputs[@]}")" '.events[0].rows | map(.run) | sort == [range(1; 1001)]'
}

@test "report: --verify names the damage and the time that is lost" {
	random_trace
	kt-report --verify | grep -E '^OK: 3 runs'
	total=$(json --stats | jq '.stats[] | select(.name == "total").count')
	json_is "$(json --verify)" "[.runs[].records] | add == $total"
	json --header-only >headers
	printf 'XXXX' | dd of=trace.data bs=1 seek=$(($(stat -c %s trace.data) / 2)) conv=notrunc status=none
	run -3 --separate-stderr kt-report --verify
	[[ $output =~ damaged\ from\ byte.*between\ [0-9.]+\ and\ [0-9.]+\ s ]]
	run -3 --separate-stderr json --verify
	json_is "$output" '(.complete | not) and (.runs | map(.state)) == ["intact", "damaged", "intact"]
		and .damage[0].after < .damage[0].before'
	run -3 --separate-stderr json
	json_is "$output" '(.complete | not) and .events[0].samples > 6000'
}

@test "report: --header-only, --stats and --buildids" {
	sample_trace
	kt-report --header-only >out
	grep -E '^# hostname +: alpha' out
	grep -E '^# label +: build=42' out
	run -1 grep -F Samples out
	json_is "$(json --header-only)" '.runs[0] | .labels == {build: "42"} and .kernel == "6.1"
		and .command == ["kt-record", "./app"] and .date == "2023-11-14T22:13:20Z"'
	kt-report --stats --format csv | grep -Fx 'records,sample,10'
	prints --buildids --comm other <<<'2f62696e2f617070 /bin/app'
}

@test "report: misuse is 2, and a failure is 1" {
	sample_trace
	run -2 kt-report -s sym,bogus
	[[ $output == *"'bogus'"*cgroup* ]]
	for options in '-g sideways' '--format xml' '--threads 0' '--percent-limit 101' 'trace.data' \
		'--stats --verify' '--fail-above 5' '--verify --pid 1' '--format csv -g folded'; do
		# shellcheck disable=SC2086 # several arguments
		run -2 kt-report $options
	done
	run -1 --separate-stderr json -i missing
	[[ -z $output ]]
	run -1 bash -c 'kt-report >/dev/full'
}

@test "report: a real recording finds the hot function and its callers" {
	need_sampling
	kt-record -q -g -o- -- "$WORKLOADS/spin" 300 | json -i- -s sym >out
	json_is "$(<out)" '.events[0] | (.rows | max_by(.period) | .sym == "parse")
		and (.rows[] | select(.sym == "work") | .children) > 0.9 * .period'
}

# Not for the outer frames: perf follows frame pointers through code that keeps none, and kt does not.
@test "report: counts agree with perf's on perf's own recording" {
	need_sampling
	need perf
	perf record -q -N -g -e cpu-clock:u -o perf.data "$WORKLOADS/spin" 200
	for tool in perf\ report kt-report; do
		$tool -i perf.data --stdio -q -n -g none -s sym |
			awk '$NF ~ /^(parse|blend|render)$/ { $1 = $1; print }' | sort >"${tool%% *}.out"
	done
	[[ $(wc -l <perf.out) == 3 ]]
	diff perf.out kt-report.out
}
