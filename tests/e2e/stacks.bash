# What the tests of stacks and names share.

# build OUTPUT WORKLOAD FLAG...: compiles one of tests/workloads as a distribution would.
build() {
	gcc -std=gnu11 -D_GNU_SOURCE -I"$ROOT" -O2 -fomit-frame-pointer -fno-optimize-sibling-calls \
		-pthread -o "$1" "$ROOT/tests/workloads/$2.c" "${@:3}"
}

# record OPTION...: samples user space, or $EVENT, into trace.data, with messages in record.err.
record() {
	local -x BURN_SLOWDOWN=1
	[[ -z ${KT_IN_VM:-} ]] || BURN_SLOWDOWN=5
	kt-record -e "${EVENT:-cpu-clock:u}" -F $((2000 / BURN_SLOWDOWN)) "$@" 2>record.err || {
		cat record.err >&2
		return 1
	}
}

# stacks [OPTION...]: the user frames of each sample on a line, outermost first: ";NAME;NAME;".
# A frame without a name is its module in parentheses, and a cut stack starts with "!REASON".
# Those that were cut because the machine was busy are left out.
stacks() {
	kt-script --format jsonl "$@" | jq -r '
		select(.stack and .stack_cut != "pressure") |
		(if .stack_cut then "!" + .stack_cut else "" end) + ";" + ([.stack[] |
			select(.sym != "[truncated]" and (.offset | test("^0xffff.{12}$") | not)) |
			if .sym == "[unknown]" then "(\(.dso));" else .sym + ";" end] | reverse | join(""))'
}

# all_of CHOSEN WANTED [FILE]: enough lines match the first pattern, and they all match the second.
all_of() {
	local file=${3:-stacks.txt}
	if (($(grep -cE -- "$1" "$file") < 5)); then
		echo "too few stacks match $1:" >&2
		sort "$file" | uniq -c | sort -rn | head -n 8 | cut -c -300 >&2
		return 1
	fi
	if grep -E -- "$1" "$file" | grep -vE -- "$2" | sort | uniq -c | head -n 8 | cut -c -300 | grep . >&2; then
		echo "^ these do not match $2" >&2
		return 1
	fi
}

# none_of PATTERN [FILE]
none_of() {
	if grep -E -m 3 -- "$1" "${2:-stacks.txt}" >&2; then
		echo "^ unwanted: $1" >&2
		return 1
	fi
}
