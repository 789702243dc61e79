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
