#!/usr/bin/env bats
# Every command of docs/questions.md, in the page's order, so that each reads the recording above it.
load common

@test "each question's commands run" {
	need_root
	need g++
	! sanitized || skip "the commands' own tests are sanitized"
	g++ -O2 -g -o app "$ROOT/tests/workloads/questioned.cc"
	cp app old
	mkdir days
	start sleep 600
	# shellcheck disable=SC2016 # Markdown's quotes
	grep '^|' "$ROOT/docs/questions.md" | grep -o '`kt-[^`]*`' | tr -d '`' |
		sed "s/PID sleep 1/$PID sleep 0.2/; /--tui/d" >commands
	(($(wc -l <commands) > 30))
	while read -r command; do
		echo "$command"
		run bash -c "$command" </dev/null
		# Equal builds get any verdict on a machine that is noisy enough.
		[[ $command != *--fail-above* || $status != [45] ]] || status=0
		((status == 0))
	done <commands
}
