# kt-script --format perf, as perf sched timehist reads it.
load common
load perf

# timehist OPTION...: records three naps and a busy program, and leaves perf's table in "table".
timehist() {
	need_perf
	need_root
	# shellcheck disable=SC2016 # for the inner shell
	kt-record -q -g "$@" -- sh -c 'for i in 1 2 3; do sleep 0.05; done; "$0" 30 2' "$WORKLOADS/spin"
	kt-script --format perf -o perf.data
	with_tracefs perf sched timehist -i perf.data --state --max-stack 20 >table 2>complaints
	[[ ! -s complaints ]]
	# A nap has its state, and names on both sides of the kernel's boundary.
	(($(grep -cE ' sleep\[.* S .*nanosleep <- .*<- (__GI)?_*clock_nanosleep' table) > 0))
}

@test "a recording of the sched tracepoints has its call chains" {
	timehist -e sched:sched_switch,sched:sched_waking,sched:sched_wakeup_new
	(($(grep -cE '^ *[0-9]+\.[0-9]+ \[' table) == $(kt-script -G | grep -c sched_switch)))
}

@test "calls and waits beside them are in order, and keep their names" {
	timehist -e sched:sched_switch --sched --syscalls
	perf script -F time --ns -G 2>complaints | tr -d ': ' | sort -cg
	[[ ! -s complaints ]]
	perf script -F event,ip,sym >shown
	(($(grep -c ' blend$' shown) == $(kt-script | grep -c ' blend+')))
	(($(grep -c ' hrtimer_nanosleep$' shown) == $(kt-script | grep -c ' hrtimer_nanosleep+')))
}

@test "a --sched recording gives each thread the waits that kt has" {
	timehist --sched
	# A row shows the wait before its turn.
	awk '$3 ~ /^sleep\[/ { print $4 }' table | sort -n >actual
	kt-script --format jsonl |
		jq -r 'select(.type == "wait" and .comm == "sleep" and .cause == "sleep") | .duration / 1e6' |
		sort -n >expected
	[[ -s expected ]]
	local nap
	while read -r nap; do
		awk -v nap="$nap" '$1 - nap < 0.002 && nap - $1 < 0.002 { found = 1 } END { exit !found }' actual
	done <expected
	# No wait passes for time on a CPU: perf's rows add up to kt's turns, less the end of each exit.
	local theirs ours
	theirs=$(awk '$3 ~ /\[/ && $2 ~ /^\[/ { sum += $6 } END { printf "%d", sum * 1000 }' table)
	ours=$(kt-script --format jsonl --show-switch-events |
		jq -s 'map(select(.type == "running").duration) | add / 1000 | floor')
	((theirs <= ours && theirs > ours / 2))
}
