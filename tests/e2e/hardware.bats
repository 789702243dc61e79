#!/usr/bin/env bats
# Hardware events on a real or emulated PMU, hybrid CPUs, and little locked memory.
load common
load record

PMUS=/sys/bus/event_source/devices

need_pmu() {
	need_root
	kt-record -q -e cycles -F 100 -o probe.data true 2>/dev/null || skip "needs a PMU that samples"
}

need_two_cpus() {
	taskset -c 0 taskset -c 1 true || skip "needs CPUs 0 and 1"
}

# Forty spellings of one event: more than any PMU has counters for.
crowd() {
	local levels=uk list=
	for _ in {1..40}; do
		list+=${list:+,}cycles:$levels
		levels+=u
	done
	echo "$list"
}

# fake_core NAME TYPE CPUS: describes a kind of core for with_fake_cores.
fake_core() {
	mkdir -p "pmus/$1/events"
	echo "$2" >"pmus/$1/type"
	echo "$3" >"pmus/$1/cpus"
}

with_fake_cores() {
	# shellcheck disable=SC2016 # for the inner shell
	unshare -m sh -c 'mount --bind pmus "$0" && exec "$@"' "$PMUS" "$@"
}

# One process on each of CPUs 0 and 1.
ON_BOTH=(sh -c "taskset -c 0 $WORKLOADS/spin 150 & taskset -c 1 $WORKLOADS/spin 150; wait")

# bats test_tags=vm
@test "cycles is the default, and all its samples have the command's name" {
	need_pmu
	kt-record -F 200 "$WORKLOADS/spin" 300
	json_is "$(report -s sym)" '.events[0].name == "cycles" and any(.events[0].rows[]; .sym == "parse")'
	json_is "$(events)" 'all(.comm == "spin")'
}

# A real PMU's first samples come as early as this tracepoint does, but not on every run.
@test "an event between the exec and its new name has the command's name" {
	need_root
	cp "$WORKLOADS/spin" a-name-of-more-than-15-bytes
	kt-record -e task:task_rename ./a-name-of-more-than-15-bytes 1
	json_is "$(events)" 'length == 1 and .[0].comm == "a-name-of-more-" and .[0].args.newcomm == .[0].comm'
}

# bats test_tags=vm
@test "events that take turns on the PMU are told of, and the gate doubts them" {
	need_pmu
	run -0 kt-record -c 100000000 -e "$(crowd),cpu-clock" "$WORKLOADS/spin" 500
	[[ $output == *"multiplexed"*"cycles:uk "* ]]
	json_is "$(report)" '.multiplexed | length >= 20 and all(.event != "cpu-clock") and
		(map(.running / .enabled) | add / length | . > 0.02 and . < 0.85)'
	run -5 kt-report --baseline trace.data --fail-above 5
	[[ $output == *"was multiplexed"* ]]
	kt-record -a -c 100000000 -e "$(crowd)" sleep 0.3
	json_is "$(report)" '.multiplexed | length >= 20'
}

# bats test_tags=vm
@test "a task's time on other CPUs is not taken for multiplexing" {
	need_pmu
	need_two_cpus
	kt-record -e cycles -F 100 "${ON_BOTH[@]}"
	json_is "$(report)" 'has("multiplexed") | not'
	start sh -c "while :; do taskset -c 0 $WORKLOADS/spin 20; taskset -c 1 $WORKLOADS/spin 20; done"
	kt-record -e cycles -F 100 -p "$PID" -C 1 sleep 1
	json_is "$(report)" '.events[0].samples > 0 and (has("multiplexed") | not)'
}

# Arm's PMUs refuse the extended type before Linux 6.6, and take it from then on.
# bats test_tags=vm
@test "a name without a PMU is recorded on both kinds of core" {
	need_pmu
	need_two_cpus
	local cores=("$PMUS"/*/cpus "$PMUS"/cpu/type) real
	real=$(for file in "${cores[@]}"; do [[ ! -e $file ]] || cat "${file%/*}/type"; done)
	[[ $real =~ ^[0-9]+$ ]] || skip "needs one kind of core"
	fake_core big "$real" 0
	fake_core little "$real" 1
	with_fake_cores kt-record -F 200 "${ON_BOTH[@]}"
	json_is "$(events)" 'all(.event == "cycles") and (map(.cpu) | unique == [0, 1])'
}

@test "a kind of core that lacks an event is a note" {
	need_root
	need_two_cpus
	# The software PMU stands in for the big core. The kernel knows no PMU of the other type.
	fake_core big 1 0
	fake_core little 99999 1
	echo config=0 | tee pmus/big/events/{refused,unlisted} >pmus/little/events/refused
	for name in refused unlisted; do
		run -0 with_fake_cores kt-record -e "$name" "${ON_BOTH[@]}"
		[[ $output == *"$name is not recorded on CPU 1: that kind of core lacks it"* ]]
		json_is "$(events)" 'map(.cpu) | unique == [0]'
		json_is "$(report)" '(.notes | any(test("CPU 1"))) and (has("multiplexed") | not)'
	done
	run -125 with_fake_cores kt-record -e refused -C 1 true
	[[ $output == *"none of the chosen CPUs"* ]]
}

# without_locked_memory COMMAND...: leaves it only kernel.perf_event_mlock_kb.
without_locked_memory() {
	as_user prlimit --memlock=0 "$@"
}

enter_as_user_of_its_own() {
	need_root
	need_perfmon_to_suffice
	(($(</proc/sys/kernel/perf_event_paranoid) >= 0)) || skip "here locked memory has no limit"
	(($(</proc/sys/kernel/perf_event_mlock_kb) == 516)) || skip "needs the usual perf_event_mlock_kb"
	enter_user_dir "$WORKLOADS/spin"
	export USER_ID=$((61200 + $$ % 500))
}

@test "with little locked memory the defaults give way, and chosen settings stay" {
	enter_as_user_of_its_own
	run -0 without_locked_memory kt-record -e cpu-clock -g ./spin 100
	[[ $output == *"recording with -F 1000 --call-graph dwarf,8192: the locked-memory limit"* ]]
	json_is "$(events)" 'length > 0 and all(.period == 1000000)'
	json_is "$(report)" '.notes | any(test("-F 1000"))'
	run -0 without_locked_memory kt-record -e cpu-clock -g -F 2000 ./spin 20
	[[ $output == *"recording with --call-graph dwarf,4096:"* ]]
	json_is "$(events)" 'all(.period == 500000)'
	run -0 without_locked_memory kt-record -e cpu-clock --call-graph dwarf,32768 ./spin 20
	[[ $output == *"recording with -F 250:"* ]]
	run -0 without_locked_memory kt-record -e cpu-clock ./spin 20
	[[ $output != *"recording with"* ]]
}

@test "a buffer that the locked-memory limit keeps small is not blamed on -m" {
	enter_as_user_of_its_own
	# shellcheck disable=SC2016 # for the command's shell
	local stall=(sh -c 'kill -STOP $PPID; ./spin 200; kill -CONT $PPID')
	run -0 without_locked_memory kt-record -e cpu-clock -g "${stall[@]}"
	[[ $output == *"lost while recording"*"ulimit -l"* && $output != *"larger -m"* ]]
	json_is "$(report)" '.losses | any(.cause == "memlock")'
	run -0 kt-record -e cpu-clock -g -m 32 -o root.data "${stall[@]}"
	[[ $output == *"lost while recording"*"larger -m"* ]]
}
