# The views of kt-report beside its flat report, on one trace of a pipe's two ends under --full.
# BYTES sets how many one-byte messages they pass.
# shellcheck source=common.bash
source "$(dirname "$0")/common.bash"

if ((EUID != 0)); then
	echo "skipped: needs root"
	exit
fi
# On one CPU, the two ends take turns, so that there are waits as well as calls.
# shellcheck disable=SC2016 # for the inner shell
kt-record -q --full -o one.data -- taskset -c 0 sh -c \
	'dd if=/dev/zero bs=1 count="$1" | dd of=/dev/null bs=1' sh "${BYTES:-200000}" 2>/dev/null
for _ in {1..10}; do cat one.data; done >ten.data
events=$(kt-report -i ten.data --verify --format json | jq '[.runs[].records] | add')
echo "events: $events"

for view in states waits processes io summary; do
	race "kt-report -i ten.data --$view" "kt-report -i ten.data --no-children -g none"
	row "--$view" s "${MEDIANS[0]}" "flat report" "${MEDIANS[1]}"
	figure "--$view, events" "$(calc "$events / ${MEDIANS[0]} / 1e6")" M/s
done
