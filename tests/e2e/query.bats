# --where, keys that are fields, --sum, and events that have a duration.
# shellcheck disable=SC2154 # run sets $stderr
load common

GOLDEN=$ROOT/tests/golden/traces

# agrees TRACE WHERE JQ: --where keeps exactly the events that jq keeps, and those are some.
agrees() {
	kt-script -i "$GOLDEN/$1.kt" --format jsonl | jq -c "select($3)" >wanted
	[[ -s wanted ]]
	kt-script -i "$GOLDEN/$1.kt" --format jsonl --where "$2" | jq -c . | diff wanted -
}

rows() {
	kt-report --format json "$@" | jq -c '[.events[].rows[]]'
}

@test "--where agrees with jq on the fields of syscalls" {
	agrees syscalls 'ret == -ENOENT' '.ret == -2'
	agrees syscalls 'ret < 0 && event != "execve"' '.ret != null and .ret < 0 and .event != "execve"'
	agrees syscalls 'error == "ENOENT"' '.error == "ENOENT"'
	agrees syscalls 'filename ~ "*.so*"' '.args.filename | strings | contains(".so")'
	agrees syscalls 'duration > 50ms' '.duration > 50000000 or .type == "syscall_pending"'
	agrees syscalls 'event == "read" && ret < count' '.event == "read" and .ret != null and .ret < .args.count'
	agrees syscalls 'statbuf.st_size > 1K' '.args.statbuf | objects | .st_size > 1024'
	agrees syscalls 'vec.iov_len == 3' '[.args.vec | arrays | .[].iov_len] | index(3)'
	agrees syscalls 'argv.1 == "inet"' '.args.argv | arrays | .[1] == "inet"'
	agrees syscalls 'uservaddr.sin_addr == "127.0.0.1"' '.args.uservaddr | objects | .sin_addr == "127.0.0.1"'
	agrees syscalls 'event == "openat" && flags ~ "*O_CREAT*"' '.event == "openat" and (.args.flags / 64 | floor) % 2 == 1'
	agrees syscalls 'event == "write" && path ~ "*/data"' '.event == "write" and (.paths.fd // "" | endswith("/data"))'
}

@test "--where agrees with jq on the fields of tracepoints and probes" {
	agrees tracepoints 'id == 110' '.args.id == 110'
	agrees tracepoints 'arg:pid > 0 && arg:pid != pid' '.args.pid > 0 and .args.pid != .pid'
	agrees tracepoints 'filename ~ "*/repeat"' '.args.filename | strings | endswith("/repeat")'
	agrees probes 'arg2 ~ "pl*" || arg1 < 0' '(.args.arg2 | tostring | startswith("pl")) or ([.args.arg1 | numbers | . < 0] | any)'
	[[ $(rows -i "$GOLDEN/tracepoints.kt" --where 'function == "hrtimer_wakeup"' -s event) == *hrtimer_start* ]]
}

@test "--where holds in every export and view" {
	where=(-i "$GOLDEN/syscalls.kt" --where 'event == "openat" && filename == "data"')
	kt-script "${where[@]}" --format folded | diff - <(echo 'predict;openat 1')
	json_is "$(kt-script "${where[@]}" --format chrome)" '[.traceEvents[] | select(.ph == "X").name] == ["openat"]'
	json_is "$(kt-report "${where[@]}" --format json)" '.syscalls | map(.calls) == [1]'
	json_is "$(kt-report "${where[@]}" --stats --format json)" '.stats[] | select(.group == "events").count == 1'
	kt-script "${where[@]}" --format kt -o cut.data
	kt-script -i cut.data | diff - <(kt-script "${where[@]}")
}

@test "a cut by --where on a task names no other task" {
	kt-script -i "$GOLDEN/syscalls.kt" --where 'comm == "calls" && ret < 0' --format kt -z0 -o cut.data
	json_is "$(kt-script -i cut.data --show-task-events --format jsonl | jq -s .)" \
		'(map(.comm) | unique) == ["calls"] and any(.type == "exit") and any(.type == "syscall")'
	run -1 grep -a 'workloads/predict' cut.data
}

@test "an unknown field is refused with its place and the nearest names, and nothing is reported" {
	run -2 --separate-stderr kt-report -i "$GOLDEN/syscalls.kt" --where 'ret < 0 && fliename ~ "a"'
	[[ -z $output && $stderr == *"column 12"*"'fliename'; the nearest are filename, "* ]]
	run -2 kt-script -i "$GOLDEN/syscalls.kt" --where 'st_size > 1'
	[[ $output == *"the nearest are statbuf.st_size"* ]]
	run -2 kt-report -i "$GOLDEN/probes.kt" -s arg:arg13
	run -2 kt-report -i "$GOLDEN/samples.kt" --sum bytes
	run -2 kt-report -i "$GOLDEN/syscalls.kt" --baseline "$GOLDEN/syscalls.kt" --where 'nothing > 1'
	# The window may simply hold no event that has the field.
	run -0 kt-script -i "$GOLDEN/syscalls.kt" --time ,+0.001 --where 'uservaddr.sin_port == 1'
}

@test "keys and sums of fields agree with jq, on any number of threads" {
	cat "$GOLDEN/syscalls.kt" "$GOLDEN/syscalls.kt" >two.data
	kt-script -i two.data --format jsonl | jq -s . >events
	wanted=$(jq -c 'map(select(.event == "write")) | group_by(.paths.fd) |
		map([.[0].paths.fd // "[unknown]", length, (map([.ret, 0] | max) | add)]) | sort' events)
	for threads in 1 3; do
		json_is "$(rows -i two.data --threads $threads --event write -s path --sum ret)" \
			"map([.path, .samples, .sum]) | sort == $wanted"
	done
	wanted=$(jq -c 'map(select(.event == "openat")) | group_by(.args.flags) | map([.[0].args.flags, length])' events)
	json_is "$(rows -i two.data --event openat -s arg:flags)" "map([.\"arg:flags\", .samples]) | sort == $wanted"
	kt-report -i two.data --event openat -s arg:flags | grep -q '%  O_RDONLY|O_CLOEXEC$'
	json_is "$(kt-report -i two.data --sum ret --format json)" \
		".events[0].unsummed == $(jq 'map(select(.ret != null and .ret < 0)) | length' events)"
	json_is "$(rows -i "$GOLDEN/probes.kt" --event sdt_test:text -s arg:arg2 --no-children)" 'any(."arg:arg2" == "plain")'
}

@test "signals and io_uring operations add up when they are asked for, and only then" {
	for pair in signals:signal uring:io_uring; do
		trace=$GOLDEN/${pair%:*}.kt
		json_is "$(kt-report -i "$trace" --format json)" '.events == []'
		kt-script -i "$trace" --format jsonl | jq -s "map(select(.type == \"${pair#*:}\"))" >events
		json_is "$(rows -i "$trace" --event "${pair#*:}*" -s event --no-children)" \
			"length > 0 and (map([.event, .samples]) | sort) == $(jq 'group_by(.event) | map([.[0].event, length])' events)"
	done
	json_is "$(rows -i "$trace" --event io_uring -s comm --sum duration)" "(map(.sum) | add) == $(jq 'map(.duration) | add' events)"
	kt-script -i "$GOLDEN/signals.kt" --event SIGSEGV --format folded | grep -q ' 1$'
}

@test "a field of a tracepoint is summed" {
	need_root
	kt-record -q -e kmem:kmalloc -- "$WORKLOADS/repeat" fork 3
	total=$(kt-script --format jsonl | jq -s 'map(.args.bytes_alloc) | add')
	json_is "$(rows --event kmem:kmalloc -s sym --sum bytes_alloc)" "(map(.sum) | add) == $total and $total > 0"
}

@test "syscalls that were recorded with stacks have call trees" {
	need_root
	kt-record -q -g -e write -- "$WORKLOADS/repeat" write 7 >/dev/null
	kt-report | grep -q -- '^ *main$'
	kt-report | grep -q '^# Syscalls: 7 calls'
	json_is "$(rows -s path --sum ret -g)" 'length == 1 and (.[0].chains[0] | .samples == 7 and (.frames | index("main")))'
	# What programs read stays as it was, unless they ask.
	json_is "$(kt-report --format json)" '.events == [] and .syscalls[0].calls == 7'
	[[ $(kt-report --format csv | head -n 1) == syscall,* ]]
}

@test "the gate takes --where and --sum" {
	need_root
	# shellcheck disable=SC2016
	script='dd if=/dev/zero of=big bs=$0 count=4; dd if=/dev/zero of=small bs=100 count=4'
	kt-record -q -e write -o base.data -- sh -c "$script" 1000 2>/dev/null
	kt-record -q -e write -o new.data -- sh -c "$script" 2000 2>/dev/null
	gate=(kt-report --baseline base.data -i new.data --exact-counts --fail-above 5 --sum ret)
	run -4 "${gate[@]}" -s path --where 'fd == 1'
	[[ $output == *"sum of ret"*"+100.0"*"/big"* ]]
	run -0 "${gate[@]}" --where 'path ~ "*/small"'
}

@test "a window holds every event that overlaps it, and counts only the time within" {
	# The trace has a sleep of eleven seconds, and a read that blocks for two.
	json_is "$(rows -i "$GOLDEN/segments.kt" --time +5,+5.25 --event off-cpu --comm sleep -s comm)" \
		'map(.period) == [250000000]'
	kt-script -i "$GOLDEN/segments.kt" --time +5,+5.25 --comm sleep --format folded | grep -q ' 250000000$'
	json_is "$(kt-script -i "$GOLDEN/segments.kt" --time +5,+5.25 --comm sleep --format jsonl)" '.period > 11e9'
	json_is "$(kt-script -i "$GOLDEN/segments.kt" --duration 10s --comm sleep --format jsonl)" '.period > 11e9'

	start=$(kt-script -i "$GOLDEN/attached.kt" --format jsonl | jq -s 'map(select(.type == "syscall" and .duration > 1e9))[0].time / 1e9 + 0.5')
	window=$(awk "BEGIN { printf \"%.3f,%.3f\", $start, $start + 0.1 }")
	kt-script -i "$GOLDEN/attached.kt" --format kt -o anew.data
	for trace in "$GOLDEN/attached.kt" anew.data; do
		json_is "$(kt-report -i "$trace" --time "$window" --event read --format json)" \
			'.syscalls[0] | .calls == 1 and .time == 100000000'
	done
}
