# Real traces that are moved, cut or lossy, through every reader.
load common
load record

@test "a trace reads the same in a root that holds only the readers" {
	need_root
	! sanitized || skip "the sanitizer needs /proc"
	cp "$WORKLOADS/hot" app
	cp "$WORKLOADS/shapes" timer
	kt-record -q -g -e cpu-clock,sched:sched_process_exec sh -c './app 100; ./timer ask_time'
	mkdir root
	cp trace.data "$KT_BUILD"/kt-{report,script} root
	ldd root/kt-* | grep -o '/[^ ]* (' | tr -d '(' | sort -u | xargs cp -L --parents -t root
	for reader in kt-report kt-script; do
		"$reader" >"$reader.here"
	done
	rm app timer
	for reader in kt-report kt-script; do
		HOME=/none KT_CACHE_DIR=/none chroot root "/$reader" | cmp - "$reader.here"
	done
	grep -F ' hot+' kt-script.here
	grep -m 1 -F '([vdso])' kt-script.here
	grep -F 'filename=./app' kt-script.here
	grep -E 'execve.*\[kernel' kt-script.here
}

# reads_as_damaged FILE: leaves the events that survive in "kept".
reads_as_damaged() {
	local report=0 script=0
	kt-script -i "$1" >kept 2>script.err || script=$?
	kt-report -i- -q -n -s run -t , <"$1" >table 2>report.err || report=$?
	((script == 3 && report == 3))
	grep -q 'byte [0-9]' script.err
	grep -q 'byte [0-9]' report.err
	(($(awk -F, '{ sum += $2 } END { print sum + 0 }' table) == $(wc -l <kept)))
}

@test "both readers keep the same events, and exit with 3, wherever a trace is cut or flipped" {
	kt-record -q -F 500 -o whole.data "$WORKLOADS/hot" 500
	kt-script -i whole.data >all
	size=$(stat -c %s whole.data) cuts=200
	! sanitized || cuts=20
	for ((cut = 1; cut <= cuts; cut++)); do
		head -c $(((size - 1) * cut / cuts)) whole.data >cut.data
		reads_as_damaged cut.data
		cmp -n "$(stat -c %s kept)" kept all
	done
	cmp kept all

	cp whole.data flipped.data
	byte=$(od -An -tu1 -j $((size / 2)) -N1 whole.data)
	printf '%b' "\\0$(printf %o $((byte ^ 1)))" |
		dd of=flipped.data bs=1 seek=$((size / 2)) conv=notrunc status=none
	cat whole.data flipped.data whole.data >three.data
	reads_as_damaged three.data
	tail -n "$(wc -l <all)" kept | cmp - all
	cmp -n "$(stat -c %s all)" kept all
}

@test "the gate does not pass a recording that really lost events" {
	need_root
	# The recorder stands still while the writes are made, so its buffer must overflow.
	for side in base new; do
		kt-record -q -m 1 -o "$side.data" -e syscalls:sys_enter_write \
			sh -c "kill -STOP \$PPID; $WORKLOADS/repeat write 5000; kill -CONT \$PPID"
	done
	json_is "$(report -i new.data)" '.lost > 0 and .events[0].samples + .lost == 5000'
	run -5 kt-report --baseline base.data -i new.data --fail-above 50 --exact-counts
	[[ $output == *lost* ]]
}
