#!/usr/bin/env bats
# kt-report --focus, on traces whose every number is known.
# shellcheck disable=SC2154 # run --separate-stderr sets $stderr

load common
load forge

# rows SYM OPTION...: "relation sym samples" for each row, on one line.
rows() {
	kt-report --format json --focus "$@" |
		jq -r '[.focus[] | "\(.relation) \(.sym) \(.samples)"] | join(", ")'
}

@test "focus: a stack counts once for each call that it holds, however deep the recursion" {
	forge <<-'END'
		run
		hit n=6 stack=main;a;f;f;f;g
		hit n=2 stack=main;f;g;f;g;f
		hit n=1 stack=main;f;/lib/libz.so!deflate
		hit n=1 stack=main;k!schedule
	END
	kt-report --focus f -q >actual
	diff -u - actual <<'END'
  caller      60.00%    66.67%        6  [.] a        app
  caller      60.00%    66.67%        6  [.] f        app
  caller      30.00%    33.33%        3  [.] main     app
  caller      20.00%    22.22%        2  [.] g        app
  total       90.00%   100.00%        9  [.] f        app
  self        20.00%    22.22%        2  [.] f        app
  callee      80.00%    88.89%        8  [.] g        app
  callee      60.00%    66.67%        6  [.] f        app
  callee      10.00%    11.11%        1  [.] deflate  libz.so

END
	[[ $(rows main --percent-limit 25) == "total main 10, self main 0, callee a 6, callee f 3" ]]
	kt-report --focus schedule --format csv >actual
	diff -u - actual <<-'END'
		event,relation,percent,share,samples,period,sym,dso,function
		cpu-clock,caller,10.00,100.00,1,250000,main,app,
		cpu-clock,total,10.00,100.00,1,250000,schedule,[kernel.kallsyms],
		cpu-clock,self,10.00,100.00,1,250000,schedule,[kernel.kallsyms],
	END
}

@test "focus: agrees with counting the calls of random stacks one by one" {
	awk 'BEGIN {
		srand(7)
		print "run"
		for (i = 0; i < 400; i++) {
			stack = "f" int(rand() * 4)
			for (depth = int(rand() * 12); depth; depth--)
				stack = stack ";f" int(rand() * 4)
			print "hit n=1 tid=" 100 + i % 3 " stack=" stack
		}
	}' | tee script | forge
	for f in f0 f1 f2 f3; do
		awk -v f="$f" -F 'stack=' '$2 {
			delete seen
			depth = split($2, frames, ";")
			for (i = 1; i <= depth; i++) {
				if (frames[i] != f)
					continue
				seen["total " f]
				if (i > 1)
					seen["caller " frames[i - 1]]
				seen[i < depth ? "callee " frames[i + 1] : "self " f]
			}
			for (row in seen)
				count[row]++
		} END { for (row in count) print row, count[row] }' script | sort >expected
		(($(wc -l <expected) == 10))
		rows "$f" | sed 's/, /\n/g' | sort | diff -u expected -
	done
}

@test "focus: a name that fits several functions or none says what to type" {
	forge <<-'END'
		run
		hit n=3 stack=main;parse_header;read
		hit n=1 stack=main;/lib/libc.so!read;/lib/libc.so!?+0x10
	END
	run -1 --separate-stderr kt-report --focus read --format json
	[[ -z $output && $stderr == *"2 functions"*"75.00%  read@app"*"25.00%  read@libc.so" ]]
	[[ $(rows read@app) == "caller parse_header 3, total read 3, self read 3" ]]
	[[ $(rows '[.] main') == "total main 4,"* ]]
	kt-report --focus 0x0000000000000010 | grep -q 'caller .* read *libc.so$'
	for typed in Header prase_header parse_header@libc.so; do
		run -1 kt-report --focus "$typed"
		[[ $output == *"no event has a function '$typed'"*"parse_header@app" ]]
	done
	run -1 kt-report --focus nothing_like_it
	[[ $output == *"kt-report -s sym"* ]]
	run -2 kt-report --focus ''
	run -2 kt-report --focus main --focus read
	run -2 kt-report --focus main -s comm
}

@test "focus: names that tie are offered in alphabetical order" {
	for order in 'f1 f2 f3' 'f3 f1 f2'; do
		for name in $order; do echo "hit stack=main;$name"; done | sed '1i run' | forge
		run ! kt-report --focus f
		[[ $output == *f1@app*f2@app*f3@app* ]]
	done
}

@test "focus: each event has its rows, and one without stacks says so" {
	forge <<-'END'
		run events=cpu-clock/clock,page-faults/flat,sdt_app:step/sdt
		hit event=0 n=2 stack=main;work
		hit event=1 n=3 stack=work
		hit event=2 n=1 stack=main;work+0x4
		hit event=2 n=4 stack=main;work+0x8
	END
	run -0 --separate-stderr kt-report --focus work --format json
	json_is "$output" '[.focus[] | select(.relation == "total") | [.event, .samples]] ==
		[["cpu-clock", 2], ["page-faults", 3], ["sdt_app:step", 5]]'
	[[ $stderr == *"'page-faults' has no stacks"*"kt-record -g"* ]]
	[[ $(kt-report --focus work 2>/dev/null | grep -c '^# Relation') == 3 ]]
}
