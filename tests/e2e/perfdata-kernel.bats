# A perf.data from another boot, and one whose call chains the kernel deferred.
# shellcheck disable=SC2154 # bats sets $stderr
load common
load perf

setup() {
	common_setup
	need_root
	need_perf
}

# move_kernel FILE: prints it with every address of the kernel's code 2 MiB higher.
move_kernel() {
	python3 -c 'import re, struct, sys
data = open(sys.argv[1], "rb").read()
def move(word):
    return struct.pack("<Q", struct.unpack("<Q", word[0])[0] + (2 << 20))
sys.stdout.buffer.write(re.sub(rb"(?s)...[\x81-\xbe]\xff{4}", move, data))' "$1"
}

kernel_stacks() {
	kt-script -i "$1" --format folded | sort
}

@test "a kernel that was at another address keeps its names, given its build-id" {
	need python3
	[[ $(uname -m) == x86_64 ]] || skip "knows the addresses of x86-64"
	local copy=(dd if=/dev/zero of=/dev/null bs=1M count=2000 status=none)
	"${PERF_RECORD[@]}" -g --kernel-callchains -e cpu-clock:k -- "${copy[@]}"
	move_kernel perf.data >moved.data
	run -1 cmp -s perf.data moved.data
	kernel_stacks perf.data | grep vfs_read >expected
	kernel_stacks moved.data | grep vfs_read | diff expected -

	"${PERF_RECORD[@]}" --no-buildid-mmap -e cpu-clock:k -o- -- "${copy[@]}" >piped.data
	move_kernel piped.data >moved.data
	run --separate-stderr -0 kt-report --format json -i moved.data --dso '[kernel.kallsyms]'
	[[ $stderr == *"rebooted since"* ]]
	json_is "$output" '[.events[0].rows[].sym] | unique == ["[unknown]"]'
}

# The installed perf may be too old to ask for deferral, so its attrs are changed on their way in.
@test "deferred call chains are joined to their samples" {
	gcc -D_GNU_SOURCE -shared -fPIC -o defer.so -x c - <<-'EOF'
		#include <dlfcn.h>
		#include <linux/perf_event.h>
		#include <sys/syscall.h>

		long syscall(long number, struct perf_event_attr *attr, long b, long c, long d, long e, long f)
		{
			long (*real)(long, ...) = dlsym(RTLD_NEXT, "syscall");

			if (number == SYS_perf_event_open && attr->sample_type & PERF_SAMPLE_CALLCHAIN)
				((char *)attr)[44] |= 0xc0; /* defer_callchain and defer_output */
			return real(number, attr, b, c, d, e, f);
		}
	EOF
	LD_PRELOAD=$PWD/defer.so "${PERF_RECORD[@]}" -B -g -e cpu-clock -- "$WORKLOADS/spin" 60 2 ||
		skip "needs a kernel that defers call chains"
	# The marker, -640, as the file has it.
	grep -qaP '\x80\xfd\xff{6}' perf.data || skip "needs a kernel that defers call chains"
	run --separate-stderr -0 kt-script -i perf.data --format jsonl
	[[ $stderr != *skipped* ]]
	json_is "$(jq -s 'map(select(.stack[0].sym == "parse"))' <<<"$output")" '
		length > 10 and any(.stack[1].sym == "main" or .stack[2].sym == "main") and
		all(.stack_cut != "deferred" and (.stack | length > 1))'
}
