#!/usr/bin/env bats
# How the readers show syscalls: layout, settings, filters and the summary.
# shellcheck disable=SC2016 # jq's variables
load common

setup_file() {
	((EUID == 0)) || return 0
	cd "$BATS_FILE_TMPDIR" || return
	"$KT_BUILD/kt-record" -q --syscalls -- sh -c \
		'"$0" times; "$0" buffers; "$0" faults' "$WORKLOADS/predict" >/dev/null
}

setup() {
	common_setup
	need_root
	cp "$BATS_FILE_TMPDIR/trace.data" .
}

SLEEP='{ .tv_sec: 0, .tv_nsec: 10000000 }'

# shows PATTERN [OPTION...]: the first nanosleep's line, with N for each number before its name.
shows() {
	local line
	line=$(kt-script --event nanosleep --max-events 1 "${@:2}")
	line=$(sed -E 's/^ *[0-9]+\.[0-9]{3} /N /; s/\( *[0-9]+\.[0-9]{3} ms/(N ms/; s|/[0-9]+ |/N |' <<<"$line")
	[[ $line == "$1" ]] || {
		printf 'wanted: %s\n   got: %s\n' "$1" "$line"
		return 1
	}
}

@test "the default line, and that of --strace" {
	shows "N (N ms): predict/N nanosleep(rqtp: $SLEEP) = 0"
	shows "predict/N nanosleep($SLEEP, NULL) = 0" --strace
}

@test "each setting does what it says" {
	shows "(N ms): predict/N nanosleep(rqtp: $SLEEP) = 0" --set trace.show_timestamp=no
	shows "N predict/N nanosleep(rqtp: $SLEEP) = 0" --set trace.show_duration=off --set args_alignment=0
	shows "N (N ms): predict/N nanosleep($SLEEP) = 0" --set trace.show_arg_names=0
	shows "N (N ms): predict/N nanosleep(rqtp: $SLEEP, rmtp: NULL) = 0" --set trace.show_zeros=1
	kt-script --event close --set trace.args_alignment=200 >text
	[ "$(awk '{ print index($0, " = ") }' text | sort -u)" = 201 ]
}

@test "without names, only zeros at the end are hidden" {
	run -0 kt-script --event read --set trace.show_arg_names=no --strace --set trace.show_zeros=no
	[[ $output == *'"", 100) = 0'* ]]
	run -0 kt-script --event mmap --strace --set trace.show_zeros=no
	[[ $output == *'mmap(NULL, 8192, PROT_READ|PROT_WRITE, MAP_PRIVATE|MAP_ANONYMOUS, -1) = '* ]]
}

@test "settings come from .perfconfig, then .ktconfig, then --set" {
	printf '[trace]\n\tshow_zeros = yes\n\tshow_duration = no\n\tshow_timestamp = no\n\tno_inherit = yes\n' >home/.perfconfig
	shows "predict/N nanosleep(rqtp: $SLEEP, rmtp: NULL) = 0" --set args_alignment=0
	printf '\xef\xbb\xbf; mine\r\n[ui]\r\nshow_zeros=x\r\n[Trace]\r\nSHOW_ARG_NAMES=Off # why\r\nshow_duration=ON\r\nargs_alignment=0' >home/.ktconfig
	shows "(N ms): predict/N nanosleep($SLEEP, NULL) = 0"
	shows "predict/N nanosleep($SLEEP, NULL) = 0" --set trace.show_duration=no
}

@test "a bad setting names its file and line" {
	printf '# first\n[trace]\nshow_zeros = maybe\n' >home/.ktconfig
	run -1 kt-script
	[[ $output == *"/.ktconfig:3: trace.show_zeros takes yes or no"*"'maybe'" ]]
	printf '[trace]\nshow_zero = yes\n' >home/.ktconfig
	run -0 kt-script --max-events 1
	[[ $output == *"/.ktconfig:2: there is no setting trace.show_zero;"* ]]
	rm home/.ktconfig
	for pair in trace.show_zeros=2 trace.nothing=1 show_zeros args_alignment=-1; do
		run -2 kt-script --set "$pair"
	done
}

@test "--failed, --duration, --event and --max-events" {
	all=$(kt-script --format jsonl | jq -sc .)
	same() {
		diff <(jq -c ".[] | select($1)" <<<"$all") <(kt-script --format jsonl "${@:2}" | jq -c .)
		json_is "$all" "any($1) and any(($1) | not)"
	}
	same '.error' --failed
	same '.duration >= 9500000' --duration 9.5
	same '.event | test("^(p?read.*|chdir)$")' --event 'read*,pread*,chdir'
	[ "$(kt-script --failed --max-events 3 | grep -c ' = [-?]')" -eq 3 ]
}

@test "JSON values have their types" {
	json_is "$(kt-script --format jsonl | jq -s .)" '
		any(.event == "nanosleep" and .args == {rqtp: {tv_sec: 0, tv_nsec: 10000000}, rmtp: "0x0"} and
			.duration >= 10000000) and
		any(.event == "openat" and .args == {dfd: -100, filename: "data", flags: 524354, mode: 416} and
			(.paths.ret | endswith("/data"))) and
		any(.event == "pwrite64" and .args.buf == "a\u0000b\u00001\n\"\\\uf7ff") and
		any(.event == "readv" and .args.vec == [{iov_base: "net", iov_len: 3}, {iov_base: "wo", iov_len: 50}])'
	kt-script --format chrome | jq -e 'any(.traceEvents[]; .args.error == "EBADF")'
}

@test "the summary adds up what kt-script lists" {
	kt-script --format jsonl | jq -s 'map(select(.type == "syscall"))' >events.json
	kt-report --syscalls --format json >summary.json
	jq -e --slurpfile events events.json '
		def near($true): . <= $true and . >= $true * 0.999;
		(.syscalls | map(.calls) | add) == ($events[0] | length) and all(.syscalls[];
			. as $row | ($events[0] | map(select(.event == $row.syscall))) as $calls |
			($calls | map(select(.ret != null) | .duration) | sort) as $times |
			.calls == ($calls | length) and .time == ($calls | map(.duration) | add) and
			.errnos == ($calls | map(.error // empty) | group_by(.) | map({(.[0]): length}) | add // {}) and
			.errors == ([.errnos[]] | add // 0) and .unfinished == .calls - ($times | length) and
			.min == $times[0] and .max == $times[-1] and ($times == [] or
				(.median | near($times[($times | length) / 2 | ceil - 1])) and
				(.p99 | near($times[($times | length) * 0.99 | ceil - 1]))))' summary.json
	json_is "$(<summary.json)" '.syscalls | INDEX(.syscall) |
		.pwrite64.bytes == 9 and .readv.bytes == 5 and .lseek.bytes == 0 and .chdir.errnos == {ENOENT: 3, EFAULT: 3}'
}

@test "the summary is the default report, in every format, and takes sort keys" {
	diff <(kt-report) <(kt-report --syscalls --threads 1)
	kt-report | grep -E '^ *chdir +6 +6 +- +([0-9.]+ +){5}ENOENT:3 EFAULT:3'
	kt-report --format csv | grep -E '^chdir,6,6,0,0,([0-9]+,){5}ENOENT:3 EFAULT:3'
	kt-report --format markdown | grep -E '^\| *chdir *\| *6 *\|'
	json_is "$(kt-report --syscalls -s comm,pid --event exit_group --format json)" \
		'.syscalls | map(.comm) | sort == ["predict", "predict", "predict", "sh"]'
}
