# What the tests of kt-record share.
# shellcheck disable=SC2034 # the tests read the variables that are set here

setup() {
	common_setup
	need_sampling
}

report() {
	kt-report --format json "$@"
}

# events OPTIONS...: kt-script's events as one JSON array.
events() {
	kt-script --format jsonl "$@" | jq -s .
}

# samples_of SYMBOL [OPTIONS...]
samples_of() {
	report -s sym "${@:2}" | jq --arg sym "$1" '[.events[0].rows[] | select(.sym == $sym) | .samples] | add // 0'
}

# start_threads COUNT MILLISECONDS [WRAPPER...]: starts that workload as $PID; `go` lets it work.
start_threads() {
	mkfifo gate
	exec 8<>gate
	"${@:3}" "$WORKLOADS/threads" "$1" "$2" <gate >ready 3>&- &
	PID=$!
	STARTED+=("$PID")
	eventually grep -q ready ready
}

go() {
	echo >&8
}

# start_recorder OPTIONS...: sets $RECORDER, and returns once it is recording into trace.data.
start_recorder() {
	local PID
	start kt-record "$@"
	RECORDER=$PID
	eventually test -s trace.data
}

# wait_status PID: sets $status.
wait_status() {
	status=0
	wait "$1" || status=$?
}

is_gone() {
	[[ ! -e /proc/$1 || $(cat "/proc/$1/stat") == *") Z "* ]]
}
