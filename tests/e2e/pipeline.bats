# The recorder's pipeline: what it tracks, and how it bears load.
load common
load record
load stacks

build_libraries() {
	build a.so hot -shared -fPIC -DHOT=hot_a
	build b.so hot -shared -fPIC -DHOT=hot_b
}

# The hot functions in the order of their samples, each with "?" where it is unverified.
turns() {
	kt-script --format jsonl | jq -r '
		select(.stack[0].sym // "" | startswith("hot_")) |
		.stack[0].sym + if .unverified then "?" else "" end' | uniq | xargs
}

@test "a mapping holds for the processes that share the memory, and for no other" {
	build_libraries
	for case in vfork:hot_b clone:hot_b fork:hot_a; do
		record "$WORKLOADS/remap" "${case%:*}" ./a.so ./b.so
		diff <(turns) - <<<"${case#*:}"
	done
}

@test "a task that returns to the cgroup has the names of what it mapped outside" {
	need_root
	build_libraries
	make_cgroup
	local outside=$CGROUP_DIR
	make_cgroup
	record -G "$CGROUP" "$WORKLOADS/remap" cgroup ./a.so ./b.so "$CGROUP_DIR" "$outside"
	diff <(turns) - <<<"hot_a hot_b"
	json_is "$(events --show-task-events --show-mmap-events)" 'map(.pid) | unique | length == 1'
}

# bats test_tags=threads
@test "a large binary without a build-id is hashed on the side, and has its names" {
	build app hot -Wl,--build-id=none
	truncate -s 20M app
	cp app twin
	record -g sh -c './app 40 & ./twin 40; wait'
	stacks >stacks.txt
	all_of ';hot;$' '^;_start;.*;main;exported;hot;$'
	json_is "$(events --show-mmap-events)" '
		map(select(.type == "mmap" and (.path | test("/(app|twin)$"))) | .build_id) |
		length == 2 and .[0] == .[1] and (.[0] | length) == 32'
}

# bats test_tags=threads
@test "a process keeps the order of its events while others overtake it" {
	build app hot -Wl,--build-id=none
	truncate -s 2G app
	record -g sh -c "./app 40 & $WORKLOADS/spin 300; wait"
	json_is "$(events --show-task-events --show-mmap-events)" '
		(group_by(.pid) | all(map(select(.type == "sample").time) | . == sort)) and
		any(.stack[0].sym == "hot") and all(.type != "lost")'
}
