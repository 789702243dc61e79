# Deep stacks and long tables: --max-stack, and reports that are printed as they are made.
# shellcheck disable=SC2154 # bats sets $stderr
load common
load forge

forge_uneven() {
	forge trace.data <<-EOF
		samples|cpu-clock
		run|host
		task|1|1|app
		sample|0|1|main|left|parse|scan
		sample|0|2|main|right|parse|scan
		sample|0|4|main|idle
		sample|0|8|!|deep|parse|scan
		sample|0|16|!|lost
	EOF
}

@test "--max-stack keeps the innermost frames, and a cut only if it lies within them" {
	forge_uneven
	kt-script --format folded --max-stack 2 >actual
	printf '%s\n' 'app;[truncated];lost 16' 'app;main;idle 4' 'app;parse;scan 11' | diff - actual
	kt-script --format folded --max-stack 0 >actual
	printf '%s\n' 'app;[truncated];lost 16' 'app;idle 4' 'app;scan 11' | diff - actual
	kt-script --format folded --max-stack 4 | diff <(kt-script --format folded) -
	[[ $(kt-script --max-stack 2 -F ip,sym | grep -c -e left -e right -e deep) == 0 ]]
	[[ $(kt-script --max-stack 3 -F ip,sym | grep -c -e left -e right -e deep) == 3 ]]
}

@test "--max-stack changes the children of a report, and no self weight" {
	forge_uneven
	kt-report --max-stack 2 --format json -s sym |
		jq -r '.events[0].rows[] | "\(.sym) \(.period) \(.children)"' | sort >actual
	printf '%s\n' '[truncated] 0 16' 'idle 4 4' 'lost 16 16' 'main 0 4' 'parse 0 11' 'scan 11 11' |
		diff - actual
}

@test "--max-stack needs a number, and never shortens the stacks of a new trace" {
	forge_uneven
	run -2 --separate-stderr kt-report --max-stack many
	[[ $stderr == *--max-stack* ]]
	run -2 --separate-stderr kt-script --max-stack 2 --format kt -o cut.data
	[[ $stderr == *'takes no --max-stack'* && ! -e cut.data ]]
}

@test "the JSON of 2,000-frame stacks is printed before it is all made" {
	awk 'BEGIN {
		print "samples|cpu-clock\nrun|host\ntask|1|1|app"
		for (i = 0; i < 30; i++) {
			printf "sample|0|1"
			for (j = 0; j < 2000; j++)
				printf "|function_%d_%d", i, j
			print ""
		}
	}' | forge trace.data
	# All of it is over a gigabyte.
	command time -f %M -o peak kt-report -g graph --format json | head -c 100000 >start
	grep -q '"chains": .*"function_0_0", "function_0_1"' start
	(($(tail -n 1 peak) < 300 * 1024))
}

@test "chains beyond those that a second thread may hold are the same" {
	{
		printf 'samples|cpu-clock\nrun|host\ntask|1|1|app\nsample|0|1'
		printf '|f%d' {1..600}
		echo
	} | forge trace.data
	kt-report --threads 1 >one
	(($(grep -c ' f600$' one) >= 600))
	kt-report --threads 2 | cmp one -
}

@test "a table too long to hold is aligned like a short one" {
	awk 'BEGIN {
		print "samples|cpu-clock\nrun|host\ntask|1|1|app"
		for (i = 0; i < 66000; i++)
			print "sample|0|2|f" i
		print "sample|0|1|the_last_and_longest_name"
	}' | forge trace.data
	kt-report -q --no-children -g none -s sym,comm >rows
	[[ $(grep -c ' app$' rows) == 66001 ]]
	[[ $(awk 'NF { print length }' rows | sort -u | wc -l) == 1 ]]
}
