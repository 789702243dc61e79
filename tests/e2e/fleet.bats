#!/usr/bin/env bats
# The systemd unit, the commands of docs/fleet.md, and progress on a terminal.
# shellcheck disable=SC2016,SC2153 # the variables of inner shells, and make_cgroup's
load common
load record

# example PAGE: the blocks of shell commands in docs/PAGE.md.
example() {
	awk '/^```/ { inside = $0 == "```sh"; next } inside' "$ROOT/docs/$1.md"
}

@test "the unit is valid and off, and its commands keep what a killed recorder left" {
	need_root
	need make systemd-analyze
	! sanitized || skip "packages are made from the plain build"
	[[ -e $ROOT/Makefile ]] || skip "needs the checkout"
	env -u MAKEFLAGS -u MAKELEVEL make -s -C "$ROOT" BUILD="${KT_BUILD#"$ROOT"/}" install PREFIX="$PWD/prefix"
	unit=prefix/lib/systemd/system/kt-record.service
	run -0 systemd-analyze verify --man=no "$unit"
	[[ $output != *kt-record* && $(find prefix/lib ! -type d) == "$unit" ]]

	# A test has no business with the stacks of the whole machine.
	make_cgroup
	mkdir state
	echo killed >state/day.data
	touch -d '3 days ago' state/day.data.2020010100000000
	sed -n "s|/var/lib/kt|state|g; s/\\$\\$/$/g; s/%%/%/g; s| -a | -G $CGROUP |; s/^ExecStartPre=-//p; s/^ExecStart=/exec /p" "$unit" >commands
	grep -q -- "-G $CGROUP" commands
	start sh -e commands
	eventually grep -qa KTR state/day.data
	kill -TERM "$PID"
	wait "$PID"
	grep -qx killed state/day.data.2*
	[[ ! -e state/day.data.2020010100000000 ]]
	kt-report -i state --verify
}

@test "the profiles of two hosts' rotated files add up to their samples" {
	need_root
	type -P go >/dev/null || skip "needs go"
	for host in alpha beta; do
		mkdir -p "traces/$host"
		unshare --uts sh -ec 'hostname "$0"
			kt-record -q -g -e cpu-clock --switch-output=100ms -o "traces/$0/day.data" -- "$WORKLOADS/spin" 250' "$host"
	done
	eval "$(example exports; example fleet)"
	(($(find profiles -type f | wc -l) >= 4))
	json_is "$(jq -s 'map([.host, .run]) | unique' events.jsonl)" '. == [["alpha", 1], ["beta", 2]]'
	command go tool pprof -top -nodefraction 0 -sample_index samples -tagfocus host=alpha profiles/* >top
	grep "accounting for $(grep -c '"host":"alpha"' events.jsonl), .* of $(wc -l <events.jsonl) total" top
}

# on_terminal COMMAND-LINE: what it writes to a terminal.
on_terminal() {
	TERM=xterm script -qec "$1" /dev/null </dev/null
}

@test "a long read shows its progress on a terminal, and takes it away before the result" {
	need script
	cp "$ROOT/tests/golden/traces/samples.kt" .
	slowly='{ cat samples.kt; sleep 1.2; cat samples.kt; }'
	on_terminal "$slowly | kt-report -i-" >shown &
	on_terminal "$slowly | kt-script -i-" >lines &
	eval "$slowly" | kt-report -i- 2>errors >/dev/null
	wait
	[[ $(<shown) =~ ^$'\r'"kt-report: read "[0-9.]+" KiB"$'\r'.*$'\r'" "+$'\r'"# " && ! -s errors ]]
	[[ $(<lines) == *cpu-clock* && $(<lines) != *"kt-script: read"* ]]
}

@test "a recording shows its progress on a terminal, beside what its command prints" {
	need script
	need_sampling
	wait_for_it="sh -c 'until grep -q [0-9].lost, shown; do sleep 0.05; done; echo done'"
	on_terminal "kt-record -q -o quiet.data -- $wait_for_it" >quiet &
	TERM=xterm timeout 60 script -fqec "kt-record -- $wait_for_it" shown </dev/null >/dev/null
	wait
	grep -aqP '\e7\e\[\d+Gkt-record: \d+ s, \d+ events?, \d+ lost, [\d.]+ \w+\e8' shown
	grep -aqP '\e7\e\[\d+G +\e8kt-record: .* written to trace.data' shown
	[[ $(<quiet) == $'done\r' ]]
}
