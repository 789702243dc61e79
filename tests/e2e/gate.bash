# What the tests of the gate share.
# shellcheck disable=SC2154 # bats's run sets $output

PARSE='hit n=30~ stack=main;load;parse'
RENDER='hit n=20~ stack=main;render'
export PARSE RENDER

# script COUNT LINE...: the lines that many times. A ~ stands for a digit that varies between the
# runs, and a ^ for the run's number.
script() {
	local i all lines
	printf -v all '%s\n' "${@:2}"
	for ((i = 0; i < $1; i++)); do
		lines=${all//\~/$((i * 7 % 10))}
		printf %s "${lines//^/$((i + 1))}"
	done
}

# runs FILE COUNT RUN-LINE LINE...: a trace of that many runs.
runs() {
	script "${@:2}" | "$TOOLS/forge" >"$1"
}

# gate STATUS OPTION...: compares new with base, and leaves the JSON in $output.
gate() {
	run "-$1" --separate-stderr kt-report --baseline base -i new --fail-above 5 --format json "${@:2}"
}

# row_is NAME FILTER
row_is() {
	json_is "$output" "[.rows[] | select((.function // .sym // .syscall) == \"$1\")] | length > 0 and all($2)"
}

# never_passes REASON OPTION...: with "flawed" on either side of "good".
never_passes() {
	cp good base
	cp flawed new
	gate 5 "${@:2}"
	json_is "$output" ".verdict == \"inconclusive\" and any(.reasons[]; test(\"$1\"))"
	cp flawed base
	cp good new
	gate 5 "${@:2}"
}
