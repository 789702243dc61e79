# kt-record in unusual namespaces, and on unusual targets.
load common
load record

has_samples_and_hits() {
	json_is "$(report -s sym)" '.events | length == 2 and all(.samples > 10)'
}

@test "a time namespace shifts neither the date, the window nor a sleep" {
	need_root
	unshare --time --fork true || skip "needs time namespaces"
	for offset in 100000 -2; do
		before=$(date +%s)
		unshare --time --monotonic="$offset" --fork \
			kt-record -q -e cpu-clock --off-cpu sh -c "sleep 100 & echo \$! >sleeper; $WORKLOADS/hot"
		kill "$(<sleeper)"
		json_is "$(events --show-task-events)" '.[-1].time - .[0].time < 1e12 and all(.period // 0 < 1e12)'
		(($(samples_of hot --time +0,) > 0 && $(samples_of hot --time +0,) == $(samples_of hot)))
		first=$(date -ud "$(kt-script -G -F tod --max-events 1)" +%s)
		((before <= first && first <= $(date +%s)))
	done
}

@test "the /proc of another pid namespace lends no names" {
	need_root
	for target in '-p $!' '-t $!' -a; do
		run -125 unshare --pid --fork sh -c "sleep 100 & kt-record $target true"
		[[ $output == *"another pid namespace"* && ! -e trace.data ]]
	done
	unshare --pid --fork kt-record -q "$WORKLOADS/hot"
	json_is "$(report)" '.events[0].rows[0] | .comm == "hot" and .sym == "hot"'
}

@test "a deleted program whose first thread has exited keeps its names and probes" {
	need_root
	cp "$WORKLOADS/leaderless" .
	start ./leaderless
	eventually is_gone "$PID"
	rm leaderless
	start_recorder -e cpu-clock,sdt_test:alive -p "$PID"
	eventually has_samples_and_hits
	kill "$RECORDER"
	wait "$RECORDER"
	json_is "$(report -s sym)" '.events[1].rows[0].sym == "survivor" and any(.events[0].rows[]; .sym == "survivor")'
}

@test "a command that the kernel will not let be sampled is named as the cause" {
	need_root
	cp "$WORKLOADS/hot" .
	[[ $(findmnt -n -o OPTIONS -T .) != *nosuid* ]] || skip "needs a folder without nosuid"
	grep -q '^NoNewPrivs:.0' /proc/self/status || skip "needs to run without no_new_privs"
	chown 65534:65534 hot
	for bit in u g; do
		chmod "a-s,$bit+s" hot
		run -0 kt-record ./hot
		[[ $output == *"no samples, tracepoints or mappings of hot "* ]]
		json_is "$(report)" 'any(.notes[]; contains("-ID"))'
	done
	chown 0:0 hot
	chmod ug+s hot
	run -0 kt-record ./hot
	[[ $output != *"no samples"* ]]
	(($(samples_of hot) > 0))
}

@test "a tracepoint that is named twice takes each filter, and one set of modifiers" {
	need_root
	name=syscalls:sys_enter_write
	sizes() {
		kt-record -q "$@" bash -c 'echo; echo a; echo a; echo ab' >/dev/null
		events --event "$name" | jq -c 'map(.args.count)'
	}
	[[ $(sizes -e "$name" --filter 'count == 1' -e "$name" --filter 'count == 3') == '[1,3]' ]]
	[[ $(sizes -e "$name*" -e "$name" --filter 'count == 2') == '[2,2]' ]]
	[[ $(sizes -e "$name" -e "$name*" --filter 'fd == 9') == '[]' ]]
	run -125 kt-record -e "$name:u,$name:k" true
	[[ $output == *"different modifiers"* ]]
	sizes -e "$name" -o all.data
	sizes -e "$name:u"
	run -5 kt-report --baseline all.data --exact-counts --fail-above 5
	[[ $output == *"user space only"* ]]
}

@test "--header-only places a cut where a full read does" {
	kt-record -q -z0 -g -F 10000 -o whole.data "$WORKLOADS/hot" 150
	head -c -200 whole.data >trace.data
	run -3 kt-report --header-only
	skimmed=$(grep -o 'byte [0-9]*' <<<"$output")
	run -3 kt-report
	[[ $skimmed == "$(grep -o 'byte [0-9]*' <<<"$output")" ]]
}

is_stopped() {
	[[ $(<"/proc/$(<pid)/stat") == *") T "* ]]
}

@test "a signal ends a command that is stopped" {
	start_recorder sh -c 'echo $$ >pid; kill -STOP $$; sleep 100'
	eventually test -s pid
	eventually is_stopped
	STARTED+=("$(<pid)")
	kill "$RECORDER"
	eventually is_gone "$RECORDER"
	wait_status "$RECORDER"
	((status == 143))
}

@test "in a cgroup namespace, old and new cgroups are named from the same root" {
	need_root
	make_cgroup
	CGROUPS=("$CGROUP_DIR/new" "${CGROUPS[@]}")
	cat >inside <<-END
		umount -l "$(dirname "$CGROUP_DIR")" && mkdir tree && mount -t cgroup2 none tree &&
			exec kt-record -q sh -c '"\$WORKLOADS/hot"; mkdir tree/new
				echo \$\$ >tree/new/cgroup.procs; "\$WORKLOADS/hot"'
	END
	sh -c "echo \$\$ >$CGROUP_DIR/cgroup.procs; exec unshare --cgroup --mount sh inside"
	json_is "$(report -s cgroup)" '[.events[0].rows[].cgroup] | sort == ["/", "/new"]'
}
