# Faults while every kind of event is recorded. Each ends in a readable trace or a message with the
# cause, and leaves no probe, mount or process behind.
# shellcheck disable=SC2016 # for inner shells
load common
load record
load sdt

EVERYTHING=(-g --syscalls -e 'cpu-clock,sched:sched_process_exit,sdt_test:inside')

# The witness is a process with a guarded probe, in a mount namespace that has no tracefs. Recorders
# join that namespace, each in a session of its own.
setup() {
	common_setup
	need_root
	cp "$WORKLOADS/sdt/guarded" .
	mkdir small
	feed unshare --mount sh -c 'umount -a -t tracefs,debugfs; mount -t tmpfs -o size=20k none small
		mount --make-rshared / && exec ./guarded wait'
	WITNESS=$PID
	eventually is_running "$WITNESS" guarded
	semaphores_are '0 0'
	witness_state >untouched
}

witness_state() {
	cat "/proc/$WITNESS/mounts"
	code_of "$WITNESS"
}

# launch COMMAND...: sets $RECORDER. Its messages go to "said".
launch() {
	setsid nsenter --mount --root --target "$WITNESS" --wdns="$PWD" "$@" 2>said 3>&- 7>&- &
	RECORDER=$!
	STARTED+=("$RECORDER")
}

# ends_with STATUS PATTERN
ends_with() {
	wait_status "$RECORDER"
	cat said
	((status == $1))
	[[ $(<said) =~ $2 ]]
}

session_is_empty() {
	! pgrep --session "$1" --runstates D,R,S,T,t
}

is_untouched() {
	witness_state | cmp - untouched
}

# The witness could not answer if it were stopped.
nothing_is_left() {
	eventually session_is_empty "$RECORDER"
	eventually semaphores_are '0 0'
	eventually is_untouched
}

signal_until_gone() {
	kill -TERM "$RECORDER"
	is_gone "$RECORDER"
}

# samples_under WRAPPER...
samples_under() {
	launch "$@" kt-record -g "$WORKLOADS/spin" 50
	ends_with 0 'written to'
	(($(samples_of parse) > 0))
}

@test "two recorders at once each get everything, and the first to end takes only its own" {
	launch kt-record "${EVERYTHING[@]}" -p "$WITNESS" -o first.data
	local first=$RECORDER file
	eventually test -s first.data
	launch kt-record "${EVERYTHING[@]}" -p "$WITNESS"
	eventually test -s trace.data
	semaphores_are '1 0'
	run -1 is_untouched
	run -1 session_is_empty "$RECORDER"
	kill -TERM "$first"
	wait "$first"
	semaphores_are '1 0'
	eventually grep -q '^State:.S' "/proc/$WITNESS/status"
	kill -TERM "$RECORDER"
	wait "$RECORDER"
	for file in first.data:1 trace.data:2; do
		json_is "$(events -i "${file%:*}" --event sdt_test:inside)" "length == ${file#*:}"
		json_is "$(events -i "${file%:*}" --event write)" "length == ${file#*:}"
	done
	nothing_is_left
}

@test "SIGKILL at random moments, from the start until well into the recording" {
	local began=${EPOCHREALTIME/./} span round pause traces=0
	launch kt-record "${EVERYTHING[@]}" -p "$WITNESS" true
	ends_with 0 'written to'
	span=$((${EPOCHREALTIME/./} - began))
	RANDOM=9
	for round in {0..7}; do
		rm -f trace.data
		launch kt-record "${EVERYTHING[@]}" -p "$WITNESS" sleep 0.3
		pause=$((span * (100 * round + RANDOM % 100) / 600))
		sleep "${pause}e-6"
		kill -KILL "$RECORDER" || true
		wait_status "$RECORDER"
		nothing_is_left
		[[ -s trace.data ]] || continue
		traces=$((traces + 1))
		run kt-report
		((status == 0)) || [[ $status == 3 && $output == *"cut short"* ]]
	done
	((traces)) || skip "every kill came before the trace was begun"
}

@test "a full disk ends the recording and the command" {
	launch kt-record "${EVERYTHING[@]}" -z0 -x guarded -o small/trace.data "$WORKLOADS/spin" 1000000
	ends_with 125 'small/trace.data: No space left on device'
	nothing_is_left
	run -3 kt-report -i "/proc/$WITNESS/cwd/small/trace.data"
	[[ $output == *"cut short"* ]]

	launch kt-record "${EVERYTHING[@]}" -p "$WITNESS" -o small/second.data sleep 1000
	ends_with 125 'small/second.data: No space left on device'
	nothing_is_left
}

@test "a closed pipe ends the recording and the command" {
	mkfifo pipe
	launch kt-record "${EVERYTHING[@]}" -p "$WITNESS" -o pipe sleep 1000
	timeout 60 head -c 1 pipe >/dev/null
	ends_with 0 '^$'
	nothing_is_left
}

@test "a stalled pipe does not stop the target, and signals still end the recorder" {
	mkfifo pipe
	launch kt-record "${EVERYTHING[@]}" -z0 -x guarded -o pipe -- \
		sh -c '"$0" write 300000; : >finished; exec sleep 1000' "$WORKLOADS/repeat"
	exec 8<pipe
	eventually test -e finished
	eventually signal_until_gone
	ends_with 125 .
	nothing_is_left
	run -3 kt-report -i- <&8
	[[ $output == *"cut short"* ]]
}

@test "signals end the recorder when the pipe stalls at the header, or at the tail" {
	local count labels
	mkfifo pipe
	# The pipe takes 1 MiB. Labels are in the header, and again before the tail's records.
	for count in 18 10; do
		mapfile -t labels < <(seq -f "--label=%g=$(printf %60000s '')" $count)
		rm -f ran
		launch kt-record --tail-synthesize -e major-faults:k "${labels[@]}" -o pipe touch ran
		exec 8<pipe
		eventually test -e ran
		eventually signal_until_gone
		ends_with 125 'reader was not reading'
		exec 8<&-
		nothing_is_left
	done
}

@test "at every limit on descriptors there is a whole trace, or the limit is named" {
	local limit
	for ((limit = 5; ; limit += 1 + limit / 12)); do
		echo "with $limit descriptors"
		launch prlimit --nofile=$limit kt-record "${EVERYTHING[@]}" -p "$WITNESS" true
		wait_status "$RECORDER"
		nothing_is_left
		((status != 0)) || break
		cat said
		[[ $status == 125 && $(<said) =~ 'open files'|'ulimit -n' ]]
	done
	kt-report --verify
}

# A small allowance remains, unless this user's other recordings have taken it.
@test "without locked memory the buffers shrink, or the limit is named" {
	launch prlimit --memlock=0 setpriv --bounding-set -ipc_lock,-sys_resource \
		kt-record "${EVERYTHING[@]}" -m 64M -p "$WITNESS" true
	wait_status "$RECORDER"
	cat said
	if ((status == 0)); then
		grep 'shrunk.*locked-memory' said
		kt-report --verify
	else
		[[ $status == 125 && $(<said) == *"locked-memory limit is 0"*"ulimit -l"* ]]
	fi
	nothing_is_left
}

@test "a target that exits at any point of the attachment" {
	local delay
	for delay in 0 0.005 0.01 0.02 0.04 0.08 0.16 0.32; do
		sleep $delay | ./guarded wait 3>&- &
		launch kt-record "${EVERYTHING[@]}" -x guarded -p $!
		wait_status "$RECORDER"
		cat said
		if ((status == 0)); then
			kt-report --verify
		else
			[[ $status == 125 && $(<said) == *"there is no process"* ]]
		fi
		nothing_is_left
	done
}

# bats test_tags=vm
@test "a fork storm that reuses pids keeps each child's own name" {
	need_vm
	local before event
	before=$(</proc/sys/kernel/pid_max)
	# With so few pids to go round, each is used several times.
	echo 340 >/proc/sys/kernel/pid_max
	echo 300 >/proc/sys/kernel/ns_last_pid
	launch kt-record "${EVERYTHING[@]}" -F 100 -x guarded -e syscalls:sys_enter_getppid -- \
		"$WORKLOADS/repeat" fork 80
	wait_status "$RECORDER"
	echo "$before" >/proc/sys/kernel/pid_max
	((status == 0))
	for event in getppid syscalls:sys_enter_getppid; do
		json_is "$(events --event $event)" \
			'map(.comm) == [range(80) | "c\(.)"] and (map(.pid) | unique | length <= 40)'
	done
	nothing_is_left
}

@test "without BTF the cause is named, and sampling still works" {
	# libbpf would also find a kernel image on disk.
	local hide=(unshare --mount sh -c 'for folder in /sys/kernel/btf /boot /lib/modules /usr/lib/debug
		do [ ! -d $folder ] || mount -t tmpfs none $folder; done; exec "$@"' sh)
	launch "${hide[@]}" kt-record "${EVERYTHING[@]}" -p "$WITNESS" touch ran
	ends_with 125 BTF
	nothing_is_left
	[[ ! -e ran ]]
	samples_under "${hide[@]}"
}

@test "without tracefs the cause is named, and all else still works" {
	need_perfmon_to_suffice
	local deny=(setpriv --bounding-set -sys_admin)
	launch "${deny[@]}" kt-record "${EVERYTHING[@]}" -p "$WITNESS" touch ran
	ends_with 125 'tracefs.*not mounted.*CAP_SYS_ADMIN'
	nothing_is_left
	[[ ! -e ran ]]
	samples_under "${deny[@]}"
}

@test "without the permission for BPF the cause is named, and sampling still works" {
	need_perfmon_to_suffice
	local deny=(setpriv --bounding-set '-sys_admin,-bpf') events
	for events in --syscalls -esdt_test:inside; do
		launch "${deny[@]}" kt-record -e cpu-clock $events -p "$WITNESS" touch ran
		ends_with 125 CAP_BPF
		nothing_is_left
		[[ ! -e ran ]]
	done
	samples_under "${deny[@]}"
}
