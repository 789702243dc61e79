# Traces whose every value is known. tests/tools/forge.c gives the language; here, | is its tab.

# forge [FILE] <DESCRIPTION
forge() {
	tr '|' '\t' | "$TOOLS/forge" >"${1:-trace.data}"
}

# Two processes, a kernel frame, a frame without a name and a stack that was cut.
forge_small() {
	forge "${1:-trace.data}" <<-EOF
		samples|cpu-clock
		run|${2:-alpha}|kt-record|-g|./app
		task|10|10|app
		sample|0|1000|main|parse
		sample|0|2000|main|parse
		task|10|11|worker
		sample|0|4000|main|write|k:vfs_write
		task|20|20|other
		sample|0|8000|!|?|deep
	EOF
}

# Every name holds what a terminal, JSON, HTML or folded stacks would give meaning to.
forge_hostile() {
	local name='a;b "q" \x1b[31m\x0a</script><img src=x>\xff'
	forge trace.data <<-EOF
		samples|$name
		run|$name|$name
		task|1|1|$name
		sample|0|5|$name|k:$name
		note|$name
	EOF
}

# forge_many FILE COUNT: that many samples, in a hundred chunks.
forge_many() {
	awk -v count="$2" 'BEGIN {
		print "samples|cpu-clock\nrun|alpha\ntask|1|1|app"
		for (i = 1; i <= count; i++)
			print "sample|0|" i "|main|f" i % 97 "|g" i % 89 (i % (count / 100) ? "" : "\nflush")
	}' | forge "$1"
}

# same ACTUAL <EXPECTED
same() {
	diff -u - <(printf '%s\n' "$1")
}
