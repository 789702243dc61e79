# Go: names and lines from the pclntab, and stacks across the runtime's changes of stack.
# $KT_OTHER_GO may name a second `go`, such as the current release.
load common
load stacks

# compile GO OUTPUT FLAG...
compile() {
	CGO_ENABLED=1 CC=gcc GOCACHE=$BATS_FILE_TMPDIR/cache GOPATH=$BATS_FILE_TMPDIR/path \
		"$1" build -o "$2" "${@:3}" "$ROOT"/tests/workloads/go/{shapes,foreign}.go
}

setup_file() {
	command -v go >/dev/null || return 0
	compile go "$BATS_FILE_TMPDIR/app"
	compile go "$BATS_FILE_TMPDIR/stripped" -ldflags='-s -w'
}

setup() {
	common_setup
	need go
	need_sampling
	APP=$BATS_FILE_TMPDIR/app STRIPPED=$BATS_FILE_TMPDIR/stripped
}

walk() {
	record "$@"
	stacks >stacks.txt
}

# Every caller in stacks.txt has a call of its callee in PROGRAM, of something that jumps there, or
# through a pointer. The runtime plants goexit and asyncPreempt, and the kernel a signal's return.
callers_called() {
	[[ $(uname -m) == x86_64 ]] || return 0
	objdump -d --no-show-raw-insn "$1" | awk '
		FNR == NR && /^[0-9a-f]+ </ { from = substr($2, 2, length($2) - 3); known[from] }
		FNR == NR && $2 ~ /^(call|jmp)/ {
			to = substr($4, 2, length($4) - 2)
			if ($3 ~ /^\*/) any[from, $2 ~ /call/]
			else if ($2 ~ /call/) calls[from] = calls[from] " " to
			else jumps[from, to]
		}
		FNR == NR { next }
		{
			n = split($0, frame, ";")
			for (i = 2; i + 1 < n; i++) {
				a = frame[i]; b = frame[i + 1]
				if (!(a in known) || !(b in known) || (a, 1) in any) continue
				if (a ~ /^runtime.goexit/ || b ~ /^runtime.asyncPreempt(.abi0)?$/) continue
				checked++; good = 0
				for (k = split(calls[a], called, " "); k; k--)
					good += called[k] == b || (called[k], b) in jumps || (called[k], 0) in any
				if (!good) { print a " never calls " b; wrong++ }
			}
		}
		END { exit wrong || checked < 100 }' - stacks.txt
}

# is_sound PROGRAM: in both methods, for an ordinary mix of work.
is_sound() {
	local method whole named
	for method in dwarf fp; do
		walk --call-graph "$method" "$1" mixed
		whole=$((100 * $(grep -c '^;' stacks.txt) / $(wc -l <stacks.txt)))
		named=$((100 * $(grep -vc ';(' stacks.txt) / $(wc -l <stacks.txt)))
		echo "# $(go version "$1" | cut -d ' ' -f 2), $method: $whole% whole, $named% named" >&3
		# The scheduler has more to do on a busy machine. docs/stacks.md explains the barrier.
		grep -v '^![a-z-]*;runtime.\(mcall\|morestack\|sigtramp\|gcWriteBarrier\)' stacks.txt >rest.txt
		((100 * $(grep -c '^;' rest.txt) >= 98 * $(wc -l <rest.txt) && named >= 98))
		callers_called "$1"
	done
}

# crosses PROGRAM
crosses() {
	local start='^;runtime.goexit[^;]*;runtime.main;main.main;'
	walk -g "$1" system
	all_of '^;.*;runtime.callers.func1;' "${start}main.askCallers;(runtime.Callers;)?runtime.callers;runtime.systemstack"
	(($(grep -c '^;.*;runtime.callers.func1;' stacks.txt) > 9 * $(grep -c '^!' stacks.txt)))
	walk -g "$1" cgo
	all_of ';main.leaf;$' "${start}main.callC;.*;runtime.cgocall;runtime.asmcgocall.*;back;crosscall2;.*;main.inner;main.leaf;$"
	walk -g "$1" yield
	all_of ';runtime.gosched_m;' "(${start}main.yield;(runtime.Gosched;)?|^!stack-switch;)runtime.mcall;"
}

@test "an ordinary Go program has whole, named stacks, and no caller that did not call" {
	is_sound "$APP"
}

@test "stacks cross systemstack, cgo and mcall, or are marked" {
	crosses "$APP"
}

@test "a stripped Go program has names, lines and inlined frames" {
	walk -g "$STRIPPED" plain
	all_of ';main.leaf;$' '^;runtime.goexit;runtime.main;main.main;main.outer;main.inner;main.leaf;$'
	stacks --inline >stacks.txt
	all_of ';main.step;$' ';main.inner;main.leaf;main.step;$'
	kt-script --inline -F +srcline >lines.txt
	grep -q "shapes.go:$(grep -n '^func step' "$ROOT/tests/workloads/go/shapes.go" | cut -d : -f 1)\b" lines.txt
}

@test "perf's chains through Go are whole, and get back the caller that they skip" {
	need perf
	perf record -q -N -F 1000 -e cpu-clock:u -g -o perf.data "$APP" plain
	stacks -i perf.data >stacks.txt
	all_of ';main.leaf;$' '^;runtime.goexit[^;]*;runtime.main;main.main;main.outer;main.inner;main.leaf;$'
}

@test "another release of Go does as well, position-independent too" {
	[[ -n ${KT_OTHER_GO:-} ]] || skip "needs KT_OTHER_GO, the path of another release's go"
	compile "$KT_OTHER_GO" other -buildmode=pie
	is_sound ./other
	crosses ./other
}
