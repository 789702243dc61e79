#!/usr/bin/env bats
# Right names or none, wherever a program ran and whatever became of its file.
# shellcheck disable=SC2016 # for inner shells
load common
load stacks

setup() {
	common_setup
	need_sampling
}

# names OPTION...: records, and leaves the stacks in stacks.txt.
names() {
	record -g "$@"
	stacks >stacks.txt
}

hot_is() {
	all_of ";$1;$" ";exported;$1;$"
}

@test "every linker's layout, PIE or not, static or not" {
	need ld.{bfd,gold,lld,mold}
	local linker kind
	for linker in bfd gold lld mold; do
		for kind in -pie -no-pie -static; do
			build app hot "-fuse-ld=$linker" $kind
			names ./app 20
			all_of ';hot;$' '^;_start;.*;main;exported;hot;$'
		done
	done
}

@test "an address outside every symbol is unknown, not the nearest name" {
	build app hot
	strip -N hot app
	names ./app
	all_of ';exported;\(app\);$' ';main;exported;'
	none_of ';exported;(exported|main|_start|frame_dummy);'
}

@test "libraries that take turns at one address keep their own names" {
	build a.so hot -shared -fPIC -DHOT=hot_a
	build b.so hot -shared -fPIC -DHOT=hot_b
	record -g "$WORKLOADS/reload" each ./a.so ./b.so ./a.so >addresses
	[[ $(sort -u addresses | wc -l) == 1 ]] || skip "the address was not reused"
	kt-script --format jsonl | jq -r '.stack[0] | select(.sym | startswith("hot_")) | "\(.sym) \(.dso)"' |
		uniq >turns
	diff turns <(printf '%s\n' 'hot_a a.so' 'hot_b b.so' 'hot_a a.so')
}

@test "processes that live for milliseconds have names" {
	build app hot
	names sh -c 'for i in $(seq 30); do ./app 1; done'
	hot_is hot
	none_of '__libc_start_call_main;\(app\)'
}

@test "a binary replaced before the recording keeps its names, with and without a build-id" {
	local id
	for id in sha1 none; do
		build app hot -DHOT=hot_a -Wl,--build-id=$id
		build next hot -DHOT=hot_b -Wl,--build-id=$id
		start ./app 100000
		eventually is_running "$PID" app
		mv next app
		eventually sampled_as hot_a -p "$PID" sleep 0.1
		none_of hot_b
		kill "$PID"
	done
}

sampled_as() {
	names "${@:2}" && hot_is "$1"
}

@test "a binary that is swapped during the recording never lends its names" {
	local id swap
	for id in sha1 none; do
		build a hot -DHOT=hot_a -Wl,--build-id=$id
		# The two share a build-id, if any: it does not cover the names.
		build b hot -DHOT=hot_b -Wl,--build-id=$id
		for swap in 'cp b app' 'rm app; cp b app'; do
			cp a app
			record sh -c "./app 100; $swap; ./app 30"
			rm app
			kt-script --format jsonl --comm app | jq -r '"\(.pid) \(.stack[0].sym)"' |
				awk '!($1 in run) { run[$1] = ++runs } { print run[$1], $2 }' >stacks.txt
			all_of hot_b '^2 '
			none_of '^2 hot_a'
			# A recorder that comes late cannot tell two files with one path and build-id apart.
			[[ $id == sha1 ]] || grep -q '^1 hot_a' stacks.txt || grep -q 'no names for .*/app' record.err
		done
	done
}

@test "a binary that is replaced after the recording never lends its names or lines" {
	local id
	for id in sha1 none; do
		build app hot -g -DHOT=hot_a -Wl,--build-id=$id
		names ./app
		kt-script -F +srcline >stacks.txt
		all_of 'hot\.c:[1-9]' .
		build next hot -g -O1 -DHOT=hot_b -Wl,--build-id=$id
		mv next app
		kt-script --inline -F +srcline >stacks.txt 2>script.err
		all_of ' hot_a\+' .
		none_of 'hot_b|hot\.c'
		grep -q 'another build' script.err
	done
}

@test "a debug link to a FIFO or out of the folder is not followed" {
	build app hot -g
	mkdir away
	objcopy --only-keep-debug app away/app.debug
	strip app
	mkfifo fifo.debug
	linked_to() {
		printf '%s\0\0crc!' "$1" >name
		objcopy --add-section .gnu_debuglink=name app linked
		names ./linked 30
	}
	local link
	for link in fifo.debug away/app.debug; do
		linked_to $link
		all_of '\(linked\);$' .
		none_of ';hot;'
	done
	mv away/app.debug good.debug
	linked_to good.debug
	hot_is hot
}

@test "a binary that is cut down while it is being recorded costs only its names" {
	build whole hot -g
	names sh -c 'for size in 0 64 1000 4096 12000 16000; do
		cp whole app; ./app 10; truncate -s $size app; done; ./whole'
	all_of ';hot;$' ';main;exported;hot;$'
}

@test "a program in another mount and pid namespace has its own names" {
	need_root
	build app hot -DHOT=hot_decoy
	build inside hot -DHOT=hot_inside
	names unshare --mount --pid --fork sh -c 'mount --bind inside app && ./app 300'
	hot_is hot_inside
	none_of hot_decoy
}

@test "a debug file is found beside the binary, in .debug and by build-id; a stale one is refused" {
	local id
	for id in none sha1; do
		rm -rf .debug
		build app hot -g -Wl,--build-id=$id
		objcopy --only-keep-debug app app.debug
		objcopy --strip-all --add-gnu-debuglink app.debug app
		names ./app 30
		hot_is hot
		mkdir .debug
		mv app.debug .debug
		names ./app 30
		hot_is hot
		mv .debug/app.debug good.debug
		build other hot -g -DHOT=stale -Wl,--build-id=$id
		objcopy --only-keep-debug other app.debug
		names ./app 30
		all_of '\(app\);$' .
		none_of stale
		grep -q 'app.debug: it is of another build' record.err
	done

	need_root
	[[ -d /usr/lib/debug ]] || skip "needs /usr/lib/debug to mount on"
	id=$(readelf -n app | awk '/Build ID/ { print $3 }')
	install -D good.debug "tree/.build-id/${id:0:2}/${id:2}.debug"
	unshare --mount sh -c 'mount --bind tree /usr/lib/debug && kt-record -q -g ./app 30'
	stacks >stacks.txt
	hot_is hot
}

@test "names come from .gnu_debugdata and .dynsym together" {
	build app hot -rdynamic
	objcopy --only-keep-debug app mini
	objcopy --strip-all --keep-symbol hot mini
	xz mini
	objcopy --strip-all --add-section .gnu_debugdata=mini.xz app
	run -1 grep -c ' hot$' <(readelf -s app)
	names ./app
	all_of ';hot;$' ';main;exported;hot;$'
}

@test "a binary whose section headers are garbage is recorded without a crash" {
	build app hot
	local at=$(($(stat -c %s app) - 1200))
	head -c 1200 /dev/zero | tr '\0' '\377' | dd of=app bs=1 seek=$at conv=notrunc status=none
	names ./app
	all_of '\(app\);$' .
}

@test "an ordinary user gets stacks and names, without a build-id too" {
	need_root
	(($(</proc/sys/kernel/perf_event_paranoid) <= 2)) || skip "ordinary users may not sample"
	build app hot -Wl,--build-id=none
	enter_user_dir app
	as_user kt-record -q -g ./app
	stacks >stacks.txt
	all_of ';hot;$' '^;_start;.*;main;exported;hot;$'
}

@test "the kernel's names are the same from the cache, and a damaged cache is ignored" {
	need_root
	local round
	for round in cold warm damaged; do
		[[ $round != damaged ]] || sed -i 's/sys_getppid$/sys_getppiX/' "$KT_CACHE_DIR"/*.kallsyms
		EVENT=cpu-clock record -g "$WORKLOADS/shapes" call_kernel
		kt-script -F ip,sym,dso | awk '$3 == "([kernel.kallsyms])" { print $1, $2 }' | sort -u >seen
		none_of getppiX seen
		grep -q sys_getppid seen
		[[ -s $(echo "$KT_CACHE_DIR"/*.kallsyms) ]]
	done
}

# bats test_tags=vm
@test "the code of a kernel module has that module's names" {
	need_root
	[[ $(findmnt -n -o FSTYPE /) == 9p ]] || skip "needs a root filesystem that is a module, as in make test-vm"
	EVENT=cpu-clock record -g find /usr/include/linux -size +0 >/dev/null
	kt-script -F ip,sym,dso | awk '$3 ~ /^\(\[9p/ { print $2 "\t" substr($3, 2, length($3) - 2) }' |
		sort -u >seen
	grep -q '^v9fs_.*\[9p\]$' seen
	grep -q '^p9_.*\[9pnet\]$' seen
	run -1 grep -vxFf <(grep -F '[9p' /proc/kallsyms | cut -d ' ' -f 3) seen
}

# jit ARGUMENT...: records `codegen turns` in a /tmp of its own, after the commands in $PREPARE.
jit() {
	need_root
	# Both are opened first, since they may lie under /tmp.
	names unshare --mount --pid --fork bash -c \
		"exec 5<'$WORKLOADS/codegen'; mount -t tmpfs tmpfs /tmp; ${PREPARE:-:}; exec /dev/fd/5 turns \"\$@\"" - "$@"
}

@test "JIT code has the name of its moment, in another namespace too" {
	jit first second third
	all_of ';first;$' '^;_start;.*;main;enter;first;$'
	kt-script --format jsonl --dso '[jit]' | jq -r '"\(.comm) \(.stack[0].sym)"' >stacks.txt
	all_of . '^(first first|second second|third third|.* \[unknown\])$'
	all_of 'third third' .
}

@test "stacks cross the trampolines of Python 3.12, which make no frame" {
	[[ $(uname -m) == x86_64 ]] || skip "has code for x86-64 only"
	build app codegen
	record -g ./app trampoline
	rm "/tmp/perf-$(sed -n 's/^pid //p' record.err).map"
	stacks >stacks.txt
	all_of ';py::f:a.py;evaluate;$' '^;_start;.*;main;call;py::f:a.py;evaluate;$'
}

@test "a JIT map that is a FIFO, a link, endless or another's is ignored" {
	local map=/tmp/perf-1.map
	local secret='echo 1000 ffffffffffff secret >/tmp/secret'
	for PREPARE in "mkfifo $map" "ln -s /dev/zero $map" "truncate -s 1T $map" \
		"$secret; ln -s secret $map" "$secret; ln /tmp/secret $map" \
		"touch $map; chown 65534 $map"; do
		jit
		all_of '\(\[jit\]\);$' '\(\[jit\]\);$'
		grep -q "ignoring $map" record.err
	done
}

@test "node's compiled code is named, and its stacks reach the start" {
	need node
	names node --perf-basic-prof --no-logfile-per-isolate --logfile=/dev/null \
		-e 'function spinning() { let x = 0; for (let i = 0; i < 2e8; i++) x ^= i; return x }
		    spinning(); require("fs").unlinkSync(`/tmp/perf-${process.pid}.map`)'
	all_of 'spinning[^;]*;$' '^;_start;.*;node::Start;'
}

start_flood() {
	mkfifo orders
	exec 8<>orders
	start taskset -c "$(awk '{ print $39 }' /proc/self/stat)" "$WORKLOADS/reload" orders orders >replies
}

order() {
	echo "$1" >&8
	eventually grep -q "^$1 " replies
}

# On the process that was started last.
start_stopped_recorder() {
	start kt-record -e cpu-clock:u -F 500 -p "$PID"
	eventually test -s trace.data
	kill -STOP "$PID"
	eventually grep -q '^State:.T' "/proc/$PID/status"
}

@test "a library keeps its names though one with the same build-id has taken its address" {
	build a.so hot -shared -fPIC -DHOT=hot_a -Wl,--build-id=0x0123456789abcdef
	build b.so hot -shared -fPIC -DHOT=hot_b -Wl,--build-id=0x0123456789abcdef
	start_flood
	start_stopped_recorder
	order 'load ./a.so'
	order 'burn 100'
	order 'load ./b.so'
	order 'burn 101'
	kill -CONT "$PID"
	kill -INT "$PID"
	wait "$PID"
	kt-script --format jsonl | jq -r '.stack[0] | select(.sym | startswith("hot_")) | "\(.sym) \(.dso)"' |
		uniq >turns
	diff turns <(printf '%s\n' 'hot_a a.so' 'hot_b b.so')
}

@test "after lost task records, names are unverified until /proc has been read again" {
	build a.so hot -shared -fPIC -DHOT=hot_a
	build b.so hot -shared -fPIC -DHOT=hot_b
	start_flood
	order 'load ./a.so'
	start_stopped_recorder
	order 'flood 100000'
	order 'load ./b.so'
	order 'burn 100'
	kill -CONT "$PID"
	has_caught_up() {
		echo 'burn 20' >&8
		kt-script --format jsonl | grep hot_b | grep -qv unverified
	}
	eventually has_caught_up
	kill -INT "$PID"
	wait "$PID"
	json_is "$(kt-report --format json)" '.losses | any(.event == "task records")'
	json_is "$(kt-script --format jsonl | jq -s 'map(select(.stack[0].sym | startswith("hot_")))')" '
		all(.stack[0].sym == "hot_b") and .[0].unverified and (.[-1].unverified | not)'
}
