# Crafted input with right checksums: what is at a stated limit is read, and what is past it is
# refused by name. Every reader here runs under a cap on memory and on CPU time.
# shellcheck disable=SC2154 # run sets $stderr
load common

KiB=1024 MiB=$((1024 * 1024))

# It is started a hundred times, so not through a version manager's wrapper.
setup_file() {
	PYTHON=$(python3 -c 'import sys; print(sys.executable)')
	export PYTHON
}

# craft CASE VALUE: into trace.data.
craft() {
	echo "crafting $*"
	"$PYTHON" -IS "$ROOT/tests/e2e/craft.py" "$1" "$2" trace.data
}

# capped COMMAND...: with $MEMORY MiB. The sanitizer reserves terabytes, so it enforces its own cap.
capped() (
	local memory=${MEMORY:-128}
	if sanitized; then
		ulimit -t 60
		ASAN_OPTIONS+=:quarantine_size_mb=16:hard_rss_limit_mb=$((2 * memory + 128))
	else
		ulimit -t 10 -v $((memory * 1024))
		# Or else each thread reserves 64 MiB.
		export MALLOC_ARENA_MAX=1
	fi
	exec "$@"
)

# both STATUS EVENTS MESSAGE: each reader ends so, finds that many events, and says that.
both() {
	run "-$1" --separate-stderr capped kt-script -G -F tid
	[[ ${#lines[@]} == "$2" && $stderr =~ $3 ]]
	run "-$1" --separate-stderr capped kt-report --threads 2 -q -n -g none --no-children -s run -t ,
	[[ $(awk -F, '{ sum += $2 } END { print sum + 0 }' <<<"$output") == "$2" && $stderr =~ $3 ]]
}

# is_read CASE VALUE
is_read() {
	craft "$1" "$2"
	both 0 2 '^$|skipped'
	capped kt-script >printed
	capped kt-report --threads 2 >/dev/null
}

# limit CASE VALUE MESSAGE: one more is damage, which spares the run that follows.
limit() {
	is_read "$1" "$2"
	craft "$1" $(($2 + 1))
	both 3 1 "damaged from byte.*$3"
}

# detail_limit CASE VALUE MESSAGE: with one more, the event is counted but its data stays raw.
detail_limit() {
	local format
	craft "$1" "$2"
	for format in text jsonl; do
		run -0 --separate-stderr capped kt-script --format $format
		[[ -z $stderr && $output != *raw* && $output != *malformed* ]]
	done
	craft "$1" $(($2 + 1))
	for format in text jsonl; do
		run -0 --separate-stderr capped kt-script --format $format
		[[ $stderr == *"$3"*'shown in hex' && $output == *raw*next* ]]
	done
	run -0 capped kt-report --threads 2 --format json
	json_is "$output" '.complete and ([.events[].samples, .syscalls[]?.calls] | add == 2)'
}

# perf_limit CASE VALUE MESSAGE: one more is damage, which spares the sample.
perf_limit() {
	craft "$1" "$2"
	both 0 1 '^$'
	craft "$1" $(($2 + 1))
	both 3 1 "damaged from byte.*$3"
}

@test "the size of a chunk: plain, compressed and as stored" {
	limit chunk $((8 * MiB)) 'limit of 8 MiB'
	limit packed-chunk $((8 * MiB)) 'limit of 8 MiB'
	limit stored-chunk $((9 * MiB)) 'limit of 9 MiB'
}

@test "expansion: past a chunk's stated size, a segment's size and the window" {
	limit excess 0 'its stated size'
	craft excess $((100 * KiB * MiB))
	both 3 1 'its stated size'
	is_read segment $((16 * MiB))
	craft segment $((16 * MiB + 1))
	both 3 2 'segment.*limit of 16 MiB'
	is_read window $((2 * MiB))
	# The next size that zstd can express.
	craft window $((2 * MiB + 256 * KiB))
	both 3 1 'window.*limit of 2 MiB'
}

@test "a segment that is full of definitions takes bounded memory" {
	local case
	for case in frames nodes contexts; do
		craft $case $((16 * MiB))
		MEMORY=768 run -0 capped kt-report --threads 1 --format json
		json_is "$output" '.events[0].samples == 2'
	done
}

@test "a header that is full of sources takes bounded time" {
	craft sources 500000
	MEMORY=256 both 0 2 '^$'
}

@test "a file that is full of headers takes bounded time" {
	craft headers $((20 * MiB))
	both 3 2 'damaged from byte 0 .*checksum'
}

@test "the depth of a stack" {
	is_read stack 16384
	[[ $(grep -c ' symbol+' printed) == $((16384 + 1)) ]]
	limit stack 16384 'limit of 16384 frames'
}

@test "the length of a name, wherever it stands" {
	local place
	for place in host label source schema comm cgroup module symbol; do
		limit $place $((64 * KiB)) 'name is longer than 64 KiB'
	done
}

@test "the size of an event's data, a schema's detail and a build-id" {
	limit data $((2 * MiB)) 'event is larger than 2 MiB'
	limit detail $MiB 'schema is larger than 1 MiB'
	limit build-id 64 'build-id is longer than 64 bytes'
}

@test "the types of a syscall, and the arguments of a probe" {
	detail_limit nesting 16 'nested more than 16 deep'
	detail_limit types 1024 'more than 1024 types'
	detail_limit type-size $MiB 'larger than 1 MiB'
	detail_limit constants 4096 'more than 4096 parts'
	detail_limit members 4096 'more than 4096 parts'
	detail_limit bit-field 56 'wider than 56 bits'
	detail_limit identifier 128 'at most 128 bytes'
	detail_limit arguments 6 'more than 6 arguments'
	detail_limit probe-arguments 12 'more than 12 arguments'
}

# prints CASE VALUE PATTERN
prints() {
	craft "$1" "$2"
	capped kt-script >printed
	grep -qE -- "$3" printed
}

@test "the fields of a tracepoint, and the names after its record" {
	detail_limit fields 1024 'more than 1024 fields'
	detail_limit field-offset 65535 'above 65535'
	detail_limit field-size 65535 'above 65535'
	prints field-tail 65535 'value=ttt'
	prints field-tail 65536 'value=<unreadable>'
	prints field-tails $((2 * MiB)) 'value=<unreadable>'
	prints function-names 16 ffffff
	prints function-names 17 0x110
	prints function-name 1024 ffffff
	prints function-name 1025 0x100
}

@test "perf.data: the number of events" {
	craft perf-events 65536
	run -0 capped kt-script -G -F tid
	((${#lines[@]} == 1))
	capped kt-report --threads 2 >/dev/null
	craft perf-events 65537
	both 1 0 'limit of 65536'
}

@test "perf.data: sections, formats, expansion and strings" {
	MEMORY=640 perf_limit perf-section $((256 * MiB)) 'limit of 256 MiB'
	MEMORY=640 perf_limit perf-tracing $((256 * MiB)) 'limit of 256 MiB'
	perf_limit perf-format $MiB 'limit of 1 MiB'
	perf_limit perf-expansion 8192 'over 8192 times'
	craft perf-string $((64 * KiB))
	[[ $(capped kt-report --header-only | grep hostname | tr -cd h.) == hh*hh ]]
	craft perf-string $((64 * KiB + 1))
	[[ $(capped kt-report --header-only | grep hostname | tr -cd h.) == hh*hh... ]]
}

@test "what a newer kt wrote is skipped and counted, or refused by name" {
	craft record-kind 127
	both 0 2 'skipped 1 record '
	craft chunk-kind 127
	both 0 2 'skipped 1 record '
	craft record-kind 63
	both 1 0 'kind 63.*newer kt'
	craft major 2
	both 1 0 'format version 2.*newer kt'
}

@test "a path in a trace never makes a reader block, or write outside its output" {
	local case path
	mkdir -p deep/er/out
	cd deep/er
	mkfifo fifo
	echo precious >victim
	for path in "$PWD/fifo" /dev/urandom "$PWD/victim" ../../../victim ..; do
		for case in path bare-path perf-path; do
			craft $case "$path"
			capped timeout 100 kt-report --threads 2 -s dso,srcline --symfs . >out/report
			grep -qF "${path##*/}" out/report
			capped timeout 100 kt-script --inline -F +srcline -o out/script
			capped timeout 100 kt-script --format perf -o out/perf
		done
	done
	cd ../..
	[[ $(<deep/er/victim) == precious && -d deep/er/out/perf.syms ]]
	diff <(find deep home ! -path 'deep/er/out/*' ! -type d | sort) \
		<(printf 'deep/er/%s\n' fifo trace.data victim)
}
