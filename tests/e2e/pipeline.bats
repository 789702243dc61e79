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
		record "$WORKLOADS/reload" "${case%:*}" ./a.so ./b.so
		diff <(turns) - <<<"${case#*:}"
	done
}

@test "a task that returns to the cgroup has the names of what it mapped outside" {
	need_root
	build_libraries
	make_cgroup
	local outside=$CGROUP_DIR
	make_cgroup
	record -G "$CGROUP" "$WORKLOADS/reload" cgroup ./a.so ./b.so "$CGROUP_DIR" "$outside"
	diff <(turns) - <<<"hot_a hot_b"
	json_is "$(events --show-task-events --show-mmap-events)" 'map(.pid) | unique | length == 1'
}

@test "a binary that lists .eh_frame before its search table is unwound" {
	build app hot -fuse-ld=gold 2>/dev/null || skip "needs the gold linker"
	# A small new file is read into memory, and a larger one section by section.
	for size in 1M 3M; do
		truncate -s "$size" app
		record -g ./app
		stacks >stacks.txt
		all_of ';hot;$' '^;_start;.*;main;exported;hot;$'
	done
}

# bats test_tags=threads
@test "a large binary without a build-id is hashed on the side, and has its names" {
	build app hot -Wl,--build-id=none
	truncate -s 20M app
	cp app twin
	record -g sh -c './app 40 & ./twin 40; wait'
	stacks >stacks.txt
	all_of ';hot;$' '^;_start;.*;main;exported;hot;$'
	kt-report --buildids | grep -E '/(app|twin)( |$)' | grep -oE '\b[0-9a-f]{32}\b' >ids
	[[ $(wc -l <ids) == 2 && $(sort -u ids | wc -l) == 1 ]]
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
