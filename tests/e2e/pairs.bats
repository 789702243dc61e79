#!/usr/bin/env bats
# kt-record --baseline-command: two builds in pairs of runs.
# shellcheck disable=SC2016 # for the inner shells
load common
load record

PAIRS=(kt-record -q -F 100 --baseline-output base.data)

# pairs OLD-SCRIPT NEW-SCRIPT [OPTIONS...]
pairs() {
	OLD=$1 "${PAIRS[@]}" "${@:3}" --baseline-command 'sh -c "$OLD"' -- sh -c "$2"
}

whole_runs() {
	kt-report -i "$1" --verify >/dev/null && report -i "$1" --counters | jq '.spread[0].runs'
}

@test "turns warms up both, then alternates which is first" {
	pairs 'printf o' 'printf n' --repeat 4 >order
	[[ $(<order) == ononnoonno ]]
	kt-report -i base.data --header-only | grep '# pair' | tail -n 1 | grep -q ': 4, baseline build, turns'
	kt-report --header-only | grep '# pair' | head -n 1 | grep -q ': 1, new build, turns'
	json_is "$(report --baseline base.data)" '.pairs == 4 and .pairing == "turns"'
}

# bats test_tags=vm
@test "together runs both at once, on one CPU if they keep only one busy" {
	mkfifo meeting
	# After its warm-up, each blocks until the other has opened the FIFO too.
	pairs 'grep Cpus_allowed_list /proc/self/status >>old; [ $(wc -l <old) = 1 ] || : <meeting; sleep 0.1' \
		'grep Cpus_allowed_list /proc/self/status >>new; [ $(wc -l <new) = 1 ] || : >meeting; sleep 0.1' \
		--repeat 2 --pairing together
	diff old new
	head -n 1 new | diff - <(grep Cpus_allowed_list /proc/self/status)
	[[ $(tail -n 2 new | uniq | cut -f 2) =~ ^[0-9]+$ ]]
	json_is "$(report --baseline base.data)" '.pairs == 2 and .pairing == "together"'
}

@test "each trace holds only its own build, and no shell" {
	cp "$WORKLOADS/spin" 'old build'
	"${PAIRS[@]}" -F 1000 --pairing together --baseline-command "'./old build' 30" "$WORKLOADS/spin" 30
	json_is "$(events -i base.data)" 'length > 0 and all(.comm == "old build")'
	json_is "$(events)" 'length > 0 and all(.comm == "spin")'
}

@test "every run reads all of a file on standard input, and a pipe gets a warning" {
	seq 1000 >input
	for mode in turns together; do
		pairs 'wc -l' 'wc -l' --repeat 2 --pairing $mode <input >counts
		[[ $(uniq -c counts | xargs) == '6 1000' ]]
	done
	run -0 pairs cat cat < <(echo once)
	[[ $output == *"standard input is a pipe"* ]]
}

@test "with either trace on standard output, both commands write to standard error" {
	pairs 'echo old' 'echo new' -o- >piped.data 2>said
	[[ $(xargs <said) == 'old new old new' && $(whole_runs piped.data) == 1 ]]
	kt-record -q --baseline-command 'echo old' --baseline-output - echo new >piped.data 2>said
	[[ $(xargs <said) == 'old new old new' && $(whole_runs piped.data) == 1 ]]
}

@test "a command that fails is recorded, and gives the exit status" {
	run -3 pairs 'exit 3' true --repeat 2
	[[ $output == *"the baseline command exited with status 3"* && $(whole_runs base.data) == 2 ]]
	run -4 pairs 'exit 3' 'exit 4' --pairing together
}

@test "a command that cannot run, or a bad event, replaces no file" {
	echo kept >base.data
	run -127 "${PAIRS[@]}" --baseline-command ./missing touch ran
	[[ $output == *"cannot run ./missing"* ]]
	run -125 "${PAIRS[@]}" -e no-such-event --baseline-command 'touch ran' touch ran
	run -127 "${PAIRS[@]}" --baseline-command true ./missing
	[[ $(<base.data) == kept && ! -e base.data.old && ! -e trace.data && ! -e ran ]]
}

@test "when one side cannot go on, the other stops" {
	for mode in turns together; do
		printf '#!/bin/sh\necho >>count; [ $(wc -l <count) -lt 3 ] || rm vanishing\n' >vanishing
		chmod +x vanishing
		: >count
		run -125 "${PAIRS[@]}" --repeat 50 --pairing $mode --baseline-command ./vanishing true
		[[ $output == *"cannot run ./vanishing"* && $(whole_runs base.data) == 2 && $(whole_runs trace.data) == 2 ]]
	done
}

@test "a signal to kt-record or to its group ends both sides, with whole traces" {
	local stall='echo $$ >>$0; [ $(wc -l <$0) -lt 3 ] || { touch stalled; exec sleep 100; }' pid
	export stall
	for how in 'turns ' 'together ' 'together -'; do
		rm -f old new stalled
		start setsid "${PAIRS[@]}" --repeat 50 --pairing "${how% *}" \
			--baseline-command 'sh -c "$stall" old' sh -c "$stall" new
		eventually test -e stalled
		kill -TERM -- "${how#* }$PID"
		wait_status "$PID"
		((status == 143))
		[[ $(whole_runs base.data) == [12] && $(whole_runs trace.data) == [12] ]]
		while read -r pid; do is_gone "$pid"; done < <(cat old new)
	done
}

@test "mistakes in the options are named" {
	refused() {
		run -125 kt-record "${@:2}"
		[[ $output == *"$1"* && ! -e trace.data && ! -e b ]]
	}
	refused 'needs --baseline-output' --baseline-command true true
	refused '--pairing needs --baseline-command' --pairing together true
	refused 'takes turns or together' --pairing both true
	refused 'needs a command' --baseline-command true --baseline-output b
	refused 'runs no shell' --baseline-command 'true >out' --baseline-output b true
	refused 'not set' --baseline-command '$KT_UNSET/app' --baseline-output b true
	refused 'open quote' --baseline-command '"true' --baseline-output b true
	refused 'is empty' --baseline-command ' ' --baseline-output b true
	refused 'cannot be used with -p' -p $$ --baseline-command true --baseline-output b true
	refused 'and --keep' --keep 1s --baseline-command true --baseline-output b true
	refused 'two files' --baseline-command true --baseline-output ./trace.data true
	refused 'two files' --baseline-command true --baseline-output - -o- true
}
