# What the benchmarks share. ROUNDS sets how often each side is timed.
ROUNDS=${ROUNDS:-3}

median() {
	printf '%s\n' "$@" | sort -g | sed -n "$((($# + 1) / 2))p"
}

# For runs that are far shorter than their peer's. Each meets one of the machine's speeds, and their
# median picks one of those, whereas the long run is a mean of them all.
mean() {
	printf '%s\n' "$@" | awk '{ sum += $1 } END { printf "%.6f\n", sum / NR }'
}

# calc EXPRESSION
calc() {
	awk "BEGIN { printf \"%.6f\", ($1) }"
}

# seconds COMMAND-LINE: the wall time of one run, whose output is dropped.
seconds() {
	local start=$EPOCHREALTIME
	eval "$1" >/dev/null 2>bench.err || {
		echo "failed: $1" >&2
		cat bench.err >&2
		return 1
	}
	calc "$EPOCHREALTIME - $start"
}

# race COMMAND-LINE...: times them in turn, ROUNDS times over, and sets MEDIANS.
race() {
	local round i lines=("$@") times=()
	for ((round = 0; round < ROUNDS; round++)); do
		for i in "${!lines[@]}"; do
			times[i]+=" $(seconds "${lines[i]}")"
		done
	done
	MEDIANS=()
	for i in "${!lines[@]}"; do
		# shellcheck disable=SC2086 # one argument for each time
		MEDIANS+=("$(median ${times[i]})")
	done
}

# row WHAT UNIT KT PEER-NAME PEER: one result, with the peer's figure as a multiple of kt's.
row() {
	printf '%-44s kt %10.3f %-6s %-12s %10.3f %-6s %7.1fx\n' "$1" "$3" "$2" "$4" "$5" "$2" \
		"$(calc "($3) > 0 ? ($5) / ($3) : 0")"
}

# versus WHAT KT-COMMAND-LINE PERF-COMMAND-LINE
versus() {
	race "$2" "$3"
	row "$1" s "${MEDIANS[0]}" perf "${MEDIANS[1]}"
}

# figure WHAT VALUE UNIT: a result that has no peer.
figure() {
	printf '%-44s kt %10.3f %s\n' "$1" "$2" "$3"
}
