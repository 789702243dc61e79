#!/usr/bin/env bats
# kt-report --annotate, against objdump, addr2line, kt-script and perf annotate.
# shellcheck disable=SC2154,SC2016 # run sets $stderr; jq has variables of its own
load common
load stacks
load perf

setup() {
	common_setup
	need_sampling
	cp "$ROOT/tests/workloads/annotated.c" app.c
}

# compile FLAG...: from the test's own copy of the source, which it may then change.
compile() {
	gcc -std=gnu11 -D_GNU_SOURCE -I"$ROOT" -O2 -g -fno-optimize-sibling-calls -o app app.c "$@"
}

line_of() {
	grep -n "/\* $1 " app.c | cut -d : -f 1
}

# annotate SYM OPTION...: the first annotation, as JSON.
annotate() {
	kt-report --format json --annotate "$@" | jq -e '.annotations[0]'
}

# instructions_are_objdumps SYM BINARY: the same addresses and bytes, from start to end.
instructions_are_objdumps() {
	annotate "$1" | jq -r '.instructions[] | "\(.address[2:]) \(.bytes)"' >kt.txt
	local first last bytes
	read -r first _ <kt.txt
	read -r last bytes < <(tail -n 1 kt.txt)
	(($(wc -l <kt.txt) > 5))
	objdump -d --insn-width=16 --start-address="0x$first" \
		--stop-address=$((0x$last + ${#bytes} / 2)) "$2" |
		awk -F '\t' '/^ *[0-9a-f]+:\t/ {
			gsub(/[ :]/, "", $1)
			sub(/ +$/, "", $2)
			# A word of aarch64 is shown as a number.
			if (length($2) == 8 && $2 !~ / /)
				$2 = substr($2, 7, 2) substr($2, 5, 2) substr($2, 3, 2) substr($2, 1, 2)
			gsub(/ /, "", $2)
			print $1, $2
		}' | diff kt.txt -
}

# bats test_tags=vm
@test "instructions are objdump's, lines are addr2line's, and counts are those of the samples" {
	compile -no-pie
	record -g ./app
	instructions_are_objdumps crunch app
	json=$(annotate crunch)
	jq -r '.instructions[].address' <<<"$json" >addresses
	addr2line -e app <addresses | sed 's/.*://; s/ .*//' >lines
	jq -r '.instructions[] | .inlined_line // .line' <<<"$json" | diff lines -

	base=$(readelf -lW app | awk '$1 == "LOAD" { print $3; exit }')
	kt-script --format jsonl | jq -r 'select(.stack[0].sym == "crunch") | .stack[0].offset' |
		while read -r offset; do printf '0x%x\n' $((base + offset)); done |
		sort | uniq -c | awk '{ print $2, $1 }' >counts
	jq -r '.instructions[] | select(.samples > 0) | "\(.address) \(.samples)"' <<<"$json" |
		diff counts -
	json_is "$json" '.samples > 20 and ([.lines[] | select(.depth == 0).samples] | add) == .samples'
	json_is "$json" '.instructions | any(.text | test("^(call|bl) +[0-9a-f]+ <memset@plt>$"))'
	json_is "$json" '.warnings == []'
}

@test "inlined code is charged to its call and listed below it, and can be asked for by name" {
	compile
	record -g ./app
	json=$(annotate crunch)
	json_is "$json" ".lines | (map(.line) | index($(line_of CALLS_INLINED))) as \$at |
		.[\$at].depth == 0 and .[\$at + 1].depth == 1 and .[\$at + 1].sym == \"shrink\" and
		.[\$at + 1].line == $(line_of INLINED) and .[\$at].samples >= .[\$at + 1].samples and
		.[\$at + 1].samples > 0 and (.[\$at + 1].text | contains(\"INLINED\"))"
	samples=$(kt-report --inline --no-children -s sym --format json |
		jq '.events[0].rows[] | select(.sym == "shrink").samples')
	json_is "$(annotate shrink)" ".inlined_into == \"crunch\" and .samples == $samples and
		all(.instructions[]; .line == $(line_of INLINED))"
	diff <(annotate crunch) <(annotate crunch@app --inline)
}

@test "a call has the cost of its callees, once under recursion" {
	compile
	record -g ./app
	total=$(kt-report --focus branch --format json | jq '.focus[] | select(.relation == "total").samples')
	json_is "$(annotate branch)" ".total_samples == $total and
		([.instructions[].total_samples] | add) == $total and
		(.lines[] | select(.line == $(line_of INNERMOST)).total_percent > 95) and
		(.instructions | max_by(.total_samples).text | endswith(\"<crunch>\"))"
}

# bats test_tags=vm
@test "an archive alone gives the same instructions, lines and shares" {
	compile -no-pie
	record -g --source ./app
	sampled='del(.warnings, .lines[].text, .lines[].stale) | .instructions |=
		map(.text |= sub(" <.*"; "") | if .total_samples > 0 then . else {address, bytes, text} end)'
	annotate crunch | jq "$sampled" >before
	rm app app.c
	kt-script --format kt -o cut.data --comm app
	run -0 --separate-stderr annotate crunch -i cut.data
	jq "$sampled" <<<"$output" | diff before -
	[[ $stderr == "kt-report: warning: cannot read $PWD/app.c: No such file or directory" ]]
	json_is "$output" 'all(.lines[]; .text == null) and any(.instructions[]; .line == null)'
}

@test "an archive of a 32-bit program is decoded as one" {
	[[ $(uname -m) == x86_64 ]] || skip "needs x86-64"
	# gcc's own 32-bit files come with gcc-multilib, which conflicts with cross compilers.
	compile -m32 -no-pie -nostdlib -idirafter /usr/include/x86_64-linux-gnu /usr/lib32/crt1.o -L/usr/lib32 -lc
	./app || skip "the kernel runs no 32-bit programs"
	record --source ./app
	mv app moved
	instructions_are_objdumps crunch moved
}

@test "the C library's vector code is decoded whole" {
	compile
	record ./app
	name=$(kt-report --dso 'libc.so*' -s sym --format json | jq -r '.events[0].rows[0].sym')
	[[ $name == *memset* ]] || skip "the C library has no debug symbols"
	instructions_are_objdumps "$name" "$(ldd app | awk '/libc.so/ { print $3 }')"
}

@test "a binary of another build is refused, and --symfs finds the right one" {
	compile
	record ./app
	mkdir -p "root$PWD"
	cp -p app.c app "root$PWD"
	compile -O1
	run -1 --separate-stderr kt-report --annotate crunch
	[[ -z $output && $stderr == *"cannot annotate crunch"*"$PWD/app with build-id "*--symfs* ]]
	json_is "$(annotate crunch --symfs root)" '(.instructions | length) > 5'
}

@test "a source file that has changed is flagged, even with its old time" {
	compile
	record ./app
	run -0 --separate-stderr kt-report --annotate crunch
	[[ -z $stderr && $output == *"app.c:$(line_of OWN)  "*'/* OWN <b>&"\t */'* ]]
	cp -p app.c original.c
	sed -i '1s/^/\n/' app.c
	run -0 --separate-stderr kt-report --annotate crunch
	[[ $stderr == *"app.c has changed since the recording"* && $output == *"app.c:"+([0-9])" !"* ]]
	touch -r original.c app.c
	json_is "$(annotate crunch)" 'all(.lines[] | select(.line); .stale) and (.warnings[0] | test("replaced"))'

	touch app.c
	record ./app
	json_is "$(annotate crunch)" '.warnings[0] | test("since the binary was built")'
}

@test "source text stays text, whatever its line ends" {
	sed -i 's/OWN /OWN \x1b[2J\xff /; s/$/\r/; 1s/^/\xef\xbb\xbf/' app.c
	compile
	record ./app
	kt-report --annotate crunch >text
	grep -qF 'OWN \x1b[2J\xff <b>' text
	none_of $'[\x1b\r]|\\\\r' text
	kt-report --annotate crunch --format markdown | grep OWN | none_of '[^\\]<b>' -
	kt-report --annotate crunch --format csv --percent-limit 5 | python3 -c '
import csv, sys
rows = list(csv.DictReader(sys.stdin))
assert rows and all(row["sym"] == "crunch" and float(row["percent"]) >= 5 for row in rows)'
}

@test "one large source file under many names is read within a bound, with few warnings" {
	truncate -s 30M large
	{
		echo 'volatile long sum; int main(void) { for (long i = 0; i < 2; i++) {'
		for name in {a..l}; do
			ln -s large "$name.c"
			printf '#line 1 "%s.c"\nfor (long j = 0; j < 15000000; j++) sum += j;\n' "$name"
		done
		echo '}}'
	} >app.c
	compile
	record ./app
	json=$(annotate main)
	json_is "$json" '[.lines[] | select(.text == "").file] | unique | length == 4'
	json_is "$json" '[.warnings[] | select(contains("at most 128 MiB"))] | length == 3'
	json_is "$json" '.warnings | any(. == "more source files cannot be read")'
}

@test "decoding stops after a million instructions, and says so" {
	[[ $(uname -m) == x86_64 ]] || skip "no function is long enough where an instruction has 4 bytes"
	echo 'int main(void) { for (int i = 0; i < 1000; i++) __asm__(".fill 1000000, 1, 0x90"); }' >app.c
	compile -g0
	record -e task-clock:u ./app
	run -0 --separate-stderr kt-report --annotate main --percent-limit 50 --format json
	json_is "$output" '[.annotations[].warnings | any(contains("after a million"))] == [false, true]'
}

@test "a stripped binary has instructions without lines, and a wrong name gets the right one" {
	compile -g0
	record ./app
	run -0 --separate-stderr annotate crunch
	json_is "$output" '.lines == [] and (.instructions | length) > 5'
	[[ $stderr == *"no source lines"* ]]
	run -1 kt-report --annotate crnuch
	[[ $output == *"did you mean crunch?" ]]
	run -2 kt-report --annotate crunch -s sym
	strip app
	record -g ./app
	name=$(kt-report --no-children --format json | jq -r '.events[0].rows[0].function')
	instructions_are_objdumps "$name" app
}

@test "the shares of a perf.data are those of perf annotate" {
	need_perf
	compile
	"${PERF_RECORD[@]}" -e cpu-clock:u -o perf.data ./app
	perf annotate -i perf.data --stdio -n -s crunch |
		awk '$1 ~ /^[1-9][0-9]*$/ && $2 == ":" && $3 ~ /^[0-9a-f]+:$/ { print "0x" $3, $1 }' >perf.txt
	[[ -s perf.txt ]]
	annotate crunch -i perf.data |
		jq -r '.instructions[] | select(.samples > 0) | "\(.address): \(.samples)"' | diff perf.txt -
}

@test "a Python function has lines and no instructions" {
	need_root
	printf '%s\n' 'import time' 'def spin():' '    while time.process_time() < 0.5:' \
		'        sum(range(50000))' 'spin()' >spin.py
	record -g /usr/bin/python3 spin.py
	json_is "$(annotate spin)" '.instructions == [] and
		(.lines | max_by(.total_samples) | .line == 4 and (.text | contains("sum(range")))'
}
