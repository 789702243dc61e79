# Each place where kt's threads meet, busy enough for ThreadSanitizer to judge it.
# bats file_tags=threads
load common
load record

@test "all kinds of event at once, through a pipe into a parallel report" {
	need_root
	set -o pipefail
	kt-record -g --off-cpu --syscalls -e cpu-clock,sched:sched_process_fork,sdt_python:gc__start \
		-x /usr/bin/python3 -o- -- sh -c "$WORKLOADS/repeat fork 20; $WORKLOADS/spin 50 4
			/usr/bin/python3 -c 'import gc; gc.collect()'; sleep 1.2" |
		tee trace.data | report -i- --threads 4 >live
	json_is "$(<live)" '.complete and (.events | length == 4 and all(.samples > 0))'
	cat trace.data trace.data trace.data trace.data >four.data
	report -i four.data --threads 1 >one
	report -i four.data --threads 4 | cmp - one
}

@test "a parallel scan of /proc, with losses being read meanwhile" {
	need_root
	start_threads 300 100
	start_recorder -m 1 -F 20000 -e cpu-clock -p "$PID" --num-thread-synthesize 4
	go
	wait "$RECORDER"
	(($(samples_of late_work) > 0))
}

@test "a perf.data is converted on one thread and read on others" {
	need perf
	perf record -q -N -B --no-bpf-event -g -e cpu-clock "$WORKLOADS/spin" 100
	(($(samples_of parse -i perf.data --threads 3) > 0))
}
