#!/usr/bin/env bats
# kt-report --tui, in a tmux server of each test's own.

load common
load forge

teardown() {
	! command -v tmux >/dev/null || mux kill-server 2>/dev/null || true
	common_teardown
}

mux() {
	TMUX='' TMUX_TMPDIR=$BATS_TEST_TMPDIR LC_ALL=C.UTF-8 tmux -L kt -f /dev/null "$@"
}

# open_shell [COLUMNS LINES]
open_shell() {
	need tmux
	mux new-session -d -x "${1:-80}" -y "${2:-24}" -e "PATH=$PATH" \
		env -u NO_COLOR PS1='$ ' bash --norc --noediting \; set escape-time 0 \; set status off
}

# browse COMMAND-LINE: types it at the prompt, and waits for the browser.
browse() {
	press "clear; stty -g >before; $1; echo \$? >status; stty -g >after; echo back" Enter
	shows '? help'
}

press() {
	mux send-keys "$@"
}

screen() {
	mux capture-pane -p "$@"
}

is_showing() {
	local now
	now=$(screen)
	[[ $now == *"$1"* && $now != *"Reading the trace"* ]]
}

shows() {
	eventually is_showing "$1" || {
		screen
		return 1
	}
}

ends_at_line() {
	[[ $(screen | sed -n "1p; $1p") == "1 Summary"*"? help"* ]]
}

# ends_with STATUS: and the terminal is as it was.
ends_with() {
	eventually test -s after
	[[ $(<status) == "$1" ]]
	cmp before after
	shows back
	[[ $(mux display -p '#{alternate_on} #{cursor_flag} #{keypad_cursor_flag}') == "0 1 0" ]]
	rm after
}

# The lines of a report's tables, without their alignment.
figures() {
	sed -nE '/, unknown /d; /^ (.* )?[0-9]/ { s/ +/ /g; p }'
}

has_expected_rows() {
	screen | figures | sort | diff -u expected -
}

# lists OPTION...: the screen has exactly the rows of that report.
lists() {
	kt-report -q "$@" 2>/dev/null | figures | sort >expected
	[[ -s expected ]]
	eventually has_expected_rows
}

lists_functions() {
	lists -s dso,sym -g none --children "$@"
}

sample_trace() {
	"$TOOLS/forge" >trace.data <<-'END'
		run events=cpu-clock/clock,sched/sched,syscalls/syscalls
		hit n=6 at=10ms stack=main;work;parse
		hit n=2 at=30ms stack=main;work;/lib/libz.so!deflate
		hit n=1 at=50ms stack=main;work
		hit n=3 at=40ms comm=helper tid=201 stack=start;flush;k!vfs_write
		running at=0ms for=20ms
		wait cause=lock object=cache_lock blocked=30ms runnable=1ms stack=main;lookup waker=201
		running at=0ms for=5ms comm=helper tid=201
		wait cause=sleep blocked=40ms comm=helper tid=201 stack=start;nap
		hit event=2 name=fsync at=60ms for=7ms ret=0
	END
}

@test "tui: opens at the summary, and each screen has the rows of its view" {
	sample_trace
	open_shell 130 50
	browse 'kt-report --tui'
	kt-report --summary | diff -u - <(screen | sed -n "3,$((2 + $(kt-report --summary | wc -l)))p")
	press 2
	shows "Functions by self, in 'cpu-clock'"
	lists_functions --event cpu-clock
	screen | grep -m 1 % | grep -q parse
	press o
	shows "Functions by total"
	screen | grep -m 1 % | grep -q main
	press Down Enter
	shows "Callers and callees of work@app"
	lists --focus work
	press Down Down Enter
	shows "Callers and callees of parse@app"
	press 3
	shows "All threads"
	lists --states
	press 4
	shows "held up"
	lists --waits
	press 6
	shows "Syscalls: 1 call"
	lists --syscalls
	press Enter
	shows "Spans of fsync"
	lists --span fsync
	press 5 Enter wait Enter
	shows "Spans of wait"
	press '?'
	shows "Narrow to a thread"
	press q q
	ends_with 0
}

@test "tui: narrowing gives the figures of --tid, --dso and --time, and Esc undoes it" {
	sample_trace
	open_shell 130 50
	# With --time, a narrower time takes its place, and the trace is read again.
	for time in "" "--time +1ms,"; do
		# shellcheck disable=SC2206 # none or two words
		local asked=(--event cpu-clock $time)
		browse "kt-report --tui $time"
		press t /helper Enter Enter
		shows "[thread 201 helper] Functions"
		lists_functions "${asked[@]}" --tid 201
		press 4
		shows "held up"
		lists --waits "${asked[@]:2}" --tid 201
		press 2 t k
		shows "[module [kernel.kallsyms]] Functions"
		lists_functions "${asked[@]}" --dso '[kernel.kallsyms]'
		press k /deflate Enter d
		shows "[module libz.so] Functions"
		lists_functions "${asked[@]}" --dso libz.so
		press d BSpace T +25ms,+42ms Enter
		shows "[time +25ms,+42ms] Functions"
		lists_functions --event cpu-clock --time +25ms,+42ms
		press Tab
		shows "in 'sched'"
		lists_functions --event sched --time +25ms,+42ms
		press BTab Escape
		shows $'\nFunctions by self, in \'cpu-clock'
		lists_functions "${asked[@]}"
		press T soon Enter
		shows "not 'soon'"
		press T +9s, Enter
		shows "has no 'cpu-clock'"
		press q
		ends_with 0
	done
}

@test "tui: searches, unfolds and scrolls at 80x24, and follows a resize" {
	forge_many trace.data 1000
	open_shell
	browse 'kt-report --tui'
	press 2 End
	shows "[.] f31"
	screen | sed -n 3p | grep -q 'Total *Self'
	press /G88 Enter
	shows "/G88: 1 line"
	[[ $(screen | grep -c '\[\.\]') == 1 ]]
	press +
	shows "--f"
	press C Escape
	shows "Enter callers"
	mux resize-window -x 40 -y 10
	eventually ends_at_line 10
	press 3
	shows "Runnable >"
	press Right Right Right Right
	shows "Max delay"
	mux resize-window -x 3 -y 2
	press 2 Down E '?' q /x Enter
	mux resize-window -x 80 -y 24
	shows "/x: 0 lines"
	press q
	ends_with 0
}

@test "tui: E unfolds rows as they come into view, so a deep stack costs little" {
	"$TOOLS/forge" >trace.data <<-END
		run events=cpu-clock/clock
		hit n=2 stack=$(seq -s ';' -f 'f%g' 8000)
		hit comm=helper tid=201 stack=start;flush
	END
	open_shell
	browse 'kt-report --tui --children'
	press 2 E
	shows "---f1"
	# All chains together would have 32 million lines.
	screen | tail -n 1 | grep -qE '/[0-9]{5}$'
	press End
	shows "---start"
	# The rows that were out of view unfold with the weights of their own level.
	press k Escape
	shows "Functions by total"
	press /f7999 Enter
	shows "---f7999"
	press q
	ends_with 0
}

@test "tui: annotates the function under the cursor" {
	need_sampling
	kt-record -q -e cpu-clock --source -- "$WORKLOADS/spin" 100
	open_shell 200 300
	local hottest
	hottest=$(kt-report --no-children -s sym,dso --format json |
		jq -r 'first(.events[0].rows[] | select(.dso == "spin") | .sym)')
	browse 'kt-report --tui'
	press 2 '/ spin ' Enter a
	shows "Annotation of $hottest@spin"
	lists --annotate "$hottest@spin"
	press q q
	ends_with 0
}

@test "tui: traced text stays text in any locale, and NO_COLOR leaves out colours" {
	forge trace.data <<-'END'
		samples|cpu-clock
		run|alpha|\x1b]2;owned\x07
		task|1|1|\x1b[2J\x0a
		sample|0|5|main|\x1b[41m\xff\xc2\x9b%s
		sample|0|4|main|größe_漢字
	END
	open_shell
	browse 'kt-report --tui'
	shows '\x1b]2;owned\x07'
	press 2 Enter
	shows 'Callers and callees of \x1b[41m\xff\xc2\x9b%s@'
	press 3 Enter
	shows '[thread 1 \x1b[2J\n]'
	shows '[.] größe_漢字'
	[[ $(mux display -p '#{pane_title}') != owned ]]
	screen -e | grep -qE $'\e\\[(38;5;[0-9]+|3[1-7])m'
	press q
	ends_with 0
	browse 'NO_COLOR=1 LC_ALL=C kt-report --tui'
	press 2
	shows '[.] gr\xc3\xb6\xc3\x9fe_\xe6\xbc\xa2'
	run -1 grep -E $'\e\\[([34]8;5;[0-9]+|[34][0-7])m' <(screen -e)
}

@test "tui: restores the terminal after a signal, an error and Ctrl-Z" {
	sample_trace
	open_shell
	for signal in TERM HUP QUIT ABRT; do
		# The shell restores the modes itself after a child that a signal killed, but not sh.
		browse "sh -c 'ulimit -c 0; sh -c \"echo \\\$\\\$ >pid; exec kt-report --tui\"; exit'"
		kill -"$signal" "$(<pid)"
		ends_with $((128 + $(kill -l "$signal")))
	done
	browse "sh -c 'trap : INT; kt-report --tui; exit'"
	press C-c
	ends_with 130
	browse 'kt-report --tui'
	press C-z
	ends_with 148
	browse fg
	press 4
	shows cache_lock
	press q
	ends_with 0
	press 'clear; kt-report --tui --focus pars; echo $? >status; stty -g >after; echo back' Enter
	ends_with 1
	shows parse@app
}

@test "tui: reads a pipe, keeps a file that is replaced, and tells of damage" {
	sample_trace
	open_shell
	browse 'cat trace.data | kt-report --tui -i- --waits'
	shows cache_lock
	press T -40ms, Enter
	shows "[time -40ms,]"
	shows "held up"
	press q
	ends_with 0
	browse 'kt-report --tui'
	forge_many other.data 1000
	mv other.data trace.data
	press 6 Enter
	shows "Slowest 1: 7.00 ms"
	press q
	ends_with 0
	truncate -s -100 trace.data
	browse 'kt-report --tui'
	press 2
	shows "Functions by self"
	shows "trace.data: "
	press q
	ends_with 3
	shows "kt-report: trace.data: "
}

@test "tui: survives random keys" {
	sample_trace
	open_shell 60 12
	browse 'kt-report --tui'
	local keys=(1 2 2 2 3 4 5 6 7 8 Up Down Down PPage NPage Home End Left Right Enter Enter BSpace
		/ n N o + E C a H s Tab BTab t d k T L i '?' C-Right é) typed=() i
	RANDOM=1
	for ((i = 0; i < 600; i++)); do
		typed+=("${keys[RANDOM % ${#keys[@]}]}")
	done
	press "${typed[@]}" C-u Enter C-u Enter 1 '?'
	shows "Go to a screen"
	press q q
	ends_with 0
}

@test "tui: says why it cannot start" {
	sample_trace
	run -1 kt-report --tui
	[[ $output == *"--tui needs a terminal"* ]]
	run -2 kt-report --tui --format json
	run -2 kt-report --tui --verify
	open_shell
	press 'TERM=dumb kt-report --tui; TERM=nonsense kt-report --tui; kt-report --tui -i none' Enter
	shows "unlike TERM=dumb"
	shows "does not know TERM=nonsense"
	shows "cannot open none"
}

@test "tui: ~/.ktconfig chooses the view of a command line that asks for none" {
	sample_trace
	kt-report >plain
	kt-report -s sym >sorted
	printf '[trace]\nshow_zeros = yes\n[Report]\n\tview = Waits # why\n' >home/.ktconfig
	kt-report --tid 201 | cmp - <(kt-report --tid 201 --waits)
	kt-report --stdio | cmp - plain
	kt-report -s sym | cmp - sorted
	run -0 --separate-stderr kt-script
	[[ -z $stderr ]]
	for text in '[report]\nview = wats' '[report]\nveiw = waits' '\nview = waits' '\n[report'; do
		printf '%b\n' "$text" >home/.ktconfig
		kt-report 2>errors | cmp - plain
		grep -q 'warning: .*/.ktconfig:2: ' errors
	done
	printf '[report]\nview = tui\n' >home/.ktconfig
	kt-report | cmp - plain
	open_shell
	browse kt-report
}
