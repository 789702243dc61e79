# How soon kt-report --tui answers a key, on about 600,000 samples: two copies of `node busy.js`
# at 20000 Hz with frame-pointer stacks. BUSY sets the seconds.
# shellcheck source=common.bash
source "$(dirname "$0")/common.bash"

if ! command -v node >/dev/null; then
	echo "skipped: needs node"
	exit
fi
kt-record -q -e cpu-clock -F 20000 --call-graph fp -o kt.data -- \
	sh -c 'node "$@" & node "$@"; wait' sh "$SOURCES/busy.js" "${BUSY:-16}" >/dev/null
kt-report -i kt.data --no-children -s dso,sym --format json |
	jq -r '.events[0] | "\(.samples) samples in \(.rows | length) functions"'

race "kt-report -i kt.data"
figure "the plain report" "$(calc "${MEDIANS[0]} * 1000")" ms
for ((round = 0; round < ROUNDS; round++)); do
	python3 "$(dirname "$0")/keys.py" kt.data libc.so.6 >"round$round"
done
while read -r _ _ what; do
	mapfile -t wall < <(grep -h "[0-9] $what\$" round* | cut -d ' ' -f 1)
	mapfile -t cpu < <(grep -h "[0-9] $what\$" round* | cut -d ' ' -f 2)
	figure "$what" "$(median "${wall[@]}")" "ms, $(median "${cpu[@]}") ms of CPU"
done <round0
