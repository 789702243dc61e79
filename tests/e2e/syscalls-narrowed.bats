#!/usr/bin/env bats
# Recording only some calls: by result, duration and path, and in strace's words.
load common

setup() {
	common_setup
	need_root
}

calls() {
	kt-script --format jsonl "$@" | jq -s 'map(select(.type == "syscall"))'
}

# bats test_tags=vm
@test "--failed keeps the calls that kt-script --failed would, and says so" {
	long=$(printf 'absent/%.0s' {1..200})
	run -1 kt-record -q --syscalls -o all.data -- cat absent "$long" /dev/null
	run -1 kt-record -q --syscalls --failed -- cat absent "$long" /dev/null
	brief='map([.event, .ret, .args.filename])'
	diff <(calls -i all.data --failed | jq "$brief") <(calls | jq "$brief")
	json_is "$(calls)" "any(.args.filename == \"$long\" and .error == \"ENOENT\")"
	kt-report --header-only | grep -q 'selected syscalls: those that failed'
}

@test "--duration keeps the slow calls" {
	kt-record -q --syscalls --duration 200 -- sleep 0.25
	json_is "$(calls)" 'all(.duration >= 2e8) and any(.event == "clock_nanosleep")'
	kt-record -q --syscalls --duration 200 --failed -- sleep 0.25
	json_is "$(calls)" 'all(.ret < 0 and .duration >= 2e8)'
}

@test "--failed and --duration need calls, and a time" {
	run -125 kt-record --failed true
	[[ $output == *"add --syscalls"* ]]
	run -125 kt-record --syscalls --duration soon true
	[[ $output == *"not 'soon'"* ]]
}

@test "-e trace= takes strace's lists and classes" {
	names() {
		kt-record -q -e "trace=$1" -- ls -l /dev/null >/dev/null
		calls | jq -r 'map(.event) | unique | join(" ")'
	}
	[ "$(names '/^exit_,?no_such_call')" = exit_group ]
	[[ $(names %%stat) =~ ^(fstat )?(newfstatat )?statx$ ]]
	[[ $(names network,process) == *execve*exit_group* ]]
	rest=$(names '!close,%memory')
	[[ $rest == *openat* && $rest != *close* && $rest != *mmap* ]]
	run -125 kt-record -e 'trace=?no_such_call' true
}

@test "a regular expression that would take exponential memory is refused" {
	for regex in "/a$(printf '+%.0s' {1..40})" '/((a{200}){200}){200}' '/(|)(\1\1)*' \
		'/((^|$)(^|$)(^|$)(^|$)){30}' '/((\b|\B)(\b|\B))*zz' \
		"/$(printf '^$%.0s' {1..200})" "/$(printf 'a?%.0s' {1..2000})"; do
		run -125 kt-record "--syscalls=$regex" true
		[[ $output == *'too many repeats'* ]]
	done
	for regex in '/^e+x+i+t+_+g+roup$' '/(^exit_g.*|^zz.*)' '/^exit_([^_]\w)+p$'; do
		kt-record -q "--syscalls=$regex" true
		json_is "$(calls)" 'map(.event) == ["exit_group"]'
	done
}

@test "-P keeps the calls on a path and its descriptors, as strace does" {
	need strace
	echo wanted >wanted
	printf wanted >other
	kt-record -q --syscalls -P wanted -- strace -qq -P wanted -o log cat other wanted >/dev/null
	diff <(grep -o '^[a-z0-9_]*' log) <(calls --comm cat | jq -r '.[].event')
	grep -q '^read' log
}
