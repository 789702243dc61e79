#!/usr/bin/env bats
# Listing SDT probes, and the build-id cache. None of this needs a privilege.
load common
load sdt

build_id() {
	readelf -n "$1" | awk '/Build ID/ { print $3 }'
}

cached_paths() {
	kt-record --cache-list | sed -n 's|.*/\(.*\) (.*):$|\1|p' | xargs
}

@test "--list shows names, files, sites and argument types" {
	run -0 kt-record --list 'sdt_test:v*' -x "$SDT/args"
	[[ ${lines[0]} == 'sdt_test:values '*'1 site]' && ${#lines[@]} == 2 ]]
	[[ ${lines[1]} == "    $SDT/args+0x"*' (int32, int64, int8, int32, float64)' ]]
	run -0 kt-record --list 'sdt_t*' -- "$SDT/sites"
	[[ ${lines[0]} == 'sdt_test:site '*'40 sites]' && $(grep -c libsites.so <<<"$output") == 20 ]]
	kt-record --list -x "$SDT/guarded" | grep -A1 '^sdt_test:inside' | grep '(int32) semaphore$'
}

@test "--list looks into a running process, and agrees with readelf" {
	feed "$SDT/hits" 1 wait
	eventually has_threads "$PID" 2
	kt-record --list 'sdt_*' -p "$PID" | grep -F "$SDT/hits+0x"
	diff <(kt-record --list 'sdt_*' -x "$SDT/many" | sed -n 's/.*+0x\([0-9a-f]*\) .*/\1/p' | sort) \
		<(readelf -n "$SDT/many" | sed -n 's/.*Location: 0x0*\([0-9a-f]*\),.*/\1/p' | sort)
}

@test "--list finds a system library through the linker's cache" {
	readelf -n "$(ldd "$SDT/throw" | awk '/libstdc\+\+/ { print $3 }')" | grep -q stapsdt ||
		skip "needs a libstdc++ with probes"
	kt-record --list 'sdt_libstdcxx:throw' -- "$SDT/throw" | grep 'libstdc++.*(uint64, uint64)'
}

@test "a name that matches nothing gets the nearest names and the places searched" {
	run -125 kt-record -e sdt_test:twelv -x "$SDT/hits" -- "$SDT/args"
	[[ $output == *"no SDT probe matches 'sdt_test:twelv'"*'nearest: sdt_test:twelve,'* ]]
	[[ $output == *"searched: $SDT/hits; $SDT/args and its "*"the cache $KT_CACHE_DIR"* ]]
	[[ ! -e trace.data ]]
}

@test "a file that cannot hold probes is refused by name" {
	mkfifo pipe
	echo text >text
	for option in --cache-add '--list sdt_* -x'; do
		read -ra words <<<"$option"
		run -125 kt-record "${words[@]}" missing
		[[ $output == *'missing: No such file'* ]]
		run -125 kt-record "${words[@]}" pipe
		[[ $output == *'pipe is not a regular file'* ]]
		run -125 kt-record "${words[@]}" text
		[[ $output == *'text is not an ELF'* ]]
	done
}

@test "a note that does not point at a no-op is never offered" {
	cp "$SDT/hits" .
	local offset
	offset=$(kt-record --list 'sdt_*' -x hits | sed -n 's/.*+\(0x[0-9a-f]*\) .*/\1/p')
	printf '\x55' | dd of=hits bs=1 seek=$((offset)) conv=notrunc status=none
	run -125 kt-record --list 'sdt_*' -x hits
	[[ $output == *'ignoring 1 SDT note'*'no SDT probe matches'* ]]
}

@test "files are added, listed, removed and purged" {
	run -0 kt-record --cache-list
	[[ -z $output ]]
	cp "$SDT"/{libsites.so,plugin.so,guarded} .
	kt-record --cache-add libsites.so --cache-add guarded
	kt-record --cache-add libsites.so
	diff - <(kt-record --cache-list) <<-END
		$PWD/guarded ($(build_id guarded)):
		    sdt_test:beyond (1 site)
		    sdt_test:inside (1 site)
		    sdt_test:outside (1 site)
		$PWD/libsites.so ($(build_id libsites.so)):
		    sdt_test:site (20 sites)
	END
	cmp guarded "$KT_CACHE_DIR/$(build_id guarded).elf"
	[[ $(stat -c %a "$KT_CACHE_DIR") == 700 ]]

	kt-record --cache-add plugin.so
	rm guarded
	kt-record --cache-remove guarded
	[[ $(cached_paths) == 'libsites.so plugin.so' && $(find "$KT_CACHE_DIR" -type f | wc -l) == 4 ]]
	run -125 kt-record --cache-remove guarded
	[[ $output == *'guarded is not in the cache'* ]]

	touch "$KT_CACHE_DIR/mine.elf"
	kt-record --cache-purge
	[[ $(ls "$KT_CACHE_DIR") == mine.elf ]]
}

@test "the folder follows KT_CACHE_DIR, then XDG_CACHE_HOME, then HOME" {
	unset KT_CACHE_DIR
	XDG_CACHE_HOME=$PWD/xdg kt-record --cache-add "$SDT/hits"
	kt-record --cache-add "$SDT/many"
	[[ $(KT_CACHE_DIR=xdg/kt cached_paths) == hits && $(KT_CACHE_DIR=home/.cache/kt cached_paths) == many ]]
}

@test "the oldest binaries make room, and their probes stay known" {
	for name in hits many args; do
		cp "$SDT/$name" .
		truncate -s 400K "$name"
		KT_CACHE_MIB=1 kt-record --cache-add "$name"
		[[ $name != hits ]] || touch -d yesterday "$KT_CACHE_DIR"/*
	done
	[[ ! -e $KT_CACHE_DIR/$(build_id hits).elf && -e $KT_CACHE_DIR/$(build_id many).elf ]]
	[[ $(cached_paths) == 'args hits many' ]]
	truncate -s 2M hits
	KT_CACHE_MIB=1 run -0 kt-record --cache-add hits
	[[ $output == *'larger than the cache'* && -e $KT_CACHE_DIR/$(build_id args).elf ]]
}

@test "concurrent writers and readers see only whole entries" {
	local pids=()
	for name in hits many args forms hits many args forms; do
		kt-record --cache-add "$SDT/$name" --cache-list >/dev/null 2>>complaints &
		pids+=($!)
	done
	for pid in "${pids[@]}"; do
		wait "$pid"
	done
	[[ ! -s complaints && $(cached_paths) == 'args forms hits many' ]]
	cmp "$SDT/many" "$KT_CACHE_DIR/$(build_id "$SDT/many").elf"
}

@test "a cache or an entry that others can write is not used" {
	kt-record --cache-add "$SDT/hits"
	kt-record --list sdt_test:hit
	chmod g+w "$KT_CACHE_DIR"
	run -125 kt-record --list sdt_test:hit
	[[ $output == *'other users can write to it'*'no SDT probe matches'* ]]
	chmod g-w "$KT_CACHE_DIR"
	chmod o+w "$KT_CACHE_DIR"/*.entry
	run -125 kt-record --list sdt_test:hit
	[[ $output == *'another user can write to it'*'no SDT probe matches'* ]]
}
