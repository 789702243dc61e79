#!/usr/bin/env bats
# What kt-script writes for the page's timeline. tests/viewers/timeline.test.mjs opens it.
load common

GOLDEN=$BATS_TEST_DIRNAME/../golden/traces

# data_of [OPTION...]: the data of the page.
data_of() {
	kt-script --format html "$@" >page.html
	sed -n 's|^<script id="data" type="application/json">\(.*\)</script>$|\1|p' page.html
}

@test "page: a pipe gives the same page as a file, critical paths included" {
	data_of -i "$GOLDEN/syscalls.kt" --span read >from-file
	json_is "$(<from-file)" '.timeline.slowest | length > 0 and all(.path | length > 0)'
	data_of -i <(cat "$GOLDEN/syscalls.kt") --span read | cmp - from-file
	data_of -i "$GOLDEN/waits.kt" >from-file
	TMPDIR=missing data_of -i <(cat "$GOLDEN/waits.kt") | cmp - from-file
}

@test "page: every function that was probed has a turn among the slowest spans" {
	local expected
	expected=$(kt-report -i "$GOLDEN/functions.kt" --span 'func:*' --format json |
		jq -c '[.spans[] | select(.count > 0) | [.name, .max]] | sort')
	json_is "$(data_of -i "$GOLDEN/functions.kt")" "$expected != [] and $expected ==
		(.timeline.slowest | group_by(.name) | map([.[0].name, (map(.duration) | max)]))"
}

@test "page: a thread keeps its lane when renamed, and a tid that is used again gets another" {
	"$TOOLS/forge" >trace.data <<-END
		run events=cpu-clock/clock
		hit pid=5 tid=5 comm=old stack=main
		hit pid=5 tid=5 comm=new stack=main
		hit pid=5 tid=5 comm=new serial=99 stack=main
	END
	json_is "$(data_of)" '.threads == ["new 5/5", "new 5/5 (2)"]'
}

@test "page: --span is refused where it cannot be shown" {
	run -2 kt-script -i "$GOLDEN/waits.kt" --format html --span nothing:such -o page.html
	[[ $output == *'was not recorded'* && ! -e page.html ]]
	run -2 kt-script -i "$GOLDEN/waits.kt" --baseline "$GOLDEN/waits.kt" --format html --span sched
	[[ $output == *'--baseline has none'* ]]
}

@test "page: overloads are apart as in kt-report, and folded stacks still merge them" {
	command -v g++ >/dev/null || skip "needs g++"
	g++ -I"$ROOT" -O2 -fno-optimize-sibling-calls -o app "$ROOT/tests/workloads/native/overloads.cc"
	kt-record -q -e cpu-clock:u -o trace.data -- ./app
	local expected
	expected=$(kt-report -s sym --format json |
		jq -c '[.events[0].rows[].function | values]')
	json_is "$(data_of)" "($expected | length) > 1 and $expected - .names == []"
	run -1 grep -F "$(jq -r '.[0]' <<<"$expected")" <(kt-script --format folded)
}
