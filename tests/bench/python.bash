# Python's shares of time, and the cost to the program, beside py-spy's.
# shellcheck source=common.bash
source "$(dirname "$0")/common.bash"

PATH=${KT_PYTHONS:-/var/cache/kt-pythons}/py-spy/bin:$PATH
if ! command -v py-spy >/dev/null; then
	echo "needs py-spy, which tests/install-pythons installs"
	exit 0
fi
python=(/usr/bin/python3 "$SOURCES/interpreted.py" shares 5)
rate=500

# The two run beside an untraced copy on one CPU, so all three meet the same noise. CPU time
# leaves out the time for which py-spy stops the program at each sample.
taskset -c 0 "${python[@]}" >plain &
kt-record -q -g -e cpu-clock -F "$rate" -- taskset -c 0 "${python[@]}" >kt.rounds &
py-spy record -r "$rate" -f raw -o py-spy.folded -s -- taskset -c 0 "${python[@]}" >py-spy.log
wait
grep -E '^[0-9.]+ [0-9.]+$' py-spy.log >py-spy.rounds
kt-script --format folded >kt.folded

# share TOOL FUNCTION: its percentage of the samples in shares().
share() {
	awk -v name="$2" '/;shares[; ]/ { all += $NF; if ($0 ~ ";" name "[; ]") part += $NF }
		END { print 100 * part / all }' "$1.folded"
}

# cost FILE: the CPU time of a round, in milliseconds.
cost() {
	awk '{ print 1000 * $2 / $1 }' "$1"
}

for function in light medium heavy; do
	row "share of $function()" % "$(share kt "$function")" py-spy "$(share py-spy "$function")"
done
row "CPU time of a round at $rate Hz" ms "$(cost kt.rounds)" py-spy "$(cost py-spy.rounds)"
row "CPU time of a round at $rate Hz" ms "$(cost kt.rounds)" untraced "$(cost plain)"
