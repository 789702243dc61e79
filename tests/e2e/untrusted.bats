#!/usr/bin/env bats
# Files of a traced program that claim huge sizes, are no files at all, or lead out of its root.
load common
load record

# skips PATTERN OPTIONS...: records with a warning, with samples, and in little memory.
skips() {
	run -0 /usr/bin/time -f %M -o peak timeout 60 kt-record -e cpu-clock -F 1000 "${@:2}"
	# shellcheck disable=SC2053 # a pattern
	[[ $output == *$1* ]]
	json_is "$(report)" '.events[0].samples > 0'
	(($(<peak) < 300 * 1024))
}

# inflated HOW: makes ./app, and prints HOW so that a failure says which it was.
inflated() {
	echo "$1"
	rm -f app
	cp "$WORKLOADS/spin" app
	python3 "$BATS_TEST_DIRNAME/inflate.py" "$1" app
}

@test "a table that is mostly holes is not read" {
	need /usr/bin/time python3
	for name in .symtab .strtab .shstrtab .dynsym .rela.dyn .eh_frame .eh_frame_hdr .debug_frame \
		.gnu_debugdata .gnu_debuglink .note.stapsdt; do
		inflated "sparse$name"
		skips 'skipping*/app: its tables claim far more bytes' -g ./app 30
	done
	run -125 kt-record -e 'sdt_*:*' ./app 1
	[[ $output == *"not looking for probes in"*"/app: its tables claim"* ]]
}

@test "sizes that no hole backs are bounded too" {
	need /usr/bin/time python3
	while read -r how warning; do
		inflated "$how"
		skips "skipping*/app: *$warning" -g ./app 30 </dev/null
	done <<-'END'
		past-the-end past the end of the file
		many-sections 65,280 or more sections
		overlapping far more bytes
		shared-names 8 times their tables
		unterminated does not end in a NUL
		compressed.strtab 64-fold
		compressed.debug_frame 64-fold
		compressed.zdebug_frame 64-fold
		debugdata .gnu_debugdata would grow
		sectionless mostly holes
	END
}

@test "DWARF that is mostly holes is not read for source lines" {
	need python3
	inflated sparse.debug_info
	kt-record -e cpu-clock ./app 30
	(($(samples_of parse) > 0))
	run -0 kt-script --inline
	[[ $output == *"no source lines for"*"/app: its tables claim"* ]]
}

# with_rule CFI [FLAGS...]: builds ./app, whose busy function has that in its unwind rule.
with_rule() {
	cat >app.c <<-END
		int main(void)
		{
			asm volatile("$1");
			for (volatile long i = 0; i < 50000000; i++)
				;
			return 0;
		}
	END
	cc -O1 -g "${@:2}" app.c -o app
}

@test "an unwind rule cannot make libdw allocate, and the names stay" {
	need /usr/bin/time cc
	for table in -fasynchronous-unwind-tables '-fno-asynchronous-unwind-tables -fno-unwind-tables'; do
		# shellcheck disable=SC2086 # several flags
		with_rule '.cfi_undefined 60000000' $table
		skips 'skipping an unwind table*register above 255' -g ./app
		(($(samples_of main) > 0))
	done
	with_rule '.rept 2000\n.cfi_remember_state\n.endr'
	skips 'more than 1024 states' -g ./app
}

# Makes ./app, which has no symbols and names app.debug as its debug file.
stripped() {
	objcopy --only-keep-debug "$@" "$WORKLOADS/spin" app.debug
	objcopy --strip-all --add-gnu-debuglink=app.debug "$@" "$WORKLOADS/spin" app
}

@test "a debug file that is a FIFO, a device or a hole is ignored" {
	need /usr/bin/time objcopy python3
	stripped
	python3 "$BATS_TEST_DIRNAME/inflate.py" sparse.symtab app.debug
	skips 'ignoring the debug file*far more bytes' ./app 30
	rm app.debug
	mkfifo app.debug
	skips 'ignoring the debug file*not a regular file' ./app 30
	for target in /dev/zero /sys/kernel/notes; do
		ln -sf "$target" app.debug
		skips 'ignoring the debug file*not a regular file' ./app 30
	done
	rm app.debug
	stripped --remove-section .note.gnu.build-id
	truncate -s 15G app.debug
	skips 'ignoring the debug file*mostly holes' ./app 30
}

has_samples_of_app() {
	report -s dso | jq -e '.events[0].rows | any(.dso == "app")' >/dev/null
}

# Its root is there only while the process is, so it runs until its frames have been named.
record_in_jail() {
	rm -f trace.data
	start_recorder -e cpu-clock -F 500 chroot jail /app 1000000
	eventually has_samples_of_app
	kill -TERM "$RECORDER"
	wait_status "$RECORDER"
}

@test "links under a process's root are followed inside it, and never out of it" {
	need_root
	need cc objcopy
	mkdir -p jail/store
	cc -static -O1 -D_GNU_SOURCE -I"$ROOT" -Wl,--build-id "$ROOT/tests/workloads/spin.c" -o whole
	objcopy --only-keep-debug whole app.debug
	objcopy --strip-all --add-gnu-debuglink=app.debug whole jail/app
	for link in "$PWD/app.debug" ../app.debug; do
		ln -sfn "$link" jail/app.debug
		record_in_jail
		(($(samples_of parse) == 0))
	done
	mv app.debug jail/store
	ln -sfn /store/app.debug jail/app.debug
	record_in_jail
	(($(samples_of parse) > 0))
}

# with_map WARNING COMMAND...: runs COMMAND on the map of a JIT compiler, which then starts.
with_map() {
	# shellcheck disable=SC2016 # for the inner shell
	skips "ignoring /tmp/perf-*.map: $1" -- sh -c 'echo $$ >pid; "$@" /tmp/perf-$$.map; exec "$0" turns' \
		"$WORKLOADS/codegen" "${@:2}"
}

teardown() {
	[[ ! -e pid ]] || rm -f "/tmp/perf-$(<pid).map"
	common_teardown
}

@test "a JIT map that is huge, a hole or a FIFO is ignored" {
	need /usr/bin/time
	for size in 100M 1T; do
		with_map 'it is too large, or mostly holes' truncate -s "$size"
		rm "/tmp/perf-$(<pid).map"
	done
	with_map 'it is not a regular file' mkfifo
}
