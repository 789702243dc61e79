#!/usr/bin/env bats
# The capabilities that the recorder keeps, and those that its command gets.
load common
load record

declare -gA BITS=([dac_read_search]=2 [kill]=5 [sys_ptrace]=19 [sys_admin]=21 [sys_nice]=23
	[lease]=28 [syslog]=34 [perfmon]=38 [bpf]=39 [checkpoint_restore]=40)
ALWAYS=(dac_read_search sys_ptrace sys_nice syslog checkpoint_restore)

mask() {
	local name sum=0
	for name; do
		sum=$((sum | 1 << BITS[$name]))
	done
	printf '%016x\n' "$sum"
}

need_all_capabilities() {
	need_root
	local wanted=$((16#$(mask "${!BITS[@]}")))
	(((16#$(awk '/^CapEff/ { print $2 }' /proc/self/status) & wanted) == wanted)) ||
		skip "needs the capabilities of root"
}

# held FIELD: its distinct values among the recorder's threads.
held() {
	cat "/proc/$RECORDER"/task/*/status | awk -v field="$1:" '$1 == field { print $2 }' | sort -u
}

# keeps 'OPTIONS' CAPABILITY...
keeps() {
	rm -f trace.data
	# shellcheck disable=SC2086 # several options
	start_recorder $1
	[[ $(held CapPrm) == "$(mask "${ALWAYS[@]}" "${@:2}")" && $(held NoNewPrivs) == 1 ]]
	kill -TERM "$RECORDER"
	wait_status "$RECORDER"
	kt-report --verify
}

# bats test_tags=vm
@test "every thread keeps only the capabilities that the manual lists" {
	need_all_capabilities
	local hotplug=perfmon
	(($(</proc/sys/kernel/perf_event_paranoid) <= 2)) || hotplug=sys_admin
	start sleep 1000
	keeps "-e cpu-clock -p $PID"
	keeps "-e cpu-clock -g -p $PID" bpf perfmon
	keeps "-e cpu-clock -F 10 -a --synth no" "$hotplug"
	keeps "--syscalls=openat sleep 1000" kill bpf
}

@test "probes keep the capability that gives up a lease" {
	need_all_capabilities
	keeps "-e sdt_test:hit -x $WORKLOADS/sdt/hits sleep 1000" kill bpf lease
}

@test "the command of every run has the capabilities that it would have had" {
	need_all_capabilities
	local show=(grep -E '^(Cap|NoNewPrivs)' /proc/self/status) wrapper
	local user=(--reuid 65534 --regid 65534 --clear-groups) some=+sys_admin,+sys_ptrace,+net_raw
	enter_user_dir
	for wrapper in '' '--no-new-privs' "${user[*]} --inh-caps $some --ambient-caps $some"; do
		rm -f trace.data
		# shellcheck disable=SC2086 # several options
		{
			for _ in 1 2 3; do setpriv $wrapper "${show[@]}"; done >wanted
			setpriv $wrapper ./kt-record -e cpu-clock --repeat 3 "${show[@]}" >got
		}
		diff wanted got
	done
}

@test "a process of another user keeps its names, even from a deleted file" {
	need_all_capabilities
	enter_user_dir "$WORKLOADS/spin"
	chown 65534 spin
	chmod 700 spin
	start setpriv --reuid 65534 --regid 65534 --clear-groups ./spin 100000
	eventually is_running "$PID" spin
	rm spin
	kt-record -e cpu-clock -p "$PID" sleep 0.5
	(($(samples_of parse) > 0))
}

@test "without CAP_SYS_PTRACE the recorder can still look into its command" {
	need_all_capabilities
	mkdir private
	setpriv --bounding-set -sys_ptrace kt-record -e cpu-clock unshare -m \
		sh -c "mount -t tmpfs none private && cp $WORKLOADS/spin private && private/spin 300"
	(($(samples_of parse) > 0))
}
