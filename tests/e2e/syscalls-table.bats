#!/usr/bin/env bats
# The table of syscalls against the system's headers, and the page that is generated from it.
load common

# numbers HEADER [FLAG...]: "NAME NUMBER" for each call that it defines.
numbers() {
	{
		echo "#include <$1>"
		gcc "${@:2}" -dM -E -include "$1" - </dev/null |
			sed -nE '/__NR_(syscalls|arch_specific_syscall) /d; s/^#define __NR_(\w+) .*/call "\1" __NR_\1/p'
	} | gcc "${@:2}" -P -E - | sed -n 's/^call "\(.*\)"/\1/p' | sort
}

# covers OURS THEIRS: the headers may be older than the table, but not the other way round.
covers() {
	[ "$(wc -l <"$2")" -gt 290 ]
	run -0 comm -13 <(sort "$1") "$2"
	[ "$output" = "" ]
}

@test "the x86-64 and i386 numbers are those of the headers" {
	[[ $(uname -m) == x86_64 ]] || skip "needs the headers of x86-64"
	"$TOOLS/syscall-table" calls | cut -d' ' -f1,2 >ours
	numbers asm/unistd_64.h >theirs
	covers ours theirs
	"$TOOLS/syscall-table" i386 >ours
	numbers asm/unistd_32.h >theirs
	covers ours theirs
}

@test "the aarch64 numbers are those of the generic header" {
	"$TOOLS/syscall-table" calls | cut -d' ' -f1,3 >ours
	numbers asm-generic/unistd.h \
		-D__ARCH_WANT_{RENAMEAT,NEW_STAT,SET_GET_RLIMIT,SYS_CLONE3,MEMFD_SECRET} >theirs
	covers ours theirs
}

@test "the page of pointer arguments is up to date" {
	"$TOOLS/syscall-table" doc | diff - "$ROOT/docs/syscalls-pointers.md"
}
