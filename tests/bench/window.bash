# Reading a hundredth of a long trace, against reading all of it.
# shellcheck source=common.bash
source "$(dirname "$0")/common.bash"

if ((EUID != 0)); then
	echo "skipped: needs root"
	exit
fi
kt-record -q --syscalls -- "$WORKLOADS/calls" flood "${CALLS:-20000000}" >/dev/null
first=$(kt-script --format jsonl --max-events 1 | jq '.time / 1e9')
last=$(kt-script --format jsonl --event exit_group | jq '.time / 1e9')
window=$(calc "$first + 0.5 * ($last - $first)"),$(calc "$first + 0.51 * ($last - $first)")
race "kt-report --time $window" kt-report "kt-script --time $window" kt-script
row "report of a 1% window" s "${MEDIANS[0]}" "all of it" "${MEDIANS[1]}"
row "script of a 1% window" s "${MEDIANS[2]}" "all of it" "${MEDIANS[3]}"
