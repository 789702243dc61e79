#!/usr/bin/env bats
# Whole stacks and real names in C, C++, Rust, musl and OpenSSL. docs/stacks.md has the figures.
load common
load stacks
load native

setup() {
	common_setup
	need_sampling
}

# The ways to leaf() that native/chain.c has, from its own outermost function on.
CHAINS=';(main|in_thread|in_fiber);middle;leaf;$'

# rows FILTER [OPTION...]: passes if FILTER holds of the rows of a report by symbol.
rows() {
	json_is "$(kt-report -s sym --no-children --format json "${@:2}")" ".events[0].rows | $1"
}

@test "C: 98% of stacks are whole and named, in main, a thread and a fiber" {
	build app native/chain -static
	record -g ./app
	stacks >stacks.txt
	shares_reach 98 98
	all_of ';leaf;$' "$CHAINS"
	all_of ';main;' '^;_start;(__libc_start[a-z_]*;)+main;'
	all_of ';in_thread;' '^;_*(clone3?|thread_start);start_thread;in_thread;'
	all_of ';in_fiber;' '^;__start_?context;in_fiber;'
}

@test "musl: 98% of stacks are whole, and named when it is linked statically" {
	need musl-gcc
	musl-gcc -I"$ROOT" -O2 -fno-optimize-sibling-calls -static -o app "$NATIVE/chain.c"
	record -g ./app
	stacks >stacks.txt
	shares_reach 98 98
	all_of ';leaf;$' '^;(libc_start_main_stage2;main|start;in_thread);middle;leaf;$'
	strip app
	record -g ./app
	stacks >stacks.txt
	[[ $(uname -m) != x86_64 ]] || shares_reach 98 0

	musl-gcc -I"$ROOT" -O2 -fno-optimize-sibling-calls -o app "$NATIVE/chain.c"
	record -g ./app
	stacks >stacks.txt
	shares_reach 98 0
	all_of ';leaf;$' "^;[^;]*$CHAINS"
}

@test "C++: 98% of stacks are whole and named, and overloads are rows that can be told apart" {
	g++ -I"$ROOT" -O2 -fno-optimize-sibling-calls -static -o app "$NATIVE/overloads.cc"
	record -g ./app
	stacks >stacks.txt
	shares_reach 98 98
	all_of 'Till::[a-z]*;$' ';main;(shop::Till::add;){1,2}$|;main;shop::Till::close;$'
	rows '.[:3] | map([.sym, .function]) | sort == [["shop::Till::add", "shop::Till::add(double) const"],
		["shop::Till::add", "shop::Till::add(int) const"], ["shop::Till::close", null]]'
	kt-report -q -s sym --no-children -g none >report.txt
	grep -q '\[\.\] shop::Till::add(int) const$' report.txt
	grep -q '\[\.\] shop::Till::close$' report.txt
}

@test "Rust: 98% of stacks are whole and named, in any script and either mangling" {
	need rustc
	for flag in -Copt-level=2 -Csymbol-mangling-version=v0; do
		rustc -Copt-level=2 -Ctarget-feature=+crt-static "$flag" -o app "$NATIVE/inlined.rs"
		record -g ./app
		stacks >stacks.txt
		shares_reach 98 98
		all_of 'größe_計算;$' '^;_start;.*main;.*;inlined::main;inlined::größe_計算;$'
	done
}

@test "OpenSSL: 98% of stacks in AES-GCM are whole, and each function is one row" {
	need openssl
	record -g openssl speed -evp aes-128-gcm -bytes 1048576 -seconds 1 >/dev/null
	stacks >stacks.txt
	shares_reach 98 0
	# Making the random key encrypts too, from deeper down.
	all_of ';EVP_(Encrypt|Cipher)Update;' \
		'^;[^;]*;__libc_start_main;(([^;]*;){1,8}|.*;EVP_RAND_.*;)EVP_(Encrypt|Cipher)Update;'
	rows '(map(select(.sym != "[unknown]" or .function).samples) | add) >= 0.98 * (map(.samples) | add)'
}

@test "a stripped function is one row and one frame, and has no name" {
	build app native/chain
	start=$(nm app | awk '$3 == "leaf" { sub(/^0+/, "", $1); print $1 }')
	strip app
	record -g ./app
	rows ".[0] | .sym == \"[unknown]\" and .function == \"[app+0x$start]\" and .samples > 200"
	kt-report -q -s sym --no-children -g none | grep -qE "^ *(9[0-9]|100)\.[0-9]+% +\[\.\] 0x0*$start$"
	kt-script --format folded | grep -qE ";\[app\+0x$start\] [0-9]+$"
	kt-script --format chrome | grep -qF "[app+0x$start] (app)"
	kt-script --format pprof | gunzip | grep -aqF "[app+0x$start]"
	record ./app
	rows ".[0].function == \"[app+0x$start]\""
}

@test "static functions of one name are told apart by their file, or else by their address" {
	mkdir one two
	for file in first one/util two/util; do
		printf '#include "tests/workloads/burn.h"\nstatic DISTINCT void step(void) { BURN(40); }
			void %s(void) { step(); }\n' "${file%/*}" >"$file.c"
	done
	echo '#include "tests/workloads/burn.h"
		DISTINCT void step(void) { BURN(40); }
		void first(void), one(void), two(void);
		int main(void) { step(); first(); one(); two(); }' >main.c
	gcc -I"$ROOT" -O1 -o app main.c first.c one/util.c two/util.c
	record ./app
	rows 'map(select(.sym == "step") | .function | sub("0x[0-9a-f]+"; "")) | sort ==
		["step [extern]", "step [first.c]", "step [util.c ]", "step [util.c ]"]'
}

@test "assembly without sizes is named, but lends no name to the next function" {
	[[ $(uname -m) == x86_64 ]] || skip "x86-64 assembly"
	cat >app.s <<-'END'
		.globl main, plain, framed
		main: call plain; call framed; call .Lhidden; xor %eax, %eax; ret
		framed: .cfi_startproc; mov $200000000, %ecx
		label: dec %ecx; jnz label; ret; .cfi_endproc
		plain: mov $200000000, %ecx; 1: dec %ecx; jnz 1b; ret
		.Lhidden: .cfi_startproc; mov $200000000, %ecx; 1: dec %ecx; jnz 1b; ret; .cfi_endproc
		.section .note.GNU-stack
	END
	gcc -o app app.s
	record ./app
	rows '.[:3] | map(.sym) | sort == ["[unknown]", "framed", "plain"]'
}

@test "a binary without section headers has its exported names and whole stacks" {
	for linker in bfd lld; do
		build app native/chain -rdynamic -fuse-ld=$linker
		# e_shoff, and then e_shnum and e_shstrndx
		dd if=/dev/zero of=app bs=1 seek=40 count=8 conv=notrunc status=none
		dd if=/dev/zero of=app bs=1 seek=60 count=4 conv=notrunc status=none
		record -g ./app
		stacks >stacks.txt
		all_of ';leaf;$' "^;.*$CHAINS"
	done
}

@test "a binary that BOLT has rewritten is unwound in its new code and in its old" {
	bolt=$(compgen -G '/usr/lib/llvm-*/bin/llvm-bolt' | tail -n 1)
	[[ -n $bolt ]] || skip "needs llvm-bolt"
	build plain native/chain -Wl,-q
	echo '1 middle 0 1 leaf 0 0 100' >counts
	"$bolt" plain -o app -data counts -reorder-functions=hfsort >/dev/null
	record -g ./app
	stacks >stacks.txt
	all_of ';leaf;$' "^;.*$CHAINS"
}

@test "a 32-bit program is unwound through its vDSO" {
	need_root
	echo '#include <unistd.h>
		__attribute__((noipa)) int ask(void) { return getppid() + 1; }
		int main(void) { int sum = 0; for (int i = 0; i < 10; i++) sum += ask(); return !sum; }' >app.c
	gcc -m32 -O1 -no-pie -nostdlib -o app app.c /usr/lib32/crt1.o -L/usr/lib32 -lc && ./app || skip "needs a 32-bit C library"
	kt-record -q -g --syscalls=getppid ./app
	stacks >stacks.txt
	all_of . '^;_start;.*;main;ask;_*getppid;__kernel_vsyscall;$'
}
