# What the tests that compare with the installed perf share.

# Watching for BPF programs costs perf a second at its exit.
PERF_RECORD=(perf record -q -N --no-bpf-event)

need_perf() {
	need perf jq
	need_sampling
	"${PERF_RECORD[@]}" -o /dev/null -e cpu-clock -- true 2>/dev/null || skip "perf cannot record here"
}

# with_tracefs COMMAND...: perf mounts tracefs where it is missing, which must not outlast it.
with_tracefs() {
	# shellcheck disable=SC2016 # for the inner shell
	unshare --mount sh -c 'mountpoint -q /sys/kernel/tracing ||
		mount -t tracefs tracefs /sys/kernel/tracing; exec "$@"' sh "$@"
}

# Both of these print a line for each sample, in no particular order:
# TID COMM TIME PERIOD EVENT, and then SYMBOL (MODULE) for each frame from the leaf.

# perf_samples FILE
perf_samples() {
	perf script -i "$1" --ns --no-inline -F comm,tid,time,period,event,ip,sym,dso | awk '
		function frame(first, name, i) {
			for (i = first; i < NF; i++)
				name = name " " $i
			sub(/.*\//, "(", $NF)
			return name " " $NF
		}
		/^\t/ { line = line frame(2); next }
		/^[^\t]/ {
			if (line) print line
			gsub(/[.:]/, "", $3)
			sub(/^0+/, "", $3)
			sub(/:$/, "", $5)
			line = $2 " " $1 " " $3 " " $4 " " $5 (NF > 5 ? frame(7) : "")
		}
		END { if (line) print line }' | sort
}

# kt_samples OPTION...
kt_samples() {
	# As a number, a time would lose digits in jq.
	kt-script --format jsonl "$@" | sed -E 's/"time": ?([0-9]+)/"time":"\1"/' | jq -r '
		"\(.tid) \(.comm) \(.time) \(.period // 1) \(.event)" +
		([.stack[]? | " \(.sym) (\(.dso))"] | join(""))' |
		sed 's/ \[truncated\] ([^ ]*)$//' | sort
}

# Keeps only the workload's own frames, under its two hot functions. Elsewhere each tool has its own
# choice of alias, and kt ends a stack where perf would follow a frame pointer that is not one.
own_names() {
	awk -v own="($1)" '{
		line = $1 " " $2 " " $3 " " $4 " " $5
		for (i = 7; i <= NF && $6 ~ /^(parse|blend)$/; i++)
			if ($i == own && $(i - 1) ~ /^(main|work|parse|render|blend)$/)
				line = line " " $(i - 1)
		print line
	}'
}

# agree FILE FILE: they are equal, and not trivially so.
agree() {
	(($(wc -l <"$1") >= 10))
	diff "$1" "$2" >difference || {
		head -n 10 difference >&2
		return 1
	}
}
