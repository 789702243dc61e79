# Python's shares of time, and the cost to the program, beside py-spy's. py-spy samples by the wall
# clock and stops the program each time, so both figures need an idle machine.
# shellcheck source=common.bash
source "$(dirname "$0")/common.bash"

PATH=${KT_PYTHONS:-/var/cache/kt-pythons}/py-spy/bin:$PATH
if ! command -v py-spy >/dev/null; then
	echo "needs py-spy, which tests/install-pythons installs"
	exit 0
fi
python=(/usr/bin/python3 "$SOURCES/interpreted.py" shares "${PYTHON_SECONDS:-3}")
rate=500

for ((round = 0; round < ROUNDS; round++)); do
	"${python[@]}" >>untraced.log
	kt-record -q -g -e cpu-clock -F "$rate" -- "${python[@]}" >>kt.log
	kt-script --format folded >>kt.folded
	# py-spy may miss the end of its child, and fail once it has written its profile.
	rm -f one.folded
	py-spy record -r "$rate" -f raw -o one.folded -- "${python[@]}" >>py-spy.log 2>py-spy.err || [[ -s one.folded ]]
	cat one.folded >>py-spy.folded
done

# share TOOL FUNCTION: its percentage of the samples in the three functions.
share() {
	awk -v name="$2" '/;(light|medium|heavy)[; ]/ { all += $NF; if ($0 ~ ";" name "[; ]") part += $NF }
		END { print 100 * part / all }' "$1.folded"
}

# cost TOOL: the median wall time of a round, in milliseconds.
cost() {
	# shellcheck disable=SC2046 # one argument for each run
	median $(awk '$2 == "rounds" { print 1000 * $4 / $1 }' "$1.log")
}

for function in light medium heavy; do
	row "share of $function()" % "$(share kt "$function")" py-spy "$(share py-spy "$function")"
done
row "a round of the program at $rate Hz" ms "$(cost kt)" py-spy "$(cost py-spy)"
row "a round of the program at $rate Hz" ms "$(cost kt)" untraced "$(cost untraced)"
