#!/usr/bin/env bats
# How kt-record and kt-script put their files in place.
load common
load record

GOLDEN=$ROOT/tests/golden/traces/samples.kt

@test "a trace that is being written is not displaced, by any name or program" {
	start_recorder sleep 100
	inode=$(stat -c %i trace.data)
	ln -s trace.data link
	for options in '' '-o link' --append; do
		# shellcheck disable=SC2086 # several words, or none
		run -125 kt-record $options touch ran
		[[ $output == *"another kt-record is writing it"* ]]
	done
	for format in text folded kt; do
		run -1 kt-script -i "$GOLDEN" --format "$format" -o trace.data
		[[ $output == *"another kt-record is writing it"* ]]
	done
	[[ ! -e ran && ! -e trace.data.old && $(stat -c %i trace.data) == "$inode" ]]
	mv trace.data other.old
	touch other
	run -125 kt-record -o other touch ran
	kill "$RECORDER"
	wait_status "$RECORDER"
	kt-report --verify -i other.old
}

@test "a trace on redirected standard output is not displaced either" {
	start_recorder_on_stdout() { exec kt-record -o- sleep 100 >trace.data; }
	start start_recorder_on_stdout
	eventually test -s trace.data
	run -125 kt-record true
	kill "$PID"
}

@test "of recorders that start together, one runs its command" {
	mkfifo gate
	exec 8<>gate
	for i in 1 2 3 4; do
		start kt-record -q sh -c "touch ran$i; read -r line <gate" 2>>errors
	done
	all_have_decided() { (($(grep -c 'is writing it' errors) == 3)) && ls ran?; }
	eventually all_have_decided
	echo >&8
	wait "${STARTED[@]}" || true
	[[ $(echo ran?) == ran[1-4] && ! -e trace.data.old ]]
	kt-report --verify
}

@test "another user's trace is not displaced while it is written, though it cannot be opened" {
	need_root
	enter_user_dir
	start_recorder sleep 100
	run -125 as_user kt-record touch ran
	[[ $output == *"is writing it"* && ! -e ran ]]
	kill "$RECORDER"
}

@test "a file that cannot be renamed is refused before the command runs" {
	need_root
	enter_user_dir "$GOLDEN"
	chmod 1777 .
	touch theirs mine mine.old
	chown 65534 mine
	for name in theirs mine; do
		run -125 as_user kt-record -o "$name" touch ran
		[[ $output == *"cannot rename $name to $name.old: Operation not permitted" ]]
	done
	run -1 as_user kt-script -i samples.kt --format folded -o theirs
	[[ $output == *"cannot replace theirs: Operation not permitted" ]]
	long=$(printf 'x%.0s' {1..253})
	touch "$long"
	run -125 kt-record -o "$long" touch ran
	run -125 unshare -m sh -c 'mount --bind mine theirs && kt-record -o theirs touch ran'
	[[ $output == *"cannot rename theirs"* && ! -e ran ]]
}

@test "a symbolic link is written through, even to a file that does not exist yet" {
	mkdir store links
	ln -s ../store/trace links/near
	ln -s links/near far
	kt-record -q -o far true
	kt-record -q -o far true
	kt-record -q -o far --append true
	json_is "$(report -i store/trace --header-only)" '.runs | length == 2'
	ln -s ../store/folded links/folded
	kt-script -i "$GOLDEN" --format folded -o links/folded
	[[ -L far && -L links/near && -L links/folded && -s store/folded ]]
	[[ $(echo store/* links/*) == "store/folded store/trace store/trace.old links/folded links/near" ]]
}

@test "SIGKILL leaves no file of an output that was not in place" {
	mkdir out
	mkfifo pipe
	exec 8<>pipe
	head -c 20000 "$ROOT/tests/golden/traces/losses.kt" >&8
	start kt-script -i pipe --format folded -o out/folded
	has_output_open() { find "/proc/$PID/fd" -lname "$PWD/out/*" | grep -q .; }
	eventually has_output_open
	kill -KILL "$PID"
	wait_status "$PID"
	for delay in 002 005 010 020 040; do
		timeout -s KILL "0.$delay" kt-record -o out/trace sleep 1 || true
	done
	[[ -z $(find out -mindepth 1 ! -name trace ! -name trace.old) ]]
}

@test "without /proc to link a file by, the output is copied into place" {
	need_root
	! sanitized || skip "the sanitizers need /proc"
	kt-script -i "$GOLDEN" --format folded >expected
	for _ in new replaced; do
		unshare -m sh -c 'mount -t tmpfs none /proc && "$@"' sh \
			kt-script -i "$GOLDEN" --format folded -o folded
		cmp expected folded
	done
	[[ -z $(find . -name '.kt-*') ]]
}
