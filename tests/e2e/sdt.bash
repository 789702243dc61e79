# What the SDT tests share.
export SDT=$WORKLOADS/sdt

# record OPTION...: records into trace.data, and puts its events in $EVENTS as a JSON array.
record() {
	kt-record -q "$@"
	read_events trace.data
}

# read_events [FILE]
read_events() {
	kt-script --format jsonl -i "${1:-trace.data}" >events.jsonl
	EVENTS=$(jq -s . events.jsonl)
}

# events_are FILTER
events_are() {
	json_is "$EVENTS" "$1"
}

# args_are EVENT JSON: the arguments of each hit of sdt_test:EVENT, as an array of arrays.
args_are() {
	events_are "map(select(.event == \"sdt_test:$1\") | [.args[]]) == $2"
}

# feed COMMAND...: starts it, reading what the test writes to descriptor 7. Sets $PID.
feed() {
	mkfifo input
	exec 7<>input
	: >answers # the background job may open it only after the first question
	"$@" <input >answers 3>&- 7>&- &
	PID=$!
	STARTED+=("$PID")
}

# attach OPTION...: starts a recorder, sets $RECORDER, and returns once it is recording.
attach() {
	local output=${OUTPUT:-trace.data}
	kt-record -q -o "$output" "$@" 3>&- 7>&- &
	RECORDER=$!
	STARTED+=("$RECORDER")
	eventually test -s "$output"
}

# semaphores_are 'INSIDE OUTSIDE': asks the `guarded` workload, which was started with feed.
semaphores_are() {
	local before
	before=$(wc -l <answers)
	echo >&7
	eventually awk "END { exit NR <= $before }" answers
	[[ $(tail -n 1 answers) == "$1" ]]
}

# code_of PID: a checksum of its program's code, in which a probe is a breakpoint.
code_of() {
	local range
	range=$(awk '$2 == "r-xp" { print $1; exit }' "/proc/$1/maps")
	dd if="/proc/$1/mem" iflag=skip_bytes,count_bytes skip=$((16#${range%-*})) \
		count=$((16#${range#*-} - 16#${range%-*})) status=none | cksum
}

has_threads() {
	local threads=("/proc/$1/task/"*)
	((${#threads[@]} == $2))
}

# hits_by_sender JSON: how many hits each part of the `hits` workload has made.
hits_by_sender() {
	events_are "(group_by(.args.arg1) | map({ \"\(.[0].args.arg1)\": length }) | add) == $1"
}

# A probe in a shared file traps in every process that runs it, so outside the VM tests use a copy.
own_copy() {
	if [[ -n ${KT_IN_VM:-} ]]; then
		realpath "$1"
	else
		cp -L "$1" .
		echo "$PWD/${1##*/}"
	fi
}
